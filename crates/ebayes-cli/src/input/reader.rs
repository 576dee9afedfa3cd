use std::iter::from_fn;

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
    body: Body,
    rows: usize,
}

enum Body {
    /// With the pieces that were cut while the last ones were parsed.
    Text(Cutter, Option<Result<Vec<Piece>>>),
    #[cfg(feature = "parquet")]
    Parquet(super::parquet::Rows),
}

impl Reader {
    /// Reads as far as the header.
    pub fn new(source: &Source, options: &ReadOptions) -> Result<Self> {
        let name = source.name();
        let (body, header) = match source.content().map_err(|error| Failure::reading(name, error))? {
            Content::Text(bytes) => {
                Cutter::new(name, bytes, options).map(|(body, header)| (Body::Text(body, None), header))
            }
            #[cfg(feature = "parquet")]
            Content::Parquet(file) => {
                super::parquet::Rows::new(name, file).map(|(body, header)| (Body::Parquet(body), header))
            }
        }?;
        Ok(Self { header, body, rows: 0 })
    }

    /// The names of the columns.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// What has been left out so far.
    pub fn warnings(&self) -> &[String] {
        match &self.body {
            Body::Text(cutter, _) => &cutter.warnings,
            #[cfg(feature = "parquet")]
            Body::Parquet(_) => &[],
        }
    }

    /// The next rows, or `None` at the end. A table with no rows at all is refused.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Block>>> {
        let header = &self.header;
        let blocks: Vec<Block> = match &mut self.body {
            Body::Text(cutter, ahead) => {
                let mut cut = || from_fn(|| cutter.next_piece().transpose()).take(BATCH).collect();
                let pieces: Vec<Piece> = ahead.take().unwrap_or_else(&mut cut)?;
                let parse = || pieces.into_par_iter().map(|piece| piece.parse(header)).collect::<Vec<_>>();
                let (next, blocks) = rayon::join(cut, parse);
                *ahead = Some(next);
                blocks.into_iter().collect::<Result<_>>()?
            }
            #[cfg(feature = "parquet")]
            Body::Parquet(rows) => {
                from_fn(|| rows.next_block(header).transpose()).take(BATCH).collect::<Result<_>>()?
            }
        };
        if blocks.is_empty() && self.rows == 0 {
            return Err(Failure::data(format!("{} has a header but no rows", header.file())));
        }
        self.rows += blocks.iter().map(Block::len).sum::<usize>();
        progress::stage(format!("reading, {}", counted(self.rows, "row")));
        Ok((!blocks.is_empty()).then_some(blocks))
    }
}
