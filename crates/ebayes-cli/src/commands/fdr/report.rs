//! The page of `ebayes fdr`.

use ebayes::{Marginal, TwoGroups};

use super::{Analysis, LOCAL_RATE, RATES};
use crate::input::Table;
use crate::output::{Summary, counted};
use crate::report::{Cell, Grid, Mark, Page, Plot, brief, percent};

const LISTED: usize = 20;
const P_BINS: usize = 20;
/// The plots of z reach at most this many null standard deviations from the null's mean.
const REACH: f64 = 7.0;

pub(super) fn page(summary: &Summary, table: &Table, analysis: &Analysis) -> String {
    let mut page = Page::new(summary).text(format!(
        "At a false discovery rate of 5%, {} of {} count as discoveries. The q-value of a test is the share of \
         false ones to expect in the shortest list of discoveries that includes it.",
        analysis.qvalues.discoveries(0.05).len(),
        counted(analysis.tests.present(), "test"),
    ));
    if let Some(model) = &analysis.model {
        page = two_groups(page, model, analysis.lfdr.is_some());
    }
    if analysis.lfdr.is_none() {
        let caption = "Null tests spread evenly, at the height of the dashed line or below it, and real effects pile \
                       up near 0. A rise toward 1, or a hump in the middle, means that the null is wrong.";
        page = page.plot(p_histogram(analysis), caption);
    }
    page.plot(discoveries(analysis), "A longer list holds more real effects, and a larger share of false ones.")
        .heading("The most significant tests")
        .grid(most_significant(table, analysis))
        .finish()
}

fn two_groups<'a>(page: Page<'a>, model: &TwoGroups, is_local: bool) -> Page<'a> {
    let (null, sample) = (model.null(), model.sample());
    let lower = sample.quantile(0.0).max(null.mean - REACH * null.sd);
    let upper = sample.quantile(1.0).min(null.mean + REACH * null.sd);
    let rows = sample.values().iter().copied().zip(sample.weights().iter().copied());
    let densities = Plot::new("The z-values and the null", "z", "density")
        .with(Mark::weighted_histogram(lower..=upper, rows))
        .with(Mark::curve(lower..=upper, |z| model.density().ln_density(z).value.exp()).named("all tests"))
        .with(Mark::curve(lower..=upper, |z| model.ln_null_density(z).exp()).named("nulls").dashed());
    let (share, mean, sd) = (percent(null.pi0), brief(null.mean), brief(null.sd));
    let page = page.plot(
        densities,
        format!(
            "The nulls, with mean {mean} and standard deviation {sd}, are about {share} of the tests. Their curve \
             should follow the middle of the histogram; what rises above it in the tails is real."
        ),
    );
    if !is_local {
        return page;
    }
    let rates = Plot::new("The local false discovery rate", "z", "probability of no effect")
        .with(Mark::curve(lower..=upper, |z| model.lfdr(z)))
        .with(Mark::horizontal(LOCAL_RATE))
        .y_range(0.0..=1.05);
    let power = model.power(LOCAL_RATE).map_or("No test looks real.".into(), |power| {
        format!(
            "About {} of the real effects fall below it; the others cannot be told from nulls.",
            percent(power.found)
        )
    });
    page.plot(rates, format!("The dashed line at {LOCAL_RATE} is the usual threshold for a discovery. {power}"))
}

/// Heights are relative to an even spread of all the tests, listed or not.
fn p_histogram(analysis: &Analysis) -> Plot {
    let (mut counts, bins) = ([0.0; P_BINS], P_BINS as f64);
    for p in analysis.tests.p().iter().filter(|p| !p.is_nan()) {
        counts[((p * bins) as usize).min(P_BINS - 1)] += bins / analysis.tests.total() as f64;
    }
    let bar = |(bin, height): (usize, f64)| (bin as f64 / bins, (bin + 1) as f64 / bins, height);
    Plot::new("The p-values", "p", "density")
        .with(Mark::bars(counts.into_iter().enumerate().map(bar)))
        .with(Mark::horizontal(analysis.qvalues.pi0()))
}

fn discoveries(analysis: &Analysis) -> Plot {
    let most = RATES[RATES.len() - 1];
    let mut qvalues: Vec<f64> = analysis.qvalues.iter().flatten().filter(|&q| q <= most).collect();
    qvalues.sort_unstable_by(f64::total_cmp);
    let count = |rate: f64| qvalues.partition_point(|&q| q <= rate) as f64;
    Plot::new("Discoveries at each rate", "false discovery rate", "tests")
        .with(Mark::curve(0.0..=most, count).named("discoveries"))
        .with(Mark::curve(0.0..=most, |rate| rate * count(rate)).named("expected to be false").dashed())
        .y_range(0.0..=1.05 * count(most).max(5.0))
}

fn most_significant(table: &Table, analysis: &Analysis) -> Grid {
    let p = analysis.tests.p();
    let mut rows: Vec<(f64, usize)> =
        (0..table.len()).filter_map(|row| Some((analysis.qvalues.ln(row)?, row))).collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0).then(p[a.1].total_cmp(&p[b.1])));
    let label = table.header().columns().find(|&column| !table.is_numeric(column));
    let line = |&(ln_q, row): &(f64, usize)| {
        let name =
            label.map_or((row + 1).to_string(), |column| String::from_utf8_lossy(table.cell(row, column)).into());
        let local = analysis.lfdr.as_ref().map(|lfdr| lfdr[row].into());
        [Cell::from(name), p[row].into(), ln_q.exp().into()].into_iter().chain(local)
    };
    let first = label.map_or("row".into(), |column| table.header().name(column));
    let names = [first.as_str(), "p", "qvalue"].into_iter().chain(analysis.lfdr.as_ref().map(|_| "lfdr"));
    Grid::new(names).rows(rows.iter().take(LISTED).map(line))
}
