//! The last pass: from the fits to results beside every row.

use std::collections::HashMap;

use ebayes::{Column, tail_rates};
use rayon::prelude::*;

use super::args::Args;
use super::batch::{Batch, Batches, Part};
use super::kinds::Kind;
use super::learn::{Learnt, Rows};
use super::rule::{Pass, Results};
use crate::output::{Cells, Summary, TableWriter, counted, repeated_names};
use crate::{Failure, Result};

/// The rate at which the summary counts discoveries.
const RATE: f64 = 0.05;

/// The column of single rows' rates that a ranked column averages.
fn local(column: Column) -> Column {
    match column {
        Column::SValue => Column::Lfsr,
        Column::QValue => Column::Lfdr,
        other => other,
    }
}

/// Writes the table, batch by batch.
pub(super) struct Applier<'a, L> {
    learnt: &'a Learnt<L>,
    args: &'a Args,
    /// The columns that were asked for and that apply in some group.
    columns: Vec<Column>,
    /// Each ranked column, for the whole table.
    ranks: Results,
    rows_written: usize,
    sure_signs: usize,
}

impl<'a, L: Kind> Applier<'a, L> {
    pub(super) fn new(args: &'a Args, learnt: &'a Learnt<L>) -> Result<Self> {
        let mut columns = args.wanted();
        let mut lacking = columns.clone();
        for part in learnt.rows.parts() {
            let Some(fitted) = &learnt.fits[part.group] else { continue };
            let found = fitted.rule.start(args.request(&lacking))(&part.select(part.group, &[])?)?;
            lacking.retain(|&column| found.iter().all(|found| found.0 != column));
        }
        if args.columns.is_none() {
            columns.retain(|column| !lacking.contains(column));
        } else if columns.contains(&Column::PAbove) && args.threshold.is_none() {
            return Err(Failure::usage("the column p_above needs --threshold"));
        } else if let Some(column) = lacking.first() {
            // What the data will choose cannot be known beforehand, so its columns are kept, empty.
            args.refuse(&format!("the column {column}"), !args.chooses_prior())?;
        }
        Ok(Self { args, learnt, columns, ranks: Vec::new(), rows_written: 0, sure_signs: 0 })
    }

    /// Each batch is shown to `observe` as it is written.
    pub(super) fn write(
        &mut self,
        batches: &mut Batches<'_>,
        writer: &mut TableWriter,
        mut observe: impl FnMut(&Batch<L>) -> Result<()>,
    ) -> Result<()> {
        let ranked: Vec<Column> = self.columns.iter().copied().filter(|&column| local(column) != column).collect();
        let names = self.columns.iter().map(|column| column.name().as_bytes().to_vec());
        let names: Vec<Vec<u8>> = batches.reader().header().names().iter().cloned().chain(names).collect();
        if let Rows::Kept(batch) = &self.learnt.rows {
            let results = Sweep::new(self, &self.columns).results(batches, batch)?;
            let locals = results.iter().filter(|found| ranked.iter().any(|&column| local(column) == found.0));
            self.rank(&ranked, locals.cloned().collect(), weights(batch))?;
            writer.header(names)?;
            observe(batch)?;
            return self.write_batch(batch, results, writer);
        }

        if !ranked.is_empty() {
            self.rank_by_a_pass(&ranked, batches)?;
        }
        writer.header(names)?;
        let unranked: Vec<Column> = self.columns.iter().copied().filter(|column| !ranked.contains(column)).collect();
        let mut sweep = Sweep::new(self, &unranked);
        batches.rewind()?;
        while let Some(batch) = batches.next(false)? {
            let results = sweep.results(batches, &batch)?;
            observe(&batch)?;
            self.write_batch(&batch, results, writer)?;
        }
        if self.rows_written == self.learnt.total { Ok(()) } else { Err(changed()) }
    }

    /// Adds what the results showed.
    pub(super) fn describe(&self, batches: &Batches<'_>, summary: &mut Summary) {
        if self.columns.contains(&Column::Lfsr) {
            summary.say("sign is clear", format!("{} with lfsr at most {RATE}", counted(self.sure_signs, "row")));
        }
        let names: Vec<&str> = self.columns.iter().map(|column| column.name()).collect();
        summary.warn_all(repeated_names(batches.reader().header(), &names));
    }

    fn rank_by_a_pass(&mut self, ranked: &[Column], batches: &mut Batches<'_>) -> Result<()> {
        let column = || Vec::with_capacity(self.learnt.total);
        let mut locals: Results = ranked.iter().map(|&ranked| (local(ranked), column())).collect();
        let mut all_weights = batches.roles.has("weight").then(column);
        let mut sweep = Sweep::new(self, ranked);
        batches.rewind()?;
        while let Some(batch) = batches.next(false)? {
            let mut results = sweep.results(batches, &batch)?;
            locals.iter_mut().for_each(|(column, all)| all.extend(take(&mut results, *column).unwrap_or_default()));
            all_weights
                .iter_mut()
                .for_each(|all| all.extend(weights(&batch).unwrap_or_else(|| vec![0.0; batch.table.len()])));
        }
        self.rank(ranked, locals, all_weights)
    }

    fn rank(&mut self, ranked: &[Column], mut locals: Results, weights: Option<Vec<f64>>) -> Result<()> {
        for &column in ranked {
            let rates = take(&mut locals, local(column)).unwrap_or_default();
            self.ranks.push((column, tail_rates(rates, weights.as_deref())?));
        }
        Ok(())
    }

    fn write_batch(&mut self, batch: &Batch<L>, mut results: Results, writer: &mut TableWriter) -> Result<()> {
        let rows = self.rows_written..self.rows_written + batch.table.len();
        let lfsr = results.iter().filter(|found| found.0 == Column::Lfsr).flat_map(|found| &found.1);
        self.sure_signs += lfsr.filter(|&&rate| rate <= RATE).count();
        let cells = |&column: &Column| {
            let rank = self.ranks.iter().find(|rank| rank.0 == column);
            let values =
                rank.map_or_else(|| take(&mut results, column), |rank| Some(rank.1.get(rows.clone())?.to_vec()));
            values.map(Cells::Numbers).ok_or_else(changed)
        };
        let cells: Vec<Cells> = self.columns.iter().map(cells).collect::<Result<_>>()?;
        self.rows_written = rows.end;
        writer.beside(batch.table.blocks(), &cells)
    }
}

/// Computes the [`local`] form of some columns, for one batch after another.
struct Sweep<'a, L> {
    learnt: &'a Learnt<L>,
    args: &'a Args,
    locals: Vec<Column>,
    /// By group, and only for those of the latest batch, so that memory does not grow with the groups.
    passes: HashMap<usize, Pass<'a, L>>,
}

impl<'a, L: Kind> Sweep<'a, L> {
    fn new(applier: &Applier<'a, L>, columns: &[Column]) -> Self {
        let mut locals: Vec<Column> = columns.iter().copied().map(local).collect();
        locals.sort_by_key(|column| column.name());
        locals.dedup();
        Self { learnt: applier.learnt, args: applier.args, locals, passes: HashMap::new() }
    }

    /// A value for every row of the batch's table.
    fn results(&mut self, batches: &Batches<'_>, batch: &Batch<L>) -> Result<Results> {
        let resume = |part: &Part<L>| {
            let rule = &self.learnt.fits.get(part.group)?.as_ref()?.rule;
            Some(self.passes.remove(&part.group).unwrap_or_else(|| rule.start(self.args.request(&self.locals))))
        };
        let mut passes: Vec<Pass<'a, L>> = batch.parts.iter().map(resume).collect::<Option<_>>().ok_or_else(changed)?;
        let outcomes: Vec<_> = passes.par_iter_mut().zip(&batch.parts).map(|(pass, part)| pass(part)).collect();
        self.passes = batch.parts.iter().map(|part| part.group).zip(passes).collect();
        let mut tables = Vec::new();
        for (part, outcome) in batch.parts.iter().zip(outcomes) {
            tables.push(outcome.map_err(|error| batches.locate(error, &batch.table, &part.rows))?);
        }

        let len = batch.table.len();
        let gather = |&column: &Column| {
            let parts = batch.parts.iter().zip(&mut tables);
            let found = parts.filter_map(|(part, table)| Some((&part.rows[..], take(table, column)?)));
            (column, scatter(found, len))
        };
        Ok(self.locals.iter().map(gather).collect())
    }
}

fn take(results: &mut Results, column: Column) -> Option<Vec<f64>> {
    results.iter().position(|found| found.0 == column).map(|index| results.swap_remove(index).1)
}

/// `len` values, from parts that each give some rows, and NaN for the rest.
fn scatter<'a>(parts: impl Iterator<Item = (&'a [usize], Vec<f64>)>, len: usize) -> Vec<f64> {
    let mut all = Vec::new();
    for (rows, values) in parts {
        if rows.len() == len {
            return values;
        }
        all.resize(len, f64::NAN);
        rows.iter().zip(values).for_each(|(&row, value)| all[row] = value);
    }
    all.resize(len, f64::NAN);
    all
}

/// The weight of every row of the batch's table, if they have weights.
fn weights<L: Kind>(batch: &Batch<L>) -> Option<Vec<f64>> {
    let mut parts =
        batch.parts.iter().filter_map(|part| Some((&part.rows[..], part.data.weights()?.to_vec()))).peekable();
    parts.peek().is_some().then(|| scatter(parts, batch.table.len()))
}

fn changed() -> Failure {
    Failure::data("the file changed while it was being read")
}
