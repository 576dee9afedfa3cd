//! The page of `ebayes regress --report`.

use ebayes::linear::ndarray::Array1;
use ebayes::linear::{LinearModel, Regression, Ridge};

use super::fit::{Detail, Fitted};
use super::{Args, Training};
use crate::Result;
use crate::commands::predictors::{Predictors, with_curve};
use crate::output::{Summary, counted};
use crate::report::{Color, Mark, Page, Plot, brief, percent};

const COEFFICIENTS_SHOWN: usize = 25;
const PATHS_SHOWN: usize = 60;
/// As many as there are colours.
const PATHS_NAMED: usize = 6;

pub(super) fn page(
    summary: &Summary,
    args: &Args,
    fitted: &Fitted,
    training: &Training,
    predictors: &Predictors<'_>,
) -> Result<String> {
    let per_sd = training.data.scales() / (training.data.rows() as f64 - 1.0).sqrt();
    let effects = &per_sd * &fitted.model.coefficients();
    let mut order: Vec<usize> = (0..effects.len()).collect();
    order.sort_by(|&a, &b| effects[b].abs().total_cmp(&effects[a].abs()));

    let predicted =
        fitted.model.predict(&predictors.x.select(ebayes::linear::ndarray::Axis(0), &training.positions))?;
    let mut page = Page::new(summary).text(opening(fitted, &training.y, &predicted));

    let rows = order.iter().take(COEFFICIENTS_SHOWN).map(|&j| {
        let (lower, upper) = fitted.spreads.get(j).map_or((0.0, effects[j]), |s| (s[1] * per_sd[j], s[2] * per_sd[j]));
        (training.names[j].as_str(), effects[j], lower.min(upper), lower.max(upper))
    });
    let mut caption = "Each dot is the change in the prediction when that predictor alone rises by one sd.".to_owned();
    if !fitted.spreads.is_empty() {
        caption += &format!(" Lines are {} intervals.", percent(args.level()));
    }
    page = page
        .plot(Plot::intervals("The largest coefficients", "effect of one sd", rows).with(Mark::vertical(0.0)), caption);

    if let Some(chosen) = fitted.penalty {
        let path = path(fitted, &training.data, chosen)?;
        let line = |(rank, &j): (usize, &usize)| {
            let line = Mark::line(path.iter().map(|(penalty, model)| (*penalty, model.coefficients()[j] * per_sd[j])));
            if rank < PATHS_NAMED {
                line.named(&training.names[j]).color(Color::nth(rank))
            } else {
                line.color(Color::Grey)
            }
        };
        let lines = order.iter().enumerate().take(PATHS_SHOWN).map(line);
        let plot = Plot::new("The coefficients at every penalty", "penalty", "effect of one sd").log_x();
        let caption = "A larger penalty pulls the coefficients toward 0. The dashed line is the penalty used.";
        page = page.plot(plot.with_all(lines).with(Mark::vertical(chosen)), caption);
    }
    if let Some((plot, caption)) = check(fitted) {
        page = page.plot(plot, caption);
    }
    let points = Mark::points(predicted.iter().copied().zip(training.y.iter().copied()));
    let plot = Plot::new("The fit", "predicted", "observed").with(Mark::diagonal()).with(points);
    Ok(page
        .plot(plot, "Each dot is a row that the model learnt from, so new rows will lie farther from the line.")
        .finish())
}

fn opening(fitted: &Fitted, y: &[f64], predicted: &Array1<f64>) -> String {
    let (kept, all) = (fitted.model.terms().count(), counted(fitted.model.coefficients().len(), "predictor"));
    let y = Array1::from(y.to_vec());
    let miss = (&y - predicted).pow2().mean().unwrap_or(0.0).sqrt();
    let held_out = fitted.curve.as_ref().map(|curve| brief(curve.errors()[curve.best()].sqrt()));
    format!(
        "The model uses {kept} of {all}. The response has sd {}. The typical miss is {} on the rows it learnt from{}.",
        brief(y.std(1.0)),
        brief(miss),
        held_out.map(|miss| format!(", and {miss} on rows held out")).unwrap_or_default()
    )
}

/// Models at falling penalties, around the chosen one.
fn path(fitted: &Fitted, data: &Regression, chosen: f64) -> Result<Vec<(f64, LinearModel)>> {
    let between = |top: f64, bottom: f64| {
        let (top, bottom) = if chosen > 0.0 { (top.max(chosen), bottom.min(chosen)) } else { (top, bottom) };
        Vec::from_iter(
            (0..=200).map(|step| top.powf(1.0 - f64::from(step) / 200.0) * bottom.powf(f64::from(step) / 200.0)),
        )
    };
    let (penalties, models) = match &fitted.detail {
        Detail::Path(path) => {
            let top = path.knots()[0].penalty();
            let penalties = between(top, 1e-3 * top);
            let models = penalties.iter().map(|&penalty| path.at_penalty(penalty)).collect::<ebayes::Result<_>>()?;
            (penalties, models)
        }
        Detail::ElasticNet(lasso) => {
            let penalties = lasso.grid(data)?;
            let models = lasso.path(data, &penalties)?.iter().map(|fit| fit.model().clone()).collect();
            (penalties, models)
        }
        _ => {
            let penalties = between(1e3, 1e-3);
            let models = Ridge::path(data, &penalties)?;
            (penalties, models)
        }
    };
    Ok(penalties.into_iter().zip(models).collect())
}

/// What the choice of penalty, or trust in the sampler, rests on.
fn check(fitted: &Fitted) -> Option<(Plot, &'static str)> {
    match (&fitted.curve, &fitted.detail) {
        (Some(curve), _) => {
            let plot = Plot::new("Error on rows held out", "penalty", "mean squared error").log_x();
            Some((with_curve(plot, curve, fitted.penalty?), "The penalty used, dashed, has the least error."))
        }
        (None, Detail::Path(path)) => {
            let scores = path.knots().iter().zip(0..).map(|(knot, step)| Some((f64::from(step), knot.cp()?)));
            let scores: Vec<(f64, f64)> = scores.collect::<Option<_>>()?;
            let step = path.knots().iter().filter(|knot| Some(knot.penalty()) > fitted.penalty).count();
            let plot = Plot::new("Estimated error along the path", "step", "Cp").with(Mark::line(scores));
            Some((
                plot.with(Mark::vertical(step as f64)),
                "Lower is better. The dashed line is the step that reaches the penalty used.",
            ))
        }
        (None, Detail::Horseshoe(fit)) => {
            let draws = fit.scale_draws();
            let traces = draws.outer_iter().map(|chain| Mark::line((0..).map(f64::from).zip(chain.to_vec())));
            let plot = Plot::new("The chains", "draw", "global scale").log_y().with_all(traces);
            Some((plot, "Chains that have mixed cover the same band, with no drift."))
        }
        _ => None,
    }
}
