//! Recurrences, transformations, inequalities and asymptotics.

use crate::{close, seeded};
use ebayes_special::*;
use proptest::prelude::*;
use std::f64::consts::{FRAC_2_SQRT_PI, PI};

fn log_uniform(low: f64, high: f64) -> impl Strategy<Value = f64> {
    (low.ln()..high.ln()).prop_map(f64::exp)
}

/// Numbers with few bits, so that their sums and differences are exact.
fn dyadic(low: f64, high: f64) -> impl Strategy<Value = f64> {
    (low..high).prop_map(|x| ((x * 512.0).floor() + 0.5) / 512.0)
}

fn cancels(terms: &[f64], tolerance: f64) -> bool {
    close(terms.iter().sum(), 0.0, tolerance, terms.iter().map(|term| term.abs()).sum())
}

fn same_logarithm(a: f64, b: f64, tolerance: f64) -> bool {
    close(a, b, tolerance, a.abs().max(1.0))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn e1_lies_between_two_logarithms(x in log_uniform(1e-300, 1e6)) {
        prop_assert!(0.5 * (2.0 / x).ln_1p() < e1_scaled(x) && e1_scaled(x) < (1.0 / x).ln_1p());
    }

    #[test]
    fn en_recurrence(n in 1..60_u32, x in log_uniform(1e-6, 1e4)) {
        prop_assert!(cancels(&[f64::from(n) * en_scaled(n + 1, x), x * en_scaled(n, x), -1.0], 1e-15));
    }

    #[test]
    fn dawson_and_erf_are_cases_of_kummer(x in dyadic(-30.0, 30.0)) {
        prop_assert!(cancels(&[dawson(x), -x * kummer_m(1.0, 1.5, -x * x)], 1e-14));
        prop_assert!(cancels(&[erf(x), -FRAC_2_SQRT_PI * x * kummer_m(0.5, 1.5, -x * x)], 1e-14));
    }

    #[test]
    fn normal_quantile_inverts_the_log_cdf(x in prop_oneof![-37.0..37.0, log_uniform(1.0, 1e150).prop_map(|x| -x)]) {
        prop_assert!(same_logarithm(normal_quantile_from_ln(ln_normal_cdf(x)), x, 2e-15));
    }

    #[test]
    fn gamma_recurrences(x in dyadic(-40.0, 40.0)) {
        prop_assert!(cancels(&[gamma(x + 1.0), -x * gamma(x)], 2e-15));
        prop_assert!(close(digamma(x + 1.0), digamma(x) + 1.0 / x, 4e-15, 1.0 + digamma(x).abs()));
        prop_assert!(cancels(&[trigamma(x + 1.0), -trigamma(x), 1.0 / (x * x)], 1e-15));
    }

    #[test]
    fn rising_factorial_is_a_product(x in log_uniform(1e-10, 1e200), n in 0..30) {
        let product = (0..n).map(|k| (x + f64::from(k)).ln()).sum();
        prop_assert!(same_logarithm(ln_rising_factorial(x, f64::from(n)), product, 2e-14));
    }

    #[test]
    fn rising_factorial_keeps_the_digits_of_a_tiny_step(x in log_uniform(2.0, 1e100), n in log_uniform(1e-200, 1e-20)) {
        prop_assert!(cancels(&[ln_rising_factorial(x, n), -n * digamma(x)], 4e-15));
    }

    #[test]
    fn log_sums_match_plain_sums(values in prop::collection::vec(-30.0..30.0_f64, 2..50), shift in -1e4..1e4) {
        let shifted: Vec<_> = values.iter().map(|x| x + shift).collect();
        let plain = values.iter().map(|x| x.exp()).sum::<f64>().ln();
        prop_assert!(close(ln_sum_exp(&shifted), plain + shift, 1e-15, 30.0 + f64::abs(shift)));
        let (a, b) = (values[0].max(values[1]), values[0].min(values[1]));
        prop_assert!(close(ln_add_exp(ln_sub_exp(a, b), b), a, 1e-15, 30.0));
    }

    #[test]
    fn gamma_tail_is_a_poisson_sum(n in 1..300, ratio in 0.2..2.0) {
        let x = f64::from(n) * ratio;
        let terms = (1..n).scan(1.0, |term, k| { *term *= x / f64::from(k); Some(*term) });
        prop_assert!(cancels(&[gamma_q(f64::from(n), x), -(1.0 + terms.sum::<f64>()) * (-x).exp()], 1e-13));
    }

    #[test]
    fn beta_tail_recurrence_and_symmetry(a in dyadic(0.0, 300.0), b in dyadic(0.0, 300.0), x in dyadic(0.0, 1.0)) {
        let lower = beta_p(a, b, x);
        prop_assert!(cancels(&[(a + b) * lower, -a * beta_p(a + 1.0, b, x), -b * beta_p(a, b + 1.0, x)], 1e-12) || lower < 1e-300);
        prop_assert!(cancels(&[lower, -beta_q(b, a, 1.0 - x)], 1e-13));
    }

    #[test]
    fn student_closed_forms(t in log_uniform(1e-10, 1e150)) {
        prop_assert!(cancels(&[student_t_cdf(1.0, -t), -(1.0 / t).atan() / PI], 1e-13));
        let root = (2.0 + t * t).sqrt();
        prop_assert!(cancels(&[student_t_cdf(2.0, -t), -1.0 / (root * (root + t))], 1e-13));
    }

    #[test]
    fn kummer_recurrences(a in dyadic(-60.0, 60.0), b in dyadic(-60.0, 60.0), x in dyadic(-200.0, 200.0)) {
        let m = |da, db| kummer_m(a + da, b + db, x);
        let in_a = [(b - a) * m(-1.0, 0.0), (2.0 * a - b + x) * m(0.0, 0.0), -a * m(1.0, 0.0)];
        let in_b = [b * (b - 1.0) * m(0.0, -1.0), b * (1.0 - b - x) * m(0.0, 0.0), x * (b - a) * m(0.0, 1.0)];
        prop_assert!(cancels(&in_a, 1e-13) && cancels(&in_b, 1e-13));
    }

    /// A polynomial is summed as it stands, so its two sides take different routes.
    #[test]
    fn kummer_transformation(a in prop_oneof![dyadic(-60.0, 60.0), (-60..0).prop_map(f64::from)], b in dyadic(-60.0, 60.0), x in -200.0..200.0_f64) {
        prop_assert!(cancels(&[kummer_m(a, b, x), -x.exp() * kummer_m(b - a, b, -x)], 1e-13));
    }

    #[test]
    fn kummer_asymptotics(a in 0.1..20.0_f64, c in 0.1..20.0_f64, x in log_uniform(1e4, 1e9)) {
        let b = a + c;
        let rising = ln_gamma(b) - ln_gamma(a) + x - c * x.ln();
        let falling = ln_gamma(b) - ln_gamma(c) - a * x.ln();
        let next_term = (a + 1.0) * (c + 1.0) / x;
        prop_assert!((ln_kummer_m(a, b, x).0 - rising).abs() < next_term + 1e-15 * x);
        prop_assert!((ln_kummer_m(a, b, -x).0 - falling).abs() < next_term);
    }

    #[test]
    fn gordys_series_matches_the_integral(a in dyadic(0.0, 10.0), rest in dyadic(0.0, 10.0), b in 0.0..8.0, x in 0.0..0.6, y in -100.0..100.0_f64) {
        let (c, mut coefficient, mut sum) = (a + rest, 1.0, 0.0);
        for n in (0..160).map(f64::from) {
            sum += coefficient * kummer_m(rest, c + n, -y);
            coefficient *= (a + n) * (b + n) * x / ((c + n) * (n + 1.0));
        }
        prop_assert!(same_logarithm(ln_humbert_phi1(a, b, c, x, y), (sum * y.exp()).ln(), 1e-13));
    }

    #[test]
    fn humbert_reductions(a in dyadic(0.0, 10.0), rest in dyadic(0.0, 10.0), b in dyadic(-5.0, 10.0), x in dyadic(-1e3, 1.0), y in -1e3..1e3_f64) {
        let (c, ln_gap) = (a + rest, (1.0 - x).ln());
        let ln_m = ln_kummer_m(a, c, y).0;
        prop_assert!(same_logarithm(ln_humbert_phi1(a, b, c, 0.0, y), ln_m, 1e-13));
        prop_assert!(same_logarithm(ln_humbert_phi1(a, 0.0, c, x, y), ln_m, 1e-13));
        // At y = 0 it is Gauss's function, and ₂F₁(a, c; c; x) = (1 − x)⁻ᵃ.
        prop_assert!(same_logarithm(ln_humbert_phi1(a, c, c, x, 0.0), -a * ln_gap, 1e-13));
        let reflected = y - b * ln_gap + ln_humbert_phi1(rest, b, c, x / (x - 1.0), -y);
        prop_assert!(close(ln_humbert_phi1(a, b, c, x, y), reflected, 1e-12, 1.0 + y.abs()));
    }

    #[test]
    fn humbert_error_grows_no_faster_than_c(c in log_uniform(1.0, 1e5), share in 0.0..1.0, y in -100.0..100.0) {
        let (value, tolerance) = (ln_humbert_phi1(c * share, 0.0, c, 0.0, y), f64::max(1e-13, 4e-16 * c));
        prop_assert!(same_logarithm(value, ln_kummer_m(c * share, c, y).0, tolerance));
    }

    #[test]
    fn humbert_is_continuous_at_one(a in 0.1..10.0, margin in 2.0..10.0, b in 0.0..5.0, y in -20.0..5.0) {
        let at = |x| ln_humbert_phi1(a, b, a + b + margin, x, y);
        prop_assert!(same_logarithm(at(1.0), at(1.0 - 1e-15), 1e-12));
    }

    #[test]
    fn horseshoe_marginal_is_dawsons_integral(w in log_uniform(1e-3, 20.0)) {
        let marginal = (-w * w).exp() * humbert_phi1(0.5, 1.0, 1.5, 0.0, w * w);
        prop_assert!(cancels(&[marginal, -dawson(w) / w], 1e-13));
    }
}
