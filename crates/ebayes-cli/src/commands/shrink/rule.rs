//! How a fit turns rows into results.

use std::sync::Arc;

use ebayes::{Column, Dataset, PriorFor, Request, Shrinker};

use super::batch::Part;

/// Columns of results, one value for each row of a data set.
pub(super) type Results = Vec<(Column, Vec<f64>)>;
/// Gives the results of one part after another.
pub(super) type Pass<'a, L> = Box<dyn FnMut(&Part<L>) -> ebayes::Result<Results> + Send + 'a>;
type Formula<L> = dyn Fn(&Part<L>, &Request) -> ebayes::Result<Results> + Send + Sync;

#[derive(Clone)]
pub(super) enum Rule<L> {
    Posterior(Arc<dyn PriorFor<L>>),
    Formula(Arc<Formula<L>>),
}

impl<L: Dataset> Rule<L> {
    pub(super) fn formula(
        formula: impl Fn(&Part<L>, &Request) -> ebayes::Result<Results> + Send + Sync + 'static,
    ) -> Self {
        Self::Formula(Arc::new(formula))
    }

    /// The pass gives those columns of `request` that apply.
    pub(super) fn start(&self, request: Request) -> Pass<'_, L> {
        match self {
            Self::Posterior(prior) => {
                let mut shrinker = Shrinker::new(&**prior, request);
                Box::new(move |part| Ok(shrinker.shrink(&part.data)?.into_columns()))
            }
            Self::Formula(formula) => Box::new(move |part| formula(part, &request)),
        }
    }
}
