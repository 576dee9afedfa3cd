//! Small synthetic tables that break other tools. The expected values come from 40-digit arithmetic.

use crate::support::{Run, assert_close, fixture, run};

fn shrink(options: &str, case: &str) -> Run {
    run(&format!("shrink {options}"), fixture(&format!("{case}.csv"))).ok()
}

#[track_caller]
fn assert_fit(run: &Run, log_likelihood: f64, parameters: &[(&str, f64)]) {
    let found = run.number("/log_likelihood");
    assert!((found - log_likelihood).abs() < 1e-4, "{found}");
    for (name, expected) in parameters {
        assert_close(run.number(&format!("/parameters/{name}")), *expected, 1e-4);
    }
}

/// Rows are counted from 1, as in their labels.
#[track_caller]
fn assert_row(run: &Run, row: usize, cells: &[(&str, f64)], tolerance: f64) {
    for (name, expected) in cells {
        assert_close(run.column(name)[row - 1], *expected, tolerance);
    }
}

#[test]
fn tiny_scales_lose_nothing() {
    assert_fit(&shrink("--prior normal", "ab-lifts-tiny-scale"), 761.28009, &[("scale", 4.050913e-4)]);
    let run = shrink("--prior point-normal", "ab-lifts-tiny-scale");
    assert_fit(&run, 812.43, &[("pi0", 0.672882), ("scale", 7.085091e-4)]);
    assert_row(
        &run,
        1,
        &[("post_mean", 9.563938e-6), ("post_sd", 4.538091e-5), ("lfdr", 0.90032), ("lfsr", 0.919676)],
        1e-4,
    );
}

#[test]
fn missing_rows_come_back_in_place_and_change_no_other() {
    let all = shrink("--prior point-normal", "missing-rows");
    assert_fit(&all, -134.30896, &[("pi0", 0.740642), ("scale", 1.537162)]);
    assert_eq!((all.number("/rows"), all.number("/rows_used")), (150.0, 141.0));
    assert!(all.stderr.contains("9 rows"));

    let missing = [5, 10, 20, 49, 60, 78, 90, 102, 131];
    let text = String::from_utf8(fixture("missing-rows.csv")).unwrap();
    let lines = text.split_inclusive('\n').enumerate().filter(|(line, _)| !missing.contains(line));
    let complete = run("shrink --prior point-normal", lines.map(|line| line.1).collect::<String>()).ok();
    for name in ["post_mean", "lower", "svalue", "qvalue"] {
        let mut expected = complete.texts(name);
        missing.iter().for_each(|row| expected.insert(row - 1, String::new()));
        assert_eq!(all.texts(name), expected);
    }
}

#[test]
fn huge_z_values_keep_their_tails() {
    let run = shrink("--prior point-normal --threshold 0.05", "gwas-huge-z");
    assert_fit(&run, 718.82212, &[("pi0", 0.957215), ("scale", 0.393267)]);
    assert_row(&run, 241, &[("lfsr", 1.3562e-5), ("lower", 0.040366), ("upper", 0.079554), ("p_above", 0.84047)], 1e-3);
    assert_row(&run, 245, &[("lfsr", 4.3483e-193)], 1e-3);
    assert_row(&run, 250, &[("post_mean", 0.799483), ("log10_lfsr", -1385.90)], 1e-5);
    assert!(run.names()[1..].iter().all(|name| run.column(name).iter().all(|value| value.is_finite())));

    let run = shrink("--prior horseshoe --scale 0.0005", "gwas-huge-z");
    assert_row(&run, 250, &[("post_mean", 0.7997498829), ("post_sd", 0.0100015646)], 1e-8);
}

#[test]
fn a_rate_with_no_trials_gets_the_prior() {
    let run = shrink("--prior beta", "batting");
    assert_fit(&run, -348.28859, &[]);
    assert_row(&run, 101, &[("post_mean", 0.260346)], 1e-4);
    assert_row(&run, 103, &[("post_mean", 0.262731), ("lower", 0.21533), ("upper", 0.31303)], 1e-4);
    assert_eq!(run.names()[3..], ["post_mean", "post_sd", "lower", "upper"]);
}

#[test]
fn three_rows_are_enough() {
    assert_fit(&shrink("--prior normal", "three-units"), -7.175681, &[("scale", 6.0_f64.sqrt())]);
    assert_row(&shrink("--prior normal --center estimate", "three-units"), 2, &[("post_mean", -1.5)], 1e-4);
    assert_row(&shrink("--method james-stein", "three-units"), 3, &[("post_mean", 4.0 * 20.0 / 21.0)], 1e-12);
    assert!(shrink("--prior npmle", "three-units").number("/log_likelihood") >= -6.02);
    run("shrink --method james-stein --center estimate", fixture("three-units.csv")).fails(1, &["at least 4"]);
    assert_row(&run("shrink --prior normal", "estimate,se\n4,1\n").ok(), 1, &[("post_mean", 3.75)], 1e-4);
}

#[test]
fn identical_rows_give_a_point_and_a_warning() {
    for options in ["--prior normal --center estimate", "--prior npmle", "--method james-stein --center estimate"] {
        let run = shrink(options, "all-identical");
        assert_row(&run, 20, &[("post_mean", 2.5)], 1e-6);
        assert!(run.stderr.contains("warning"), "{options}");
    }
    assert_row(&shrink("--prior normal", "all-identical"), 1, &[("post_mean", 2.4)], 1e-4);
}

#[test]
fn exact_and_void_rows_take_their_limits() {
    let run = shrink("--prior normal", "se-zero-and-infinite");
    assert_fit(&run, -86.83007, &[("scale", 1.923533)]);
    assert_row(&run, 41, &[("post_mean", 3.25), ("post_sd", 0.0)], 0.0);
    assert_row(&run, 42, &[("post_mean", 0.0), ("post_sd", 1.923533)], 1e-4);
}

#[test]
fn an_outlier_spoils_only_the_families_that_say_so() {
    let run = shrink("--prior npmle", "one-huge-outlier");
    assert!(run.number("/log_likelihood") >= -426.2);
    assert_row(&run, 150, &[("post_mean", 2.999)], 0.007);
    assert_row(&shrink("--prior horseshoe --scale 1", "one-huge-outlier"), 200, &[("post_mean", 999999.999998)], 1e-12);
    assert!(shrink("--prior point-normal", "one-huge-outlier").stderr.contains("fits badly"));
    assert_row(&shrink("", "one-huge-outlier"), 150, &[("post_mean", 3.0)], 0.05);
}

#[test]
fn noise_alone_is_shrunk_to_nothing() {
    for options in ["--prior normal", "--prior point-normal", "--prior npmle", "--method james-stein"] {
        let run = shrink(options, "all-null");
        assert_fit(&run, -273.45977, &[]);
        assert!(run.column("post_mean").iter().all(|mean| mean.abs() < 1e-6), "{options}");
    }
}

#[test]
fn one_signal_is_found_among_nulls() {
    let run = shrink("--prior point-normal", "one-signal-among-nulls");
    assert_fit(&run, 1034.39866, &[("pi0", 0.995589), ("scale", 0.0809673)]);
    assert_row(&run, 1, &[("post_mean", 0.0883582), ("lfsr", 1.6369e-6)], 1e-3);
    assert_eq!(run.column("lfsr").iter().filter(|&&rate| rate < 0.05).count(), 1);
}

#[test]
fn a_negative_standard_error_is_named() {
    run("shrink", fixture("invalid-rows.csv")).fails(1, &["line 4", "column \"se\"", "-0.5"]);
}
