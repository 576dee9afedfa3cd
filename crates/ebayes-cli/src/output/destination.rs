use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempPath;

use crate::{Failure, Result, progress};

/// A file being written under a temporary name, or a stream. Dropping it leaves no file behind.
pub struct Destination {
    sink: Sink,
    complete: Complete,
    outlives_pipe: bool,
}

enum Sink {
    Plain(Box<dyn Write + Send>),
    Gzip(Box<GzEncoder<File>>),
}

/// A file that is whole, and only lacks its name.
pub struct Complete {
    name: String,
    rename: Option<(TempPath, PathBuf)>,
}

impl Destination {
    /// Opens `path`, or standard output for `None` and `-`.
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            if io::stdout().is_terminal() {
                progress::clear();
            }
            let complete = Complete { name: "standard output".into(), rename: None };
            return Ok(Self { sink: Sink::Plain(Box::new(io::stdout())), complete, outlives_pipe: false });
        };
        let name = path.display().to_string();
        let (file, rename) = open(path).map_err(|error| Failure::writing(&name, error))?;
        let sink = if path.extension().is_some_and(|extension| extension == "gz") {
            Sink::Gzip(Box::new(GzEncoder::new(file, Compression::fast())))
        } else {
            Sink::Plain(Box::new(file))
        };
        Ok(Self { sink, complete: Complete { name, rename }, outlives_pipe: false })
    }

    /// Checks that these files can be written, and that no two are the same.
    pub fn check<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let mut targets = Vec::new();
        for path in paths.into_iter().filter(|path| !is_stream(path)) {
            if let Some((_, target)) = Self::create(Some(path))?.complete.rename {
                if targets.contains(&target) {
                    return Err(Failure::usage(format!("two outputs would both be written to {}", path.display())));
                }
                targets.push(target);
            }
        }
        Ok(())
    }

    /// Makes a closed pipe no reason to stop.
    pub fn outlive_pipe(&mut self) {
        self.outlives_pipe = true;
    }

    /// Writes all of `bytes`.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let outcome = match &mut self.sink {
            Sink::Plain(sink) => sink.write_all(bytes),
            Sink::Gzip(sink) => sink.write_all(bytes),
        };
        judge(outcome, &self.complete.name, self.outlives_pipe)
    }

    /// Writes what is still buffered.
    pub fn close(self) -> Result<Complete> {
        let outcome = match self.sink {
            Sink::Plain(mut sink) => sink.flush(),
            Sink::Gzip(sink) => sink.finish().map(drop),
        };
        judge(outcome, &self.complete.name, self.outlives_pipe)?;
        Ok(self.complete)
    }
}

impl Complete {
    /// Gives the file its name, in one step.
    pub fn publish(self) -> Result<()> {
        let Some((temporary, target)) = self.rename else { return Ok(()) };
        temporary.persist(target).map_err(|failed| Failure::writing(&self.name, failed.error))
    }
}

fn judge(outcome: io::Result<()>, name: &str, outlives_pipe: bool) -> Result<()> {
    match outcome.map_err(|error| Failure::writing(name, error)) {
        Err(Failure::ClosedPipe) if outlives_pipe => Ok(()),
        outcome => outcome,
    }
}

/// Devices, pipes and open descriptors must be written in place: a rename would replace them.
fn is_stream(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream))
        || path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

fn open(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    if is_stream(path) {
        return Ok((File::options().append(true).open(path)?, None));
    }
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let absolute = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = fs::canonicalize(absolute.parent().ok_or(io::ErrorKind::IsADirectory)?)?;
    let target = folder.join(absolute.file_name().ok_or(io::ErrorKind::IsADirectory)?);
    let temporary = tempfile::Builder::new().prefix(".ebayes-").make_in(folder, |path| File::create_new(path))?;
    if let Ok(existing) = target.metadata() {
        // A rename would replace a file that may not be written.
        File::options().append(true).open(&target)?;
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    let (file, temporary) = temporary.into_parts();
    Ok((file, Some((temporary, target))))
}
