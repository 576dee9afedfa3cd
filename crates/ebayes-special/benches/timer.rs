//! Times one function on the inputs it is sent. `scripts/beside_scipy.py` drives it.
//!
//! The argument is a function's name; standard input holds its rows as native doubles. It prints
//! the nanoseconds per row of the fastest pass.

use ebayes_special::*;
use std::hint::black_box;
use std::io::{self, Read};
use std::time::{Duration, Instant};

const BUDGET: Duration = Duration::from_millis(60);

fn fastest(rows: usize, mut pass: impl FnMut()) -> f64 {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    while start.elapsed() < BUDGET {
        let lap = Instant::now();
        pass();
        best = best.min(lap.elapsed());
    }
    best.as_secs_f64() * 1e9 / rows as f64
}

/// Includes copying the input, which an in-place function needs to match scipy's `out=`.
fn time_slice(input: &[f64], function: fn(&mut [f64])) -> f64 {
    let mut output = input.to_vec();
    fastest(input.len(), || {
        output.copy_from_slice(input);
        function(black_box(&mut output));
    })
}

fn time_scalar<const N: usize>(input: &[f64], function: impl Fn([f64; N]) -> f64) -> f64 {
    let rows = input.as_chunks::<N>().0;
    fastest(rows.len(), || {
        for &row in rows {
            black_box(function(row));
        }
    })
}

fn time(name: &str, input: &[f64]) -> Option<f64> {
    Some(match name {
        "slice::e1" => time_slice(input, slice::e1),
        "slice::dawson" => time_slice(input, slice::dawson),
        "slice::erfcx" => time_slice(input, slice::erfcx),
        "slice::ln_normal_cdf" => time_slice(input, slice::ln_normal_cdf),
        "slice::exp" => time_slice(input, slice::exp),
        "slice::ln" => time_slice(input, slice::ln),
        "slice::ln_1p" => time_slice(input, slice::ln_1p),
        "e1" => time_scalar(input, |[x]| e1(x)),
        "dawson" => time_scalar(input, |[x]| dawson(x)),
        "erfcx" => time_scalar(input, |[x]| erfcx(x)),
        "ln_normal_cdf" => time_scalar(input, |[x]| ln_normal_cdf(x)),
        "normal_quantile" => time_scalar(input, |[p]| normal_quantile(p)),
        "kummer_m" => time_scalar(input, |[a, b, x]| kummer_m(a, b, x)),
        "gamma_p" => time_scalar(input, |[a, x]| gamma_p(a, x)),
        "inverse_gamma_p" => time_scalar(input, |[a, p]| inverse_gamma_p(a, p)),
        "beta_p" => time_scalar(input, |[a, b, x]| beta_p(a, b, x)),
        "inverse_beta_p" => time_scalar(input, |[a, b, p]| inverse_beta_p(a, b, p)),
        "student_t_cdf" => time_scalar(input, |[df, t]| student_t_cdf(df, t)),
        "ln_humbert_phi1" => time_scalar(input, |[a, b, c, x, y]| ln_humbert_phi1(a, b, c, x, y)),
        _ => return None,
    })
}

fn main() -> io::Result<()> {
    let Some(name) = std::env::args().nth(1).filter(|name| !name.starts_with('-')) else {
        println!("Run scripts/beside_scipy.py, which supplies the inputs.");
        return Ok(());
    };
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let input: Vec<_> = bytes.as_chunks().0.iter().map(|&b| f64::from_ne_bytes(b)).collect();
    let unknown = || io::Error::other(format!("no function is named {name}"));
    println!("{}", time(&name, &input).ok_or_else(unknown)?);
    Ok(())
}
