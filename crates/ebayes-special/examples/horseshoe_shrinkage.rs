//! The horseshoe's posterior mean as a ratio of two Humbert functions, each far beyond `f64`.

use ebayes_special::ln_humbert_phi1;

/// E[θ | y] for y ~ N(θ, 1), θ ~ N(0, τ²λ²) and half-Cauchy λ.
fn posterior_mean(y: f64, tau: f64) -> f64 {
    let ln_phi1 = |c| ln_humbert_phi1(0.5, 1.0, c, 1.0 - tau.powi(-2), y * y / 2.0);
    y * (1.0 - 2.0 / 3.0 * (ln_phi1(2.5) - ln_phi1(1.5)).exp())
}

fn main() {
    println!("{:>5} {:>12} {:>12}", "y", "τ = 1", "τ = 0.01");
    for y in [0.5, 2.0, 4.0, 8.0, 100.0] {
        println!("{y:>5} {:>12.6} {:>12.6}", posterior_mean(y, 1.0), posterior_mean(y, 0.01));
    }
}
