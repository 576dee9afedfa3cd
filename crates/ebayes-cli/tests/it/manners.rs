//! How the command treats its files, its pipes and the cells that it passes through.

use std::fs;
use std::io::{Read, Write};
use std::process::Stdio;

use tempfile::TempDir;

use crate::support::{command, example, run, run_with};

const TABLE: &str = "id,estimate,se\na,1,1\nb,-2,1\nc,4,1\n";

#[test]
fn completions_name_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run_with(&["completions", shell], &[]).ok().stdout;
        assert!(String::from_utf8(script).unwrap().contains("point-laplace"));
    }
}

#[test]
fn bad_usage_has_status_two() {
    run_with(&["shrivel"], &[]).fails(2, &["shrink"]);
    run("shrink -o summary.json", TABLE).fails(2, &["two outputs"]);
}

#[test]
fn cells_pass_through_unchanged() {
    let labels: [&[u8]; 6] = [b"M\xfcller", b"007", b" padded ", b"\"a,\"\"b\"\"\nc\"", b"=1+1", b"1e5"];
    let lines = labels.map(|label| [label, b",-1.50,1"].concat());
    let table = [b"id,estimate,se".to_vec(), lines.join(&b'\n')].join(&b'\n');
    let output = run("shrink --prior normal --center 2 --scale 0 --columns post_mean", table).ok().stdout;
    let expected = [b"id,estimate,se,post_mean\n".to_vec(), lines.join(&b",2.0\n"[..]), b",2.0\n".to_vec()].concat();
    assert_eq!(output, expected);
}

#[test]
fn formulas_stay_text_for_a_spreadsheet() {
    let table = "@id,z\n=SUM(A1),-1\n+cmd,2\n-2+3,3\n\"\t=1\",4\n-7,5\nplain,6\n";
    let run = run("shrink --prior normal --spreadsheet", table).ok();
    assert_eq!(run.texts("'@id"), ["'=SUM(A1)", "'+cmd", "'-2+3", "'\t=1", "-7", "plain"]);
    assert_eq!(run.texts("z")[0], "-1");
}

#[test]
fn a_failure_leaves_the_old_files_and_no_others() {
    let arguments = ["shrink", "in.csv", "-o", "out.csv", "--summary", "new.json"];
    let run = run_with(&arguments, &[("in.csv", b"z\n1\n2\noops\n"), ("out.csv", b"old")]);
    run.fails(1, &["line 4"]);
    assert_eq!(fs::read(run.path("out.csv")).unwrap(), b"old");
    assert_eq!(fs::read_dir(run.folder.path()).unwrap().count(), 2);
    run_with(&["shrink", "in.csv", "-o", "nowhere/out.csv"], &[("in.csv", b"z\n1\n")]).fails(1, &["nowhere/out.csv"]);
    run_with(&["shrink", "absent.csv"], &[]).fails(1, &["absent.csv"]);
}

#[test]
fn the_output_can_replace_the_input_or_be_compressed() {
    let expected = run("shrink --prior normal", TABLE).ok().stdout;
    assert_eq!(fs::read(run("shrink --prior normal -o in.csv", TABLE).ok().path("in.csv")).unwrap(), expected);

    let compressed = run("shrink --prior normal -o out.csv.gz", TABLE).ok();
    let mut text = Vec::new();
    flate2::read::GzDecoder::new(fs::File::open(compressed.path("out.csv.gz")).unwrap())
        .read_to_end(&mut text)
        .unwrap();
    assert_eq!(text, expected);
}

#[test]
fn a_pipe_is_read_and_shows_no_progress() {
    let folder = TempDir::new().unwrap();
    let mut command = command(folder.path());
    command.args(["shrink", "-", "--prior", "normal", "--quiet"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(TABLE.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.stdout, output.stderr), (run("shrink --prior normal", TABLE).stdout, Vec::new()));
}

#[test]
fn a_closed_pipe_ends_quietly_and_spares_the_other_files() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.csv"), example("prostate.csv")).unwrap();
    for more in [&[][..], &["--summary", "summary.json", "--quiet"]] {
        let mut command = command(folder.path());
        command.args(["shrink", "in.csv", "--z", "z", "--prior", "point-normal"]).args(more);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
    assert!(folder.path().join("summary.json").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    run("shrink --prior normal -o /dev/full", TABLE).fails(1, &["/dev/full", "No space"]);
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let with = |threads: u8| {
        run(&format!("shrink --prior point-laplace --threads {threads}"), example("prostate.csv")).ok().stdout
    };
    assert!(with(1) == with(5));
}
