//! What was learnt from one data set.

use std::borrow::Cow;
use std::sync::Arc;

use ebayes::{Candidate, Chosen, Dataset, DynPrior, Fit, Parameter, PriorFor, Warning};
use serde_json::{Map, Value, json};

use super::rule::Rule;

#[derive(Clone)]
pub(super) struct Fitted<L> {
    pub rule: Rule<L>,
    /// The prior, if one serves every row.
    pub prior: Option<Arc<dyn PriorFor<L>>>,
    pub name: String,
    pub parameters: Map<String, Value>,
    pub log_likelihood: Option<f64>,
    pub converged: bool,
    /// Keys of the summary that only some models have.
    pub details: Map<String, Value>,
    pub warnings: Vec<String>,
}

impl<L: Dataset> From<Fit<DynPrior<L>>> for Fitted<L> {
    fn from(fit: Fit<DynPrior<L>>) -> Self {
        let fit = fit.map(Arc::<dyn PriorFor<L>>::from);
        let rule = Rule::Posterior(Arc::clone(fit.prior()));
        let fitted = Self::new(&fit.prior().name(), rule, fit.warnings()).with_report(&fit);
        Self { parameters: parameters(fit.prior().parameters()), prior: Some(fit.into_prior()), ..fitted }
    }
}

fn parameters(list: Vec<(Cow<'static, str>, Parameter)>) -> Map<String, Value> {
    let value = |parameter| match parameter {
        Parameter::Number(number) => json!(number),
        Parameter::List(numbers) => json!(numbers),
        _ => Value::Null,
    };
    list.into_iter().map(|(name, parameter)| (name.into(), value(parameter))).collect()
}

impl<L: Dataset> Fitted<L> {
    pub(super) fn new(name: &str, rule: Rule<L>, warnings: &[Warning]) -> Self {
        Self {
            rule,
            prior: None,
            name: name.into(),
            parameters: Map::new(),
            log_likelihood: None,
            converged: true,
            details: Map::new(),
            warnings: warnings.iter().map(Warning::to_string).collect(),
        }
    }

    /// With the comparison that led to it.
    pub(super) fn chosen(fit: Fit<Chosen<L>>) -> Self {
        let describe = |candidate: &Candidate| json!({"prior": candidate.name(), "log_likelihood": candidate.log_likelihood(), "weight": candidate.weight()});
        let candidates = fit.prior().candidates().iter().map(describe).collect();
        let mut fitted = Self::from(fit.map(|prior| Box::new(prior) as DynPrior<L>));
        fitted.details.insert("candidates".into(), candidates);
        fitted
    }

    /// The name, and for a blend the families in it.
    pub(super) fn title(&self) -> String {
        let candidates = self.details.get("candidates").and_then(Value::as_array).into_iter().flatten();
        let shares =
            candidates.filter_map(|candidate| Some((candidate["weight"].as_f64()?, candidate["prior"].as_str()?)));
        let parts: Vec<String> = shares
            .filter(|share| share.0 > 0.0)
            .map(|(weight, name)| format!("{:.0}% {name}", 100.0 * weight))
            .collect();
        if parts.is_empty() { self.name.clone() } else { format!("{} ({})", self.name, parts.join(" + ")) }
    }

    pub(super) fn with_report<P>(mut self, fit: &Fit<P>) -> Self {
        self.details.extend(fit.gap().map(|gap| ("gap".into(), json!(gap))));
        Self { log_likelihood: Some(fit.log_likelihood()), converged: fit.converged(), ..self }
    }

    /// The same rule, lent to a group that is too small for its own.
    pub(super) fn lent_to(self, data: &L) -> ebayes::Result<Self> {
        let sum = |prior: &Arc<dyn PriorFor<L>>| data.sum(|rows, start, out| prior.ln_marginal_into(rows, start, out));
        let warnings = vec!["there are too few usable rows, so the fit is that of all the groups together".into()];
        Ok(Self { log_likelihood: self.prior.as_ref().map(sum).transpose()?, warnings, ..self })
    }

    /// The keys of the JSON summary.
    pub(super) fn describe(&self) -> Map<String, Value> {
        let mut keys = Map::new();
        keys.insert("prior".into(), json!(self.name));
        keys.insert("parameters".into(), json!(self.parameters));
        keys.insert("log_likelihood".into(), json!(self.log_likelihood));
        keys.insert("converged".into(), json!(self.converged));
        keys.extend(self.details.clone());
        keys
    }
}
