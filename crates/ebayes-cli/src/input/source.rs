use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::{Failure, Result, limits};

/// A file that can be read more than once. A pipe is first copied to a temporary file.
pub struct Source {
    name: String,
    file: File,
}

/// What a [`Source`] holds.
pub(super) enum Content {
    /// Text, in UTF-8 or in any encoding of one byte a letter.
    Text(Box<dyn Read + Send>),
    #[cfg(feature = "parquet")]
    Parquet(File),
}

impl Source {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { path.display().to_string() };
        let file = if is_stdin { spool(io::stdin()) } else { File::open(path).and_then(seekable) };
        Ok(Self { file: file.map_err(|error| Failure::reading(&name, error))?, name })
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole of a small text file, such as JSON.
    pub fn text(&self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        let length = self.content().and_then(|content| match content {
            Content::Text(bytes) => bytes.take(limits::TEXT_BYTES as u64 + 1).read_to_end(&mut text),
            #[cfg(feature = "parquet")]
            Content::Parquet(_) => Err(io::Error::other("it is Parquet")),
        });
        if length.map_err(|error| Failure::reading(&self.name, error))? > limits::TEXT_BYTES {
            return Err(Failure::reading(&self.name, format!("it is over the limit of {} bytes", limits::TEXT_BYTES)));
        }
        Ok(text)
    }

    /// The content, from its start.
    pub(super) fn content(&self) -> io::Result<Content> {
        let mut file = self.file.try_clone()?;
        let mut magic = Vec::new();
        file.rewind()?;
        (&file).take(5).read_to_end(&mut magic)?;
        file.rewind()?;
        let bytes: Box<dyn Read + Send> = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, file))),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(io::Error::other("it is a workbook or a zip archive; save the table as CSV"));
            }
            #[cfg(feature = "parquet")]
            [b'P', b'A', b'R', b'1', 0x15] => return Ok(Content::Parquet(file)),
            #[cfg(not(feature = "parquet"))]
            [b'P', b'A', b'R', b'1', 0x15] => {
                return Err(io::Error::other("it is Parquet; build ebayes with --features parquet"));
            }
            _ => Box::new(file),
        };
        Ok(Content::Text(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))))
    }
}

fn seekable(file: File) -> io::Result<File> {
    if file.metadata()?.is_file() { Ok(file) } else { spool(file) }
}

fn spool(mut stream: impl Read) -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut stream, &mut copy)?;
    Ok(copy)
}
