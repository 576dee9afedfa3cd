//! Tail probabilities far below the smallest `f64`, and the way back from them.

use ebayes_special::{ln_gamma_q, ln_normal_cdf, ln_student_t_cdf, normal_quantile_from_ln};
use std::f64::consts::LN_10;

fn main() {
    println!("{:>6} {:>16} {:>16} {:>14}", "z", "log10 P(Z > z)", "log10 P(t5 > z)", "z recovered");
    for z in [2.0, 10.0, 40.0, 1000.0] {
        let ln_tail = ln_normal_cdf(-z);
        let (normal, student) = (ln_tail / LN_10, ln_student_t_cdf(5.0, -z) / LN_10);
        println!("{z:>6} {normal:>16.6} {student:>16.6} {:>14.9}", -normal_quantile_from_ln(ln_tail));
    }

    let (df, statistic) = (1e8, 1.01e8);
    let log10_p = ln_gamma_q(df / 2.0, statistic / 2.0) / LN_10;
    println!("\nχ² = {statistic:e} on {df:e} degrees of freedom has log10 p = {log10_p:.6}");
}
