//! Each method's fit, in one shape.

use ebayes::linear::{
    ErrorCurve, Evidence, EvidenceFit, HorseshoeFit, HorseshoeRegression, Lars, LarsPath, Lasso, LinearModel,
    Regression, Ridge,
};
use ebayes::special::normal_quantile;

use super::{Args, Method};
use crate::Result;
use crate::output::Summary;

pub(super) struct Fitted {
    pub(super) model: LinearModel,
    pub(super) penalty: Option<f64>,
    /// The estimated error that chose the penalty.
    pub(super) curve: Option<ErrorCurve>,
    /// Each coefficient's posterior sd and the ends of its interval, where there is a posterior.
    pub(super) spreads: Vec<[f64; 3]>,
    pub(super) detail: Detail,
}

pub(super) enum Detail {
    Ridge,
    ElasticNet(Lasso),
    Path(LarsPath),
    Evidence(Box<EvidenceFit>),
    Horseshoe(Box<HorseshoeFit>),
}

pub(super) fn fit(args: &Args, data: &Regression, summary: &mut Summary) -> Result<Fitted> {
    let name = clap::ValueEnum::to_possible_value(&args.method).map(|value| value.get_name().to_owned());
    summary.set("method", name).set("predictors", data.columns());
    summary.record("penalty", ()).record("knots", Vec::<f64>::new());
    let fitted = match (args.method, args.l1_ratio) {
        (Method::Ridge, _) => ridge(args, data, summary),
        (Method::Evidence, _) => evidence(args, data, summary),
        (Method::Lasso, Some(ratio)) => elastic_net(Lasso::new().l1_ratio(ratio), args, data, summary),
        (Method::Lasso, None) => path(Lars::lasso(), args, data, summary),
        (Method::Lar, _) => path(Lars::least_angle(), args, data, summary),
        (Method::Stagewise, _) => path(Lars::stagewise(), args, data, summary),
        (Method::Horseshoe, _) => horseshoe(args, data, summary),
    }?;
    if let Some(penalty) = fitted.penalty {
        summary.set("penalty", penalty);
    }
    if let Some(curve) = &fitted.curve {
        summary.set("cv_error", curve.errors()[curve.best()]);
    }
    summary.set("predictors_kept", fitted.model.terms().count());
    Ok(fitted)
}

fn point_estimate(model: &LinearModel, penalty: f64, curve: Option<&ErrorCurve>, detail: Detail) -> Fitted {
    Fitted { model: model.clone(), penalty: Some(penalty), curve: curve.cloned(), spreads: Vec::new(), detail }
}

fn ridge(args: &Args, data: &Regression, summary: &mut Summary) -> Result<Fitted> {
    let (ridge, choice) = match (args.penalty, args.predictors.folds) {
        (Some(penalty), _) => (Ridge::new().penalty(penalty), "--penalty"),
        (None, Some(_)) => (Ridge::new().folds(args.predictors.folds(&args.common)), "cross-validation"),
        (None, None) => (Ridge::new(), "leave-one-out"),
    };
    let fit = ridge.fit(data)?;
    summary.set("df", fit.df()).set("chosen_by", choice).warn_all(fit.warnings());
    Ok(point_estimate(fit.model(), fit.penalty(), fit.curve(), Detail::Ridge))
}

fn elastic_net(lasso: Lasso, args: &Args, data: &Regression, summary: &mut Summary) -> Result<Fitted> {
    let (lasso, choice) = match args.penalty {
        Some(penalty) => (lasso.penalty(penalty), "--penalty"),
        None => (lasso.folds(args.predictors.folds(&args.common)), "cross-validation"),
    };
    let fit = lasso.fit(data)?;
    summary.set("gap", fit.gap()).set("chosen_by", choice).warn_all(fit.warnings());
    Ok(point_estimate(fit.model(), fit.penalty(), fit.curve(), Detail::ElasticNet(lasso)))
}

fn path(lars: Lars, args: &Args, data: &Regression, summary: &mut Summary) -> Result<Fitted> {
    let path = lars.fit(data);
    let (penalty, curve, choice) = match (args.penalty, args.predictors.folds, path.best_by_cp()) {
        (Some(penalty), ..) => (penalty, None, "--penalty"),
        (None, None, Some(knot)) => (knot.penalty(), None, "Cp"),
        _ => {
            let curve = lars.cross_validate(data, args.predictors.folds(&args.common))?;
            if curve.best() > 0 && curve.best() + 1 == curve.settings().len() {
                summary.warn("the error is least at the smallest penalty tried");
            }
            (curve.settings()[curve.best()], Some(curve), "cross-validation")
        }
    };
    let knots: Vec<f64> = path.knots().iter().map(|knot| knot.penalty()).filter(|&penalty| penalty > 0.0).collect();
    summary.set("knots", knots).set("chosen_by", choice).warn_all(path.warnings());
    Ok(point_estimate(&path.at_penalty(penalty)?, penalty, curve.as_ref(), Detail::Path(path)))
}

fn evidence(args: &Args, data: &Regression, summary: &mut Summary) -> Result<Fitted> {
    let fit = args.penalty.map_or(Evidence::new(), |penalty| Evidence::new().penalty(penalty)).fit(data)?;
    summary.set("log_likelihood", fit.log_likelihood()).set("df", fit.df()).warn_all(fit.warnings());
    summary.set("noise_precision", fit.noise_precision()).set("weight_precision", fit.weight_precision());
    let (model, reach) = (fit.model().clone(), -normal_quantile(0.5 * (1.0 - args.level())));
    let spreads =
        fit.sds().iter().zip(model.coefficients()).map(|(&sd, b)| [sd, b - reach * sd, b + reach * sd]).collect();
    Ok(Fitted { spreads, ..point_estimate(&model, fit.penalty(), None, Detail::Evidence(Box::new(fit))) })
}

fn horseshoe(args: &Args, data: &Regression, summary: &mut Summary) -> Result<Fitted> {
    let sampler = HorseshoeRegression::new().seed(args.common.seed);
    let fit = args.draws.map_or(sampler, |draws| sampler.draws(draws as usize)).fit(data)?;
    summary.set("scale", fit.scale_draws().mean()).set("noise_sd", fit.noise_sd_draws().mean());
    summary.set("r_hat", fit.diagnostics().r_hat()).set("effective_size", fit.diagnostics().effective_size());
    summary.warn_all(fit.warnings());
    let intervals = fit.intervals(args.level())?;
    let spreads = fit.sds().iter().zip(intervals).map(|(&sd, (lower, upper))| [sd, lower, upper]).collect();
    Ok(Fitted {
        model: fit.model().clone(),
        penalty: None,
        curve: None,
        spreads,
        detail: Detail::Horseshoe(Box::new(fit)),
    })
}
