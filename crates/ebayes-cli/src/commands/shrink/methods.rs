//! The models that are more than a family of priors, or need none.

use std::any::Any;

use ebayes::{
    Column, Counts, DynPrior, Family, FayHerriot, Hierarchy, Horseshoe, JamesStein, Likelihood, Means, Normal,
    NormalMeans, Robbins, Tweedie, assess,
};

use super::args::{Args, Center, PriorName};
use super::fitted::Fitted;
use super::kinds::Learner;
use super::rule::{Results, Rule};
use crate::Result;

pub(super) fn full_bayes(args: &Args) -> Result<Learner<NormalMeans>> {
    args.refuse_priors_but(PriorName::Horseshoe)?;
    args.refuse("--center estimate", args.center == Some(Center::Estimate))?;
    args.refuse("--scale", args.scale.is_some())?;
    args.refuse("--method", args.method.is_some())?;
    args.refuse("--covariates", !args.covariates.is_empty())?;
    let mut settings = Horseshoe::full_bayes();
    if let Some(Center::At(center)) = args.center {
        settings = settings.center(center);
    }
    if args.estimates_se() {
        settings = settings.unknown_noise();
    }
    Ok(Box::new(move |part| {
        let mut fitted = settings.fit(&part.data)?.map(|prior| Box::new(prior) as DynPrior<_>).into();
        use_hierarchy_rule(&mut fitted);
        Ok(fitted)
    }))
}

/// If the prior is a [`Hierarchy`], takes its own, faster way to the results.
pub(super) fn use_hierarchy_rule(fitted: &mut Fitted<NormalMeans>) {
    if let Some(hierarchy) =
        fitted.prior.as_deref().and_then(|prior| (prior as &dyn Any).downcast_ref::<Hierarchy>()).cloned()
    {
        fitted.rule = Rule::formula(move |part, request| Ok(hierarchy.shrink(&part.data, request)?.into_columns()));
    }
}

pub(super) fn fay_herriot(args: &Args) -> Result<Learner<NormalMeans>> {
    args.refuse_priors_but(PriorName::Normal)?;
    let family = args.scale.into_iter().fold(FayHerriot::family(), |family, scale| family.scale(scale));
    Ok(Box::new(move |part| {
        let fit = family.fit(&part.data, &part.covariates)?;
        let model = fit.prior().clone();
        let rule =
            Rule::formula(move |part, request| Ok(model.shrink(&part.data, &part.covariates, request)?.into_columns()));
        let mut fitted = Fitted::new("fay-herriot", rule, fit.warnings()).with_report(&fit);
        fitted.parameters.insert("intercept".into(), fit.prior().intercept().into());
        fitted.parameters.insert("slopes".into(), fit.prior().slopes().into());
        fitted.parameters.insert("scale".into(), fit.prior().scale().into());
        Ok(fitted)
    }))
}

/// The rule is the posterior mean under a normal prior, which gives the other columns too.
pub(super) fn james_stein(args: &Args) -> Learner<NormalMeans> {
    let settings = match args.center.unwrap_or(Center::At(0.0)) {
        Center::At(center) => JamesStein::toward(center),
        Center::Estimate => JamesStein::toward_mean(),
    };
    Box::new(move |part| {
        let data = &part.data;
        let rule = settings.fit(data)?;
        let mut fitted =
            Fitted::from(assess(Box::new(Normal::new(rule.center(), rule.scale())?) as DynPrior<_>, data)?);
        fitted.name = "james-stein".into();
        if !rule.warnings().is_empty() {
            fitted.warnings = rule.warnings().iter().map(ToString::to_string).collect();
        }
        if (0..data.len()).all(|row| data.se(row) == data.se(0)) {
            fitted.parameters.insert("factor".into(), rule.factor(data.se(0)).into());
        }
        Ok(fitted)
    })
}

pub(super) fn tweedie(args: &Args) -> Result<Learner<NormalMeans>> {
    refuse_for_formula(args)?;
    Ok(Box::new(|part| {
        let fit = Tweedie::new().fit(&part.data)?;
        let (warnings, df) = (fit.warnings().to_vec(), fit.density().df());
        let rule = Rule::formula(move |part, _| {
            Ok(from_moments(fit.moments(&part.data)?.iter().map(|row| (Some(row.mean), row.sd()))))
        });
        let mut fitted = Fitted::new("tweedie", rule, &warnings);
        fitted.parameters.insert("df".into(), df.into());
        Ok(fitted)
    }))
}

pub(super) fn robbins(args: &Args) -> Result<Learner<Counts>> {
    refuse_for_formula(args)?;
    Ok(Box::new(|part| {
        let fit = Robbins::fit(&part.data)?;
        let warnings = fit.warnings().to_vec();
        let moments = move |&count: &f64| (fit.mean(count), fit.variance(count).map(f64::sqrt));
        let rule = Rule::<Counts>::formula(move |part, _| Ok(from_moments(part.data.counts().iter().map(&moments))));
        Ok(Fitted::new("robbins", rule, &warnings))
    }))
}

fn refuse_for_formula(args: &Args) -> Result<()> {
    args.refuse_placement()?;
    args.refuse("--threshold", args.threshold.is_some())
}

/// A formula gives means and standard deviations, but no whole posterior, so intervals stay empty.
fn from_moments(moments: impl Iterator<Item = (Option<f64>, Option<f64>)>) -> Results {
    let (means, sds): (Vec<f64>, _) =
        moments.map(|(mean, sd)| (mean.unwrap_or(f64::NAN), sd.unwrap_or(f64::NAN))).unzip();
    let none = vec![f64::NAN; means.len()];
    vec![(Column::Mean, means), (Column::Sd, sds), (Column::Lower, none.clone()), (Column::Upper, none)]
}
