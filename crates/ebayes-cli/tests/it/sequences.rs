//! `ebayes smooth` and `ebayes hmm`.

use crate::support::{assert_close, example, run};

#[test]
fn smooth_matches_statsmodels_on_the_nile_and_appends_a_forecast() {
    let run = run("smooth --value flow --forecast 2 --report page.html", example("nile.csv")).ok();
    assert_eq!(run.names(), ["year", "flow", "post_mean", "post_sd", "forecast_sd"]);
    assert_close(run.number("/log_likelihood"), -633.4645636362459, 1e-10);
    assert_close(run.number("/level_variance"), 1469.176360309522, 1e-5);
    let (means, sds) = (run.column("post_mean"), run.column("post_sd"));
    assert_close(means[0], 1111.6686786963078, 1e-7);
    assert_eq!((means.len(), &run.texts("year")[99..]), (102, &["1970", "", ""].map(String::from)[..]));
    assert_close(means[101], 798.3672933265835, 1e-6);
    assert_close(sds[101].powi(2), 4032.172354 + 2.0 * 1469.176360, 1e-5);
    assert_close(run.column("forecast_sd")[100].powi(2), 4032.172354 + 1469.176360 + 15098.518324, 1e-5);
    assert!(std::fs::read_to_string(run.path("page.html")).unwrap().contains("forecast"));
}

#[test]
fn a_trend_fills_gaps_with_the_least_squares_line_when_nothing_wanders() {
    let table = "t,value\n0,1\n1,0\n2,3\n3,2\n4,NA\n5,4\n6,7\n7,6\n8,9\n";
    let run = run("smooth --model trend --report page.html", table).ok();
    assert_eq!((run.number("/rows_used"), run.number("/slope_variance")), (8.0, 0.0));
    assert_close(run.column("post_mean")[4], 4.0, 1e-12);
    assert_close(run.column("slope_mean")[0], 1.0, 1e-12);
    assert!(run.stderr.contains("1 row had no value"));
}

#[test]
fn hmm_matches_hmmlearn_on_the_geyser() {
    let run = run("hmm --value waiting --states 2 --report page.html", example("geyser.csv")).ok();
    assert_eq!(run.names(), ["waiting", "duration", "state", "p_state_0", "p_state_1"]);
    assert_close(run.number("/log_likelihood"), -1092.3994680846126, 1e-9);
    assert_close(run.number("/means/0"), 59.14884502114166, 1e-5);
    assert_close(run.number("/variances/1"), 38.6198110122358, 1e-4);
    assert_close(run.number("/transition/1/0"), 0.7754626791799594, 1e-4);
    assert_eq!(run.texts("state")[..5], ["1", "1", "0", "1", "0"]);
    assert_close(run.column("p_state_1")[4], 0.17148429905967197, 1e-3);
    assert_eq!(std::fs::read_to_string(run.path("page.html")).unwrap().matches("<figure").count(), 3);
}

#[test]
fn interleaved_series_of_counts_are_kept_apart() {
    let table = "site,value\na,1\nb,100\na,3\nb,\na,2\nb,104\n";
    let run = run("hmm --states 2 --family poisson --by site --report page.html", table).ok();
    assert_eq!(run.texts("state"), ["0", "1", "0", "1", "0", "1"]);
    assert_close(run.number("/means/1"), 102.0, 1e-9);
    assert_close(run.number("/transition/0/0"), 1.0, 1e-9);
}

#[test]
fn an_empty_line_in_a_single_column_is_pointed_out() {
    assert!(run("smooth", "value\n1\n3\n\n2\n5\n").ok().stderr.contains("line 4 is empty"));
}

#[test]
fn faults_are_named() {
    run("smooth", "t,value\n1,1\n2,inf\n3,2\n").fails(1, &["line 3", "finite"]);
    run("smooth", "t,value\n1,7\n2,7\n3,7\n").fails(1, &["all equal"]);
    run("smooth --model trend", "t,value\n1,7\n2,8\n").fails(1, &["at least 5"]);
    run("hmm --states 2 --family poisson", "t,value\n1,1\n2,2.5\n").fails(1, &["line 3", "whole number"]);
    run("hmm --states 2 --by site", "site,value\na,1\n,2\n").fails(1, &["line 3", "series"]);
    run("hmm --states 3", "t,value\n1,1\n2,2\n").fails(1, &["at least 6"]);
    run("hmm --states 0", "t,value\n1,1\n").fails(2, &["--states"]);
}
