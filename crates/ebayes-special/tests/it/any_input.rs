//! Arbitrary bit patterns: no panic, no endless loop, and NaN only where documented.

use crate::{close, seeded};
use ebayes_special::*;
use proptest::prelude::*;

const LANDMARKS: [f64; 12] =
    [0.0, 5e-324, f64::MIN_POSITIVE, 0.25, 0.5, 1.0, 2.0, 100.0, 709.9, 745.1, f64::MAX, f64::INFINITY];

fn magnitude() -> impl Strategy<Value = f64> + Clone {
    prop_oneof![
        3 => any::<u64>().prop_map(|bits| f64::from_bits(bits).abs()),
        3 => (-12.0..12.0).prop_map(f64::exp),
        2 => prop::sample::select(&LANDMARKS[..]),
        1 => (-40.0..0.0).prop_map(|x: f64| -x.exp_m1()),
    ]
}

fn anything() -> impl Strategy<Value = f64> + Clone {
    let signed = (magnitude(), any::<bool>()).prop_map(|(x, negative)| if negative { -x } else { x });
    prop_oneof![30 => signed, 1 => Just(f64::NAN)]
}

/// Anything in the range where the incomplete functions promise an answer.
fn shape() -> impl Strategy<Value = f64> + Clone {
    magnitude().prop_map(|x| if x.is_nan() { 1.0 } else { x.clamp(1e-300, 1e300) })
}

fn unit() -> impl Strategy<Value = f64> {
    magnitude().prop_map(|x| if x <= 1.0 { x } else { 1.0 / x.max(1.0) })
}

fn are_tails([p, q, ln_p, ln_q]: [f64; 4]) -> bool {
    let agree = |p: f64, ln_p: f64| p >= 0.0 && ln_p <= 0.0 && close(p, ln_p.exp(), 1e-12, p);
    agree(p, ln_p) && agree(q, ln_q) && close(p + q, 1.0, 1e-15, 1.0)
}

/// Whether x is where the increasing `ln_lower` meets p, to a relative 1e-9 in x or in the tail.
fn is_quantile(x: f64, p: f64, ln_lower: impl Fn(f64) -> f64) -> bool {
    let (below, above) = (x.min(f64::MAX) * (1.0 - 1e-9) - 1e-320, x * (1.0 + 1e-9) + 1e-320);
    let slack = 1e-9 * p.ln().abs().min(1.0);
    x >= 0.0 && ln_lower(below.max(0.0)) <= p.ln() + slack && ln_lower(above) >= p.ln() - slack
}

type Forms = (fn(&mut [f64]), fn(f64) -> f64);
const SLICE_FORMS: [Forms; 8] = [
    (slice::exp, f64::exp),
    (slice::ln, f64::ln),
    (slice::ln_1p, f64::ln_1p),
    (slice::erfcx, erfcx),
    (slice::ln_normal_cdf, ln_normal_cdf),
    (slice::e1, e1),
    (slice::e1_scaled, e1_scaled),
    (slice::dawson, dawson),
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn slices_match_scalars_wherever_a_value_stands(input in prop::collection::vec(anything(), 0..40)) {
        for (index, (in_place, scalar)) in SLICE_FORMS.into_iter().enumerate() {
            let mut results = input.clone();
            in_place(&mut results);
            for (&x, result) in input.iter().zip(results) {
                let (mut alone, expected) = ([x], scalar(x));
                in_place(&mut alone);
                let agree = result.to_bits() == alone[0].to_bits() && close(result, expected, 1.5e-15, expected);
                prop_assert!(agree || result.is_nan() && expected.is_nan(), "form {index} at {x:e}: {result:e}");
            }
        }
    }

    #[test]
    fn nan_marks_exactly_the_outside_of_the_domain(x in anything(), n in any::<u32>(), shift in 0..32) {
        let (real, pole) = (!x.is_nan(), x < 0.0 && x == x.round());
        for (name, value, defined) in [
            ("e1", e1(x) + e1_scaled(x), x >= 0.0),
            ("en", en(n >> shift, x) + en_scaled(n >> shift, x), x >= 0.0),
            ("ei", ei(x) + ei_scaled(x), real),
            ("dawson", dawson(x), real),
            ("erf", erf(x) + erfc(x) + erfcx(x), real),
            ("normal_cdf", normal_cdf(x) + ln_normal_cdf(x), real),
            ("normal_quantile", normal_quantile(x), (0.0..=1.0).contains(&x)),
            ("normal_quantile_from_ln", normal_quantile_from_ln(x), x <= 0.0),
            ("gamma", gamma(x), real && !pole),
            ("ln_gamma", ln_gamma(x), real),
            ("digamma", digamma(x), real && !pole),
            ("trigamma", trigamma(x), x > f64::NEG_INFINITY),
            ("inverse_trigamma", inverse_trigamma(x), x >= 0.0),
            ("ln_1m_exp", ln_1m_exp(x), x <= 0.0),
            ("ln_1p_exp", ln_1p_exp(x), real),
        ] {
            prop_assert_eq!(!value.is_nan(), defined, "{}", name);
        }
    }

    #[test]
    fn functions_of_two_arguments_keep_to_their_domains(a in anything(), b in anything()) {
        let real = !a.is_nan() && !b.is_nan();
        prop_assert_eq!(!ln_beta(a, b).is_nan(), a >= 0.0 && b >= 0.0);
        prop_assert_eq!(!ln_rising_factorial(a, b).is_nan(), a >= 0.0 && a + b >= 0.0);
        prop_assert_eq!(!ln_add_exp(a, b).is_nan(), real);
        prop_assert_eq!(!ln_sum_exp(&[a, b]).is_nan(), real);
        prop_assert_eq!(!ln_sub_exp(a, b).is_nan(), a >= b && b < f64::INFINITY);
        prop_assert_eq!(!student_t_cdf(a, b).is_nan(), real && a > 0.0);
    }

    #[test]
    fn tails_are_probabilities_or_nan(a in anything(), b in anything(), x in anything()) {
        for p in [gamma_p(a, x), gamma_q(a, x), beta_p(a, b, x), beta_q(a, b, x), inverse_beta_p(a, b, x)] {
            prop_assert!(p.is_nan() || (0.0..=1.0).contains(&p) && a >= 0.0 && x >= 0.0, "{p}");
        }
        let quantile = inverse_gamma_q(a, x);
        prop_assert!(quantile.is_nan() || quantile >= 0.0);
    }

    #[test]
    fn gamma_tails_always_answer(a in shape(), x in shape(), p in unit()) {
        for x in [x, a, a + a.sqrt() * p] {
            prop_assert!(are_tails([gamma_p, gamma_q, ln_gamma_p, ln_gamma_q].map(|f| f(a, x))), "{x:e}");
        }
        prop_assert!(is_quantile(inverse_gamma_p(a, p), p, |x| ln_gamma_p(a, x)));
        let reciprocal = 1.0 / inverse_gamma_q(a, p);
        prop_assert!(is_quantile(reciprocal, p, |r| ln_gamma_q(a, 1.0 / r)));
    }

    #[test]
    fn beta_tails_always_answer(a in shape(), b in shape(), p in unit()) {
        for x in [p, a / (a + b)] {
            prop_assert!(are_tails([beta_p, beta_q, ln_beta_p, ln_beta_q].map(|f| f(a, b, x))), "{x:e}");
        }
        let x = inverse_beta_p(a, b, p);
        prop_assert!(is_quantile(x, p, |x| ln_beta_p(a, b, x.min(1.0))), "{x:e}");
        prop_assert!((0.0..=1.0).contains(&inverse_beta_q(a, b, p)));
    }

    #[test]
    fn student_tails_always_answer(df in shape(), t in shape()) {
        let [q, ln_q] = [student_t_cdf, ln_student_t_cdf].map(|f| f(df, -t));
        prop_assert!(are_tails([student_t_cdf(df, t), q, ln_student_t_cdf(df, t), ln_q]));
        prop_assert!(q <= 0.5 && ln_q.is_finite());
    }

    #[test]
    fn kummer_forms_agree(a in anything(), b in anything(), x in anything()) {
        let (m, (ln_m, sign)) = (kummer_m(a, b, x), ln_kummer_m(a, b, x));
        prop_assert_eq!(m.is_nan(), ln_m.is_nan());
        prop_assert!(m.is_nan() || close(m, sign * ln_m.exp(), 1e-12, m), "{m:e} {ln_m:e} {sign}");
    }

    #[test]
    fn kummer_answers_for_parameters_up_to_1000(a in anything(), b in anything(), x in anything()) {
        let (a, b) = (a % 1000.0, b % 1000.0);
        let defined = !(a + b + x).is_nan() && (b > 0.0 || b != b.round());
        prop_assert!(!defined || !kummer_m(a, b, x).is_nan(), "{a:e} {b:e}");
    }

    /// Φ₁ is the mean of a product of two monotone factors.
    #[test]
    fn humbert_lies_between_its_extremes([a, b, c, x, y] in prop::array::uniform5(anything())) {
        let (a, c, x) = (a.abs().min(c.abs()), a.abs().max(c.abs()), x.min(1.0 - x.abs().min(1e-16)));
        let value = ln_humbert_phi1(a, b, c, x, y);
        if a >= 1e-300 && c + b.abs() <= 1e5 && x.is_finite() && x < 1.0 && y.is_finite() {
            let power = -b * (-x).ln_1p();
            let slack = 1e-9 * (1.0 + power.abs() + y.abs());
            let range = power.min(0.0) + y.min(0.0) - slack..=power.max(0.0) + y.max(0.0) + slack;
            prop_assert!(range.contains(&value), "{value:e}");
        }
    }

    #[test]
    fn single_precision_is_the_rounded_double(x in any::<u32>().prop_map(f32::from_bits)) {
        let (single, double) = ([dawson(x), erfcx(x), digamma(x)], f64::from(x));
        for (single, double) in single.into_iter().zip([dawson(double), erfcx(double), digamma(double)]) {
            prop_assert!(single == double as f32 || single.is_nan() && double.is_nan());
        }
    }
}
