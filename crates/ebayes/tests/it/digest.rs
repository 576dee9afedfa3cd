//! Shards that are summarised apart and fitted once give the fit of all the rows, and
//! batches that are shrunk in turn give their results.

use ebayes::numeric::Random;
use ebayes::*;

const SHARDS: u64 = 4;
const ROWS: usize = 30_000;

fn sparse_means(random: &mut Random, se: fn(f64) -> f64) -> [f64; 2] {
    let effect = if random.uniform() < 0.9 { 0.0 } else { 2.0 * random.normal() / (random.gamma(1.5) / 1.5).sqrt() };
    let se = se(random.uniform());
    [effect + se * random.normal(), se]
}

/// The merged digest of the shards, and all their rows.
fn sharded<L: Digestible>(
    draw: impl Fn(&mut Random) -> [f64; 2],
    build: fn(Vec<f64>, Vec<f64>) -> Result<L>,
) -> (Digest<L>, L) {
    let data = |shards: std::ops::Range<u64>| {
        let streams = shards.map(|shard| Random::new(7, shard));
        let rows =
            streams.flat_map(|mut random| (0..ROWS).map(|_| draw(&mut random).into()).collect::<Vec<(f64, f64)>>());
        let (first, second) = rows.unzip();
        build(first, second).unwrap()
    };
    let digests = (0..SHARDS).map(|shard| Digest::new(&data(shard..shard + 1)));
    (digests.reduce(|all, next| all.merge(&next).unwrap()).unwrap(), data(0..SHARDS))
}

/// The digest's fit is as likely, by the rows themselves, as the rows' own, and knows how likely it is.
#[track_caller]
fn assert_same_fit<L: Digestible>(family: impl Family<L>, (digest, all): &(Digest<L>, L), tolerance: f64) {
    let small = digest.to_data().unwrap();
    assert!(small.len() * 4 < all.len() && digest.rows() == all.len() as u64, "{} rows are kept", small.len());
    let (merged, single) = (family.fit(&small).unwrap(), family.fit(all).unwrap());
    let marginals = all.map(|rows, start, out| merged.prior().ln_marginal_into(rows, start, out)).unwrap();
    let exact: f64 = marginals.iter().sum();
    assert!((merged.log_likelihood() - exact).abs() < 1e-3, "{} against {exact}", merged.log_likelihood());
    assert!((single.log_likelihood() - exact).abs() < tolerance, "{} against {exact}", single.log_likelihood());
}

#[test]
fn merged_shards_give_the_single_fit() {
    let standard_errors: [fn(f64) -> f64; 3] = [|_| 1.0, |u| 0.5 * 4.0_f64.powf(u), |u| 1.0 + 0.05 * (3.0 * u).floor()];
    for se in standard_errors {
        let means = sharded(|random| sparse_means(random, se), NormalMeans::new);
        assert_same_fit(Normal::family().spiked(), &means, 1e-3);
        assert_same_fit(Horseshoe::family(), &means, 1e-3);
        assert_same_fit(NormalMixture::family(), &means, 0.1);
    }
}

#[test]
fn counts_rates_and_variances_merge_too() {
    let count = |random: &mut Random| {
        let mean = random.gamma(2.0);
        let exposure = 0.5 + random.uniform();
        [random.poisson(mean * exposure), exposure]
    };
    assert_same_fit(Gamma::family(), &sharded(count, Counts::with_exposure), 1e-3);
    let rate = |random: &mut Random| {
        let (trials, chance) = (1 + random.index(300), 0.2 + 0.2 * random.uniform());
        [random.binomial(trials as u64, chance), trials as f64]
    };
    assert_same_fit(Beta::family(), &sharded(rate, Rates::new), 1e-3);
    let variance = |random: &mut Random| [random.gamma(2.0) / random.gamma(4.0), 4.0];
    assert_same_fit(InverseGamma::family(), &sharded(variance, Variances::new), 1e-3);
}

#[test]
fn rows_that_cannot_be_fitted_are_only_counted() {
    let data = NormalMeans::new([1.0, 2.0, 3.0, 4.0, 4.0], [0.0, f64::INFINITY, 1.0, 1.0, 1.0]).unwrap();
    let digest = Digest::new(&data.with_weights([1.0, 1.0, 0.0, 2.0, 0.5]).unwrap());
    let digest = digest.merge(&Digest::new(&NormalMeans::new([0.0; 0], [0.0; 0]).unwrap())).unwrap();
    let kept = digest.to_data().unwrap();
    assert_eq!((digest.rows(), digest.rows_left_out()), (5, 3));
    assert_eq!((kept.estimates(), kept.weights()), (&[4.0][..], Some(&[2.5][..])));
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_digest_is_checked_and_exact() {
    let (digest, _) = sharded(|random| sparse_means(random, |_| 1.0), NormalMeans::new);
    let loaded: Digest<NormalMeans> = serde_json::from_str(&serde_json::to_string(&digest).unwrap()).unwrap();
    assert_eq!(format!("{loaded:?}"), format!("{digest:?}"));

    let saved = r#"{"format_version": 1, "kind": "normal-means", "rows": 3, "rows_left_out": 0,
        "columns": {"estimate": [1.5, 2.0], "se": [1.0, 0.5]}, "weights": [2.0, 1.0]}"#;
    let load = |text: &str| serde_json::from_str::<Digest<NormalMeans>>(text);
    assert_eq!(load(saved).unwrap().to_data().unwrap().estimates(), [1.5, 2.0]);
    for (from, to, cause) in [
        (": 1,", ": 2,", "format 2"),
        ("normal-means", "counts", "counts"),
        ("0.5", "-0.5", "se[1]"),
        ("1.5, ", "", "length"),
    ] {
        assert!(load(&saved.replace(from, to)).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn a_stream_of_batches_equals_the_rows() {
    let prior = NormalMixture::new(0.0, [0.0, 0.5, 4.0], [0.8, 0.1, 0.1]).unwrap();
    let request = Request::new([Column::Mean, Column::Sd, Column::Log10Lfsr]);
    let mut shrinker = Shrinker::new(&prior, request.clone());
    // The rows of each batch lie within, beside or beyond those of the one before.
    let standard_errors: [fn(f64) -> f64; 7] =
        [|_| 1.0, |_| 1.0, |_| 1.1, |u| 1.0 + 0.1 * u, |u| 1.0 + 0.11 * u, |_| 1.05, |u| 0.9 + 0.4 * u];
    for (batch, se) in (0..).zip(standard_errors) {
        let mut random = Random::new(3, batch);
        let (estimates, se): (Vec<f64>, Vec<f64>) = (0..ROWS).map(|_| sparse_means(&mut random, se).into()).unzip();
        let data = NormalMeans::new(estimates, se).unwrap();
        let found = shrinker.shrink(&data).unwrap();
        let exact = shrink(&prior, &data.row_by_row(), &request).unwrap();
        for ((column, found), (_, exact)) in found.iter().zip(exact.iter()) {
            let agree = |(found, exact): (&f64, &f64)| (found - exact).abs() <= 1e-8 * exact.abs().max(1.0);
            assert!(found.iter().zip(exact).all(agree), "{column} in batch {batch}");
        }
    }
}
