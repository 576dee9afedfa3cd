//! The table as data sets, a bounded number of rows at a time.

use std::collections::HashMap;

use ebayes::ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::kinds::Kind;
use super::roles::Roles;
use crate::input::{Column, CompleteRows, ReadOptions, Reader, Source, Table};
use crate::{Failure, Result, limits};

/// A batch ends at whichever comes first. Each pays again for its interpolation, so they are large.
const BATCH_ROWS: usize = 1 << 20;
const BATCH_BYTES: usize = 64 << 20;

/// Rows of the table, with the complete ones as data.
pub(super) struct Batch<L> {
    pub table: Table,
    /// One for each group that has rows here.
    pub parts: Vec<Part<L>>,
    /// Whether the table has no rows after these.
    pub is_last: bool,
}

pub(super) struct Part<L> {
    /// An index into [`Batches::labels`].
    pub group: usize,
    /// The row of the batch's table for each row of `data`.
    pub rows: Vec<usize>,
    pub data: L,
    /// A row for each row of `data`, and usually no columns.
    pub covariates: Array2<f64>,
}

impl<L: Kind> Part<L> {
    /// Data that stand for a group, and are not rows of the table.
    pub(super) fn digested(group: usize, data: L) -> Self {
        Self { group, rows: Vec::new(), covariates: Array2::zeros((data.len(), 0)), data }
    }

    /// The given rows of the data, as those of `group`.
    pub(super) fn select(&self, group: usize, members: &[usize]) -> ebayes::Result<Self> {
        let rows = members.iter().map(|&member| self.rows[member]).collect();
        Ok(Self { group, rows, data: self.data.select(members)?, covariates: self.covariates.select(Axis(0), members) })
    }
}

/// Reads the table any number of times.
pub(super) struct Batches<'a> {
    source: &'a Source,
    options: &'a ReadOptions,
    reader: Reader,
    pub roles: Roles,
    /// The groups, in order of first appearance. Without `--by` there is one, with an empty label.
    pub labels: Vec<Vec<u8>>,
    groups: HashMap<Vec<u8>, usize>,
    has_ended: bool,
}

impl<'a> Batches<'a> {
    pub(super) fn new(source: &'a Source, options: &'a ReadOptions, reader: Reader, roles: Roles) -> Self {
        let labels = if roles.by.is_some() { Vec::new() } else { vec![Vec::new()] };
        Self { source, options, reader, roles, labels, groups: HashMap::new(), has_ended: false }
    }

    /// Splits the rows by `column`, as `--by` would have. Nothing may have been read yet.
    pub(super) fn group_by(&mut self, column: Column) {
        (self.roles.by, self.labels) = (Some(column), Vec::new());
    }

    pub(super) fn reader(&self) -> &Reader {
        &self.reader
    }

    pub(super) fn rewind(&mut self) -> Result<()> {
        (self.reader, self.has_ended) = (Reader::new(self.source, self.options)?, false);
        Ok(())
    }

    /// The next batch, which with `is_whole` is all the rest of the table.
    pub(super) fn next<L: Kind>(&mut self, is_whole: bool) -> Result<Option<Batch<L>>> {
        let (mut blocks, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while !self.has_ended && (is_whole || rows < BATCH_ROWS && bytes < BATCH_BYTES) {
            let more = self.reader.next_batch()?;
            self.has_ended = more.is_none();
            for block in more.into_iter().flatten() {
                (rows, bytes) = (rows + block.len(), bytes + block.footprint());
                blocks.push(block);
            }
        }
        if rows == 0 {
            return Ok(None);
        }
        let table = Table::new(&self.reader, blocks);
        Ok(Some(Batch { parts: self.parts(&table)?, table, is_last: self.has_ended }))
    }

    fn parts<L: Kind>(&mut self, table: &Table) -> Result<Vec<Part<L>>> {
        let mut columns: Vec<Vec<f64>> =
            self.roles.inputs.iter().map(|input| input.1.values(table)).collect::<Result<_>>()?;
        for &column in &self.roles.covariates {
            let values = table.numbers(column)?;
            if let Some(row) = values.iter().position(|value| value.is_infinite()) {
                return Err(table.fault(row, column, "must be finite"));
            }
            columns.push(values);
        }
        if let Some(by) = self.roles.by {
            columns.push(self.group_numbers(table, by)?);
        }
        let CompleteRows { rows, mut values, .. } = CompleteRows::new(columns, table.len());
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let groups = self.roles.by.and_then(|_| values.pop());
        let covariates = values.split_off(self.roles.inputs.len());
        let covariates = Array2::from_shape_fn((rows.len(), covariates.len()), |(row, column)| covariates[column][row]);
        let weights = if self.roles.has("weight") { values.pop() } else { None };
        let data = L::build(&values, weights.as_deref()).map_err(|error| self.locate(error, table, &rows))?;
        let whole = Part { group: 0, rows, data, covariates };
        let Some(groups) = groups else { return Ok(vec![whole]) };

        let mut members = vec![Vec::new(); self.labels.len()];
        groups.iter().enumerate().for_each(|(row, &group)| members[group as usize].push(row));
        let part = |(group, members): (usize, Vec<usize>)| Ok(whole.select(group, &members)?);
        members.into_par_iter().enumerate().filter(|(_, members)| !members.is_empty()).map(part).collect()
    }

    /// Each row's group, NaN where the label is missing.
    fn group_numbers(&mut self, table: &Table, by: Column) -> Result<Vec<f64>> {
        let labels = table.labels(by);
        let number = |label: Vec<u8>| {
            *self.groups.entry(label).or_insert_with_key(|label| {
                self.labels.push(label.clone());
                self.labels.len() - 1
            })
        };
        let numbers: Vec<usize> = labels.names.into_iter().map(number).collect();
        limits::check(&format!("groups in {:?}", table.header().name(by)), self.labels.len(), limits::GROUPS)?;
        Ok(labels.codes.iter().map(|code| code.map_or(f64::NAN, |code| numbers[code] as f64)).collect())
    }

    /// Restates a library error about the data set whose rows are `rows` of `table`.
    pub(super) fn locate(&self, error: ebayes::Error, table: &Table, rows: &[usize]) -> Failure {
        if let ebayes::Error::InvalidValue { argument, value, requirement, .. } = &error
            && self.roles.inputs.iter().any(|(role, input)| role == argument && input.column().is_none())
        {
            return Failure::usage(format!("--{argument} is {value}, but must be {requirement}"));
        }
        let columns = self.roles.inputs.iter().filter_map(|&(role, input)| Some((role, input.column()?)));
        table.locate(error, &columns.collect::<Vec<_>>(), |row| rows[row])
    }
}
