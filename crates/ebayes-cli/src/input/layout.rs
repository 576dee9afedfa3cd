//! Finds a text table's delimiter and header from its first lines.

use super::ReadOptions;
use super::number::{Decimal, is_missing, is_number};
use super::split::{NO_DELIMITER, Splitter, count_lines, replace};

/// In order of preference, where they explain the text equally well.
const DELIMITERS: [u8; 6] = [NO_DELIMITER, b'\t', b';', b',', b'|', b' '];
/// How the lines that programs put above a table start.
const REMARKS: [&[u8]; 2] = [b"#", b"sep="];
/// The most records, and about the most cells, that are looked at.
const SAMPLE_RECORDS: usize = 400;
const SAMPLE_CELLS: usize = 40_000;

/// How the rows of a text table are written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub(super) delimiter: u8,
    pub(super) width: usize,
    /// With no labels a row is known by its position alone, so an empty one must keep its place.
    pub(super) keeps_empty_rows: bool,
}

pub(super) struct Layout {
    pub(super) dialect: Dialect,
    pub(super) names: Vec<Vec<u8>>,
    pub(super) decimals: Vec<Decimal>,
    /// Where the rows start in the text.
    pub(super) body: usize,
    /// The header's line, if there is text above it that is not a comment.
    pub(super) below_title: Option<u64>,
}

#[derive(Clone)]
struct Row {
    cells: Vec<Vec<u8>>,
    numbers: usize,
    filled: usize,
    line: u64,
    next: usize,
}

impl Row {
    /// The width without empty cells at the end.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim_ascii().is_empty()).map_or(0, |last| last + 1)
    }

    /// Commas in a sentence are followed by spaces.
    fn is_prose(&self) -> bool {
        self.cells.iter().skip(1).any(|cell| cell.starts_with(b" "))
    }
}

/// The text as one delimiter would have it.
struct Reading {
    delimiter: u8,
    header: Row,
    rows: Vec<Row>,
    has_title: bool,
}

impl Layout {
    /// The layout of a table that starts with the whole lines of `text`, or what is wrong with it.
    pub(super) fn of(text: &[u8], options: &ReadOptions) -> Result<Self, String> {
        let lines = || text.split_inclusive(|&byte| byte == b'\n');
        let is_above = |line: &&[u8]| {
            line.trim_ascii().is_empty() || REMARKS.iter().any(|start| line.trim_ascii().starts_with(start))
        };
        let skipped = options.skip.unwrap_or_else(|| lines().take_while(is_above).count());
        let start: usize = lines().take(skipped).map(<[u8]>::len).sum();
        let comment = lines()
            .take(skipped)
            .last()
            .filter(|line| options.skip.is_none() && line.starts_with(b"#"))
            .unwrap_or_default();

        let delimiters = options.delimiter.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
        let read = |&delimiter: &u8| Reading::new(&text[start..], comment, delimiter, options);
        // The last of equals wins.
        let best = delimiters.iter().rev().filter_map(read).max_by_key(Reading::merit).ok_or("is empty")?;
        if options.skip.is_none() && best.header.numbers == best.header.reach() {
            return Err(
                "starts with numbers; add a line of column names, or pass --skip 0 if these are the names".into()
            );
        }
        let body = start + best.header.next;
        let below_title = best.has_title.then(|| count_lines(&text[..start]) + best.header.line + 1);
        let names = best.names()?;
        let is_label = |cell: &Vec<u8>| !is_number(cell) && !is_missing(cell);
        let keeps_empty_rows = best.delimiter != b' ' && !best.rows.iter().flat_map(|row| &row.cells).any(is_label);
        let dialect = Dialect { delimiter: best.delimiter, width: names.len(), keeps_empty_rows };
        let decimals = options.decimal.map_or_else(|| best.decimals(names.len()), |mark| vec![mark; names.len()]);
        Ok(Self { dialect, names, decimals, body, below_title })
    }
}

impl Reading {
    /// `comment` is the line above `text`, which some programs use for the header.
    fn new(text: &[u8], comment: &[u8], delimiter: u8, options: &ReadOptions) -> Option<Self> {
        let mut rows = sample(text, delimiter);
        let least = if delimiter == NO_DELIMITER || options.delimiter.is_some() { 1 } else { 2 };
        let widths = || rows.iter().map(|row| row.cells.len()).filter(|&width| width >= least);
        let width = widths().rev().max_by_key(|&width| widths().filter(|&other| other == width).count())?;

        let index = if options.skip.is_some() { 0 } else { find_header(&rows, width) };
        let commented = sample(comment.strip_prefix(b"# ").unwrap_or(comment), delimiter).pop();
        match commented.filter(|row| row.cells.len() == width && row.numbers == 0 && index == 0 && rows[0].numbers > 0)
        {
            Some(header) => Some(Self { delimiter, header: Row { next: 0, ..header }, rows, has_title: false }),
            None => {
                let header = rows.drain(..=index).next_back()?;
                Some(Self { delimiter, header, rows, has_title: index > 0 })
            }
        }
    }

    /// The right delimiter frees the most numbers, and leaves none in the header. Spaces are in so
    /// much text that they are the last resort.
    fn merit(&self) -> impl Ord + use<> {
        let width = self.header.reach();
        let fitting = self.rows.iter().filter(|row| row.cells.len() >= width && row.reach() <= width + 1);
        let counts: Vec<usize> = fitting.map(|row| row.numbers.min(width)).filter(|&count| count > 0).collect();
        let is_table = !counts.is_empty() && (self.delimiter != NO_DELIMITER || 2 * counts.len() >= self.present());
        let numbers: usize = if is_table { counts.iter().sum() } else { 0 };
        (is_table, self.header.numbers == 0, self.delimiter != b' ', numbers, width)
    }

    fn present(&self) -> usize {
        self.rows.iter().filter(|row| row.filled > 0).count()
    }

    fn names(&self) -> Result<Vec<Vec<u8>>, String> {
        let mut names = self.header.cells.clone();
        let longer = self.rows.iter().filter(|row| row.cells.len() == names.len() + 1);
        if 2 * longer.clone().count() > self.rows.len() && longer.clone().any(|row| row.reach() > names.len()) {
            // R leaves the column of row names out of the header.
            let is_digits = |cell: &Vec<u8>| !cell.is_empty() && cell.iter().all(u8::is_ascii_digit);
            let cells = || longer.clone().flat_map(|row| &row.cells);
            if self.delimiter == b','
                && cells().any(is_digits)
                && Decimal::shown_by(cells().map(Vec::as_slice)).is_none()
            {
                return Err("has one cell more in its rows than in its header; quote any decimal commas, \
                            or start the header with a comma if the first cell is a row name"
                    .into());
            }
            names.insert(0, Vec::new());
        } else {
            let reach = self.rows.iter().chain([&self.header]).map(Row::reach).max();
            names.truncate(reach.unwrap_or(1));
        }
        Ok(names)
    }

    /// Each column's decimal mark: its own if it shows one, and otherwise that of the whole table.
    fn decimals(&self, width: usize) -> Vec<Decimal> {
        let unknown = if self.delimiter == b';' { Decimal::Unknown } else { Decimal::LikelyPoint };
        let overall = Decimal::shown_by(self.rows.iter().flat_map(|row| &row.cells).map(Vec::as_slice));
        let column = |index: usize| self.rows.iter().filter_map(move |row| row.cells.get(index)).map(Vec::as_slice);
        (0..width).map(|index| Decimal::shown_by(column(index)).or(overall).unwrap_or(unknown)).collect()
    }
}

/// The first records that are not blank.
fn sample(text: &[u8], delimiter: u8) -> Vec<Row> {
    let mut text = text.to_vec();
    if delimiter == b' ' {
        replace(&mut text, b'\t', b' ');
    }
    let mut splitter = Splitter::new(&text, delimiter);
    let (mut rows, mut seen) = (Vec::new(), 0);
    while rows.len() < SAMPLE_RECORDS && (seen < SAMPLE_CELLS || rows.len() < 8) {
        let Some(record) = splitter.next_record() else { break };
        if record.bytes.trim_ascii().is_empty() {
            continue;
        }
        let cells = record.cells().filter(|cell| delimiter != b' ' || !cell.is_empty());
        let cells: Vec<Vec<u8>> = cells.take(crate::limits::COLUMNS + 1).map(<[u8]>::to_vec).collect();
        let count = |test: fn(&[u8]) -> bool| cells.iter().filter(|cell| test(cell)).count();
        let (numbers, filled) = (count(is_number), cells.len() - count(is_missing));
        seen += cells.len();
        rows.push(Row { cells, numbers, filled, line: record.line, next: record.next });
    }
    rows
}

/// The header is the row of text above the first numbers. Most rows have `width` cells.
fn find_header(rows: &[Row], width: usize) -> usize {
    let reach = rows.iter().filter(|row| row.cells.len() == width).map(Row::reach).max().unwrap_or(width);
    let is_heading = |row: &Row| row.numbers == 0 && row.cells.len() + 1 >= reach && 2 * row.filled >= reach;
    let mut found = None;
    for (index, row) in rows.iter().enumerate() {
        if row.numbers > 0 && row.cells.len() == width && (found.is_some() || row.filled >= reach) {
            return found.unwrap_or(index);
        }
        // Text right under a heading of the same shape is a row of the table, even if a bad one.
        let is_under = |above: usize| {
            let heading = &rows[above];
            let is_title = heading.is_prose() && !row.is_prose();
            let is_adjacent = row.line - heading.line == (index - above) as u64;
            let is_alike = (0..=1).contains(&(row.cells.len() as isize - heading.cells.len() as isize));
            is_adjacent && is_alike && heading.filled >= row.filled && !is_title
        };
        if is_heading(row) && !found.is_some_and(is_under) {
            found = Some(index);
        }
    }
    rows.iter().position(is_heading).unwrap_or(0)
}
