//! The learnt prior, in words and as a plot.

use ebayes::Posterior;
use serde_json::{Value, json};

use super::super::fitted::Fitted;
use super::checks::evenly;
use super::sample::Sample;
use super::scale::Drawn;
use crate::Result;
use crate::output::readable;
use crate::report::{Cell, Color, Grid, Mark, Page, Plot, brief, percent};

const STEPS: usize = 240;
const GROUPS_DRAWN: usize = 6;
/// A point of the prior with at least this probability is named in the text.
const NOTABLE_ATOM: f64 = 0.005;

impl<L: Drawn> Sample<'_, L> {
    pub(super) fn one_prior<'p>(&self, page: Page<'p>) -> Result<Page<'p>> {
        let Some(prior) = self.prior(0) else { return Ok(page) };
        let law = prior.unconditional()?;
        let atoms: Vec<(f64, f64)> = law.atoms().into_iter().map(|at| (at, law.split(at).ln_at.exp())).collect();
        let spread = 1.0 - atoms.iter().map(|atom| atom.1).sum::<f64>();

        let [low, high] = [0.025, 0.975].map(|p| brief(law.quantile(p)));
        let mut text = format!("The prior is the distribution of the {}s, with the noise taken out.", L::EFFECT);
        if let Some(null) = prior.null().filter(|&null| law.split(null).ln_at.exp() >= NOTABLE_ATOM) {
            text += &format!(" It puts {} of them at exactly {}.", percent(law.split(null).ln_at.exp()), brief(null));
        }
        text += &if low == high {
            format!(" At least 95% are {low}.")
        } else {
            format!(" At least 95% lie from {low} to {high}.")
        };
        let page = page.heading("The prior").text(text);

        let axes = |height| Plot::new("The prior", L::EFFECT, height);
        Ok(if spread < 1e-6 {
            let stems = Mark::vertical_intervals(atoms.iter().map(|&(at, mass)| (at, 0.0, mass)));
            let caption = "The data settle the broad shape of this prior, not the place of each point.";
            page.plot(axes("probability").with(stems).with(Mark::points(atoms)), caption)
        } else if atoms.len() > 1 {
            page.plot(axes("share below").with(cumulative(&*law)), "The curve is steep where the prior is dense.")
        } else {
            let spike = atoms.iter().filter(|atom| atom.1 >= NOTABLE_ATOM).map(|&(at, mass)| {
                Mark::vertical(at).named(format!("{} at exactly {}", percent(mass), brief(at))).color(Color::Orange)
            });
            let plot = axes("density").with_all(self.density(&*law, atoms.first().copied())).with_all(spike);
            page.plot(plot, "Each estimate is pulled towards the values at which the prior is high.")
        })
    }

    /// The density of the part of `law` that is not its one `atom`, over the bulk of that part.
    fn density(&self, law: &dyn Posterior, atom: Option<(f64, f64)>) -> [Mark; 2] {
        let (at, mass) = atom.unwrap_or((f64::INFINITY, 0.0));
        let below = |x: f64| law.split(x).ln_below.exp() - if x > at { mass } else { 0.0 };
        let quantile = |share: f64| {
            let p = share * (1.0 - mass);
            law.quantile(if mass > 0.0 && p > below(at) { p + mass } else { p })
        };
        let edges = evenly(quantile(0.005), quantile(0.995), STEPS);
        let shares: Vec<f64> = edges.iter().map(|&edge| below(edge)).collect();
        let steps = edges.windows(2).zip(shares.windows(2));
        let points: Vec<(f64, f64)> =
            steps.map(|(x, share)| (x[0].midpoint(x[1]), (share[1] - share[0]) / (x[1] - x[0]))).collect();
        [Mark::band(points.iter().map(|&(x, density)| (x, 0.0, density))), Mark::line(points)]
    }

    pub(super) fn group_priors<'p>(&self, page: Page<'p>, labels: &[String]) -> Result<Page<'p>> {
        let mut fits: Vec<(usize, &Fitted<L>)> =
            self.learnt.fits.iter().enumerate().filter_map(|(group, fitted)| Some((group, fitted.as_ref()?))).collect();
        fits.sort_by_key(|&(group, _)| std::cmp::Reverse(self.learnt.complete[group]));
        let row = |&(group, fitted): &(usize, &Fitted<L>)| {
            let rows = self.learnt.complete[group];
            [
                Cell::from(labels[group].as_str()),
                rows.into(),
                fitted.title().into(),
                readable(&json!(fitted.parameters)).into(),
            ]
        };
        let page = page
            .heading("The priors")
            .grid(Grid::new(["group", "rows", "prior", "parameters"]).rows(fits.iter().map(row)));

        let mut curves = Vec::new();
        for (group, prior) in fits.iter().filter_map(|&(group, _)| Some((group, self.prior(group)?))).take(GROUPS_DRAWN)
        {
            curves.push(cumulative(&*prior.unconditional()?).named(&labels[group]));
        }
        if curves.is_empty() {
            return Ok(page);
        }
        let caption = format!(
            "The distribution of the {}s in each of the largest groups. A jump is a share at exactly one value.",
            L::EFFECT
        );
        Ok(page.plot(Plot::new("The prior of each group", L::EFFECT, "share below").with_all(curves), caption))
    }
}

/// The distribution function over the bulk of `law`, with its jumps.
fn cumulative(law: &dyn Posterior) -> Mark {
    let mut places = evenly(law.quantile(0.002), law.quantile(0.998), STEPS);
    let range = places[0]..=places[STEPS];
    places.extend(law.atoms().into_iter().filter(|at| range.contains(at)));
    places.sort_by(f64::total_cmp);
    let sides = |x: f64| {
        let split = law.split(x);
        [(x, split.ln_below.exp()), (x, split.ln_at_most().exp())]
    };
    Mark::line(places.into_iter().flat_map(sides))
}

/// The comparison that `auto` made, from the summary's `candidates`.
pub(super) fn families<'p>(page: Page<'p>, candidates: &[Value]) -> Page<'p> {
    let number = |candidate: &Value, key: &str| candidate[key].as_f64().unwrap_or(f64::NAN);
    let best = candidates.iter().map(|candidate| number(candidate, "log_likelihood")).fold(f64::NAN, f64::max);
    let row = |candidate: &Value| {
        let behind = ((best - number(candidate, "log_likelihood")) * 10.0).round() / 10.0;
        [Cell::from(readable(&candidate["prior"])), behind.into(), Cell::number(&percent(number(candidate, "weight")))]
    };
    page.heading("The families that were compared")
        .text(
            "Each family predicted rows that it had not seen, and the prior is the blend of them that predicted best. A \
             family that is less than about 2 behind did as well as the leader.",
        )
        .grid(Grid::new(["family", "log-likelihood behind the best", "share of the blend"]).rows(candidates.iter().map(row)))
}
