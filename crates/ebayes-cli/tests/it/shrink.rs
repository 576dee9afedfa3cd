//! The options of `ebayes shrink`, and the tables that it knows.

use crate::support::{assert_close, example, fixture, run};

/// Under a normal prior the variance is 6, so each mean is 6/7 of its estimate.
const THREE: &str = "id,estimate,se\na,1,1\nb,-2,1\nc,4,1\n";

#[track_caller]
fn assert_all_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(&found, &expected)| assert_close(found, expected, tolerance));
}

#[test]
fn the_output_is_the_input_and_then_the_results() {
    let run = run("shrink --prior point-normal", example("prostate.csv")).ok();
    let results = "post_mean,post_sd,lower,upper,lfsr,log10_lfsr,svalue,lfdr,qvalue";
    assert_eq!(run.names().join(","), format!("gene,estimate,se,z,{results}"));
    let input = example("prostate.csv");
    let lines = |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    assert!(lines(&run.stdout).zip(lines(&input)).all(|(output, input)| output.starts_with(input)));

    let summary = run.summary();
    assert_eq!(
        (&summary["rows"], &summary["prior"], &summary["converged"]),
        (&6033.into(), &"point-normal".into(), &true.into())
    );
    assert!(summary["warnings"].is_array() && run.stderr.contains("estimate = estimate, se = se"));
}

#[test]
fn other_programs_tables_need_no_options() {
    let e = |power: f64| power.exp();
    let ratios = format!("SNP OR SE\nrs1 {} 1\nrs2 {} 1\nrs3 {} 1\n", e(1.0), e(-2.0), e(4.0));
    let tables = [
        "\"\",\"baseMean\",\"log2FoldChange\",\"lfcSE\",\"stat\"\n\"a\",9,1,1,1\n\"b\",8,-2,1,-2\n\"c\",7,4,1,4\n",
        "logFC\tAveExpr\tt\tP.Value\tB\na\t1\t5\t1\t0.3\t-5\nb\t-2\t6\t-2\t0.04\t-3\nc\t4\t7\t4\t1e-4\t2\n",
        "term,estimate,std.error,statistic,p.value\nx,1,1,1,0.3\ny,-2,1,-2,0.04\nz,4,1,4,0\n",
        "#CHROM\tPOS\tID\tBETA\tSE\n1\t5\trs1\t1\t1\n1\t6\trs2\t-2\t1\nX\t7\trs3\t4\t1\n",
        "variant_id\tbeta\tstandard_error\tweight\nrs1\t1\t1\t5\nrs2\t-2\t1\t9\nrs3\t4\t1\t2\n",
        "MarkerName\tEffect\tStdErr\tDirection\nrs1\t1\t1\t+-\nrs2\t-2\t1\t--\nrs3\t4\t1\t++\n",
        "MarkerName\tWeight\tZscore\nrs1\t900\t1\nrs2\t40\t-2\nrs3\t7\t4\n",
        "Z\n1\n-2\n4\n",
        &ratios,
    ];
    for table in tables {
        let means = run("shrink --prior normal", table).ok().column("post_mean");
        assert_all_close(&means, &[6.0 / 7.0, -12.0 / 7.0, 24.0 / 7.0], 1e-5);
    }
}

#[test]
fn the_default_shows_the_families_that_it_compared() {
    let run = run("shrink --columns post_mean", fixture("batting.csv")).ok();
    let summary = run.summary();
    let candidates = summary["candidates"].as_array().unwrap();
    assert!(summary["prior"] == "auto" && candidates.iter().any(|candidate| candidate["prior"] == "beta"));
    assert_close(candidates.iter().map(|candidate| candidate["weight"].as_f64().unwrap()).sum(), 1.0, 1e-12);
    // One hit in one try says next to nothing, so the row stays near the league's 0.26.
    assert_close(run.column("post_mean")[102], 0.263, 0.03);
}

#[test]
fn a_fixed_prior_gives_the_closed_form() {
    let options = "--estimate x --se 2 --prior normal --center -1 --scale 2 --level 0.9 --threshold 1";
    let run = run(&format!("shrink {options} --columns upper,post_mean,p_above"), "x\n3\n").ok();
    assert_eq!(run.names(), ["x", "upper", "post_mean", "p_above"]);
    let found = ["post_mean", "upper", "p_above"].map(|name| run.column(name)[0]);
    assert_all_close(&found, &[1.0, 1.0 + 1.6448536269514722 * 2.0_f64.sqrt(), 0.5], 1e-12);
}

#[test]
fn a_weight_is_a_repeated_row() {
    let repeated = run("shrink --prior normal", "estimate,se\n1,1\n-2,1\n4,1\n4,1\n4,1\n").ok();
    let weighted = run("shrink --prior normal", "estimate,se,weight\n1,1,1\n-2,1,1\n4,1,3\n").ok();
    for name in ["post_mean", "svalue"] {
        assert_all_close(&weighted.column(name), &repeated.column(name)[..3], 1e-5);
    }
}

#[test]
fn each_group_gets_its_own_prior() {
    let table = "site,estimate,se\nA,1,1\nB,10,1\nA,-2,1\nNA,5,1\nA,4,1\nC,7,Inf\n";
    let run = run("shrink --prior normal --by site", table).ok();
    let means = run.column("post_mean");
    assert_all_close(&[means[0], means[1], means[4]], &[6.0 / 7.0, 9.9, 24.0 / 7.0], 1e-5);
    assert!(means[3].is_nan());
    // C says nothing, so it borrows from the four usable rows: their mean square is 121/4.
    assert_close(run.column("post_sd")[5], (121.0_f64 / 4.0 - 1.0).sqrt(), 1e-4);
    assert_close(run.number("/groups/1/parameters/scale"), 99.0_f64.sqrt(), 1e-4);
    assert_eq!(run.number("/rows_used"), 5.0);
}

#[test]
fn student_noise_forgives_an_outlier() {
    let mean = |options: &str| {
        run(&format!("shrink --prior normal --scale 1 {options}"), "z\n10\n").ok().column("post_mean")[0]
    };
    assert_close(mean(""), 5.0, 1e-12);
    // By quadrature of θ φ(θ) t₃(10 − θ).
    assert_close(mean("--df 3"), 0.4078079115, 1e-6);
}

#[test]
fn counts_and_variances_have_their_conjugate_posteriors() {
    let counts = run("shrink --prior gamma --count n --exposure years", "n,years\n0,1\n9,2\n1,3\n30,4\n").ok();
    let (shape, rate) = (counts.number("/parameters/shape"), counts.number("/parameters/rate"));
    assert_close(counts.column("post_mean")[1], (shape + 9.0) / (rate + 2.0), 1e-12);

    let variances = run("shrink --prior inverse-gamma --df 10", "variance\n0.1\n1\n9\n3\n").ok();
    let (shape, scale) = (variances.number("/parameters/shape"), variances.number("/parameters/scale"));
    assert_close(variances.column("post_mean")[2], (scale + 45.0) / (shape + 4.0), 1e-12);

    let robbins = run("shrink --method robbins --weight units", "count,units\n0,80\n1,16\n2,4\n").ok();
    assert_all_close(&robbins.column("post_mean")[..2], &[0.2, 0.5], 1e-12);
}

#[test]
fn every_model_shrinks_the_strongest_gene() {
    let priors = "auto normal point-normal laplace point-laplace point-exponential student-t horseshoe scale-mixture \
                  unimodal unimodal-symmetric unimodal-nonnegative location-mixture spline npmle";
    let priors = priors.split(' ').map(|prior| format!("--prior {prior}"));
    for model in priors
        .chain(["--full-bayes".into()])
        .chain(["james-stein", "tweedie"].map(|method| format!("--method {method}")))
    {
        let run = run(&format!("shrink --z z --columns post_mean {model}"), example("prostate.csv")).ok();
        let mean = run.column("post_mean")[609];
        assert!(mean > 1.0 && mean < 5.247, "{model} gives {mean}");
    }
}

#[test]
fn honest_intervals_have_width_where_the_prior_collapses() {
    let schools = "estimate,se\n28,15\n8,10\n-3,16\n7,11\n-1,9\n1,11\n18,10\n12,18\n";
    let sd = |options: &str| run(&format!("shrink {options}"), schools).ok().column("post_sd")[0];
    assert_eq!(sd("--prior normal --center estimate"), 0.0);
    // The full posterior under a flat hyperprior has sd 8.3.
    assert_close(sd("--prior normal --center estimate --intervals honest"), 8.3, 0.05);
    assert!(sd("--prior npmle --intervals honest") > sd("--prior npmle") + 1.0);
}

#[test]
fn a_null_bias_moves_weight_to_the_null() {
    let lfdr = |bias: u32| run(&format!("shrink --prior scale-mixture --null-bias {bias}"), THREE).ok().column("lfdr");
    assert!(lfdr(0)[0] < 0.5 && lfdr(9)[0] > 0.8);
}

#[test]
fn covariates_move_the_centre() {
    // The least-squares line is 1 + 2x, and the residuals have mean square 4, so each keeps 3/4.
    let run = run("shrink --covariates x", "x,z\n0,3\n1,1\nNA,50\n2,3\n3,9\n").ok();
    assert_close(run.number("/parameters/slopes/0"), 2.0, 1e-9);
    assert_all_close(&run.column("post_mean")[3..], &[3.5, 8.5], 1e-5);
}

#[test]
fn an_unknown_common_error_follows_the_units() {
    let means = |unit: f64| {
        let rows = [0.4, -1.1, 0.2, 0.9, -0.3, 1.3, -0.8, 12.0].map(|value| format!("{}\n", value * unit));
        let run = run("shrink --se estimate --columns post_mean", format!("estimate\n{}", rows.concat())).ok();
        run.column("post_mean").iter().map(|mean| mean / unit).collect::<Vec<_>>()
    };
    let plain = means(1.0);
    assert!(plain[7] > 11.0 && plain[0] < 0.3);
    assert_all_close(&means(1000.0), &plain, 1e-4);
}

#[test]
fn options_that_cannot_apply_are_refused() {
    let cases = [
        ("--prior beta", "--prior beta"),
        ("--method robbins", "--method robbins"),
        ("--prior npmle --scale 1", "--scale"),
        ("--prior normal --method tweedie", "--method"),
        ("--prior normal --columns lfdr", "lfdr"),
        ("--columns p_above", "--threshold"),
        ("--columns mean", "post_mean"),
        ("--full-bayes --prior normal", "--full-bayes"),
        ("--prior normal --null-bias 9", "--null-bias"),
        ("--intervals plug-in", "--intervals"),
        ("--se estimate --intervals honest", "--intervals"),
        ("--prior location-mixture --center 1", "--center"),
        ("--level 95", "0.95"),
        ("--se -1", "--se"),
        ("--df 0.5", "--df"),
        ("--z estimate --se 1", "--se"),
        ("--threads 0", "--threads"),
    ];
    for (options, word) in cases {
        run(&format!("shrink {options}"), THREE).fails(2, &[word]);
    }
}

#[test]
fn bad_data_are_placed() {
    run("shrink", "id,estimate,se\na,NA,1\nb,Inf,1\n").fails(1, &["line 3", "\"estimate\"", "Inf", "finite"]);
    run("shrink", "successes,trials\n1,2\n5,4\n").fails(1, &["line 3", "\"successes\"", "trials"]);
    run("shrink", "id,estimate\na,1\n").fails(1, &["--se"]);
    run("shrink", "id,value\na,1\n").fails(1, &["\"value\"", "--estimate"]);
    run("shrink --estimate estimat", THREE).fails(1, &["did you mean \"estimate\""]);
    run("shrink", "id,estimate,se\na,NA,1\n").fails(1, &["every row"]);
}
