//! Saved priors. The files in `tests/data/saved` stand for files that users hold, and must never change.

use ebayes::*;
use serde_json::json;

/// The bits of every result, so that equality is exact and covers NaN.
fn results<L: Dataset>(prior: &dyn PriorFor<L>, data: &L) -> Vec<(Column, Vec<u64>)> {
    let table = shrink(prior, data, &Request::new(Column::ALL.iter().copied()).threshold(0.4)).unwrap();
    table
        .into_columns()
        .into_iter()
        .map(|(column, values)| (column, values.into_iter().map(f64::to_bits).collect()))
        .collect()
}

fn check_file<L: Dataset>(name: &str, expected: Result<impl PriorFor<L>>, data: &L) {
    let text = std::fs::read(format!("{}/tests/data/saved/{name}.json", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let saved: SavedPrior = serde_json::from_slice(&text).unwrap();
    assert_eq!(results(&saved.to_prior().unwrap(), data), results(&expected.unwrap(), data), "{name}");
    assert_eq!(json!(saved), serde_json::from_slice::<serde_json::Value>(&text).unwrap());
}

fn check_round_trip<L: Dataset>(family: impl Family<L>, data: &L) {
    let fit = family.fit(data).unwrap();
    let saved = SavedPrior::new(fit.prior()).unwrap();
    let loaded: SavedPrior = serde_json::from_str(&json!(saved).to_string()).unwrap();
    assert_eq!(loaded, saved);
    let rows = data.select(&[0, 1, 2, 3]).unwrap();
    assert_eq!(results(&loaded.to_prior().unwrap(), &rows), results(fit.prior(), &rows), "{}", saved.name());
}

#[test]
fn a_file_of_each_kind_still_means_the_same() -> Result<()> {
    let means = &NormalMeans::new([0.3, -4.0], [1.0, 0.5])?;
    let (points, weights) = ([0.0, 2.0], [0.75, 0.25]);
    check_file("normal", Normal::new(0.5, 2.0), means);
    check_file("laplace", Laplace::new(0.5, 2.0), means);
    check_file("exponential", Exponential::new(0.5, 2.0), means);
    check_file("point-normal", Spiked::new(0.9, Normal::new(0.5, 2.0)?), means);
    check_file("point-laplace", Spiked::new(0.9, Laplace::new(0.5, 2.0)?), means);
    check_file("point-exponential", Spiked::new(0.9, Exponential::new(0.5, 2.0)?), means);
    check_file("student-t", StudentT::new(0.5, 2.0, 3.0), means);
    check_file("horseshoe", Horseshoe::new(0.5, 2.0), means);
    check_file("horseshoe-plus", HorseshoePlus::new(0.5, 2.0), means);
    check_file("regularized-horseshoe", RegularizedHorseshoe::new(0.5, 2.0, 3.0), means);
    check_file("strawderman-berger", StrawdermanBerger::new(0.5, 2.0), means);
    check_file("normal-exponential-gamma", NormalExponentialGamma::new(0.5, 2.0, 3.0), means);
    check_file("horseshoe-full-bayes", Hierarchy::new(0.5, [1.0, 1.0], [0.5, 2.0], weights), means);
    check_file("scale-mixture", NormalMixture::new(0.5, points, weights), means);
    check_file("location-mixture", LocationMixture::new(0.9, 0.5, points, weights), means);
    check_file("unimodal", Unimodal::new(0.5, points, weights), means);
    check_file("unimodal-symmetric", Unimodal::symmetric(0.5, points, weights), means);
    check_file("npmle", Discrete::new(points, weights), means);

    let parts: [fn() -> Result<DynPrior<NormalMeans>>; 2] =
        [|| Ok(Box::new(Normal::new(0.5, 2.0)?)), || Ok(Box::new(Laplace::new(0.5, 2.0)?))];
    let weighted = || weights.into_iter().zip(parts.map(|part| part().unwrap()));
    check_file("blend", Blend::new(weighted()), means);
    check_file("auto", Blend::new(weighted()), means);
    check_file("average", Blend::average(weighted()), means);

    let (rates, counts, variances) = (&Rates::new([3.0], [7.0])?, &Counts::new([3.0])?, &Variances::new([3.0], [7.0])?);
    let spline = |axis| Spline::new(axis, 0.0, 1.0, [-2.0, 0.0, 2.0], [-3.0, 0.0, -4.0]);
    check_file("spline-asinh", spline(SplineAxis::Asinh), means);
    check_file("spline-ln", spline(SplineAxis::Ln), counts);
    check_file("spline-logit", spline(SplineAxis::Logit), rates);
    check_file("beta", Beta::new(2.0, 3.0), rates);
    check_file("beta-point", Beta::point(0.5), rates);
    check_file("gamma", Gamma::new(2.0, 3.0), counts);
    check_file("gamma-point", Gamma::point(0.5), counts);
    check_file("inverse-gamma", InverseGamma::new(2.0, 3.0), variances);
    check_file("inverse-gamma-point", InverseGamma::point(0.5), variances);
    Ok(())
}

#[test]
fn fitted_priors_load_bit_for_bit() -> Result<()> {
    for (seed, rows, spread) in [(1, 12, 1.0), (2, 70, 1.0), (3, 30, 0.0)] {
        let mut random = numeric::Random::new(seed, 0);
        let effects: Vec<f64> = (0..rows).map(|_| spread * random.normal().powi(3)).collect();
        let means = &NormalMeans::with_common_se(effects.iter().map(|effect| effect + random.normal()), 1.0)?;
        check_round_trip(Normal::family().free_center(), means);
        check_round_trip(Laplace::family().spiked(), means);
        check_round_trip(StudentT::family(), means);
        check_round_trip(Horseshoe::family().spiked(), means);
        check_round_trip(Horseshoe::full_bayes().unknown_noise(), means);
        check_round_trip(NormalMixture::family().free_center(), means);
        check_round_trip(LocationMixture::family(), means);
        check_round_trip(Unimodal::family(), means);
        check_round_trip(Unimodal::family().shape(UnimodalShape::Symmetric), means);
        check_round_trip(Npmle::new(), means);
        check_round_trip(Spline::family(), means);
        check_round_trip(Auto::new(), means);

        let sizes: Vec<f64> = effects.iter().map(|effect| effect.tanh().exp()).collect();
        let counts = &Counts::new(sizes.iter().map(|size| random.poisson(4.0 * size)))?;
        let rates = &Rates::new(sizes.iter().map(|size| random.binomial(30, size / 3.0)), vec![30.0; rows])?;
        let variances = &Variances::with_common_df(sizes.iter().map(|size| size * random.gamma(5.0)), 10.0)?;
        check_round_trip(Gamma::family(), counts);
        check_round_trip(Beta::family(), rates);
        check_round_trip(InverseGamma::family(), variances);
        check_round_trip(InverseGamma::family().by_moments(), variances);
        check_round_trip(Auto::new(), counts);
        check_round_trip(Auto::new(), rates);
        check_round_trip(Auto::new(), variances);
    }
    Ok(())
}

#[test]
fn errors_name_the_damage() {
    let record = |prior: &str, parameters| json!({"format_version": 1, "prior": prior, "parameters": parameters});
    let cases = [
        (json!({"format_version": 7, "prior": 5}), "newer version 7"),
        (json!({"prior": "normal"}), "format_version"),
        (record("cauchy", json!({})), "\"cauchy\""),
        (record("normal", json!({"center": 0})), "a number called scale"),
        (record("normal", json!({"center": 0, "scale": [1]})), "a number called scale"),
        (record("normal", json!({"center": null, "scale": 1})), "a number or a list"),
        (record("normal", json!({"center": 0, "scale": 1, "pi0": 0.5})), "no parameter \"pi0\""),
        (record("point-normal", json!({"center": 0, "scale": 1, "pi0": 1.5})), "pi0 is 1.5"),
        (record("npmle", json!({"atoms": [0, 1], "weights": [1]})), "weights has length 1"),
        (record("npmle", json!({"atoms": [], "weights": []})), "weights"),
        (record("blend", json!({})), "weight of the parts"),
    ];
    for (text, cause) in cases {
        let message = serde_json::from_value::<SavedPrior>(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_prior_of_ones_own_is_not_saved_as_another() {
    struct Rayleigh;
    impl Density for Rayleigh {
        fn ln_pdf(&self, lambda: f64) -> f64 {
            lambda.ln() - 0.5 * lambda * lambda
        }
    }
    let error = SavedPrior::new(&ScaleMixture::new(Rayleigh, 0.0, 1.0).unwrap()).unwrap_err();
    assert!(error.to_string().contains("\"custom\""));
}
