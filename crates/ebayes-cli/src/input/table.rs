use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use rayon::prelude::*;

use super::number::{is_missing, is_number};
use super::{Block, Column, Header, ReadOptions, Reader, Source};
use crate::output::counted;
use crate::{Failure, Result, progress};

/// Fewer spellings than for numbers, since "None" or "-" can be a real label.
const MISSING_LABELS: [&[u8]; 8] = [b"", b"NA", b"N/A", b"#N/A", b"<NA>", b"NaN", b"nan", b"NULL"];

/// Rows in memory: a whole table, or one batch of a stream. Rows are counted from 0.
#[derive(Clone, Debug)]
pub struct Table {
    header: Header,
    blocks: Vec<Block>,
    /// Each block's first row, and then the number of rows.
    starts: Vec<usize>,
    warnings: Vec<String>,
}

impl Table {
    /// Reads the whole of `path`, or of standard input for `-`.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self> {
        let mut reader = Reader::new(&Source::open(path)?, options)?;
        let mut blocks = Vec::new();
        while let Some(batch) = reader.next_batch()? {
            blocks.extend(batch);
        }
        progress::stage("fitting");
        Ok(Self::new(&reader, blocks))
    }

    /// The table of some `blocks` from `reader`.
    pub fn new(reader: &Reader, blocks: Vec<Block>) -> Self {
        let mut starts = vec![0];
        blocks.iter().for_each(|block| starts.push(starts[starts.len() - 1] + block.len()));
        Self { header: reader.header().clone(), blocks, starts, warnings: reader.warnings().to_vec() }
    }

    /// The names of the columns.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The rows, block by block.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// What the reader left out.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.starts[self.blocks.len()]
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The column called `name`, as [`Header::column`] finds it.
    pub fn column(&self, name: &str) -> Result<Column> {
        self.header.column(name)
    }

    /// One cell, as it is in the file.
    pub fn cell(&self, row: usize, column: Column) -> &[u8] {
        let (block, row) = self.place(row);
        block.cell(row, column.index())
    }

    /// The line of the file on which a row starts.
    pub fn line(&self, row: usize) -> u64 {
        let (block, row) = self.place(row);
        block.line(row)
    }

    /// The cells of a column, as they are in the file.
    pub fn cells(&self, column: Column) -> impl Iterator<Item = &[u8]> {
        self.blocks.iter().flat_map(move |block| (0..block.len()).map(move |row| block.cell(row, column.index())))
    }

    /// Whether a column is meant as numbers: most of its cells that are not missing are numbers.
    /// One bad cell thus makes [`numbers`](Self::numbers) fail, and does not turn the column into text.
    pub fn is_numeric(&self, column: Column) -> bool {
        let present = self.cells(column).filter(|cell| !is_missing(cell)).take(1000);
        present.map(|cell| if is_number(cell) { 1 } else { -1 }).sum::<i32>() > 0
    }

    /// A column as numbers, with NaN for the missing ones. Infinite ones are kept.
    pub fn numbers(&self, column: Column) -> Result<Vec<f64>> {
        let mut values = vec![0.0; self.len()];
        let mut rest = values.as_mut_slice();
        let parts: Vec<_> =
            self.blocks.iter().filter_map(|block| Some((block, rest.split_off_mut(..block.len())?))).collect();
        let fill = |(block, part): (&Block, &mut [f64])| {
            part.iter_mut()
                .enumerate()
                .try_for_each(|(row, value)| self.header.number(block, row, column).map(|x| *value = x))
        };
        parts.into_par_iter().map(fill).find_first(Result::is_err).unwrap_or(Ok(()))?;
        Ok(values)
    }

    /// A column as labels, such as classes or groups, without the spaces around them.
    pub fn labels(&self, column: Column) -> Labels {
        let mut numbers = HashMap::new();
        let mut names = Vec::new();
        let code = |cell| {
            let label = <[u8]>::trim_ascii(cell);
            (!MISSING_LABELS.contains(&label)).then(|| {
                *numbers.entry(label).or_insert_with(|| {
                    names.push(label.to_vec());
                    names.len() - 1
                })
            })
        };
        let codes = self.cells(column).map(code).collect();
        Labels { names, codes }
    }

    /// The rows in which none of `columns` is missing, with their numbers.
    pub fn complete(&self, columns: &[Column]) -> Result<CompleteRows> {
        let values = columns.iter().map(|&column| self.numbers(column)).collect::<Result<_>>()?;
        Ok(CompleteRows::new(values, self.len()))
    }

    /// A failure that names the cell's line, column and value, followed by `problem`, such as
    /// "must be finite".
    pub fn fault(&self, row: usize, column: Column, problem: impl Display) -> Failure {
        let (block, row) = self.place(row);
        self.header.fault(block, row, column, problem)
    }

    /// Restates a library error about one row of an argument in the file's terms. `arguments` pairs
    /// the library's names with columns, and `row_of` turns its rows into the table's.
    pub fn locate(
        &self,
        error: ebayes::Error,
        arguments: &[(&str, Column)],
        row_of: impl Fn(usize) -> usize,
    ) -> Failure {
        if let ebayes::Error::InvalidValue { argument, row: Some(row), requirement, .. } = &error
            && let Some(&(_, column)) = arguments.iter().find(|(name, _)| name == argument)
        {
            return self.fault(row_of(*row), column, format!("must be {requirement}"));
        }
        error.into()
    }

    fn place(&self, row: usize) -> (&Block, usize) {
        let index = self.starts.partition_point(|&start| start <= row) - 1;
        (&self.blocks[index], row - self.starts[index])
    }
}

/// A column of text with few distinct values.
#[derive(Clone, Debug)]
pub struct Labels {
    /// The distinct labels as bytes, in order of first appearance.
    pub names: Vec<Vec<u8>>,
    /// Each row's index into `names`, unless it is missing.
    pub codes: Vec<Option<usize>>,
}

impl Labels {
    /// A label, for showing.
    pub fn name(&self, code: usize) -> String {
        String::from_utf8_lossy(&self.names[code]).into()
    }
}

/// The rows that have all the numbers an analysis needs.
#[derive(Clone, Debug)]
pub struct CompleteRows {
    /// Which rows of the table they are.
    pub rows: Vec<usize>,
    /// Their numbers, column by column.
    pub values: Vec<Vec<f64>>,
    total: usize,
}

impl CompleteRows {
    /// Drops the rows in which any of these columns, of `total` rows each, is NaN.
    pub fn new(mut values: Vec<Vec<f64>>, total: usize) -> Self {
        let mut rows: Vec<usize> = (0..total).collect();
        for column in values.iter().filter(|column| column.iter().any(|value| value.is_nan())) {
            rows.retain(|&row| !column[row].is_nan());
        }
        if rows.len() < total {
            values.iter_mut().for_each(|column| *column = rows.iter().map(|&row| column[row]).collect());
        }
        Self { rows, values, total }
    }

    /// One result for each complete row, put back in place with NaN between.
    pub fn spread(&self, results: &[f64]) -> Vec<f64> {
        let mut all = vec![f64::NAN; self.total];
        self.rows.iter().zip(results).for_each(|(&row, &result)| all[row] = result);
        all
    }

    /// A warning about the other rows, if there are any.
    pub fn warning(&self) -> Option<String> {
        Self::missing(self.total - self.rows.len())
    }

    /// A warning about `count` incomplete rows, if there are any.
    pub fn missing(count: usize) -> Option<String> {
        (count > 0).then(|| format!("left out {} with a missing value", counted(count, "row")))
    }
}
