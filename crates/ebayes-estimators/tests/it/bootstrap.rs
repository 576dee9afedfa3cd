use ebayes_core::{Error, Result};
use ebayes_density::Lindsey;
use ebayes_estimators::{Bootstrap, Interval, LocalFdr, Null, Tests, Tweedie};
use ebayes_expfam::{Means, NormalMeans};
use ebayes_priors::Normal;

use crate::support::{EXTREMES, assert_near, mean, normal_scores, prostate, sparse};

const HOURS: [f64; 12] = [3.0, 5.0, 7.0, 18.0, 43.0, 85.0, 91.0, 98.0, 100.0, 130.0, 230.0, 487.0];

fn average(rows: &[f64]) -> Result<[f64; 1]> {
    Ok([mean(rows.iter().copied())])
}

/// The expected values are from `scipy.stats.bootstrap` with 10⁶ resamples.
#[test]
fn intervals_match_scipy() {
    let cases =
        [(Interval::Percentile, 46.83, 191.17), (Interval::Basic, 25.0, 169.33), (Interval::Bca, 56.92, 226.42)];
    for (interval, lower, upper) in cases {
        let result =
            Bootstrap::new().seed(1).replicates(200_000).interval(interval).nonparametric(&HOURS, average).unwrap();
        let found = &result.components()[0];
        assert_near(found.lower / lower, 1.0, 0.02);
        assert_near(found.upper / upper, 1.0, 0.01);
        assert_near(found.se, 37.64, 0.2);
    }
}

#[test]
fn the_bias_of_the_plug_in_variance_is_found() {
    let variance = |rows: &[f64]| Ok([mean(rows.iter().map(|x| x * x)) - average(rows)?[0].powi(2)]);
    let result = Bootstrap::new().seed(1).replicates(100_000).nonparametric(&HOURS, variance).unwrap();
    assert_near(result.components()[0].bias / result.components()[0].estimate, -1.0 / 12.0, 0.008);
}

#[test]
fn a_seed_gives_the_same_result_on_any_threads() {
    let run = |threads: usize, seed: u64| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Bootstrap::new().seed(seed).interval(Interval::Bca).nonparametric(&HOURS, average).unwrap())
    };
    assert_eq!(run(1, 7), run(5, 7));
    assert_ne!(run(1, 7), run(1, 8));
}

#[test]
fn whole_weights_are_resampled_as_units() {
    use ebayes_core::Likelihood;

    let bootstrap = Bootstrap::new().seed(1).replicates(50_000).interval(Interval::Bca);
    let weighted = NormalMeans::with_common_se(HOURS, 1.0).unwrap().with_weights([3.0; 12]).unwrap();
    let total = |data: &NormalMeans| {
        Ok([(0..data.len()).map(|row| data.weight(row) * data.estimates()[row]).sum::<f64>() / 36.0])
    };
    let [found, expected] = [bootstrap.dataset(&weighted, total), bootstrap.nonparametric(&HOURS.repeat(3), average)]
        .map(|result| result.unwrap().components()[0].clone());
    assert_near(found.se, 37.64 / 3.0_f64.sqrt(), 0.3);
    assert_near(found.upper, expected.upper, 2.0);
}

#[test]
fn a_normal_priors_scale_has_its_textbook_error() {
    let data = NormalMeans::with_common_se(normal_scores(500).map(|z| 2.0 * z), 1.0).unwrap();
    let (names, result) = Bootstrap::new().seed(1).replicates(400).prior_parameters(&Normal::family(), &data).unwrap();
    let scale = &result.components()[names.iter().position(|name| name == "scale").unwrap()];
    // The total variance, 4, has standard error 4 √(2/n), and the scale is the root of 1 less.
    assert_near(scale.se, 4.0 * (2.0_f64 / 500.0).sqrt() / (2.0 * 3.0_f64.sqrt()), 0.008);
}

/// R gives 0.33 at both places, from 300 resamples into fixed bins.
#[test]
fn tweedies_curve_on_the_prostate_data_has_its_known_error() {
    let tweedie = Tweedie::new().smoother(Lindsey::spline().bins(90).df(7));
    let data = NormalMeans::with_common_se(prostate(), 1.0).unwrap();
    let curve = Bootstrap::new().seed(1).replicates(300).tweedie_curve(&tweedie, &data, &[-4.0, 4.0]).unwrap();
    curve.components().iter().for_each(|point| assert_near(point.se, 0.33, 0.07));
}

#[test]
fn the_error_of_a_local_rate_matches_its_spread_over_studies() {
    let model = LocalFdr::new().null(Null::MaximumLikelihood);
    let study = |seed| Tests::from_z(sparse(4000, seed).1).unwrap();
    let rates: Vec<f64> = (0..150).map(|seed| model.fit(&study(seed)).unwrap().lfdr(3.0)).collect();
    let spread = (mean(rates.iter().map(|rate| rate * rate)) - average(&rates).unwrap()[0].powi(2)).sqrt();
    let se = |seed| {
        Bootstrap::new().seed(1).replicates(50).lfdr_curve(&model, &study(seed), &[3.0]).unwrap().components()[0].se
    };
    assert_near(mean((0..6).map(se)) / spread, 1.0, 0.3);
}

#[test]
fn failures_and_extremes_are_named() {
    let fails_above = |limit: f64| {
        let statistic = |rows: &[f64]| {
            average(rows).and_then(|x| if x[0] > limit { Err(Error::unsuitable("it is large")) } else { Ok(x) })
        };
        Bootstrap::new().seed(1).nonparametric(&HOURS, statistic)
    };
    assert!(fails_above(200.0).unwrap().warnings()[0].to_string().ends_with("the first because it is large"));
    assert!(fails_above(110.0).unwrap_err().to_string().contains("of 2000 replicates failed"));
    assert!(Bootstrap::new().seed(1).nonparametric(&[], average).is_err());
    assert!(Bootstrap::new().seed(1).replicates(usize::MAX).nonparametric(&HOURS, average).is_err());
    for x in EXTREMES {
        let bootstrap = Bootstrap::new().seed(1).replicates(20).interval(Interval::Bca);
        let outcomes = [[x, 1.0], [x, x]].map(|rows| bootstrap.nonparametric(&rows, average));
        for result in outcomes.into_iter().chain([bootstrap.level(x).nonparametric(&HOURS, average)]).flatten() {
            let found = &result.components()[0];
            assert!(found.lower <= found.upper && found.se.is_finite() && found.bias.is_finite(), "{x}");
        }
    }
}
