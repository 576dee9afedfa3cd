//! The backward pass. It runs on the filter's sources, whose links are parts of orthogonal
//! matrices, so it inverts nothing and singular covariances need no care.

use ebayes_core::{Error, Result};
use ebayes_numeric::Random;
use ndarray::{Array3, ArrayViewMut2};

use super::affine::Affine;
use super::filter::Filter;
use super::{Moments, StateSpace};
use crate::Series;
use crate::series::room_for;

/// The state and the link of every step of a filter.
pub(super) struct Trace {
    states: usize,
    numbers: Vec<f64>,
    /// For each step: the state's sources, and the link's variables and sources.
    shapes: Vec<[u32; 3]>,
}

impl Trace {
    pub(super) fn new(model: &StateSpace, series: &Series) -> Result<Self> {
        let (values, states) = (series.of_width(model.width())?, model.states());
        let mut filter = Filter::new(model);
        filter.link = Some(Affine::default());
        let numbers = room_for(&[series.len(), states, 2 + 3 * states])?;
        let mut trace = Self { states, numbers, shapes: Vec::with_capacity(series.len()) };
        for step in values.chunks_exact(model.width()) {
            filter.step(step)?;
            let (state, link) = (&filter.state, filter.link.as_ref().expect("it was set above"));
            state.push_to(&mut trace.numbers);
            link.push_to(&mut trace.numbers);
            trace.shapes.push([state.sources(), link.variables(), link.sources()].map(|count| count as u32));
        }
        filter.require_proper()?;
        Ok(trace)
    }

    /// Visits each step with its state and link, from the last to the first.
    fn rewind(&self, mut visit: impl FnMut(usize, &Affine, &Affine)) {
        let ([mut state, mut link], mut rest): ([Affine; 2], _) = (Default::default(), &self.numbers[..]);
        for (step, shape) in self.shapes.iter().enumerate().rev() {
            let [state_sources, link_variables, link_sources] = shape.map(|count| count as usize);
            rest = link.pop_from(rest, link_variables, link_sources);
            rest = state.pop_from(rest, self.states, state_sources);
            visit(step, &state, &link);
        }
    }

    pub(super) fn smooth(&self) -> Result<Moments> {
        let mut moments = Moments::zeros(self.shapes.len(), self.states)?;
        // The law of the current step's sources given all the data. The last step's are still standard.
        let (mut sources, mut work) = (Affine::zeros(self.states, self.states), Affine::default());
        (0..self.states).for_each(|i| sources.row_mut(i)[i] = 1.0);
        self.rewind(|step, state, link| {
            substitute(&mut work, state, &sources);
            moments.set(step, &work, 0);
            substitute(&mut work, link, &sources);
            let count = work.variables();
            work.triangulate(0..count, 0);
            sources.copy_part(&work, 0..count, std::slice::from_ref(&(0..count.min(work.sources()))));
        });
        moments.finite()
    }

    pub(super) fn draw(&self, count: usize, seed: u64) -> Result<Array3<f64>> {
        let shape = [count, self.shapes.len(), self.states];
        let mut values = room_for(&shape)?;
        values.resize(shape.iter().product(), 0.0);
        let mut paths = Array3::from_shape_vec(shape, values).expect("the length is that of the shape");
        for (stream, path) in (0..).zip(paths.outer_iter_mut()) {
            self.draw_path(path, &mut Random::new(seed, stream));
        }
        if paths.iter().all(|value| value.is_finite()) {
            Ok(paths)
        } else {
            Err(Error::numerical("a drawn path overflows"))
        }
    }

    fn draw_path(&self, mut path: ArrayViewMut2<'_, f64>, random: &mut Random) {
        let (mut sources, mut earlier): (Vec<f64>, _) = ((0..self.states).map(|_| random.normal()).collect(), vec![]);
        self.rewind(|step, state, link| {
            (0..self.states).for_each(|i| path[[step, i]] = state.at(i, &sources));
            sources.resize_with(link.sources(), || random.normal());
            earlier.clear();
            earlier.extend((0..link.variables()).map(|i| link.at(i, &sources)));
            std::mem::swap(&mut sources, &mut earlier);
        });
    }
}

/// Makes `result` the variables of `outer`, with its first sources replaced by the variables of `inner`.
fn substitute(result: &mut Affine, outer: &Affine, inner: &Affine) {
    let replaced = inner.variables();
    result.reset(outer.variables(), inner.sources() + outer.sources() - replaced);
    for i in 0..outer.variables() {
        let (weights, kept) = outer.row(i).split_at(replaced);
        result.means[i] = outer.means[i];
        result.add_combination(i, weights, inner);
        result.row_mut(i)[inner.sources()..].copy_from_slice(kept);
    }
}
