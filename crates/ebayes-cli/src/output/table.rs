use std::ops::Range;

use rayon::prelude::*;

use super::{Complete, Destination};
use crate::input::{Block, Header, Table, is_number};
use crate::{Result, progress};

/// One column of results.
#[derive(Clone, Debug)]
pub enum Cells {
    /// Written so that they read back exactly. NaN is an empty cell.
    Numbers(Vec<f64>),
    /// Written as they are. Whole numbers go here too.
    Text(Vec<Vec<u8>>),
}

impl Cells {
    /// A column of anything that is bytes, such as `String` and `&[u8]`.
    pub fn text(cells: impl IntoIterator<Item: Into<Vec<u8>>>) -> Self {
        Self::Text(cells.into_iter().map(Into::into).collect())
    }

    fn len(&self) -> usize {
        match self {
            Self::Numbers(cells) => cells.len(),
            Self::Text(cells) => cells.len(),
        }
    }
}

impl From<Vec<f64>> for Cells {
    fn from(values: Vec<f64>) -> Self {
        Self::Numbers(values)
    }
}

/// The table that a subcommand writes.
pub struct Output<'a> {
    input: &'a Table,
    repeats_input: bool,
    names: Vec<Vec<u8>>,
    columns: Vec<Cells>,
}

impl<'a> Output<'a> {
    /// Every row and column of `input`, to be followed by results.
    pub fn beside(input: &'a Table) -> Self {
        Self { input, repeats_input: true, names: Vec::new(), columns: Vec::new() }
    }

    /// Results alone, with rows of their own. It takes only the warnings of `input`.
    pub fn apart_from(input: &'a Table) -> Self {
        Self { repeats_input: false, ..Self::beside(input) }
    }

    /// Adds a column, which must have a cell for every row. Cells beyond the input's rows stand beside empty ones.
    #[must_use]
    pub fn with(mut self, name: impl Into<Vec<u8>>, cells: impl Into<Cells>) -> Self {
        self.names.push(name.into());
        self.columns.push(cells.into());
        self
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        let repeated = repeated_names(self.input.header(), &self.names).filter(|_| self.repeats_input);
        self.input.warnings().iter().cloned().chain(repeated).collect()
    }

    pub(crate) fn write(&self, writer: &mut TableWriter) -> Result<()> {
        const ROWS_AT_ONCE: usize = 1 << 16;
        if self.repeats_input {
            writer.header(self.input.header().names().iter().chain(&self.names))?;
            writer.beside(self.input.blocks(), &self.columns)?;
        } else {
            writer.header(&self.names)?;
        }
        let (written, empty) =
            if self.repeats_input { (self.input.len(), self.input.header().names().len()) } else { (0, 0) };
        let len = self.columns.first().map_or(0, Cells::len);
        (written..len).step_by(ROWS_AT_ONCE).try_for_each(|start| {
            let text = writer.style.rows(None, empty, start..len.min(start + ROWS_AT_ONCE), &self.columns);
            writer.destination.write(&text)
        })
    }
}

/// A warning if any of the results' `names` is also the name of an input column.
pub fn repeated_names(input: &Header, names: &[impl AsRef<[u8]>]) -> Option<String> {
    let repeated = names.iter().map(AsRef::as_ref).filter(|name| input.names().iter().any(|other| other == name));
    let list = repeated.map(String::from_utf8_lossy).collect::<Vec<_>>().join(", ");
    (!list.is_empty()).then(|| format!("the input already has {list}; the last column of each name is the new result"))
}

/// Writes a table as CSV.
pub struct TableWriter {
    destination: Destination,
    style: Style,
    rows: usize,
}

impl TableWriter {
    /// With `spreadsheet`, text that would be read as a formula gets a leading apostrophe.
    pub fn new(destination: Destination, spreadsheet: bool) -> Self {
        Self { destination, style: Style { spreadsheet }, rows: 0 }
    }

    /// Writes the names of the columns.
    pub fn header(&mut self, names: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<()> {
        let mut line = Vec::new();
        names.into_iter().for_each(|name| self.style.text(name.as_ref(), &mut line));
        end_row(&mut line);
        self.destination.write(&line)
    }

    /// Writes the rows of `blocks`, each followed by its cells of `columns`.
    pub fn beside(&mut self, blocks: &[Block], columns: &[Cells]) -> Result<()> {
        let mut start = 0;
        let mut waiting: Vec<Vec<u8>> = Vec::new();
        for batch in blocks.chunks(2 * rayon::current_num_threads()) {
            let advance = |block: &Block| {
                start += block.len();
                start - block.len()..start
            };
            let ranges: Vec<Range<usize>> = batch.iter().map(advance).collect();
            let print = |(block, rows)| self.style.rows(Some(block), 0, rows, columns);
            let (written, printed) = rayon::join(
                || waiting.iter().try_for_each(|text| self.destination.write(text)),
                || batch.par_iter().zip(ranges).map(print).collect(),
            );
            written?;
            waiting = printed;
            progress::stage(format!("writing, {}", super::counted(self.rows + start, "row")));
        }
        self.rows += start;
        waiting.iter().try_for_each(|text| self.destination.write(text))
    }

    /// Ends the table.
    pub fn close(self) -> Result<Complete> {
        self.destination.close()
    }
}

/// Every cell is written with a comma after it, and the row's last comma becomes its line end.
#[derive(Clone, Copy)]
struct Style {
    spreadsheet: bool,
}

impl Style {
    /// Each row is that of `block`, then `empty` cells, then those of `columns`.
    fn rows(self, block: Option<&Block>, empty: usize, rows: Range<usize>, columns: &[Cells]) -> Vec<u8> {
        let mut out = Vec::with_capacity(block.map_or(0, Block::size) + 24 * rows.len() * columns.len());
        let mut buffer = zmij::Buffer::new();
        for (local, row) in rows.enumerate() {
            block.iter().flat_map(|block| block.row(local)).for_each(|cell| self.text(cell, &mut out));
            out.resize(out.len() + empty, b',');
            for column in columns {
                match column {
                    Cells::Text(cells) => self.text(&cells[row], &mut out),
                    Cells::Numbers(values) => {
                        out.extend_from_slice(spell(values[row], &mut buffer).as_bytes());
                        out.push(b',');
                    }
                }
            }
            end_row(&mut out);
        }
        out
    }

    #[inline]
    fn text(self, cell: &[u8], out: &mut Vec<u8>) {
        let needs_quotes = cell.iter().fold(false, |any, &byte| any | matches!(byte, b',' | b'"' | b'\n' | b'\r'));
        if !needs_quotes && !self.spreadsheet {
            out.extend_from_slice(cell);
            return out.push(b',');
        }
        // A spreadsheet may split at semicolons or tabs too, and so find a formula inside a cell.
        let is_quoted = needs_quotes || cell.iter().any(|byte| b";\t".contains(byte));
        out.extend(is_quoted.then_some(b'"'));
        out.extend((self.spreadsheet && is_formula(cell)).then_some(b'\''));
        for piece in cell.split_inclusive(|&byte| byte == b'"') {
            out.extend_from_slice(piece);
            out.extend(piece.ends_with(b"\"").then_some(b'"'));
        }
        out.extend(is_quoted.then_some(b'"'));
        out.push(b',');
    }
}

fn is_formula(cell: &[u8]) -> bool {
    let starts_one = matches!(cell.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'));
    (starts_one || matches!(cell.first(), Some(b'\t' | b'\r'))) && !is_number(cell)
}

#[inline]
fn spell(value: f64, buffer: &mut zmij::Buffer) -> &str {
    match value {
        _ if value.is_finite() => buffer.format_finite(value),
        f64::INFINITY => "Inf",
        f64::NEG_INFINITY => "-Inf",
        _ => "",
    }
}

fn end_row(out: &mut Vec<u8>) {
    out.pop();
    out.push(b'\n');
}
