//! A formula and a table, checked and turned into matrices.

use ebayes_core::{Error, Result};

use super::basis::Basis;
use super::block::Block;
use super::coding::{Coding, Grouping};
use super::formula::{Formula, RandomTerm};
use super::frame::Frame;

const MOST_PARAMETERS: usize = 100;

pub(super) struct Design {
    pub(super) fixed: Coding,
    /// For each column of the fixed coding, whether it is independent of those before it.
    pub(super) is_kept: Vec<bool>,
    /// The kept columns, and then the response.
    pub(super) basis: Basis,
    pub(super) blocks: Vec<Block>,
    /// What each block stands for.
    pub(super) terms: Vec<TermDesign>,
}

pub(super) struct TermDesign {
    pub(super) coding: Coding,
    pub(super) grouping: Grouping,
    /// Its columns have moved to the block, times √rows.
    pub(super) basis: Basis,
}

impl Design {
    pub(super) fn new(formula: &Formula, frame: &Frame) -> Result<Self> {
        let response = frame.numbers(formula.response())?;
        if response.len() < 3 {
            return Err(Error::too_few_rows("a mixed model", 3, response.len()));
        }
        let fixed = Coding::new(&formula.fixed, &formula.variables, frame)?;
        let mut basis = Basis::default();
        let is_kept = fixed.columns(frame)?.into_iter().map(|column| basis.push(column)).collect();
        if !basis.push(response.to_vec()) {
            let name = formula.response();
            return Err(Error::unsuitable(format!(
                "the fixed effects fit `{name}` exactly, and leave no variance to explain"
            )));
        }
        let mut design = Self { fixed, is_kept, basis, blocks: Vec::new(), terms: Vec::new() };
        formula.random.iter().try_for_each(|term| design.add(term, formula, frame))?;
        Ok(design)
    }

    fn add(&mut self, term: &RandomTerm, formula: &Formula, frame: &Frame) -> Result<()> {
        let coding = Coding::new(&term.predictors, &formula.variables, frame)?;
        let (grouping, groups) = Grouping::new(&term.grouping, &formula.variables, frame)?;
        let (first_effect, first_parameter) =
            self.blocks.last().map_or((0, 0), |last| (last.effects().end, last.parameters().end));
        let (names, name, rows) = (coding.names(), &grouping.name, groups.len());
        let group_count = groups.iter().max().map_or(0, |last| last + 1);
        let refuse = |reason: String| Err(Error::unsuitable(reason));

        if group_count < 2 {
            return refuse(format!("`{name}` has one level, but a variance between groups needs at least two"));
        }
        let parameters = first_parameter + names.len() * (names.len() + 1) / 2;
        if parameters > MOST_PARAMETERS {
            return refuse(format!(
                "the effects of `{name}` bring the model to {parameters} variances and covariances, but the limit is {MOST_PARAMETERS}"
            ));
        }
        let effects = group_count * names.len();
        if effects >= rows {
            return refuse(format!(
                "`{name}` has {effects} random effects for {rows} rows, so they cannot be told from noise"
            ));
        }
        let mut basis = Basis::default();
        if let Some(column) = coding.columns(frame)?.into_iter().position(|column| !basis.push(column)) {
            let slope = &names[column];
            return refuse(format!(
                "the slope of `{slope}` within `{name}` is zero or a combination of the term's other effects"
            ));
        }
        let mut predictors = std::mem::take(&mut basis.columns);
        predictors.iter_mut().flatten().for_each(|z| *z *= (rows as f64).sqrt());
        self.blocks.push(Block { predictors, groups, group_count, first_effect, first_parameter });
        self.terms.push(TermDesign { coding, grouping, basis });
        Ok(())
    }
}
