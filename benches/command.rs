//! The `ebayes` command from file to file, beside a bare CSV read and write of the same rows.
//!
//! `cargo build --release && cargo bench --bench command -- [ROWS] [equal] [OPTIONS OF SHRINK]`

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use ebayes_benches::{arguments, workload};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let mut arguments = arguments().into_iter().peekable();
    let rows = arguments.next().and_then(|rows| rows.parse::<f64>().ok()).unwrap_or(1e7);
    let equal = arguments.next_if_eq("equal").is_some();
    let mut options: Vec<String> = arguments.collect();
    if options.is_empty() {
        options = vec!["--columns=post_mean,post_sd,lfsr".into()];
    }

    let program = std::env::current_exe()?;
    let build = program.ancestors().nth(2).ok_or("the benchmark is not in a build folder")?;
    let folder = tempfile::tempdir_in(build)?;
    let (input, output) = (folder.path().join("in.csv"), folder.path().join("out.csv"));
    write_workload(&input, rows as usize, equal)?;

    let start = Instant::now();
    copy_with_three_numbers(&input, &output)?;
    let bare = start.elapsed().as_secs_f64();
    fs::remove_file(&output)?;

    let mut command = Command::new(build.join("ebayes"));
    command.arg("shrink").arg(&input).arg("-o").arg(&output).args(["--threads", "2"]).args(options);
    let (seconds, kilobytes) = watch(&mut command)?;
    println!("bare CSV: {:.2} million rows a second", rows / bare / 1e6);
    println!("ebayes:   {:.2} million rows a second, in {:.2} of that time", rows / seconds / 1e6, seconds / bare);
    println!(
        "memory:   {}",
        kilobytes.map_or("not known here".into(), |peak| format!("{:.0} MB", peak * 1024.0 / 1e6))
    );
    Ok(())
}

fn write_workload(path: &Path, rows: usize, equal: bool) -> Result<()> {
    let (estimates, errors) = workload(rows, equal);
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "id,estimate,se")?;
    for (row, (estimate, se)) in estimates.into_iter().zip(errors).enumerate() {
        writeln!(file, "u{row},{},{}", estimate as f32, se as f32)?;
    }
    Ok(file.flush()?)
}

/// The least that any program for this job must do, on one thread with the csv crate.
fn copy_with_three_numbers(input: &Path, output: &Path) -> Result<()> {
    let (mut reader, mut writer) = (csv::Reader::from_path(input)?, csv::Writer::from_path(output)?);
    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record)? {
        let (estimate, se): (f64, f64) = (record[1].parse()?, record[2].parse()?);
        writer.serialize((&record[0], &record[1], &record[2], estimate / 3.0, se / 3.0, estimate / se))?;
    }
    Ok(writer.flush()?)
}

/// The seconds that a command takes, and on Linux its peak memory in KiB.
fn watch(command: &mut Command) -> Result<(f64, Option<f64>)> {
    let start = Instant::now();
    let mut child = command.spawn().map_err(|error| format!("run `cargo build --release` first: {error}"))?;
    let mut peak = None;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = line.and_then(|line| line.trim_end_matches("kB").trim().parse().ok()).or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    if child.wait()?.success() { Ok((start.elapsed().as_secs_f64(), peak)) } else { Err("the command failed".into()) }
}
