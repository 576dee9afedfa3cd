//! The page about a shrinkage.

mod checks;
mod prior;
mod sample;
mod scale;

use ebayes::PriorFor;
pub(super) use sample::Sample;
use sample::Unit;
pub(super) use scale::Drawn;

use super::batch::Batches;
use crate::Result;
use crate::output::{Summary, counted};
use crate::report::{Color, Mark, Page, Plot, brief, percent};

/// Rows listed from each end of the ranking.
const LISTED: usize = 10;

impl<L: Drawn> Sample<'_, L> {
    pub(super) fn page(&self, summary: &Summary, batches: &Batches<'_>) -> Result<String> {
        let mut page = self.shrinkage(Page::new(summary).text(self.overview()));
        page = self.ranking(page)?;
        page = match batches.roles.by {
            None => self.one_prior(page)?,
            Some(_) => {
                let labels: Vec<String> =
                    batches.labels.iter().map(|label| String::from_utf8_lossy(label).into()).collect();
                self.group_priors(page, &labels)?
            }
        };
        if self.central_range().is_some() {
            page = self.quantiles(self.marginal(page.heading("Does the model fit?")));
        }
        if let [Some(fitted)] = &self.learnt.fits[..]
            && let Some(candidates) = fitted.details.get("candidates").and_then(|list| list.as_array())
            && candidates.len() > 1
        {
            page = prior::families(page, candidates);
        }
        Ok(page.finish())
    }

    fn prior(&self, group: usize) -> Option<&dyn PriorFor<L>> {
        self.learnt.fits.get(group)?.as_ref()?.prior.as_deref()
    }

    fn overview(&self) -> String {
        let source = if self.args.load_prior.is_some() { "A saved prior says" } else { "Together the rows show" };
        let mut text = format!(
            "Each {} is a {} plus noise. {source} what {}s are plausible, and each row is corrected by that: the noisier \
             it is, the more.",
            L::RAW,
            L::EFFECT,
            L::EFFECT
        );
        let [raw, shrunken] = [|unit: &Unit| unit.raw, |unit: &Unit| unit.mean].map(|value| {
            let values = self.extremes.iter().map(|(_, unit)| unit).chain(&self.units).map(value);
            values.fold([f64::NAN; 2], |[low, high], value| [low.min(value), high.max(value)])
        });
        if raw[0] < raw[1] && shrunken[0] <= shrunken[1] {
            let [[raw_low, raw_high], [low, high]] = [raw, shrunken].map(|ends| ends.map(brief));
            text += &format!(
                " The raw values drawn below run from {raw_low} to {raw_high}, and the shrunken ones from {low} to {high}."
            );
        }
        if self.share < 1.0 {
            text += &format!(
                " The plots use a random sample of {}; the ranking uses them all.",
                counted(self.units.len(), "unit")
            );
        }
        text
    }

    fn shrinkage<'p>(&self, page: Page<'p>) -> Page<'p> {
        let units = self.extremes.iter().map(|(_, unit)| unit).chain(&self.units);
        let plot = Plot::new("Before and after", L::RAW, "shrunken value")
            .with(Mark::diagonal().named("no shrinkage"))
            .with(Mark::points(units.map(|unit| (unit.raw, unit.mean))).named("rows"));
        page.plot(plot, "The further a point is from the diagonal, the more of its raw value is put down to noise.")
    }

    fn ranking<'p>(&self, page: Page<'p>) -> Result<Page<'p>> {
        let count = self.extremes.len();
        let is_listed = |rank: usize| rank < LISTED || rank + LISTED >= count;
        let listed: Vec<&(String, Unit)> =
            (0..count).filter(|&rank| is_listed(rank)).map(|rank| &self.extremes[rank]).collect();
        if listed.is_empty() {
            return Ok(page);
        }
        let mut intervals = Vec::new();
        for (row, (_, unit)) in listed.iter().enumerate() {
            let [lower, upper] = self.interval(unit)?;
            intervals.push((row as f64, lower, upper));
        }
        let points = |value: fn(&Unit) -> f64| {
            Mark::points(listed.iter().zip(0..).map(|((_, unit), row)| (value(unit), f64::from(row))))
        };
        let has_intervals = intervals.iter().any(|interval| !interval.1.is_nan());
        let interval_name = format!("{} interval", percent(self.args.level));
        let title = if listed.len() < count {
            format!("The {LISTED} highest and the {LISTED} lowest")
        } else {
            "Every row".into()
        };
        let plot = Plot::new(title, L::EFFECT, "")
            .y_categories(listed.iter().map(|(label, _)| label))
            .with(points(|unit| unit.raw).named(L::RAW).color(Color::Grey))
            .with_all(has_intervals.then(|| Mark::horizontal_intervals(intervals).named(interval_name)))
            .with(points(|unit| unit.mean).named("shrunken"));
        let caption = "Rows that stand out owe some of that to luck. The shrunken values allow for having been picked.";
        Ok(page.heading("The ranking").plot(plot, caption))
    }

    fn interval(&self, unit: &Unit) -> Result<[f64; 2]> {
        let (Some(prior), Ok(row)) = (self.prior(unit.group), L::from_inputs(unit.inputs)) else {
            return Ok(unit.interval);
        };
        let posterior = prior.posterior(&row, 0)?;
        Ok([-1.0, 1.0].map(|side| posterior.quantile(0.5 + 0.5 * side * self.args.level)))
    }
}
