//! The square-root filter, with an exact diffuse start.
//!
//! The state is an affine function of flat sources, which come first, and of standard normal ones.
//! A step lays out the next observations and state over those sources and fresh noise. Each
//! observation then fixes one source: a flat one if it loads on any.

use std::f64::consts::TAU;

use ebayes_core::{Error, Result};

use super::StateSpace;
use super::affine::{Affine, size};

/// A flat loading that cancels to this share of its terms is rounding error.
pub(super) const CANCELLED: f64 = 1e-11;

pub(super) struct Filter<'a> {
    model: &'a StateSpace,
    /// The state given the observations so far.
    pub(super) state: Affine,
    /// If kept: the sources of the previous state over those of this one, then over noise that no
    /// later observation depends on.
    pub(super) link: Option<Affine>,
    steps: usize,
    log_likelihood: f64,
    predicted: Affine,
    joint: Affine,
    /// The size of each variable's flat loadings before an elimination.
    flat_sizes: Vec<f64>,
}

impl<'a> Filter<'a> {
    pub(super) fn new(model: &'a StateSpace) -> Self {
        let (state, [predicted, joint]) = (model.start.clone(), Default::default());
        Self { model, state, link: None, steps: 0, log_likelihood: 0.0, predicted, joint, flat_sizes: Vec::new() }
    }

    /// The number of flat sources that no observation has fixed yet.
    pub(super) fn flat(&self) -> usize {
        self.state.sources() - self.state.variables()
    }

    pub(super) fn log_likelihood(&self) -> f64 {
        self.log_likelihood
    }

    pub(super) fn require_proper(&self) -> Result<()> {
        if self.flat() == 0 {
            return Ok(());
        }
        let (open, states) = (self.flat(), self.state.variables());
        Err(Error::unsuitable(format!(
            "the observations leave {open} of the {states} directions of the diffuse start undetermined"
        )))
    }

    /// Moves to the next step and conditions on those of its `values` that are not NaN.
    pub(super) fn step(&mut self, values: &[f64]) -> Result<()> {
        let (flat, states, width) = (self.flat(), self.state.variables(), values.len());
        self.lay_out();
        let (mut flat_left, mut normal_left) = (0..flat, flat..self.joint.sources());
        for (variable, &value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            let loading = if size(&self.joint.row(variable)[flat_left.clone()]) > 0.0 {
                self.fix_flat_source(variable, value, flat_left.start, flat);
                flat_left.start += 1;
                self.joint.row(variable)[flat_left.start - 1]
            } else {
                let loading = self.joint.concentrate(variable, normal_left.clone());
                if loading.abs() <= self.rounding_error(variable, flat) {
                    return Err(Error::unsuitable(format!(
                        "the model leaves an observation of step {} no variance, so it has no density",
                        self.steps
                    )));
                }
                self.log_likelihood -= 0.5 * ((value - self.joint.means[variable]) / loading).powi(2);
                self.joint.eliminate(variable, normal_left.start, value);
                normal_left.start += 1;
                loading
            };
            self.log_likelihood -= (loading.abs() * TAU.sqrt()).ln();
        }

        let (first, variables) = (normal_left.start, self.joint.variables());
        self.joint.triangulate(width..variables, first);
        self.state.copy_part(&self.joint, width..width + states, &[flat_left.clone(), first..first + states]);
        if let Some(link) = &mut self.link {
            let loaded = first..normal_left.end.min(first + variables - width);
            link.copy_part(&self.joint, width + states..variables, &[flat_left, loaded]);
        }
        if !(self.state.is_finite() && self.log_likelihood.is_finite()) {
            return Err(Error::numerical(format!("the filter overflows at step {}", self.steps)));
        }
        self.steps += 1;
        Ok(())
    }

    /// Fills `joint` with the observations, the state and, for a link, the old sources themselves.
    fn lay_out(&mut self) {
        let (model, flat) = (self.model, self.flat());
        let (states, width, old) = (model.states(), model.width(), self.state.sources());
        if self.steps == 0 {
            self.predicted.clone_from(&self.state);
        } else {
            self.predicted.reset(states, old + states);
            apply(&mut self.predicted, &model.transition, &self.state, flat);
            for i in 0..states {
                self.predicted.row_mut(i)[old..].copy_from_slice(model.state_noise.row(i));
            }
        }

        let (sources, linked) = (self.predicted.sources(), if self.link.is_some() { old } else { 0 });
        self.joint.reset(width + states + linked, sources + width);
        apply(&mut self.joint, &model.design, &self.predicted, flat);
        for i in 0..width {
            self.joint.row_mut(i)[sources..].copy_from_slice(model.observation_noise.row(i));
        }
        for i in 0..states {
            self.joint.means[width + i] = self.predicted.means[i];
            self.joint.row_mut(width + i)[..sources].copy_from_slice(self.predicted.row(i));
        }
        for source in 0..linked {
            self.joint.row_mut(width + states + source)[source] = 1.0;
        }
    }

    /// Spends `variable` on flat source `first`, of those up to `flat`.
    fn fix_flat_source(&mut self, variable: usize, value: f64, first: usize, flat: usize) {
        let later = variable + 1..self.model.width() + self.model.states();
        self.flat_sizes.clear();
        self.flat_sizes.extend(later.clone().map(|other| size(&self.joint.row(other)[first..flat])));
        self.joint.concentrate(variable, first..flat);
        self.joint.eliminate(variable, first, value);
        for (other, before) in later.zip(&self.flat_sizes) {
            drop_if_cancelled(&mut self.joint.row_mut(other)[first..flat], *before);
        }
    }

    /// How large an observation's sd could come out if it were really zero.
    fn rounding_error(&self, variable: usize, flat: usize) -> f64 {
        if self.model.observation_noise_is_definite {
            return 0.0;
        }
        let terms = self.model.design.row(variable).iter().enumerate();
        let signal: f64 = terms.map(|(i, weight)| weight.abs() * size(&self.predicted.row(i)[flat..])).sum();
        64.0 * f64::EPSILON * (signal + size(self.model.observation_noise.row(variable)))
    }
}

/// Adds `matrix` × `input` to the first variables of `output`.
fn apply(output: &mut Affine, matrix: &Affine, input: &Affine, flat: usize) {
    for i in 0..matrix.variables() {
        output.add_combination(i, matrix.row(i), input);
        if flat > 0 {
            let terms = matrix.row(i).iter().enumerate().map(|(j, weight)| weight.abs() * size(&input.row(j)[..flat]));
            drop_if_cancelled(&mut output.row_mut(i)[..flat], terms.sum());
        }
    }
}

fn drop_if_cancelled(flat_loadings: &mut [f64], size_of_terms: f64) {
    if size(flat_loadings) <= CANCELLED * size_of_terms {
        flat_loadings.fill(0.0);
    }
}
