use rayon::prelude::*;

use super::number::Decimal;
use super::source::Content;
use super::text::{Cutter, Piece};
use super::{Block, Header, Source};
use crate::output::counted;
use crate::{Failure, Result, progress};

/// Pieces parsed at once. It is fixed, so that results do not depend on the number of threads.
const BATCH: usize = 32;

/// What to do where a file does not show its own layout.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct ReadOptions {
    /// The character between cells, or tab or space [default: from the file]
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = "Reading")]
    pub(super) delimiter: Option<u8>,

    /// The decimal mark [default: from the file]
    #[arg(long, value_name = "point|comma", hide_possible_values = true, help_heading = "Reading")]
    pub(super) decimal: Option<Decimal>,

    /// Lines above the header [default: from the file]
    #[arg(long, value_name = "N", help_heading = "Reading")]
    pub(super) skip: Option<usize>,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("it must be one ASCII character other than a quote, or tab, or space"),
    }
}

/// Reads a table from its start, some megabytes at a time.
pub struct Reader {
    header: Header,
    cutter: Cutter,
    rows: usize,
}

impl Reader {
    /// Reads as far as the header.
    pub fn new(source: &Source, options: &ReadOptions) -> Result<Self> {
        let Content::Text(bytes) = source.content().map_err(|error| Failure::reading(source.name(), error))?;
        let (cutter, header) = Cutter::new(source.name(), bytes, options)?;
        Ok(Self { header, cutter, rows: 0 })
    }

    /// The names of the columns.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// What has been left out so far.
    pub fn warnings(&self) -> &[String] {
        &self.cutter.warnings
    }

    /// The next rows, or `None` at the end. A table with no rows at all is refused.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Block>>> {
        let pieces = std::iter::from_fn(|| self.cutter.next_piece().transpose()).take(BATCH);
        let pieces: Vec<Piece> = pieces.collect::<Result<_>>()?;
        if pieces.is_empty() {
            let no_rows = || Failure::data(format!("{} has a header but no rows", self.header.file()));
            return if self.rows == 0 { Err(no_rows()) } else { Ok(None) };
        }
        let blocks: Vec<Result<Block>> = pieces.into_par_iter().map(|piece| piece.parse(&self.header)).collect();
        let blocks: Vec<Block> = blocks.into_iter().collect::<Result<_>>()?;
        self.rows += blocks.iter().map(Block::len).sum::<usize>();
        progress::stage(format!("reading, {}", counted(self.rows, "row")));
        Ok(Some(blocks))
    }
}
