use ebayes_estimators::{Fdr, QValues, Tests, z_from_t};
use proptest::prelude::*;

use crate::support::{EXTREMES, assert_near, false_share, mean, normal_scores, prostate, seeded, sparse};

fn hochberg(tests: ebayes_core::Result<Tests>) -> QValues {
    Fdr::benjamini_hochberg().adjust(&tests.unwrap()).unwrap()
}

fn methods() -> [Fdr; 4] {
    [Fdr::benjamini_hochberg(), Fdr::benjamini_yekutieli(), Fdr::storey(), Fdr::storey_at(0.5)]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn q_values_equal_their_definition(
        p in prop::collection::vec(
            prop_oneof![0.0..=1.0, (0..5).prop_map(|i| f64::from(i) / 4.0), (0..99_u64).prop_map(|i| f64::from_bits(0.01_f64.to_bits() + i))],
            1..60,
        )
    ) {
        let bound = |cut: f64| p.len() as f64 / p.iter().filter(|&&p| p <= cut).count() as f64 * cut;
        let expected = p.iter().map(|own| Some(p.iter().filter(|&p| p >= own).map(|&p| bound(p)).fold(1.0, f64::min)));
        prop_assert!(hochberg(Tests::from_p(&p)).iter().eq(expected));
    }
}

/// The expected values are from R's `p.adjust` and `smooth.spline`.
#[test]
fn the_prostate_q_values_match_r() {
    let tests = Tests::from_z(prostate()).unwrap();
    let cases = [
        (
            Fdr::benjamini_hochberg(),
            59,
            [0.013_558_831_969_159_286, 0.052_290_580_656_409_79, 9.315_643_979_130_523e-4],
        ),
        (Fdr::benjamini_yekutieli(), 2, [0.125_857_121_833_078_62, 0.485_376_763_674_449, 8.647_058_551_222_038e-3]),
    ];
    for (method, count, expected) in cases {
        let q = method.adjust(&tests).unwrap();
        assert_eq!((q.discoveries(0.1).len(), q.warnings()), (count, &[][..]));
        for (row, expected) in [363, 734, 609].into_iter().zip(expected) {
            assert_near(q.get(row).unwrap() / expected, 1.0, 1e-13);
        }
    }
    assert_near(Fdr::storey().adjust(&tests).unwrap().pi0(), 0.854_117, 1e-5);
}

#[test]
fn a_long_shuffled_list_is_ranked_exactly() {
    // p = (rank/m)² gives q = rank/m.
    let mut shares: Vec<f64> = (1..=50_000).map(|rank| f64::from(rank) / 50_000.0).collect();
    ebayes_numeric::Random::new(1, 0).shuffle(&mut shares);
    let q = hochberg(Tests::from_p(shares.iter().map(|share| share * share)));
    q.iter().zip(shares).for_each(|(q, share)| assert_near(q.unwrap(), share, 1e-15));
}

#[test]
fn each_method_holds_its_rate() {
    // Benjamini-Hochberg's rate is π0 α exactly, and Benjamini-Yekutieli's that over 1 + … + 1/m.
    for (method, expected) in methods().into_iter().zip([0.09, 0.012, 0.097, 0.097]) {
        let rate = mean((0..400).map(|seed| {
            let (effects, z) = sparse(1000, seed);
            false_share(&method.adjust(&Tests::from_z(z).unwrap()).unwrap().discoveries(0.1), &effects)
        }));
        assert_near(rate, expected, 0.008);
    }
}

#[test]
fn zeros_ones_ties_and_missing_values_work() {
    let q = hochberg(Tests::from_p([0.0, 1e-300, -0.0, 0.001, 0.001, 0.001, 0.02, 0.04, 0.3, 0.6, 1.0, 1.0, f64::NAN]));
    let expected = [0.0, 4e-300, 0.0, 0.002, 0.002, 0.002, 0.24 / 7.0, 0.06, 0.4, 0.72, 1.0, 1.0];
    q.iter().zip(expected).for_each(|(q, expected)| assert_near(q.unwrap(), expected, 1e-15 * expected));
    assert_eq!((q.get(12), q.get(13)), (None, None));
}

#[test]
fn a_truncated_list_is_named_and_a_total_mends_it() {
    let tests = Tests::from_p((1..=100).map(|j| (f64::from(j) - 0.5) / 2000.0)).unwrap();
    let q = Fdr::storey().adjust(&tests).unwrap();
    assert!(q.pi0() == 1.0 && q.warnings()[0].to_string().contains("the largest p-value is 0.04975"));
    assert_near(q.get(9).unwrap(), 0.05 * 0.95, 1e-15);
    for method in [Fdr::benjamini_hochberg(), Fdr::storey()] {
        let q = method.adjust(&tests.clone().with_total(2000).unwrap()).unwrap();
        (1..).zip(q.iter()).for_each(|(j, q)| assert_near(q.unwrap(), 1.0 - 0.5 / f64::from(j), 1e-14));
        assert_eq!(q.warnings(), []);
    }
    assert_eq!(
        tests.with_total(99).unwrap_err().to_string(),
        "total is 99.0, but must be at least the 100 tests given"
    );
}

#[test]
fn huge_z_values_keep_their_logarithms() {
    let q = hochberg(Tests::from_z(normal_scores(240).chain([-60.0, 80.0, f64::INFINITY])));
    assert_eq!(q.discoveries(0.05), [240, 241, 242]);
    // Mills' ratio to two terms, times m/rank.
    let expected = -3200.0 - (80.0 * std::f64::consts::TAU.sqrt()).ln() - 1.0 / 6400.0 + 243.0_f64.ln();
    assert_near(q.ln(241).unwrap(), expected, 1e-6);
}

/// The expected values are from R's `qnorm(pt(t, df, log = TRUE), log = TRUE)`.
#[test]
fn t_becomes_z_in_the_far_tails() {
    for (df, t, z) in [
        (5.0, 2.0, 1.635_522_896_700_349),
        (100.0, -50.0, -18.016_456_387_701_33),
        (100.0, 1e10, 64.350_090_738_958_06),
    ] {
        assert_near(z_from_t(df, t), z, 1e-12);
    }
    assert_eq!((z_from_t(3.0, 0.0), z_from_t(3.0, f64::INFINITY)), (0.0, f64::INFINITY));
}

#[test]
fn extreme_input_gives_rates_or_an_error() {
    assert!(Tests::from_p([0.0; 0]).is_err() && Tests::from_z([f64::NAN]).is_err());
    assert_eq!(Tests::from_p([0.5, 1.5]).unwrap_err().to_string(), "p[1] is 1.5, but must be between 0 and 1");
    for x in EXTREMES {
        let lists =
            [Tests::from_p([x]), Tests::from_z([x; 300]), Tests::from_p([x; 300]), Tests::from_t([x, 2.0], [3.0, x])];
        for (tests, method) in lists.iter().flatten().flat_map(|tests| methods().map(|method| (tests, method))) {
            let q = method.adjust(tests).unwrap();
            assert_eq!(q.iter().flatten().filter(|q| (0.0..=1.0).contains(q)).count(), tests.len(), "{x}");
        }
    }
}
