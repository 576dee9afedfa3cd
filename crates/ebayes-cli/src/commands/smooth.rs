//! `ebayes smooth`: the level beneath a noisy series.

use std::ops::Range;

use clap::builder::RangedU64ValueParser;
use ebayes::Fit;
use ebayes::sequence::{LocalLevel, LocalTrend, Moments, Series, StateSpace};
use ebayes::special::normal_quantile;

use super::steps::{self, by_row};
use crate::output::{Output, Summary, counted};
use crate::report::{Color, Mark, Page, Plot, brief};
use crate::{Common, Result, limits};

/// Find the level beneath a noisy series, fill its gaps and forecast it
///
/// The rows are equal steps of time, in order. The variances of the noise and of the level's movement
/// are learnt by maximum likelihood.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ebayes smooth nile.csv --value flow --forecast 10 --report nile.html")]
pub(super) struct Args {
    /// The column of the series
    #[arg(long, value_name = "COL", default_value = "value")]
    value: String,

    /// How the level moves
    #[arg(long, value_enum, default_value_t = Model::Level)]
    model: Model,

    /// Add rows for the next N steps
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(0..=limits::FORECAST_STEPS as u64))]
    forecast: usize,

    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Model {
    /// A random walk
    Level,
    /// A random walk with a slope that also wanders
    Trend,
}

/// A posterior mean and sd for each row, and then for each step of the forecast.
struct Path {
    means: Vec<f64>,
    sds: Vec<f64>,
}

struct Smoothed {
    level: Path,
    slope: Option<Path>,
    /// The sd of each future observation, noise included.
    forecast_sds: Vec<f64>,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let table = args.common.read()?;
    let column = table.column(&args.value)?;
    let series = steps::read(&table, column)?;
    let fit = fit(args.model, &series)?;
    let (model, variances) = fit.prior();
    let smoothed = smooth(model, &series, args.forecast)?;

    let name = table.header().name(column);
    let title = format!("Local {} of {name}", if args.model == Model::Level { "level" } else { "trend" });
    let mut summary = steps::summary(title, &table, &series);
    summary.set("log_likelihood", fit.log_likelihood());
    for (key, &variance) in ["observation_variance", "level_variance", "slope_variance"].into_iter().zip(variances) {
        summary.set(key, variance);
    }
    summary.set("converged", fit.converged()).warn_all(fit.warnings());

    let mut output = Output::beside(&table);
    for (prefix, path) in [("post", Some(&smoothed.level)), ("slope", smoothed.slope.as_ref())] {
        if let Some(Path { means, sds }) = path {
            output = output.with(format!("{prefix}_mean"), means.clone()).with(format!("{prefix}_sd"), sds.clone());
        }
    }
    if args.forecast > 0 {
        output = output.with("forecast_sd", [&vec![f64::NAN; series.len()][..], &smoothed.forecast_sds].concat());
    }
    args.common.finish(output, summary, |summary| Ok(report(summary, &name, &series, variances, &smoothed)))
}

/// The model, and its variances from the observation's on.
fn fit(model: Model, series: &Series) -> Result<Fit<(StateSpace, Vec<f64>)>> {
    Ok(match model {
        Model::Level => {
            LocalLevel::fit(series)?.map(|m| (m.state_space(), vec![m.observation_variance(), m.level_variance()]))
        }
        Model::Trend => LocalTrend::fit(series)?
            .map(|m| (m.state_space(), vec![m.observation_variance(), m.level_variance(), m.slope_variance()])),
    })
}

fn smooth(model: &StateSpace, series: &Series, ahead: usize) -> Result<Smoothed> {
    let future = || (ahead > 0).then(|| model.forecast(series, ahead)).transpose();
    let (past, future) = rayon::join(|| model.smooth(series), future);
    let (past, future) = (past?, future?);
    let parts: Vec<&Moments> = [&past].into_iter().chain(future.as_ref().map(|future| future.states())).collect();
    let path = |component: usize| Path {
        means: parts.iter().flat_map(|part| part.means().column(component).to_vec()).collect(),
        sds: parts.iter().flat_map(|part| part.sds().column(component).to_vec()).collect(),
    };
    let forecast_sds = future.iter().flat_map(|future| future.observations().sds()).collect();
    Ok(Smoothed { level: path(0), slope: (model.states() > 1).then(|| path(1)), forecast_sds })
}

impl Path {
    /// The 95% band and the line over some of the steps.
    fn marks(&self, steps: Range<usize>, name: &str, color: Color) -> [Mark; 2] {
        let (means, z) = (&self.means[steps.clone()], normal_quantile(0.975));
        let spans = by_row(steps.start, means.iter().zip(&self.sds[steps.clone()]));
        [
            Mark::band(spans.map(|(row, (mean, sd))| (row, mean - z * sd, mean + z * sd))).color(color),
            Mark::line(by_row(steps.start, means.iter().copied())).named(name).color(color),
        ]
    }

    fn draw(&self, plot: Plot, rows: usize, name: &str) -> Plot {
        let forecast =
            (self.means.len() > rows).then(|| self.marks(rows - 1..self.means.len(), "forecast", Color::Orange));
        plot.with_all(self.marks(0..rows, name, Color::Blue)).with_all(forecast.into_iter().flatten())
    }
}

fn report(summary: &Summary, name: &str, series: &Series, variances: &[f64], smoothed: &Smoothed) -> String {
    let (level, rows) = (&smoothed.level, series.len());
    let at = |step: usize| format!("{} (sd {})", brief(level.means[step]), brief(level.sds[step]));
    let mut story = format!(
        "The level of {name} goes from {} in the first row to {} in the last. The noise around it has sd {}, and the \
         level's own steps have sd {}.",
        at(0),
        at(rows - 1),
        brief(variances[0].sqrt()),
        brief(variances[1].sqrt()),
    );
    if let ahead @ 1.. = smoothed.forecast_sds.len() {
        story += &format!(" After {} the level is expected at {}.", counted(ahead, "more step"), at(rows + ahead - 1));
    }
    let raw = Plot::new("The series and its level", "row", name).with(steps::observed(series));
    let mut page = Page::new(summary).text(story).plot(
        level.draw(raw, rows, "level"),
        "The band holds the level with probability 95%, given the fitted variances. Observations scatter more widely.",
    );
    if let Some(slope) = &smoothed.slope {
        let axes = Plot::new("The slope", "row", "change per row").with(Mark::horizontal(0.0));
        let caption = "Where the band is clear of zero, the direction of the trend is well established.";
        page = page.plot(slope.draw(axes, rows, "slope"), caption);
    }
    if variances[0] > 0.0 {
        let residuals = series.values().iter().zip(&level.means).zip(&level.sds);
        let standardised = residuals.map(|((value, mean), sd)| (value - mean) / (variances[0] - sd * sd).sqrt());
        let plot = Plot::new("What the level leaves over", "row", "standardised residual")
            .with_all([-2.0, 2.0].map(Mark::horizontal))
            .with(Mark::points(by_row(0, standardised)));
        let caption = "About one point in twenty should lie outside the dashed lines. A far point is an outlier, and a \
                       regular pattern is a season or cycle that the model lacks.";
        page = page.plot(plot, caption);
    }
    page.finish()
}
