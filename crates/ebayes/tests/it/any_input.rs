//! Whatever goes into a prior, an estimator or a density, what comes out is an error or free of NaN.

use std::fmt::Debug;

use ebayes::ndarray::Array2;
use ebayes::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn number() -> impl Strategy<Value = f64> {
    let sizes = [0.0, 5e-324, 1e-300, 1e-160, 1e-20, 1e9, 1e20, 1e160, f64::MAX, f64::INFINITY];
    let edges: Vec<f64> = sizes.into_iter().chain([f64::NAN, -1.0, -1e160, f64::MIN, f64::NEG_INFINITY]).collect();
    prop_oneof![3 => prop::sample::select(edges), 4 => (1..7).prop_map(f64::from), 3 => 0.0..1.0]
}

/// A few rows of any numbers, or up to `most` ordinary ones in any units.
fn columns(most: usize) -> impl Strategy<Value = (Vec<f64>, Vec<f64>)> {
    let unit = || prop::sample::select(vec![1.0, 1.0, 1.0, 1e-310, 1e-150, 1e-9, 1e9, 1e150, 1e307]);
    let ordinary = (prop::collection::vec((-5.0..9.0, 1.0..2.0), 0..most), unit(), unit(), any::<bool>());
    let ordinary = ordinary.prop_map(|(rows, first, second, alike): (Vec<(f64, f64)>, _, _, _)| {
        rows.iter().map(|(x, se)| (x * first, se * if alike { first } else { second })).collect()
    });
    let rows = prop_oneof![prop::collection::vec((number(), number()), 0..5), ordinary];
    rows.prop_map(|rows: Vec<(f64, f64)>| rows.into_iter().unzip())
}

#[track_caller]
fn defined<T: Debug>(outcome: Result<T>) -> Option<T> {
    outcome.ok().inspect(assert_defined)
}

#[track_caller]
fn assert_defined<T: Debug>(value: &T) {
    assert!(!format!("{value:?}").contains("NaN"), "{value:?}");
}

fn use_prior<L: Dataset>(prior: &impl PriorFor<L>, data: &L) {
    assert_defined(&prior.parameters());
    defined(shrink(prior, data, &Request::new(Column::ALL.iter().copied()).threshold(1.0)));
    defined(draws(prior, data, 1, 0));
    defined(prior.unconditional().map(|law| (law.quantile(0.3), law.split(1.0))));
}

fn use_family<L: Dataset>(family: impl Family<L>, data: &L) {
    if let Ok(fit) = family.fit(data) {
        assert_defined(&(fit.log_likelihood(), fit.gap()));
        use_prior(fit.prior(), data);
    }
}

fn use_any_data<L: Dataset>(data: &L)
where
    Auto: Family<L>,
{
    use_family(Auto::new(), data);
    use_family(Npmle::new(), data);
    use_family(Spline::family(), data);
    use_family(Bagged::new(Npmle::new()).replicates(2), data);
}

/// Hands each prior that could be built to [`use_prior`].
macro_rules! use_priors {
    ($data:expr; $($prior:expr),* $(,)?) => {
        $(if let (Ok(prior), Ok(data)) = ($prior, &$data) {
            use_prior(&prior, data);
        })*
    };
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 50, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn parametric_fits((x, se) in columns(6)) {
        let Ok(data) = NormalMeans::new(&x, &se) else { return Ok(()) };
        use_family(Normal::family().spiked().free_center(), &data);
        use_family(Laplace::family().spiked(), &data);
        use_family(Exponential::family().free_center(), &data);
        use_family(Horseshoe::family(), &data);
        use_family(StudentT::family().df(3.0), &data);
        use_family(Integrated::new(Normal::family()), &data);
        if let Ok(fit) = FayHerriot::family().fit(&data, &Array2::from_shape_fn((x.len(), 1), |(row, _)| se[row])) {
            assert_defined(&fit);
        }
    }

    #[test]
    fn mixture_fits((x, se) in columns(6), weight in number()) {
        let Ok(data) = NormalMeans::new(&x, &se) else { return Ok(()) };
        use_any_data(&data);
        use_family(NormalMixture::family().null_bias(weight), &data);
        use_family(Unimodal::family(), &data);
        use_family(LocationMixture::family(), &data);
        if let Ok(data) = data.with_weights(vec![weight; x.len()]) {
            use_family(Normal::family().spiked(), &data);
            use_family(Npmle::new(), &data);
        }
    }

    #[test]
    fn student_noise((x, se) in columns(3), df in number()) {
        let data = NormalMeans::new(&x, &se).and_then(|means| StudentMeans::new(means, vec![df; x.len()]));
        let Ok(data) = data else { return Ok(()) };
        use_family(Normal::family(), &data);
        use_family(Npmle::new(), &data);
    }

    #[test]
    fn the_hierarchy((x, se) in columns(4), unknown_noise: bool) {
        let Ok(data) = NormalMeans::new(&x, &se) else { return Ok(()) };
        let settings = if unknown_noise { Horseshoe::full_bayes().unknown_noise() } else { Horseshoe::full_bayes() };
        defined(settings.sample(&data, &Gibbs::new().warmup(5).draws(5)));
        if let Ok(fit) = settings.fit(&data) {
            assert_defined(&(fit.log_likelihood(), fit.prior().tau().mean(), fit.prior().sigma().sd()));
            defined(fit.prior().shrink(&data, &Request::new([Column::Mean, Column::Sd, Column::Lfsr])));
        }
    }

    #[test]
    fn rates_counts_and_variances((first, second) in columns(6)) {
        let whole: Vec<f64> = first.iter().map(|value| value.abs().floor()).collect();
        if let Ok(data) = Rates::new(&whole, whole.iter().zip(&second).map(|(a, b)| a + b.floor())) {
            use_family(Beta::family(), &data);
            use_any_data(&data);
        }
        if let Ok(data) = Counts::with_exposure(&whole, &second) {
            use_family(Gamma::family(), &data);
            use_any_data(&data);
        }
        if let Ok(data) = Variances::new(first.iter().map(|value| value.abs()), &second) {
            use_family(InverseGamma::family().by_moments(), &data);
            use_any_data(&data);
        }
        if let Ok(fit) = Counts::new(&whole).and_then(|data| Robbins::fit(&data)) {
            assert_defined(&whole.iter().map(|&count| (fit.mean(count), fit.variance(count))).collect::<Vec<_>>());
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn given_priors([x, se, a, b, c] in [number(), number(), number(), number(), number()]) {
        use_priors! {
            NormalMeans::new([x], [se]);
            Normal::new(a, b).and_then(|slab| Spiked::new(c, slab)),
            Laplace::new(a, b),
            Exponential::new(a, b),
            Horseshoe::new(a, b),
            StudentT::new(a, b, c),
            RegularizedHorseshoe::new(a, b, c),
            NormalExponentialGamma::new(a, b, c),
            NormalMixture::new(a, [0.0, b], [1.0, c]),
            Unimodal::new(a, [0.0, b], [1.0, c]),
            LocationMixture::new(0.5, b, [a], [c]),
            Discrete::new([a, b], [1.0, c]),
        }
        use_priors!(Rates::new([x], [x + se]); Beta::new(a, b), Beta::point(a));
        use_priors!(Counts::with_exposure([x], [se]); Gamma::new(a, b), Gamma::point(a));
        use_priors!(Variances::new([x], [se]); InverseGamma::new(a, b), InverseGamma::point(a));
    }

    #[test]
    fn theory([y, se, scale, df] in [number(), number(), number(), number()], n in prop_oneof![0..3_u64, any::<u64>()]) {
        let Ok(prior) = Horseshoe::new(0.0, scale) else { return Ok(()) };
        defined(KlRisk::new(&prior, y).and_then(|risk| risk.bound(n, se)));
        for noise in [Noise::Normal, Noise::Laplace, Noise::StudentT(df)] {
            defined(Representation::new(prior.clone(), noise, se).and_then(|theorem| theorem.posterior_mean(y)));
        }
    }

    #[test]
    fn classical_estimators((x, se) in columns(60), setting in number()) {
        let Ok(data) = NormalMeans::new(&x, &se) else { return Ok(()) };
        for settings in [JamesStein::toward(setting), JamesStein::toward_mean().limit_translation(setting)] {
            defined(settings.fit(&data).map(|fit| (fit.means(&data), fit.sds(&data), fit.risk())));
        }
        let rules = [ThresholdRule::SOFT, ThresholdRule::GARROTE, ThresholdRule::LINEAR];
        for rule in rules.into_iter().chain(ThresholdRule::scad(setting)).chain(ThresholdRule::firm(setting)) {
            for settings in [Thresholding::new(rule), Thresholding::new(rule).threshold(setting)] {
                defined(settings.fit(&data).map(|fit| (fit.means(&data), fit.risk())));
            }
        }
        for settings in [Tweedie::new(), Tweedie::new().smoother(Kernel::new()).null(0.0, setting)] {
            defined(settings.fit(&data).and_then(|fit| fit.moments(&data)));
        }
    }

    #[test]
    fn densities((x, weights) in columns(60), bandwidth in number(), df in 0..40_usize) {
        let Ok(sample) = Sample::weighted(&x, &weights) else { return Ok(()) };
        let smoothers: [&dyn Smoother; 4] =
            [&Lindsey::spline(), &Lindsey::polynomial().df(df), &Kernel::new(), &Kernel::new().bandwidth(bandwidth)];
        for smoother in smoothers {
            defined(smoother.fit(&sample).map(|fit| x.iter().map(|&x| fit.ln_density(x)).collect::<Vec<_>>()));
        }
    }

    #[test]
    fn false_discovery_rates((x, df) in columns(400), lambda in number()) {
        for tests in [Tests::from_p(&x), Tests::from_z(&x), Tests::from_t(&x, &df)].into_iter().flatten() {
            for method in [Fdr::benjamini_yekutieli(), Fdr::storey(), Fdr::storey_at(lambda)] {
                defined(method.adjust(&tests).map(|q| (q.iter().collect::<Vec<_>>(), q.pi0())));
            }
            for null in [Null::Theoretical, Null::MaximumLikelihood, Null::CentralMatching] {
                let read = |fit: TwoGroups| (*fit.null(), fit.lfdr(1.0), fit.tail_fdr(3.0), fit.power(0.2));
                defined(LocalFdr::new().null(null).fit(&tests).map(read));
            }
        }
    }

    #[test]
    fn bootstraps((x, _) in columns(8), level in number()) {
        for interval in [Interval::Percentile, Interval::Basic, Interval::Bca] {
            let bootstrap = Bootstrap::new().replicates(10).level(level).interval(interval);
            defined(bootstrap.nonparametric(&x, |rows| Ok([rows.iter().sum::<f64>()])));
        }
    }

    #[test]
    fn exponential_families((x, weights) in columns(4), setting in number()) {
        let use_one = |family: &dyn ExponentialFamily| {
            defined(family.sample(-setting, 2, 0));
            if let Some(natural) = defined(family.maximum_likelihood(&x, Some(&weights))) {
                assert_defined(&(family.mean(natural), family.variance(natural), family.ln_density(x[0], natural)));
            }
        };
        use_one(&families::Poisson);
        families::Binomial::new(setting as u64).iter().for_each(|family| use_one(family));
        families::Normal::new(setting).iter().for_each(|family| use_one(family));
        families::Gamma::new(setting).iter().for_each(|family| use_one(family));
        families::NegativeBinomial::new(setting).iter().for_each(|family| use_one(family));
    }
}
