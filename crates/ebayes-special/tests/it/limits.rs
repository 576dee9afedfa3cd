//! Zeros, poles, infinities and the edges of each domain.

use ebayes_special::*;
use std::f64::consts::LN_2;

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

macro_rules! exactly {
    ($($call:expr => $expected:expr),* $(,)?) => {$(
        let (value, expected): (f64, f64) = ($call, $expected);
        let same = value == expected || value.is_nan() && expected.is_nan();
        assert!(same, "{} is {value:e}, not {expected:e}", stringify!($call));
    )*};
}

#[test]
fn exponential_integrals() {
    exactly! {
        e1(0.0) => INF, e1(-0.0) => INF, e1(INF) => 0.0, e1_scaled(0.0) => INF, e1_scaled(INF) => 0.0,
        en(0, 0.0) => INF, en(1, 0.0) => INF, en(101, 0.0) => 0.01, en(2, INF) => 0.0,
        ei(0.0) => -INF, ei(INF) => INF, ei(-INF) => 0.0, ei_scaled(INF) => 0.0, ei(717.0) => INF,
    }
}

#[test]
fn gaussian_integrals() {
    exactly! {
        dawson(0.0) => 0.0, dawson(INF) => 0.0, dawson(5e-324) => 5e-324,
        erfcx(0.0) => 1.0, erfcx(INF) => 0.0, erfcx(-INF) => INF, erfcx(-26.7) => INF,
        normal_cdf(0.0) => 0.5, normal_cdf(-INF) => 0.0, normal_cdf(INF) => 1.0,
        ln_normal_cdf(0.0) => -LN_2, ln_normal_cdf(-INF) => -INF, ln_normal_cdf(INF) => 0.0,
        normal_quantile(0.0) => -INF, normal_quantile(0.5) => 0.0, normal_quantile(1.0) => INF,
        normal_quantile_from_ln(-INF) => -INF, normal_quantile_from_ln(0.0) => INF,
    }
    assert!(dawson(-0.0_f64).is_sign_negative());
}

#[test]
fn gamma_family() {
    exactly! {
        gamma(0.0) => INF, gamma(-0.0) => -INF, gamma(-3.0) => NAN, gamma(INF) => INF,
        ln_gamma(-3.0) => INF, ln_gamma(1.0) => 0.0, ln_gamma(2.0) => 0.0,
        digamma(0.0) => -INF, digamma(-0.0) => INF, digamma(-1e17) => NAN, digamma(INF) => INF,
        trigamma(0.0) => INF, trigamma(-1e17) => INF, trigamma(INF) => 0.0,
        inverse_trigamma(0.0) => INF, inverse_trigamma(INF) => 0.0,
        ln_beta(0.0, 1.0) => INF, ln_beta(1.0, INF) => -INF,
        ln_rising_factorial(0.0, 0.0) => 0.0, ln_rising_factorial(0.0, 2.0) => -INF,
        ln_rising_factorial(2.0, -2.0) => INF, ln_rising_factorial(INF, -1.0) => -INF,
    }
}

#[test]
fn log_space() {
    exactly! {
        ln_add_exp(-INF, -INF) => -INF, ln_add_exp(INF, INF) => INF, ln_add_exp(-INF, 3.0) => 3.0,
        ln_sub_exp(-INF, -INF) => -INF, ln_sub_exp(3.0, 3.0) => -INF, ln_sub_exp(INF, 3.0) => INF,
        ln_1m_exp(0.0) => -INF, ln_1m_exp(-INF) => 0.0, ln_1p_exp(-INF) => 0.0, ln_1p_exp(INF) => INF,
        ln_sum_exp(&[]) => -INF, ln_sum_exp(&[-INF, -INF]) => -INF, ln_sum_exp(&[INF, NAN]) => NAN,
        ln_sum_exp(&[-700.0, 0.0]) => f64::exp(-700.0),
    }
}

#[test]
fn tails() {
    exactly! {
        gamma_p(2.0, 0.0) => 0.0, gamma_q(2.0, INF) => 0.0, gamma_p(0.0, 2.0) => 1.0,
        gamma_p(INF, 2.0) => 0.0, gamma_p(0.0, 0.0) => NAN, ln_gamma_q(2.0, 0.0) => 0.0,
        inverse_gamma_p(2.0, 0.0) => 0.0, inverse_gamma_p(2.0, 1.0) => INF,
        inverse_gamma_q(2.0, 0.0) => INF, inverse_gamma_p(2.0, 1.5) => NAN,
        beta_p(2.0, 3.0, 0.0) => 0.0, beta_p(2.0, 3.0, 1.0) => 1.0, beta_p(2.0, 3.0, 1.5) => NAN,
        beta_p(0.0, 3.0, 0.5) => 1.0, beta_p(2.0, 0.0, 0.5) => 0.0, ln_beta_q(2.0, 3.0, 1.0) => -INF,
        inverse_beta_p(2.0, 3.0, 1.0) => 1.0, inverse_beta_q(2.0, 3.0, 1.0) => 0.0,
        student_t_cdf(3.0, 0.0) => 0.5, student_t_cdf(3.0, -INF) => 0.0, student_t_cdf(3.0, INF) => 1.0,
        student_t_cdf(INF, -2.0) => normal_cdf(-2.0), ln_student_t_cdf(INF, -INF) => -INF,
    }
}

#[test]
fn kummer() {
    exactly! {
        kummer_m(2.0, 3.0, 0.0) => 1.0, kummer_m(0.0, 3.0, INF) => 1.0, kummer_m(2.0, INF, 5.0) => 1.0,
        kummer_m(1.0, 0.0, 1.0) => NAN, kummer_m(-3.0, -2.0, 1.0) => NAN,
        kummer_m(-2.0, -2.0, 2.0) => 5.0, kummer_m(-1.0, -2.0, 2.0) => 2.0,
        kummer_m(1.0, 2.0, INF) => INF, kummer_m(-0.5, 2.0, INF) => -INF, kummer_m(1.0, 2.0, -INF) => 0.0,
        kummer_m(-0.5, 2.0, -INF) => INF, kummer_m(-3.0, 2.0, INF) => -INF, kummer_m(-0.5, -1.5, -INF) => 0.0,
        kummer_m(-1.0, 0.3, 0.3) => 0.0, kummer_m(2.0, 1.0, -1.0) => 0.0,
    }
    assert_eq!(ln_kummer_m(-1.0, 3.0, 3.0), (-INF, 0.0));
}

#[test]
fn humbert() {
    exactly! {
        humbert_phi1(1.0, 2.0, 3.0, 0.0, 0.0) => 1.0, humbert_phi1(0.0, 2.0, 3.0, 0.5, 4.0) => 1.0,
        ln_humbert_phi1(3.0, 1.0, 3.0, 0.5, 4.0) => 4.0 + LN_2, humbert_phi1(1.0, 2.0, 3.0, 1.0, 4.0) => INF,
        humbert_phi1(1.0, 2.0, 3.0, -INF, 4.0) => 0.0, humbert_phi1(1.0, 2.0, 3.0, 0.5, -INF) => 0.0,
        humbert_phi1(1.0, 2.0, 3.0, 1.5, 4.0) => NAN, humbert_phi1(4.0, 2.0, 3.0, 0.5, 4.0) => NAN,
    }
}

#[test]
fn single_precision_overflows_and_underflows() {
    assert_eq!(gamma(40.0_f32), f32::INFINITY);
    assert_eq!(e1(200.0_f32), 0.0);
    assert_eq!(ln_kummer_m(1.0_f32, 1.0, 1000.0), (1000.0, 1.0));
}
