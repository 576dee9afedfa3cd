//! Linear algebra, quadrature and searches.

use ebayes_core::{Peak, Support};
use ebayes_numeric::{Cholesky, Coordinate, Integral, Random, dot, find_root, maximize, maximize_scalar};
use ebayes_special::{ln_gamma, ln_gamma_p, ln_gamma_q};
use proptest::prelude::*;

use crate::seeded;

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_factor_solves_its_system_after_a_row_is_removed(size in 2..12_usize, removed in 0..12_usize, seed: u64) {
        let mut random = Random::new(seed, 0);
        let mut vectors: Vec<Vec<f64>> = (0..size).map(|_| (0..20).map(|_| random.normal()).collect()).collect();
        let mut factor = Cholesky::new(size, |i, j| dot(&vectors[i], &vectors[j])).unwrap();
        factor.remove(removed % size);
        vectors.remove(removed % size);

        let solution: Vec<f64> = vectors.iter().map(|_| random.normal()).collect();
        let row = |a: &Vec<f64>| vectors.iter().zip(&solution).map(|(b, x)| dot(a, b) * x).sum();
        let mut found: Vec<f64> = vectors.iter().map(row).collect();
        factor.solve(&mut found);
        prop_assert!(found.iter().zip(&solution).all(|(found, x)| (found - x).abs() < 1e-10));
    }

    /// Small shapes have a pole at 0, and large ones a narrow peak far from it.
    #[test]
    fn gamma_densities_integrate(ln_shape in -1.5..9.0_f64, ln_unit in -200.0..200.0_f64, ln_cut in -2.0..2.0_f64) {
        let (shape, unit) = (ln_shape.exp(), ln_unit.exp());
        let ln_f = |t: f64| (shape - 1.0) * (t / unit).ln() - t / unit;
        let peak = Peak::new(shape * unit, shape.sqrt() * unit);
        let integral = Integral::new(ln_f, Support::POSITIVE, &[peak]).unwrap();
        let near = |found: f64, expected: f64| (found - expected).abs() < 1e-9 * expected.abs().max(1.0);
        prop_assert!(near(integral.ln_value() - ln_unit, ln_gamma(shape)));
        let (mean, sd) = integral.mean_and_sd();
        prop_assert!(near(mean / unit, shape) && near(sd / unit, shape.sqrt()));
        let cut = shape * ln_cut.exp();
        let [below, above] = integral.ln_sides(ln_f, Support::POSITIVE, cut * unit).unwrap().map(|side| side - integral.ln_value());
        prop_assert!(near(below, ln_gamma_p(shape, cut)) && near(above, ln_gamma_q(shape, cut)));
    }

    #[test]
    fn a_curved_valley_is_followed_in_any_units(ln_units in prop::array::uniform2(-8.0..8.0_f64), start in -2.0..2.0_f64) {
        let [a, b] = ln_units.map(f64::exp);
        let height = |x: &[f64]| Ok(-100.0 * (x[1] / b - (x[0] / a).powi(2)).powi(2) - (1.0 - x[0] / a).powi(2));
        let top = maximize(height, &[Coordinate::new(start * a, a), Coordinate::new(-b, b)], 1e-12).unwrap();
        prop_assert!(top.converged && (top.at[0] / a - 1.0).abs() < 1e-3 && (top.at[1] / b - 1.0).abs() < 1e-3);
    }

    #[test]
    fn roots_and_peaks_are_found(root in -5.0..5.0_f64, power in 0.2..7.0_f64) {
        let odd = |x: f64| (x - root).abs().powf(power).copysign(x - root);
        prop_assert!((find_root(odd, (-9.0, odd(-9.0)), (20.0, odd(20.0)), 1e-12) - root).abs() < 1e-11);
        let even = |x: f64| -odd(x).abs();
        prop_assert!((maximize_scalar(even, [-20.0, 0.0, 30.0].map(|x| (x, even(x))), 1e-8).0 - root).abs() < 1e-7);
    }
}

#[test]
fn what_has_no_answer_says_so() {
    assert!(Cholesky::new(2, |i, j| if i == j { 1.0 } else { 2.0 }).is_none());
    assert!(Integral::new(|_| 0.0, Support::REAL, &[]).is_err());
    assert!(Integral::new(|_| f64::NAN, Support::UNIT, &[]).is_err());
    let cauchy = Integral::new(|t| -(t * t).ln_1p(), Support::REAL, &[]).unwrap();
    assert_eq!(cauchy.mean_and_sd().1, f64::INFINITY);
    assert!(!maximize(|_| Ok(f64::NAN), &[Coordinate::new(0.0, 1.0)], 1e-9).unwrap().converged);
}

#[test]
fn a_block_of_binomials_matches_products_of_whole_numbers() {
    // Some counts are too small for Stirling's series.
    let (successes, failures) = ([0.0, 3.0, 7.0, 40.0, 300.0], [5.0, 0.0, 20.0, 60.0, 500.0]);
    let mut found = [0.0; 5];
    ebayes_numeric::ln_binomials([&successes, &failures], [&[2.0; 5], &[3.0; 5]], &mut found);
    for ((successes, failures), found) in successes.into_iter().zip(failures).zip(found) {
        let ln_ways: f64 = (1..=successes as u32).map(|k| (1.0 + failures / f64::from(k)).ln()).sum();
        let expected = ln_ways + successes * 0.4_f64.ln() + failures * 0.6_f64.ln();
        assert!((found - expected).abs() < 1e-11, "{found} for {expected}");
    }
}

/// Beyond a few widths, Student's t with 40 degrees of freedom falls too steeply for a long piece to see it.
#[test]
fn a_distant_peak_does_not_hide_the_tail_of_a_narrow_one() {
    let ln_student = |t: f64| -20.5 * (t * t / 40.0).ln_1p();
    let ln_total = 0.5 * 40.0_f64.ln() + ebayes_special::ln_beta(0.5, 20.0);
    for distant in [-6e4, 6e4] {
        let peaks = [Peak::new(0.0, 0.5), Peak::new(distant, 4e3)];
        let integral = Integral::new(ln_student, Support::REAL, &peaks).unwrap();
        assert!((integral.ln_value() - ln_total).abs() < 1e-11, "{}", integral.ln_value() - ln_total);
    }
}
