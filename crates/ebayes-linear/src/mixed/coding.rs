//! From a formula's terms and a table to columns of numbers, and to groups.

use ebayes_core::{Error, Result};

use super::formula::{Predictors, Term, Variable};
use super::frame::Frame;

const MOST_COLUMNS: usize = 2000;
const MOST_CELLS: usize = 500_000_000;

/// How a sum of terms becomes columns. It remembers the levels, so that new rows are coded like the old.
#[derive(Clone, Debug)]
pub(super) struct Coding {
    /// The intercept is the product of no parts.
    terms: Vec<Vec<Part>>,
}

#[derive(Clone, Debug)]
enum Part {
    Numbers(Variable),
    /// An indicator for each level from `first` on.
    Categories {
        variable: Variable,
        levels: Vec<String>,
        first: usize,
    },
}

impl Coding {
    /// Treatment coding: a category loses its first level wherever the term without it is in the model too.
    pub(super) fn new(predictors: &Predictors, variables: &[Variable], frame: &Frame) -> Result<Self> {
        let mut spans_constant = predictors.intercept;
        let mut terms = if predictors.intercept { vec![Vec::new()] } else { Vec::new() };
        let mut width = terms.len() as f64;
        for term in &predictors.terms {
            let mut parts = Vec::new();
            for &index in term {
                let variable = variables[index].clone();
                if !variable.as_factor && !frame.has_labels(&variable.column) {
                    parts.push(Part::Numbers(variable));
                    continue;
                }
                let levels = frame.factor(&variable.column)?.levels.clone();
                if levels.len() < 2 {
                    return Err(Error::unsuitable(format!("`{}` needs at least two categories", variable.column)));
                }
                let rest = term - &Term::from([index]);
                let has_baseline = if rest.is_empty() { spans_constant } else { predictors.terms.contains(&rest) };
                spans_constant |= rest.is_empty();
                parts.push(Part::Categories { variable, levels, first: usize::from(has_baseline) });
            }
            width += parts.iter().map(|part| part.names().len() as f64).product::<f64>();
            if width > MOST_COLUMNS as f64 || width * frame.rows() as f64 > MOST_CELLS as f64 {
                return Err(Error::unsuitable(format!(
                    "`{}` brings the model to {width} columns, but the limit is {MOST_COLUMNS}, and {MOST_CELLS} cells",
                    term_name(term, variables)
                )));
            }
            terms.push(parts);
        }
        Ok(Self { terms })
    }

    /// The columns' names, as R writes them.
    pub(super) fn names(&self) -> Vec<String> {
        let names_of = |parts: &Vec<Part>| {
            let product = |left: Vec<String>, right: Vec<String>| cross(&left, &right, |a, b| format!("{a}:{b}"));
            parts.iter().map(Part::names).reduce(product).unwrap_or_else(|| vec!["(Intercept)".to_owned()])
        };
        self.terms.iter().flat_map(names_of).collect()
    }

    pub(super) fn columns(&self, frame: &Frame) -> Result<Vec<Vec<f64>>> {
        let mut columns = Vec::new();
        for parts in &self.terms {
            let mut product = vec![vec![1.0; frame.rows()]];
            for part in parts {
                product = cross(&product, &part.columns(frame)?, |a, b| a.iter().zip(b).map(|(a, b)| a * b).collect());
            }
            columns.extend(product);
        }
        if let Some(column) = columns.iter().position(|column| column.iter().any(|value| !value.is_finite())) {
            return Err(Error::unsuitable(format!("the product `{}` overflows", self.names()[column])));
        }
        Ok(columns)
    }
}

impl Part {
    fn names(&self) -> Vec<String> {
        match self {
            Self::Numbers(variable) => vec![variable.name()],
            Self::Categories { variable, levels, first } => {
                levels[*first..].iter().map(|level| variable.name() + level).collect()
            }
        }
    }

    fn columns(&self, frame: &Frame) -> Result<Vec<Vec<f64>>> {
        match self {
            Self::Numbers(variable) => Ok(vec![frame.numbers(&variable.column)?.to_vec()]),
            Self::Categories { variable: Variable { column, .. }, levels, first } => {
                let factor = frame.factor(column)?;
                let places = factor.places_in(levels);
                if let Some(row) = places.iter().position(Option::is_none) {
                    let label = &factor.levels[factor.codes[row]];
                    return Err(Error::unsuitable(format!(
                        "`{column}` has the category `{label}`, which the fit never saw"
                    )));
                }
                let indicator = |level| places.iter().map(|&place| f64::from(place == Some(level))).collect();
                Ok((*first..levels.len()).map(indicator).collect())
            }
        }
    }
}

/// Every pair, with the left item changing fastest.
fn cross<T>(left: &[T], right: &[T], combine: impl Fn(&T, &T) -> T) -> Vec<T> {
    right.iter().flat_map(|b| left.iter().map(|a| combine(a, b)).collect::<Vec<_>>()).collect()
}

fn term_name(term: &Term, variables: &[Variable]) -> String {
    term.iter().map(|&index| variables[index].name()).collect::<Vec<_>>().join(":")
}

/// The combinations of some columns' levels that occur in the data.
#[derive(Clone, Debug)]
pub(super) struct Grouping {
    pub(super) name: String,
    steps: Vec<Step>,
}

/// The groups of the earlier columns, split by one more.
#[derive(Clone, Debug)]
struct Step {
    column: String,
    levels: Vec<String>,
    /// Each new group as an earlier group and a level, sorted.
    pairs: Vec<(usize, usize)>,
}

impl Grouping {
    /// The grouping, and the group of each row.
    pub(super) fn new(term: &Term, variables: &[Variable], frame: &Frame) -> Result<(Self, Vec<usize>)> {
        let mut groups = vec![0; frame.rows()];
        let mut steps = Vec::new();
        for column in term.iter().map(|&index| &variables[index].column) {
            let factor = frame.factor(column)?;
            let mut pairs: Vec<(usize, usize)> = groups.iter().copied().zip(factor.codes.iter().copied()).collect();
            pairs.sort_unstable();
            pairs.dedup();
            pairs.shrink_to_fit();
            for (group, &code) in groups.iter_mut().zip(&factor.codes) {
                *group = pairs.partition_point(|&pair| pair < (*group, code));
            }
            steps.push(Step { column: column.clone(), levels: factor.levels.clone(), pairs });
        }
        Ok((Self { name: term_name(term, variables), steps }, groups))
    }

    /// Each group's levels, joined by colons.
    pub(super) fn labels(&self) -> Vec<String> {
        self.steps.iter().fold(Vec::new(), |earlier, step| {
            let label = |&(group, level): &(usize, usize)| match earlier.get(group) {
                Some(earlier) => format!("{earlier}:{}", step.levels[level]),
                None => step.levels[level].clone(),
            };
            step.pairs.iter().map(label).collect()
        })
    }

    /// The group of each new row, if the fit saw it.
    pub(super) fn groups(&self, frame: &Frame) -> Result<Vec<Option<usize>>> {
        let mut groups = vec![Some(0); frame.rows()];
        for step in &self.steps {
            for (group, place) in groups.iter_mut().zip(frame.factor(&step.column)?.places_in(&step.levels)) {
                *group = group.zip(place).and_then(|pair| step.pairs.binary_search(&pair).ok());
            }
        }
        Ok(groups)
    }
}
