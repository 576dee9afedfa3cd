//! `--save-prior` and `--load-prior`.

use crate::support::{Run, assert_close, example, fixture, run, run_with};

/// Two groups, one of them with a label that is not UTF-8, and a column for every kind of data.
fn history() -> Vec<u8> {
    let mut table = b"site,x,se,k,n,v\n".to_vec();
    for row in 0..130 {
        let wobble = f64::from(row * row).sin();
        let x = 1.6 * wobble + if row % 7 == 0 { f64::from(row % 11) - 3.0 } else { 0.0 };
        table.extend([&b"Lyon"[..], b"K\xf6ln"][row as usize % 2]);
        table.extend(
            format!(",{x},{},{},20,{}\n", 0.8 + 0.2 * f64::from(row % 3), row * row % 17, (2.0 * wobble).exp()).bytes(),
        );
    }
    table
}

fn load(options: &str, table: &[u8], prior: &[u8]) -> Run {
    let line = format!("shrink in.csv --summary summary.json --load-prior prior.json {options}");
    run_with(&line.split_whitespace().collect::<Vec<_>>(), &[("in.csv", table), ("prior.json", prior)])
}

#[test]
fn a_loaded_prior_gives_the_same_table() {
    let cases = [
        ("--estimate x", ""),
        ("--estimate x", "--prior point-laplace --center estimate"),
        ("--estimate x", "--method james-stein"),
        ("--estimate x", "--full-bayes"),
        ("--estimate x --se estimate", "--full-bayes"),
        ("--estimate x", "--prior npmle --by site"),
        ("--estimate x --df 9", "--prior normal"),
        ("--successes k --trials n", "--prior beta --by site"),
        ("--count k", ""),
        ("--variance v --df 6", "--prior inverse-gamma"),
    ];
    for (data, model) in cases {
        let learnt = run(&format!("shrink {data} {model} --save-prior prior.json"), history()).ok();
        let loaded = load(data, &history(), &std::fs::read(learnt.path("prior.json")).unwrap()).ok();
        assert!(loaded.stdout == learnt.stdout, "{data} {model}");
    }
}

#[test]
fn a_committed_file_of_groups_still_loads() {
    let table = b"estimate,se,site\n4,1,K\xf6ln\n4,1,Lyon\n4,1,Oslo\n";
    let run = load("", table, &fixture("prior_by_group.json")).ok();
    // Normal priors of scale 3 and 1, and of scale 2 for all the groups together.
    run.column("post_mean")
        .into_iter()
        .zip([3.6, 2.0, 3.2])
        .for_each(|(mean, expected)| assert_close(mean, expected, 1e-14));
    assert!(run.stderr.contains("\"Oslo\": no prior was saved"));
    load("", b"estimate,se\n4,1\n", &fixture("prior_by_group.json")).fails(1, &["\"site\"", "--by"]);
}

#[test]
fn a_prior_that_new_rows_contradict_is_reported() {
    let prior = br#"{"format_version": 1, "prior": "normal", "parameters": {"center": 3, "scale": 0.1}}"#;
    assert!(load("--z z", &example("prostate.csv"), prior).ok().stderr.contains("fits badly"));
    let with_byte_order_mark = [b"\xef\xbb\xbf", &prior[..]].concat();
    assert!(!load("", b"z\n3\n", &with_byte_order_mark).ok().stderr.contains("warning"));
}

#[test]
fn damaged_newer_and_unsuited_files_are_refused() {
    let good = String::from_utf8(fixture("prior_by_group.json")).unwrap();
    let cases = [
        (good[..good.len() / 2].to_owned(), "damaged"),
        ("estimate,se\n".to_owned(), "not JSON"),
        ("[]".to_owned(), "a saved prior"),
        (r#"{"format_version": 2, "groups": 5}"#.to_owned(), "newer version 2"),
        (good.replace("3.0", "-3.0"), "scale is -3.0"),
        (good.replace("\"means\"", "\"counts\""), "learnt on \"counts\""),
        (good.replace("\"groups\"", "\"grups\""), "no \"groups\""),
        (good.replace("[75, 246, 108, 110]", "\"Lyon\""), "twice"),
        (r#"{"format_version": 1, "prior": "beta", "parameters": {"mean": 0.5}}"#.to_owned(), "does not apply"),
    ];
    for (text, cause) in cases {
        load("", b"estimate,se,site\n4,1,Lyon\n", text.as_bytes()).fails(1, &["prior.json", cause]);
    }
}

#[test]
fn options_that_make_no_sense_are_refused() {
    load("--prior normal", b"z\n1\n", b"").fails(2, &["--prior", "--load-prior"]);
    run("shrink --count k --method robbins --save-prior prior.json", history()).fails(2, &["no prior to save"]);
    run("shrink --count k --save-prior summary.json", history()).fails(2, &["two outputs"]);
}
