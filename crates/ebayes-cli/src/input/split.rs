//! Text into records, and the places where text can be cut between records.

use csv_core::ReadRecordResult;
use memchr::{memchr, memchr_iter, memrchr};

/// The delimiter of a table with one column: a byte that text does not hold.
pub(super) const NO_DELIMITER: u8 = 0;

/// Reads the records of some text, one at a time.
pub(super) struct Splitter<'a> {
    parser: csv_core::Reader,
    text: &'a [u8],
    offset: usize,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

/// The cells of one record, back to back and unquoted.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) ends: &'a [usize],
    /// The line that it ends on, counted from 0.
    pub(super) line: u64,
    /// Where the text after it starts.
    pub(super) next: usize,
}

impl<'a> Record<'a> {
    pub(super) fn cells(self) -> impl Iterator<Item = &'a [u8]> {
        let starts = std::iter::once(&0).chain(self.ends);
        starts.zip(self.ends).map(move |(&start, &end)| &self.bytes[start..end])
    }
}

impl<'a> Splitter<'a> {
    pub(super) fn new(text: &'a [u8], delimiter: u8) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        Self { parser, text, offset: 0, bytes: vec![0; 1024], ends: vec![0; 64] }
    }

    /// The next record. Empty lines are passed over.
    #[inline]
    pub(super) fn next_record(&mut self) -> Option<Record<'_>> {
        let (mut size, mut width) = (0, 0);
        loop {
            let rest = &self.text[self.offset..];
            let (outcome, read, written, ended) =
                self.parser.read_record(rest, &mut self.bytes[size..], &mut self.ends[width..]);
            (self.offset, size, width) = (self.offset + read, size + written, width + ended);
            match outcome {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.bytes.resize(2 * self.bytes.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::End => return None,
                ReadRecordResult::Record => {
                    let line = self.parser.line() - 1 - u64::from(rest[..read].ends_with(b"\n"));
                    return Some(Record {
                        bytes: &self.bytes[..size],
                        ends: &self.ends[..width],
                        line,
                        next: self.offset,
                    });
                }
            }
        }
    }
}

/// How far some text, which starts with a record, is made of whole records.
pub(super) struct Boundary {
    /// Just after the last line end that is outside quotes, or 0.
    pub(super) end: usize,
    /// A quote that is still open where the text stops.
    pub(super) open_quote: Option<usize>,
}

/// Follows the parser's rule, that a quote only opens at the start of a cell, but looks at nothing else.
pub(super) fn boundary(text: &[u8], delimiter: u8) -> Boundary {
    let (mut end, mut outside) = (0, 0);
    loop {
        let opens = |&at: &usize| at == 0 || [delimiter, b'\n', b'\r'].contains(&text[at - 1]);
        let open_quote = memchr_iter(b'"', &text[outside..]).map(|at| outside + at).find(opens);
        if let Some(at) = memrchr(b'\n', &text[outside..open_quote.unwrap_or(text.len())]) {
            end = outside + at + 1;
        }
        match open_quote.and_then(|open| after_closing_quote(text, open)) {
            Some(after) => outside = after,
            None => return Boundary { end, open_quote },
        }
    }
}

fn after_closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += 2 + memchr(b'"', &text[at + 1..])?;
        if text.get(at) != Some(&b'"') {
            return Some(at);
        }
    }
}

pub(super) fn count_lines(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}

/// Turns every `from` into `to`.
pub(super) fn replace(text: &mut [u8], from: u8, to: u8) {
    text.iter_mut().for_each(|byte| *byte = if *byte == from { to } else { *byte });
}
