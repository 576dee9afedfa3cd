use std::fmt::Display;

use super::Block;
use super::number::Decimal;
use crate::{Failure, Result, limits};

/// How many names, and how many letters of a cell, a message shows.
const NAMES_SHOWN: usize = 20;
const LETTERS_SHOWN: usize = 60;

/// A column of a table, by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Column(usize);

impl Column {
    /// The position, counted from 0.
    pub fn index(self) -> usize {
        self.0
    }
}

/// The names of a table's columns, and how its numbers are written.
#[derive(Clone, Debug)]
pub struct Header {
    file: String,
    /// What a position in the file is called: "line" or "row".
    unit: &'static str,
    names: Vec<Vec<u8>>,
    keys: Vec<String>,
    decimals: Vec<Decimal>,
}

impl Header {
    pub(super) fn new(file: &str, unit: &'static str, names: Vec<Vec<u8>>, decimals: Vec<Decimal>) -> Result<Self> {
        if names.len() > limits::COLUMNS {
            return Err(Failure::data(format!("{file} has more columns than the limit of {}", limits::COLUMNS)));
        }
        let keys = names.iter().map(|name| key(&String::from_utf8_lossy(name))).collect();
        Ok(Self { file: file.into(), unit, names, keys, decimals })
    }

    /// What messages call the file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The names, exactly as in the file.
    pub fn names(&self) -> &[Vec<u8>] {
        &self.names
    }

    /// Every column, in order.
    pub fn columns(&self) -> impl Iterator<Item = Column> + use<> {
        (0..self.names.len()).map(Column)
    }

    /// A column's name, for showing.
    pub fn name(&self, column: Column) -> String {
        String::from_utf8_lossy(&self.names[column.0]).trim().into()
    }

    /// The column called `name`, if there is one. Unless one is called exactly that, letter case and
    /// stray spaces are ignored, and a space, point or hyphen matches an underscore.
    pub fn find(&self, name: &str) -> Result<Option<Column>> {
        let wanted = key(name);
        // Letters outside ASCII cannot be compared where the encoding is unknown.
        let ascii = |key: &str| key.chars().filter(char::is_ascii).collect::<String>();
        let tests: [&dyn Fn(usize) -> bool; 3] =
            [&|index| self.names[index] == name.as_bytes(), &|index| self.keys[index] == wanted, &|index| {
                !name.is_ascii() && self.keys[index].contains('\u{fffd}') && ascii(&self.keys[index]) == ascii(&wanted)
            }];
        for test in tests {
            match self.columns().filter(|column| test(column.0)).take(2).collect::<Vec<_>>()[..] {
                [] => {}
                [column] => return Ok(Some(column)),
                [first, second, ..] => {
                    let (file, first, second) = (&self.file, first.0 + 1, second.0 + 1);
                    return Err(Failure::data(format!(
                        "columns {first} and {second} of {file} are both called {name:?}"
                    )));
                }
            }
        }
        Ok(None)
    }

    /// As [`find`](Self::find), but a missing column is a failure that lists the ones there are.
    pub fn column(&self, name: &str) -> Result<Column> {
        self.find(name)?.ok_or_else(|| self.missing(name))
    }

    /// The failure for a column that is not there.
    pub fn missing(&self, name: &str) -> Failure {
        let hint = self.nearest(name).map(|column| format!(" (did you mean {}?)", shown(&self.names[column.0])));
        let hint = hint.unwrap_or_default();
        Failure::data(format!("{} has no column {name:?}{hint}; its columns are {}", self.file, self.listing()))
    }

    /// The column whose name is most like `name`, if any is near.
    pub fn nearest(&self, name: &str) -> Option<Column> {
        let wanted = key(name);
        let short = self.columns().filter(|column| self.keys[column.0].len() < 200);
        let scored = short.map(|column| (strsim::jaro_winkler(&wanted, &self.keys[column.0]), column));
        scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, column)| column)
    }

    /// The names, as a list for a message.
    pub fn listing(&self) -> String {
        let list = self.names.iter().take(NAMES_SHOWN).map(|name| shown(name)).collect::<Vec<_>>().join(", ");
        match self.names.len().saturating_sub(NAMES_SHOWN) {
            0 => list,
            more => format!("{list} and {more} more"),
        }
    }

    /// A cell as a number, NaN if it is missing.
    #[inline]
    pub fn number(&self, block: &Block, row: usize, column: Column) -> Result<f64> {
        let parsed = self.decimals[column.0].parse(block.cell(row, column.0));
        parsed.map_err(|problem| self.fault(block, row, column, problem))
    }

    /// A failure that names the cell's line, column and value, followed by `problem`.
    #[cold]
    pub fn fault(&self, block: &Block, row: usize, column: Column, problem: impl Display) -> Failure {
        let (name, value) = (shown(&self.names[column.0]), shown(block.cell(row, column.0)));
        Failure::data(format!("{}, {} {}, column {name}: {value} {problem}", self.file, self.unit, block.line(row)))
    }

    /// A failure of a whole line.
    pub fn fault_on(&self, line: u64, problem: impl Display) -> Failure {
        Failure::data(format!("{}, {} {line}: {problem}", self.file, self.unit))
    }
}

fn key(name: &str) -> String {
    let words = name.trim_start_matches('#').split(|c: char| c.is_whitespace() || "_.-".contains(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase()
}

fn shown(cell: &[u8]) -> String {
    let text = String::from_utf8_lossy(cell.trim_ascii());
    let start: String = text.chars().take(LETTERS_SHOWN).collect();
    format!("{start:?}{}", if start.len() < text.len() { "..." } else { "" })
}
