//! `ebayes mixed`.

use crate::support::{Run, assert_close, example, run_with};

const SLOPES: &str = "Reaction ~ Days + (Days | Subject)";

fn mixed(formula: &str, table: &[u8], options: &[&str]) -> Run {
    let arguments = [&["mixed", "in.csv", "--summary", "summary.json", "--formula", formula], options].concat();
    run_with(&arguments, &[("in.csv", table), ("new.csv", b"Subject,Days\n308,2\nnew,2\n308,NA\n")])
}

#[test]
fn sleepstudy_matches_lme4() {
    let run = mixed(SLOPES, &example("sleepstudy.csv"), &[]).ok();
    assert_close(run.number("/log_likelihood"), -871.814135979246, 1e-10);
    assert_close(run.number("/fixed/Days"), 10.467285959596, 1e-10);
    assert_close(run.number("/residual_variance"), 654.941040681969, 1e-6);
    assert_eq!(run.texts("level")[..3], ["308", "308", "309"]);
    assert_eq!(run.texts("term")[..2], ["(Intercept)", "Days"]);
    assert_close(run.column("post_mean")[2], -40.3985769249245, 1e-5);
    assert_close(run.column("post_sd")[1], 2.30483697814922, 1e-5);
    let by_likelihood = mixed(SLOPES, &example("sleepstudy.csv"), &["--ml"]).ok();
    assert_close(by_likelihood.number("/log_likelihood"), -875.969672231599, 1e-10);
}

#[test]
fn predictions_cover_seen_and_unseen_groups() {
    let predicted = mixed(SLOPES, &example("sleepstudy.csv"), &["--predict", "new.csv"]).ok().column("predicted");
    let average = 251.405104848486 + 2.0 * 10.467285959596;
    assert_close(predicted[0], average + 2.25856550059349 + 2.0 * 9.19897190422548, 1e-6);
    assert_close(predicted[1], average, 1e-10);
    assert!(predicted[2].is_nan());
}

#[test]
fn incomplete_rows_are_left_out() {
    let table = [example("sleepstudy.csv"), b"NA,1,999\n300,,308\n300,1,\n".to_vec()].concat();
    let run = mixed(SLOPES, &table, &[]).ok();
    assert_eq!(run.stdout, mixed(SLOPES, &example("sleepstudy.csv"), &[]).stdout);
    assert_eq!((run.number("/rows"), run.number("/rows_used")), (183.0, 180.0));
}

#[test]
fn labels_come_out_unchanged_and_stay_text_in_the_report() {
    let table = b"y,g\n1,M\xfcller\n2,M\xfcller\n7,M\xf6ller\n9,M\xf6ller\n4,<b>\n3,<b>\n";
    let run = mixed("y ~ (1 | g)", table, &["--report", "page.html"]).ok();
    for label in [b"M\xfcller", b"M\xf6ller"] {
        assert!(run.stdout.windows(label.len()).any(|bytes| bytes == label));
    }
    let page = std::fs::read_to_string(run.path("page.html")).unwrap();
    assert!(page.contains("&lt;b&gt;") && !page.contains("<b>"));
}

#[test]
fn a_variance_of_zero_is_a_result_with_a_warning() {
    let run = mixed("y ~ (1 | g)", b"y,g\n1,a\n3,a\n0,b\n4,b\n", &["--report", "page.html"]).ok();
    assert_eq!(run.column("post_mean"), [0.0, 0.0]);
    assert!(run.stderr.contains("estimated as zero"));
}

#[test]
fn faults_are_named() {
    let table = b"y,x,g\nNA,1,a\n1,2,a\n2,inf,a\n3,1,b\n5,0,b\n";
    mixed("y ~ log(x) + (1 | g)", table, &[]).fails(2, &["`log()`"]);
    mixed("y ~ (1 | site)", table, &[]).fails(1, &["site"]);
    mixed("y ~ x + (1 | g)", table, &[]).fails(1, &["line 4", "finite"]);
}
