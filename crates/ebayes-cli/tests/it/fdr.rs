use ebayes::special::normal_quantile;

use crate::support::{assert_close, example, run};

fn table(header: &str, rows: impl IntoIterator<Item: std::fmt::Display>) -> String {
    rows.into_iter().fold(format!("{header}\n"), |text, row| format!("{text}{row}\n"))
}

fn count(values: &[f64], most: f64) -> usize {
    values.iter().filter(|&&value| value <= most).count()
}

/// The expected values are from R's `p.adjust` and `smooth.spline`, and locfdr 1.1-8.
#[test]
fn every_method_matches_r_on_the_prostate_data() {
    let prostate = |options: &str| run(&format!("fdr {options}"), example("prostate.csv")).ok();
    for (options, discoveries) in [("", 59), ("--z z --method by", 2), ("--estimate estimate --df 100", 59)] {
        assert_eq!(count(&prostate(options).column("qvalue"), 0.1), discoveries, "{options}");
    }
    assert_close(prostate("--method qvalue").number("/pi0"), 0.854117, 1e-5);
    let local = prostate("--method local --null mle");
    assert_eq!(local.names(), ["gene", "estimate", "se", "z", "qvalue", "lfdr"]);
    assert_eq!(count(&local.column("lfdr"), 0.2), 20);
    assert_close(local.number("/null_sd"), 1.08577, 1e-4);
    assert_close(local.number("/pi0"), 0.99744, 1e-4);
}

#[test]
fn zeros_ones_ties_and_missing_values_keep_their_rows() {
    let cells = "0 1e-300 1e-400 0.001 0.001 0.001 0.02 0.04 0.3 0.6 1 1 NA".split(' ');
    let result = run("fdr", table("id,P.Value", cells.map(|p| format!("u,{p}")))).ok();
    let expected = [0.0, 4e-300, 0.0, 0.002, 0.002, 0.002, 0.24 / 7.0, 0.06, 0.4, 0.72, 1.0, 1.0];
    result.column("qvalue").into_iter().zip(expected).for_each(|(q, expected)| assert_close(q, expected, 1e-15));
    assert_eq!((result.texts("qvalue")[12].as_str(), result.number("/rows_used")), ("", 12.0));
}

#[test]
fn a_truncated_list_is_named_and_a_total_mends_it() {
    let p = table("p", (1..=100).map(|j| (f64::from(j) - 0.5) / 2000.0));
    let storey = run("fdr --method qvalue", &p).ok();
    assert!(storey.stderr.contains("0.04975") && storey.number("/pi0") == 1.0);
    run("fdr --method local", &p).fails(1, &["0.04975", "truncated"]);
    assert_close(run("fdr --total 2000", &p).ok().column("qvalue")[4], 0.9, 1e-14);
    run("fdr --total 50", &p).fails(1, &["total", "100 tests"]);
}

#[test]
fn huge_z_values_are_the_only_discoveries() {
    let nulls = (0..240).map(|i| normal_quantile((f64::from(i) + 0.5) / 240.0));
    let z = table("z", nulls.chain([6.0, -8.0, 12.0, -20.0, 30.0, 38.0, -40.0, 50.0, -60.0, 80.0]));
    for (options, column) in [("", "qvalue"), ("--method local", "lfdr"), ("--method local --null mle", "lfdr")] {
        let rates = run(&format!("fdr {options}"), &z).ok().column(column);
        assert_eq!((count(&rates[..240], 0.05), count(&rates[240..], 0.05)), (0, 10), "{options}");
    }
}

#[test]
fn bad_tables_and_options_are_named() {
    run("fdr", "id,p\na,0.5\nb,1.5\n").fails(1, &["line 3", "\"p\"", "1.5", "between 0 and 1"]);
    run("fdr", "estimate,se\n1,1\n2,-1\n").fails(1, &["line 3", "\"se\"", "positive"]);
    run("fdr --method local", "z\n1\n-2\n4\n").fails(1, &["at least 100", "has 3"]);
    run("fdr", "id,score\na,1\n").fails(2, &["--p", "score"]);
    run("fdr --p p --z z", "p,z\n0.5,1\n").fails(2, &["--p", "--z"]);
}

#[test]
fn the_report_has_its_plots_and_keeps_labels_as_text() {
    let report = |options: &str, table: &[u8]| {
        let result = run(&format!("fdr --report page.html {options}"), table).ok();
        std::fs::read_to_string(result.path("page.html")).unwrap()
    };
    assert_eq!(report("--method local", &example("prostate.csv")).matches("<figure>").count(), 3);
    let page = report("", b"id,p\n<b>x</b>,0.01\n");
    assert!(page.matches("<figure>").count() == 2 && page.contains("&lt;b&gt;x") && !page.contains("<b>x"));
}
