//! Fits of the local level and trend, against the general filter and closed forms.

use ebayes_core::WarningKind;
use ebayes_numeric::Random;
use ebayes_sequence::{LocalLevel, LocalTrend, Series};
use proptest::prelude::*;
use proptest::test_runner::Config;

use crate::{assert_close, seeded};

fn variances(random: &mut Random) -> [f64; 3] {
    [0.0, -1.0, -4.0].map(|center| (center + 3.0 * random.normal()).exp())
}

fn with_gaps(series: &Series, random: &mut Random) -> Series {
    let gap = |(step, &x): (usize, &f64)| if step % 2 == 0 && random.uniform() < 0.4 { f64::NAN } else { x };
    Series::new(series.values().iter().enumerate().map(gap)).unwrap()
}

proptest! {
    #![proptest_config(Config { cases: seeded().cases / 4, ..seeded() })]

    #[test]
    fn no_variances_beat_the_fitted_ones(steps in 10..80_usize, sloped: bool, seed: u64) {
        let random = &mut Random::new(seed, 0);
        let model = |[h, q, r]: [f64; 3]| match sloped {
            true => LocalTrend::new(h, q, r).unwrap().state_space(),
            false => LocalLevel::new(h, q).unwrap().state_space(),
        };
        let series = with_gaps(&model(variances(random)).simulate(steps, seed)?.1, random);
        let fit = match sloped {
            true => LocalTrend::fit(&series)?.map(|m| [m.observation_variance(), m.level_variance(), m.slope_variance()]),
            false => LocalLevel::fit(&series)?.map(|m| [m.observation_variance(), m.level_variance(), 0.0]),
        };
        prop_assert!(fit.converged());
        assert_close(&[model(*fit.prior()).log_likelihood(&series)?], &[fit.log_likelihood()], 1e-10);
        for _ in 0..100 {
            let (far, reach) = (variances(random), (-8.0 * random.uniform()).exp());
            let near = [0, 1, 2].map(|i| fit.prior()[i] * (reach * random.normal()).exp() + reach.powi(2) * far[i]);
            for rival in [near, far] {
                prop_assert!(model(rival).log_likelihood(&series)? <= fit.log_likelihood() + 1e-6);
            }
        }
    }

    #[test]
    fn fits_follow_a_change_of_units(exponent in -100..100, seed: u64) {
        let (series, factor) = (LocalLevel::new(1.0, 1.0)?.state_space().simulate(40, seed)?.1, 10_f64.powi(exponent));
        let moved = Series::new(series.values().iter().map(|x| (x + 1e4) * factor))?;
        let (fit, moved) = (LocalLevel::fit(&series)?, LocalLevel::fit(&moved)?);
        assert_close(&[moved.log_likelihood() + 39.0 * factor.ln()], &[fit.log_likelihood()], 1e-9);
        assert_close(&[moved.prior().level_variance() / factor / factor], &[fit.prior().level_variance()], 1e-4);
    }
}

#[test]
fn a_level_that_never_moves_gives_the_sample_variance() {
    let fit = LocalLevel::fit(&Series::new([1.0, -1.0].repeat(10)).unwrap()).unwrap();
    assert_eq!(fit.prior().level_variance(), 0.0);
    assert_close(&[fit.prior().observation_variance()], &[20.0 / 19.0], 1e-14);
    assert!(fit.on_boundary() && fit.warnings()[0].kind() == WarningKind::Boundary);
}

#[test]
fn a_smooth_walk_gives_its_mean_squared_step() {
    let fit = LocalLevel::fit(&Series::new([0.0, 1.0, 3.0, 6.0, 8.0, 9.0]).unwrap()).unwrap();
    assert_eq!(fit.prior().observation_variance(), 0.0);
    assert_close(&[fit.prior().level_variance()], &[19.0 / 5.0], 1e-14);
}

#[test]
fn a_long_trend_gives_back_its_variances() {
    let series = LocalTrend::new(4.0, 1.0, 1e-3).unwrap().state_space().simulate(30_000, 3).unwrap().1;
    let fit = LocalTrend::fit(&series).unwrap();
    let model = fit.prior();
    assert_close(
        &[model.observation_variance() / 4.0, model.level_variance(), model.slope_variance() / 1e-3],
        &[1.0; 3],
        0.2,
    );
    assert!(fit.converged());
}

#[test]
fn series_without_noise_are_named() {
    let line = Series::new((0..50).map(|step| 0.1 * f64::from(step))).unwrap();
    assert!(LocalTrend::fit(&line).unwrap_err().to_string().contains("straight line"));
    assert!(LocalLevel::fit(&Series::new([2.5; 9]).unwrap()).unwrap_err().to_string().contains("all equal"));
    assert!(LocalLevel::fit(&Series::new([1.0, 2.0]).unwrap()).unwrap_err().to_string().contains("at least 3"));
}

/// The expected value is the best of twelve Nelder-Mead searches in statsmodels.
#[test]
fn a_ridge_between_two_boundary_optima_is_found() {
    let seed = 8697845030749935661;
    let random = &mut Random::new(seed, 0);
    let [h, q, r] = variances(random);
    let series = with_gaps(&LocalTrend::new(h, q, r).unwrap().state_space().simulate(48, seed).unwrap().1, random);
    assert_close(&[LocalTrend::fit(&series).unwrap().log_likelihood()], &[-61.92437831847329], 1e-9);
}
