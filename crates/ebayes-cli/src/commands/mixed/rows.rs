//! The columns that a formula names, from a table to a frame.

use ebayes::linear::mixed::{Formula, Frame};

use crate::input::{Column, Table};
use crate::{Failure, Result};

/// The library's labels are strings. A byte that is not UTF-8 travels as the private-use character this far above it,
/// so that labels in any encoding stay distinct and come out unchanged.
const RAW_BYTES: u32 = 0x10_fe00;

/// The rows of a table in which no column of the formula is missing.
pub(super) struct Rows<'a> {
    pub(super) frame: Frame,
    /// Which rows of the table they are.
    pub(super) complete: Vec<usize>,
    table: &'a Table,
    /// The formula's name for each column, and whether it holds numbers. The response, if there is one, is last.
    columns: Vec<(&'a str, Column, bool)>,
}

impl<'a> Rows<'a> {
    pub(super) fn to_fit(table: &'a Table, formula: &'a Formula) -> Result<Self> {
        let response = table.column(formula.response())?;
        let mut columns = Vec::new();
        for name in formula.columns() {
            let column = table.column(name)?;
            if column == response {
                return Err(Failure::usage(format!("the response `{name}` is on both sides of the formula")));
            }
            columns.push((name, column, !formula.is_categorical(name) && table.is_numeric(column)));
        }
        columns.push((formula.response(), response, true));
        Self::new(table, columns)
    }

    /// The same predictors, each of the same kind, from another table.
    pub(super) fn to_predict(&self, table: &'a Table) -> Result<Self> {
        let predictors = &self.columns[..self.columns.len() - 1];
        let columns = predictors.iter().map(|&(name, _, is_numeric)| Ok((name, table.column(name)?, is_numeric)));
        Self::new(table, columns.collect::<Result<_>>()?)
    }

    fn new(table: &'a Table, columns: Vec<(&'a str, Column, bool)>) -> Result<Self> {
        let (mut numbers, mut labels) = (Vec::new(), Vec::new());
        for &(name, column, is_numeric) in &columns {
            if is_numeric {
                numbers.push((name, table.numbers(column)?));
            } else {
                labels.push((name, table.labels(column)));
            }
        }
        let is_complete = |&row: &usize| {
            numbers.iter().all(|(_, values)| !values[row].is_nan())
                && labels.iter().all(|(_, labels)| labels.codes[row].is_some())
        };
        let complete: Vec<usize> = (0..table.len()).filter(is_complete).collect();
        let mut frame = Frame::new();
        for (name, values) in numbers {
            frame = frame.with_numbers(name, complete.iter().map(|&row| values[row]));
        }
        for (name, labels) in labels {
            let names: Vec<String> = labels.names.iter().map(|bytes| label_text(bytes)).collect();
            frame =
                frame.with_labels(name, complete.iter().filter_map(|&row| labels.codes[row]).map(|code| &names[code]));
        }
        Ok(Self { frame, complete, table, columns })
    }

    /// A column's numbers in the complete rows.
    pub(super) fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let values = self.table.numbers(self.table.column(name)?)?;
        Ok(self.complete.iter().map(|&row| values[row]).collect())
    }

    /// Restates a library error in the file's terms.
    pub(super) fn locate(&self, error: ebayes::Error) -> Failure {
        let arguments: Vec<(&str, Column)> = self.columns.iter().map(|&(name, column, _)| (name, column)).collect();
        self.table.locate(error, &arguments, |row| self.complete[row])
    }
}

fn label_text(bytes: &[u8]) -> String {
    let carried = |&byte: &u8| char::from_u32(RAW_BYTES + u32::from(byte));
    bytes
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().filter_map(carried)))
        .collect()
}

/// A name from the fit, in the bytes that the file had.
pub(super) fn label_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match u8::try_from(u32::from(character).wrapping_sub(RAW_BYTES)) {
            Ok(byte) => bytes.push(byte),
            Err(_) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// A name from the fit, for showing.
pub(super) fn shown(text: &str) -> String {
    String::from_utf8_lossy(&label_bytes(text)).into()
}
