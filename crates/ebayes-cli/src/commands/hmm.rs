//! `ebayes hmm`: the hidden states behind a series.

use std::f64::consts::TAU;

use clap::builder::RangedU64ValueParser;
use ebayes::families::Poisson;
use ebayes::sequence::{BaumWelch, HiddenMarkov, Series};
use ebayes::{ExponentialFamily, Requirement};

use super::steps::{self, by_row};
use crate::input::{Column, Table};
use crate::output::{Cells, Output, Summary};
use crate::report::{Cell, Color, Grid, Mark, Page, Plot, percent};
use crate::{Common, Result, limits};

/// Split a series among hidden states that it switches between
///
/// The rows are equal steps of time, in order. States count from 0, in order of their means. `state`
/// is the most probable path as a whole, and `p_state_K` each row's own probability of state K.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ebayes hmm geyser.csv --value waiting --states 2 --report geyser.html")]
pub(super) struct Args {
    /// The column of the series
    #[arg(long, value_name = "COL", default_value = "value")]
    value: String,

    /// The number of hidden states
    #[arg(long, value_name = "K")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=limits::STATES as u64))]
    states: usize,

    /// The law of a value within a state
    #[arg(long, value_enum, default_value_t = Family::Normal)]
    family: Family,

    /// Each label of this column is a separate series; all share one model
    #[arg(long, value_name = "COL")]
    by: Option<String>,

    /// Starting points to try [default: 24 to 100, more for shorter series]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=limits::RESTARTS as u64))]
    restarts: Option<usize>,

    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Family {
    /// Measurements, with a mean and a variance for each state
    Normal,
    /// Counts, with a mean for each state
    Poisson,
}

/// What the model says of each row.
struct Decoded {
    path: Vec<usize>,
    /// One column for each state.
    probabilities: Vec<Vec<f64>>,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let table = args.common.read()?;
    let column = table.column(&args.value)?;
    let whole = steps::read(&table, column)?;
    let search = match args.family {
        Family::Normal => BaumWelch::normal(args.states),
        Family::Poisson => {
            let counts = whole.values().iter().map(|&value| if value.is_nan() { 0.0 } else { value });
            let located = |error| table.locate(error, &[("value", column)], |row| row);
            Requirement::Count.collect("value", counts).map_err(located)?;
            BaumWelch::family(Poisson, args.states)
        }
    };
    let groups = groups(&table, args.by.as_deref().map(|name| table.column(name)).transpose()?)?;
    let parts = groups.iter().map(|rows| Series::new(rows.iter().map(|&row| whole.values()[row])));
    let parts = parts.collect::<ebayes::Result<Vec<_>>>()?;
    let search = args.restarts.into_iter().fold(search, BaumWelch::restarts);
    let fit = search.seed(args.common.seed).fit_many(&parts)?;
    let model = fit.prior();
    let decoded = decode(model, &groups, &parts)?;

    let name = table.header().name(column);
    let mut summary = steps::summary(format!("Hidden states of {name}"), &table, &whole);
    let transition: Vec<Vec<f64>> = model.transition().outer_iter().map(|row| row.to_vec()).collect();
    let per_state = args.states + usize::from(args.family == Family::Normal) + 1;
    let parameters = (args.states * per_state - 1) as f64;
    summary
        .set("log_likelihood", fit.log_likelihood())
        .set("bic", parameters * (whole.observed() as f64).ln() - 2.0 * fit.log_likelihood())
        .set("means", model.emissions().means())
        .set("variances", model.emissions().variances())
        .set("transition", transition)
        .set("initial", model.initial())
        .set("converged", fit.converged())
        .warn_all(fit.warnings());

    let mut output = Output::beside(&table).with("state", Cells::text(decoded.path.iter().map(usize::to_string)));
    for (state, probabilities) in decoded.probabilities.iter().enumerate() {
        output = output.with(format!("p_state_{state}"), probabilities.clone());
    }
    let view = View { name: &name, family: args.family, series: &whole, model, decoded: &decoded };
    args.common.finish(output, summary, |summary| Ok(view.report(summary)))
}

/// The rows of each series.
fn groups(table: &Table, by: Option<Column>) -> Result<Vec<Vec<usize>>> {
    let Some(by) = by else { return Ok(vec![(0..table.len()).collect()]) };
    let labels = table.labels(by);
    let mut groups = vec![Vec::new(); labels.names.len()];
    for (row, code) in labels.codes.iter().enumerate() {
        groups[code.ok_or_else(|| table.fault(row, by, "must name the row's series"))?].push(row);
    }
    Ok(groups)
}

fn decode(model: &HiddenMarkov, groups: &[Vec<usize>], parts: &[Series]) -> Result<Decoded> {
    let len = groups.iter().map(Vec::len).sum();
    let mut decoded = Decoded { path: vec![0; len], probabilities: vec![vec![0.0; len]; model.states()] };
    for (rows, series) in groups.iter().zip(parts) {
        let (path, smoothed) = (model.viterbi(series)?, model.smooth(series)?);
        rows.iter().zip(path.states()).for_each(|(&row, &state)| decoded.path[row] = state);
        smoothed.indexed_iter().for_each(|((step, state), &p)| decoded.probabilities[state][rows[step]] = p);
    }
    Ok(decoded)
}

struct View<'a> {
    name: &'a str,
    family: Family,
    series: &'a Series,
    model: &'a HiddenMarkov,
    decoded: &'a Decoded,
}

impl View<'_> {
    fn report(&self, summary: &Summary) -> String {
        let (path, probabilities) = (&self.decoded.path, &self.decoded.probabilities);
        let certainty = path.iter().enumerate().map(|(row, &state)| probabilities[state][row]);
        let sure = certainty.clone().filter(|&p| p >= 0.9).count() as f64 / path.len() as f64;
        let shares: Vec<f64> = probabilities.iter().map(|p| p.iter().sum::<f64>() / p.len() as f64).collect();
        let values = || by_row(0, self.series.values().iter().copied());
        let certainty: Vec<f64> = certainty.collect();
        Page::new(summary)
            .text(format!(
                "For {} of the rows, the state given has a probability of 90% or more. To choose the number of \
                 states, run with several and prefer the lowest BIC.",
                percent(sure)
            ))
            .plot(
                Plot::new("The series, by state", "row", self.name).with_all(self.by_state(values)),
                "Each value has the colour of its state on the most probable path.",
            )
            .plot(
                Plot::new("How sure each state is", "row", "probability")
                    .y_range(0.0..=1.05)
                    .with_all(self.by_state(|| by_row(0, certainty.iter().copied()))),
                "The probability of the state given to each row. Low points could belong to another state.",
            )
            .heading("The states")
            .grid(self.states(&shares))
            .plot(
                self.laws(&shares),
                "Each state's law, scaled by its share of the rows. Their sum should follow the bars.",
            )
            .finish()
    }

    /// One point a row, coloured by the row's state.
    fn by_state<I: Iterator<Item = (f64, f64)>>(&self, points: impl Fn() -> I) -> impl Iterator<Item = Mark> {
        (0..self.model.states()).map(move |state| {
            let own = points().zip(&self.decoded.path).filter(|(_, own)| **own == state);
            of_state(Mark::points(own.map(|(point, _)| point)), state)
        })
    }

    fn states(&self, shares: &[f64]) -> Grid {
        let (emissions, transition) = (self.model.emissions(), self.model.transition());
        let names = ["state", "mean", "sd", "share of rows", "mean stay, rows"].map(String::from);
        let header = names.into_iter().chain((0..shares.len()).map(|to| format!("next is {to}")));
        Grid::new(header).rows(shares.iter().enumerate().map(|(state, &share)| {
            let stay = 1.0 / (1.0 - transition[[state, state]]);
            let own = [
                Cell::from(state),
                emissions.means()[state].into(),
                emissions.variances()[state].sqrt().into(),
                Cell::number(&percent(share)),
                if stay.is_finite() { stay.into() } else { Cell::number("for ever") },
            ];
            own.into_iter().chain(transition.row(state).to_vec().into_iter().map(|p| Cell::number(&percent(p))))
        }))
    }

    fn laws(&self, shares: &[f64]) -> Plot {
        let values = self.series.values().iter().copied();
        let (least, most) = values.clone().fold((f64::NAN, f64::NAN), |(least, most), x| (least.min(x), most.max(x)));
        let (means, variances) = (self.model.emissions().means(), self.model.emissions().variances());
        let is_count = self.family == Family::Poisson;
        let density = |state: usize, x: f64| {
            let (mean, variance) = (means[state], variances[state]);
            let ln_normal = || -0.5 * ((x - mean).powi(2) / variance + (TAU * variance).ln());
            shares[state] * if is_count { Poisson.ln_density(x, mean.ln()) } else { ln_normal() }.exp()
        };
        let mut grid: Vec<f64> = (0..=400).map(|k| least + (most - least) * f64::from(k) / 400.0).collect();
        if is_count {
            grid.iter_mut().for_each(|x| *x = x.round());
            grid.dedup();
        }
        let bars = if is_count && most - least <= 60.0 {
            let share =
                |x: f64| values.clone().filter(|&value| value == x).count() as f64 / self.series.observed() as f64;
            Mark::bars(grid.iter().map(|&x| (x - 0.5, x + 0.5, share(x))))
        } else {
            Mark::histogram(values)
        };
        let curve = |height: &dyn Fn(f64) -> f64| Mark::line(grid.iter().map(|&x| (x, height(x))));
        let total = curve(&|x| (0..shares.len()).map(|state| density(state, x)).sum());
        Plot::new("The values and the states' laws", self.name, "density")
            .with(bars)
            .with_all((0..shares.len()).map(|state| of_state(curve(&|x| density(state, x)), state)))
            .with(total.named("all states").color(Color::Black).dashed())
    }
}

fn of_state(mark: Mark, state: usize) -> Mark {
    mark.named(format!("state {state}")).color(Color::nth(state))
}
