#![doc = include_str!("../README.md")]
#![no_std]

mod coefficients;
mod continued_fraction;
mod dawson;
mod double_double;
mod error_function;
mod exponential_integral;
mod float;
mod gamma;
mod humbert;
mod incomplete;
mod kernel;
mod kummer;
mod lanes;
mod log_space;
mod normal;
mod polygamma;
mod polynomial;
pub mod slice;
mod vector;

pub use dawson::dawson;
pub use error_function::{erf, erfc, erfcx};
pub use exponential_integral::{e1, e1_scaled, ei, ei_scaled, en, en_scaled};
pub use gamma::{gamma, ln_beta, ln_gamma, ln_rising_factorial};
pub use humbert::{humbert_phi1, ln_humbert_phi1};
pub use incomplete::beta::{beta_p, beta_q, inverse_beta_p, inverse_beta_q, ln_beta_p, ln_beta_q};
pub use incomplete::gamma::{gamma_p, gamma_q, inverse_gamma_p, inverse_gamma_q, ln_gamma_p, ln_gamma_q};
pub use incomplete::student::{ln_student_t_cdf, student_t_cdf};
pub use kummer::{kummer_m, ln_kummer_m};
pub use log_space::{ln_1m_exp, ln_1p_exp, ln_add_exp, ln_sub_exp, ln_sum_exp};
pub use normal::{ln_normal_cdf, normal_cdf, normal_quantile, normal_quantile_from_ln};
pub use polygamma::{digamma, inverse_trigamma, trigamma};
