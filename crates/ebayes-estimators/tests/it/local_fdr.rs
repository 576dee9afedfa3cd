use ebayes_estimators::{Fdr, LocalFdr, Null, Tests, TwoGroups};

use crate::support::{EXTREMES, assert_near, false_share, mean, normal_scores, prostate, sparse};

const NULLS: [Null; 3] = [Null::Theoretical, Null::MaximumLikelihood, Null::CentralMatching];

fn fit(null: Null, z: impl IntoIterator<Item = f64>) -> ebayes_core::Result<TwoGroups> {
    LocalFdr::new().null(null).fit(&Tests::from_z(z)?)
}

/// The expected values are from locfdr 1.1-8, which does not cap π0: the null's parameters, their
/// standard errors, the number of rates at most 0.2, and the rates of genes 735, 2764 and 1643.
#[test]
fn the_prostate_fits_match_locfdr() {
    let cases = [
        ([0.0, 1.0, 0.9315], [0.0, 0.0, 0.0104], 53, [0.0839, 0.4842, 0.4160]),
        ([0.0035, 1.0858, 0.9974], [0.0191, 0.0228, 0.0095], 20, [0.2353, 0.8583, 0.7697]),
        ([0.0243, 1.0975, 1.0], [0.0336, 0.0468, 0.0295], 15, [0.2503, 0.8782, 0.8706]),
    ];
    let z = prostate();
    for (kind, (parameters, errors, count, rates)) in NULLS.into_iter().zip(cases) {
        let model = fit(kind, z.clone()).unwrap();
        let (null, found) = (model.null(), model.lfdrs(&Tests::from_z(&z).unwrap()));
        for k in 0..3 {
            assert_near([null.mean, null.sd, null.pi0][k], parameters[k], 0.005);
            assert_near([null.mean_se, null.sd_se, null.pi0_se][k], errors[k], 0.1 * errors[k]);
            assert_near(found[[734, 2763, 1642][k]], rates[k], 0.02);
        }
        assert_near(found.iter().filter(|&&rate| rate <= 0.2).count() as f64, count.into(), 1.0);
        assert_eq!(model.warnings(), []);
    }
    assert_near(fit(Null::MaximumLikelihood, z).unwrap().power(0.2).unwrap().expected_lfdr, 0.425, 0.015);
}

#[test]
fn rates_approach_those_of_the_true_model() {
    let z = normal_scores(90_000).chain(normal_scores(10_000).map(|z| z + 4.0));
    let model = fit(Null::Theoretical, z).unwrap();
    for z in [1.0, 2.0, 2.5, 3.0, 4.0] {
        assert_near(model.lfdr(z), 1.0 / (1.0 + (4.0 * z - 8.0).exp() / 9.0), 0.02);
        let [null, other] = [(0.9, -z), (0.1, 4.0 - z)].map(|(share, u)| share * ebayes_special::normal_cdf(u));
        assert_near(model.tail_fdr(z).unwrap(), null / (null + other), 0.01);
    }
    assert_eq!((model.tail_fdr(50.0), model.tail_fdr(f64::NAN)), (None, None));
}

#[test]
fn each_null_holds_its_rate_and_knows_its_error() {
    let studies: Vec<_> = (0..100).map(|seed| sparse(5000, seed)).collect();
    for kind in NULLS {
        let fits: Vec<_> = studies.iter().map(|study| fit(kind, study.1.clone()).unwrap()).collect();
        let share = |(model, (effects, z)): (&TwoGroups, &(Vec<f64>, Vec<f64>))| {
            false_share(&model.qvalues(&Tests::from_z(z).unwrap()).discoveries(0.1), effects)
        };
        let rate = mean(fits.iter().zip(&studies).map(share));
        assert!((0.06..0.11).contains(&rate), "{kind:?}: {rate}");
        let spread = mean(fits.iter().map(|model| model.null().mean.powi(2))).sqrt();
        assert_near(mean(fits.iter().map(|model| model.null().mean_se)), spread, 0.25 * spread);
    }
}

#[test]
fn a_few_huge_z_values_are_found_and_disturb_nothing() {
    let huge = [-60.0, 38.0, 79.0, 80.0, 1e200, f64::INFINITY];
    for (kind, count) in NULLS.into_iter().flat_map(|kind| [(kind, 240), (kind, 5000)]) {
        let tests = Tests::from_z(normal_scores(count).chain(huge).chain([f64::NAN])).unwrap();
        let model = LocalFdr::new().null(kind).fit(&tests).unwrap();
        let rates = model.lfdrs(&tests);
        let (nulls, rest) = rates.split_at(count as usize);
        assert!(nulls.iter().all(|&rate| rate > 0.2) && rest[..6].iter().all(|&rate| rate < 1e-100), "{kind:?}");
        assert!(rest[6].is_nan() && EXTREMES.iter().all(|&z| model.lfdr(z).is_nan() == z.is_nan()));
        assert_near(model.null().sd, 1.0, 0.1);
    }
}

#[test]
fn p_values_and_rounded_z_values_give_like_nulls() {
    let (z, model) = (sparse(50_000, 1).1, LocalFdr::new().null(Null::MaximumLikelihood));
    let tests = Tests::from_z(&z).unwrap();
    let exact = model.fit(&tests).unwrap();
    for other in [Tests::from_p(&*tests.p()), Tests::from_z(z.iter().map(|z| (10.0 * z).round() / 10.0))] {
        let other = model.fit(&other.unwrap()).unwrap();
        assert_near(other.null().sd, exact.null().sd, 0.02);
        assert_near(other.null().pi0, exact.null().pi0, 0.02);
    }
}

#[test]
fn pooling_a_large_list_changes_little() {
    let z = sparse(200_000, 1).1;
    for kind in NULLS {
        let [pooled, sorted] = [0, 1].map(|skipped| fit(kind, z[skipped..].iter().copied()).unwrap());
        assert!(pooled.sample().values().len() < 100_000 && pooled.sample().total() == 200_000.0);
        assert_near(pooled.null().sd, sorted.null().sd, 1e-3);
        assert_near(pooled.lfdr(3.0), sorted.lfdr(3.0), 3e-3);
    }
}

#[test]
fn a_wide_null_is_pointed_out_and_can_be_used_by_step_up_procedures() {
    let tests = Tests::from_z(normal_scores(5000).map(|z| 1.5 * z)).unwrap();
    assert!(LocalFdr::new().fit(&tests).unwrap().warnings()[0].to_string().contains("consider an empirical null"));
    let corrected = LocalFdr::new().null(Null::MaximumLikelihood).fit(&tests).unwrap().standardize(&tests);
    let count = |tests| Fdr::benjamini_hochberg().adjust(tests).unwrap().discoveries(0.1).len();
    assert!(count(&tests) > 50 && count(&corrected) == 0);
}

#[test]
fn unusable_lists_are_refused_with_their_cause() {
    let scores = normal_scores(1000);
    for kind in NULLS {
        let refusal = |z: Vec<f64>| fit(kind, z).map(|model| *model.null()).unwrap_err().to_string();
        assert!(refusal(vec![1.0, -2.0, 4.0]).ends_with("needs at least 100 usable rows, but has 3"));
        assert!(refusal(normal_scores(9000).filter(|z| z.abs() > 1.96).collect()).contains("looks truncated"));
        assert!(refusal(scores.clone().flat_map(|z| [z - 3.0, z + 3.0]).collect()).contains("no null bulk"));
        assert!(EXTREMES.iter().all(|&z| fit(kind, [z; 200]).is_err()));
        let shifted = fit(kind, scores.clone().map(|z| z + 5.0));
        assert!(shifted.map_or(kind == Null::Theoretical, |model| !model.warnings().is_empty()));
    }
}
