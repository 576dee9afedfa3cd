//! Thinning, in pixels, of marks with more vertices than a plot may hold.

use std::collections::HashSet;

use crate::mark::{Point, Span};

/// The first of ever coarser versions that has at most `budget` items.
fn coarsen<T: Clone>(items: Vec<T>, budget: usize, at_cell: impl Fn(&[T], f64) -> Vec<T>) -> Vec<T> {
    let mut items = items;
    let mut cell = 1.0;
    while items.len() > budget && cell < 100.0 {
        items = at_cell(&items, cell);
        cell *= 2.0;
    }
    // Only a scribble, or a line that is mostly gaps, is still too long.
    items.iter().step_by(items.len().div_ceil(budget).max(1)).cloned().collect()
}

fn cell_of(pixel: f64, cell: f64) -> i32 {
    (pixel / cell).floor() as i32
}

/// The first item in each cell of a grid, so that lone ones all stay.
fn first_in_cell<T: Copy>(items: &[T], key: impl Fn(T) -> [i32; 3]) -> Vec<T> {
    let mut seen = HashSet::new();
    items.iter().copied().filter(|&item| seen.insert(key(item))).collect()
}

pub(crate) fn points(points: Vec<Point>, budget: usize) -> Vec<Point> {
    coarsen(points, budget, |points, cell| first_in_cell(points, |(x, y)| [cell_of(x, cell), cell_of(y, cell), 0]))
}

pub(crate) fn spans(spans: Vec<Span>, budget: usize) -> Vec<Span> {
    coarsen(spans, budget, |spans, cell| first_in_cell(spans, |(a, b, c)| [a, b, c].map(|pixel| cell_of(pixel, cell))))
}

/// Keeps the ends and extremes of each passage through a column of pixels. NaN heights mark gaps.
pub(crate) fn line(points: Vec<Point>, budget: usize) -> Vec<Point> {
    coarsen(points, budget, |points, cell| {
        let mut kept = Vec::new();
        for run in points.chunk_by(|a, b| cell_of(a.0, cell) == cell_of(b.0, cell)) {
            let drawn = || (0..run.len()).filter(|&index| !run[index].1.is_nan());
            let by_height = |&a: &usize, &b: &usize| run[a].1.total_cmp(&run[b].1);
            let extremes = drawn().min_by(by_height).into_iter().chain(drawn().max_by(by_height));
            let mut indices: Vec<usize> = extremes.chain([0, run.len() - 1]).collect();
            indices.sort_unstable();
            indices.dedup();
            kept.extend(indices.into_iter().map(|index| run[index]));
        }
        kept
    })
}

/// Keeps the envelope in each column of pixels. The lower end of a span has the larger pixel.
pub(crate) fn band(spans: Vec<Span>, budget: usize) -> Vec<Span> {
    coarsen(spans, budget, |spans, cell| {
        let runs = spans.chunk_by(|a, b| cell_of(a.0, cell) == cell_of(b.0, cell));
        runs.filter_map(|run| run.iter().copied().reduce(|a, b| (a.0, a.1.max(b.1), a.2.min(b.2)))).collect()
    })
}

/// Keeps the tallest of the bars that start in each column of pixels, widened to cover them all.
pub(crate) fn bars(bars: Vec<Span>, budget: usize) -> Vec<Span> {
    coarsen(bars, budget, |bars, cell| {
        let runs = bars.chunk_by(|a, b| cell_of(a.1, cell) == cell_of(b.1, cell));
        runs.filter_map(|run| run.iter().copied().reduce(|a, b| (a.0.min(b.0), a.1.min(b.1), a.2.max(b.2)))).collect()
    })
}
