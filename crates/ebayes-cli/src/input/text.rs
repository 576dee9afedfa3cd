//! The rows of a text table, cut into pieces that can be parsed apart.

use std::io::Read;

use super::layout::{Dialect, Layout};
use super::number::is_number;
use super::split::{Record, Splitter, boundary, count_lines, replace};
use super::{Block, Header, ReadOptions};
use crate::output::counted;
use crate::{Failure, Result, limits};

/// The usual size of a piece.
const PIECE_BYTES: usize = 1 << 17;
/// Text held back from each piece, so that whatever trails the table falls in the last one.
const LOOK_AHEAD: usize = 1 << 14;
/// The layout is read from this many lines, besides comments, if the file has them.
const FIRST_LINES: usize = 16;

/// Cuts a stream of text between records.
pub(super) struct Cutter {
    stream: Stream,
    dialect: Dialect,
    /// The line that the stream's buffer starts on.
    line: u64,
    pub(super) warnings: Vec<String>,
}

struct Stream {
    name: String,
    bytes: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    has_ended: bool,
    /// Bytes that stand for others: carriage returns as line ends, and tabs among spaces.
    replacements: Vec<(u8, u8)>,
}

/// Whole records.
pub(super) struct Piece {
    text: Vec<u8>,
    first_line: u64,
    lines: usize,
    dialect: Dialect,
}

impl Stream {
    fn fill(&mut self, len: usize) -> Result<()> {
        let start = self.buffer.len();
        let wanted = len.saturating_sub(start);
        self.buffer.reserve(wanted);
        let read = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.buffer);
        self.has_ended |= read.map_err(|error| Failure::reading(&self.name, error))? < wanted;
        self.replacements.iter().for_each(|&(from, to)| replace(&mut self.buffer[start..], from, to));
        Ok(())
    }

    fn replace(&mut self, from: u8, to: u8) {
        replace(&mut self.buffer, from, to);
        self.replacements.push((from, to));
    }

    /// Reads enough to show the layout, and returns how much of that is whole lines.
    fn start(&mut self, skip: usize) -> Result<usize> {
        loop {
            self.fill(2 * self.buffer.len().max(1 << 15))?;
            if self.buffer.contains(&0) {
                return Err(Failure::reading(&self.name, "it is not text, or is UTF-16 with no byte-order mark"));
            }
            let returns = memchr::memchr_iter(b'\r', &self.buffer).count() as u64;
            if returns > 1 + 2 * count_lines(&self.buffer)
                || returns > 0 && self.has_ended && count_lines(&self.buffer) == 0
            {
                self.replace(b'\r', b'\n');
            }
            if self.has_ended {
                return Ok(self.buffer.len());
            }
            let end = memchr::memrchr(b'\n', &self.buffer).map_or(0, |last| last + 1);
            let lines = self.buffer[..end].split(|&byte| byte == b'\n').skip(skip);
            let has_enough = lines.filter(|line| line.len() > 1 && line[0] != b'#').nth(FIRST_LINES).is_some();
            if self.buffer.len() - end > limits::LINE_BYTES {
                return Err(self.too_long(count_lines(&self.buffer) + 1));
            }
            if has_enough || self.buffer.len() > 2 * limits::LINE_BYTES {
                return Ok(end);
            }
        }
    }

    fn too_long(&self, line: u64) -> Failure {
        Failure::data(format!("{}, line {line}: {}", self.name, limits::long_row()))
    }
}

impl Cutter {
    /// Reads as far as the header.
    pub(super) fn new(name: &str, bytes: Box<dyn Read + Send>, options: &ReadOptions) -> Result<(Self, Header)> {
        let mut stream =
            Stream { name: name.into(), bytes, buffer: Vec::new(), has_ended: false, replacements: Vec::new() };
        let end = stream.start(options.skip.unwrap_or(0))?;
        let layout =
            Layout::of(&stream.buffer[..end], options).map_err(|fault| Failure::data(format!("{name} {fault}")))?;
        if layout.dialect.delimiter == b' ' {
            stream.replace(b'\t', b' ');
        }
        let line = 1 + count_lines(&stream.buffer[..layout.body]);
        stream.buffer.drain(..layout.body);
        let title = |line| format!("the header was taken from line {line}, and the text above it was left out");
        let warnings = layout.below_title.map(title).into_iter().collect();
        let header = Header::new(name, "line", layout.names, layout.decimals)?;
        Ok((Self { stream, dialect: layout.dialect, line, warnings }, header))
    }

    pub(super) fn next_piece(&mut self) -> Result<Option<Piece>> {
        let mut size = PIECE_BYTES;
        let end = loop {
            self.stream.fill(size + LOOK_AHEAD)?;
            let is_last = self.stream.has_ended && self.stream.buffer.len() <= size + LOOK_AHEAD;
            let text = if is_last { &self.stream.buffer } else { &self.stream.buffer[..size] };
            let found = boundary(text, self.dialect.delimiter);
            let is_stuck = is_last || found.end == 0 && size >= limits::LINE_BYTES;
            match found.open_quote {
                Some(at) if is_stuck => {
                    let (name, line) = (&self.stream.name, self.line + count_lines(&text[..at]));
                    return Err(Failure::data(format!("{name}, line {line}: a quote opens here and is never closed")));
                }
                _ if is_last => break self.drop_trailing_rows(),
                _ if is_stuck => return Err(self.stream.too_long(self.line)),
                _ if found.end > 0 => break found.end,
                _ => size *= 2,
            }
        };
        let rest = self.stream.buffer.split_off(end);
        let text = std::mem::replace(&mut self.stream.buffer, rest);
        let (first_line, lines) = (self.line, count_lines(&text));
        self.line += lines;
        Ok((end > 0).then_some(Piece { text, first_line, lines: lines as usize, dialect: self.dialect }))
    }

    /// Drops the empty rows, notes and totals under the table, and returns the length that is left.
    fn drop_trailing_rows(&mut self) -> usize {
        let Dialect { delimiter, width, .. } = self.dialect;
        let mut splitter = Splitter::new(&self.stream.buffer, delimiter);
        let (mut end, mut last_line, mut note) = (0, None, None);
        while let Some(record) = splitter.next_record() {
            let filled = || record.cells().filter(|cell| !cell.trim_ascii().is_empty());
            if filled().next().is_none() && width > 1 || record.bytes.starts_with(b"#") && record.ends.len() != width {
                continue;
            }
            let is_apart = note.is_some() || last_line.is_some_and(|last| record.line > last + 1);
            let is_prose = filled().count() == 1 && record.bytes.trim_ascii().contains(&b' ');
            let is_short = record.ends.len() == 1 && width > 1;
            let is_note = is_short || is_apart && (is_prose || record.ends.len() != width);
            if is_note && !filled().any(is_number) || filled().next().is_some_and(is_total) {
                note.get_or_insert(self.line + record.line);
            } else {
                (end, last_line, note) = (record.next, Some(record.line), None);
            }
        }
        self.warnings
            .extend(note.map(|line| format!("from line {line} on there are notes or totals, which were left out")));
        self.stream.buffer.truncate(end);
        end
    }
}

impl Piece {
    pub(super) fn parse(&self, header: &Header) -> Result<Block> {
        let Dialect { delimiter, width, keeps_empty_rows } = self.dialect;
        let mut block = Block::with_capacity(width, self.text.len(), self.lines + 1);
        let mut splitter = Splitter::new(&self.text, delimiter);
        let mut ends = Vec::new();
        while let Some(record) = splitter.next_record() {
            let line = self.first_line + record.line;
            let is_empty = record.bytes.trim_ascii_start().is_empty();
            if record.ends.len() == width && (!is_empty || keeps_empty_rows && (width > 1 || record.bytes.is_empty())) {
                block.push(record.bytes, record.ends, line);
            } else if !is_empty {
                drop_spare_cells(record, self.dialect, &mut ends);
                if ends.len() == width {
                    block.push(&record.bytes[..ends[width - 1]], &ends, line);
                } else if !record.bytes.starts_with(b"#") {
                    let found = counted(ends.len(), "cell");
                    return Err(header.fault_on(line, format!("the row has {found}, but the header has {width}")));
                }
            }
        }
        Ok(block)
    }
}

fn is_total(label: &[u8]) -> bool {
    let label = label.trim_ascii();
    ["total", "totals", "total:", "grand total"].iter().any(|word| label.eq_ignore_ascii_case(word.as_bytes()))
}

/// Runs of spaces and delimiters at the end of a line make empty cells that are not in the table.
fn drop_spare_cells(record: Record<'_>, dialect: Dialect, ends: &mut Vec<usize>) {
    ends.clear();
    ends.extend(record.ends);
    if dialect.delimiter == b' ' {
        ends.dedup();
        ends.retain(|&end| end > 0);
    } else if ends.len() > dialect.width && record.bytes[ends[dialect.width - 1]..].trim_ascii().is_empty() {
        ends.truncate(dialect.width);
    }
}
