//! The default prior and columns on every kind of data, and on every path through `shrink`.
//!
//! `cargo build --release && cargo bench --bench kinds -- [ROWS…] [KIND…]` runs the command on one thread, from file to
//! file. For each kind it prints the seconds at each size, their greatest growth for a tenfold in rows, the peak memory, and
//! what a report adds as a share of the rest.
//!
//! `cargo bench --bench kinds -- paths [PATH…]` does the same for each set of options, at its usual size and ten times that.

mod paths;
mod tables;

use std::error::Error;
use std::path::Path;

use ebayes_benches::{
    Usage, arguments, print_head, print_row, release_folder, run_command, sizes_and_names, with_commas,
};
use paths::PATHS;
use tables::KINDS;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each time is the mean over as many tables as hold about this many rows, since small tables differ in their blends.
const ROWS_TIMED: usize = 2000;
/// A report is timed up to this many rows. Its cost is bounded, so beyond that it would be lost in the noise.
const MOST_ROWS_REPORTED: usize = 10_000;

/// Writes the table that has these many rows and this number, to this file.
type WriteTable<'a> = &'a dyn Fn(usize, usize, &Path) -> std::io::Result<()>;

/// The mean seconds and the greatest memory of `shrink` with these `options`, on tables that are written in `folder`.
fn measure(write: WriteTable<'_>, rows: usize, options: &str, folder: &Path) -> Result<Usage> {
    let (tables, mut total) = (ROWS_TIMED.div_ceil(rows), Usage::default());
    let command = format!("shrink in.csv -o out.csv --threads 1 --quiet {options}");
    for table in 0..tables {
        write(rows, table, &folder.join("in.csv"))?;
        let usage = run_command(folder, &command.split_whitespace().collect::<Vec<_>>())?;
        total.seconds += usage.seconds / tables as f64;
        total.megabytes = total.megabytes.max(usage.megabytes);
    }
    Ok(total)
}

fn time_kinds(folder: &Path) -> Result<()> {
    let (sizes, wanted) = sizes_and_names(&[100, 10_000, 1_000_000]);
    let mut head = vec!["Kind".to_owned()];
    head.extend(sizes.iter().map(|&rows| format!("{} rows, s", with_commas(rows))));
    head.extend(["Growth", "MB", "Report"].map(String::from));
    print_head(&head);
    for kind in KINDS.iter().filter(|kind| wanted(kind.name)) {
        let write = |rows, table, path: &Path| kind.write(rows, table, path);
        let (mut times, mut growth, mut megabytes, mut report) = (Vec::<f64>::new(), f64::NAN, f64::NAN, f64::NAN);
        for (index, &rows) in sizes.iter().enumerate() {
            let usage = measure(&write, rows, "", folder)?;
            if let Some(before) = times.last() {
                let tenfolds = (rows as f64 / sizes[index - 1] as f64).log10();
                growth = growth.max((usage.seconds / before).powf(tenfolds.recip()));
            }
            if rows <= MOST_ROWS_REPORTED {
                report =
                    report.max(measure(&write, rows, "--report report.html", folder)?.seconds / usage.seconds - 1.0);
            }
            times.push(usage.seconds);
            megabytes = megabytes.max(usage.megabytes);
        }
        print_row(kind.name, times.into_iter().chain([growth, megabytes, report]));
    }
    Ok(())
}

fn time_paths(names: &[String], folder: &Path) -> Result<()> {
    print_head(&["Path, and its usual rows", "s", "MB", "Ten times the rows, s", "MB", "Growth"]);
    for path in PATHS.iter().filter(|path| names.is_empty() || names.iter().any(|name| name == path.name)) {
        let write = |rows, table, file: &Path| path.write(rows, table, file);
        let usual = measure(&write, path.usual_rows, path.options, folder)?;
        let large = measure(&write, 10 * path.usual_rows, path.options, folder)?;
        let cells = [usual.seconds, usual.megabytes, large.seconds, large.megabytes, large.seconds / usual.seconds];
        print_row(&format!("{}, {}", path.name, with_commas(path.usual_rows)), cells);
    }
    Ok(())
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir_in(release_folder()?)?;
    match &arguments()[..] {
        [first, names @ ..] if first == "paths" => time_paths(names, folder.path()),
        _ => time_kinds(folder.path()),
    }
}
