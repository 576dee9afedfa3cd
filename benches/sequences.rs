//! Time per step of the models of sequences, at three lengths.
//!
//! `peers/sequences.py` names one task instead, and sends its series as native doubles. The reply is
//! the seconds taken, the log-likelihood and the fitted parameters.

use std::error::Error;
use std::io::{self, Read};
use std::time::Instant;

use ebayes::sequence::ndarray::Array2;
use ebayes::sequence::{BaumWelch, Emissions, HiddenMarkov, LocalLevel, LocalTrend, Series};

const ITERATIONS: usize = 10;

fn four_states() -> ebayes::Result<HiddenMarkov> {
    let emissions = Emissions::normal([-3.0, -1.0, 1.0, 3.0], [1.0; 4])?;
    HiddenMarkov::new([0.25; 4], (Array2::eye(4) * 0.8 + 0.05).view(), emissions)
}

/// The log-likelihood where there is one, then some results.
fn perform(task: &str, series: &Series) -> ebayes::Result<Vec<f64>> {
    let hidden = |search: BaumWelch| {
        search.fit(series).map(|fit| [&[fit.log_likelihood()], fit.prior().emissions().means()].concat())
    };
    match task {
        "level" => LocalLevel::fit(series)
            .map(|fit| vec![fit.log_likelihood(), fit.prior().observation_variance(), fit.prior().level_variance()]),
        "trend" => LocalTrend::fit(series).map(|fit| {
            let model = fit.prior();
            vec![fit.log_likelihood(), model.observation_variance(), model.level_variance(), model.slope_variance()]
        }),
        "smoother" => {
            let smoothed = LocalTrend::new(4.0, 1.0, 1e-3)?.state_space().smooth(series)?;
            Ok(vec![smoothed.means()[[0, 0]], smoothed.covariances()[[0, 0, 0]]])
        }
        "iterations" => hidden(BaumWelch::starting_at(four_states()?).iterations(ITERATIONS).tolerance(0.0)),
        "restarts" => hidden(BaumWelch::normal(4)),
        "viterbi" => Ok(vec![four_states()?.viterbi(series)?.ln_density()]),
        _ => Err(ebayes::Error::unsuitable(format!("no task is named {task}"))),
    }
}

fn fastest(task: &str, series: &Series) -> ebayes::Result<(f64, Vec<f64>)> {
    let (start, mut best) = (Instant::now(), f64::INFINITY);
    loop {
        let lap = Instant::now();
        let results = perform(task, series)?;
        best = best.min(lap.elapsed().as_secs_f64());
        if start.elapsed().as_secs_f64() > 0.5 {
            return Ok((best, results));
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Some(task) = std::env::args().nth(1).filter(|task| !task.starts_with('-')) {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        let series = Series::new(bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)))?;
        let (seconds, results) = fastest(&task, &series)?;
        println!("{:?}", [vec![seconds], results].concat());
        return Ok(());
    }
    println!("| Task, ns a step | 10⁴ steps | 10⁵ | 10⁶ |\n|---|--:|--:|--:|");
    for (task, name) in [
        ("level", "Local level fit"),
        ("trend", "Local trend fit, whose grid widens with ln n"),
        ("smoother", "Local trend smoother"),
        ("iterations", "Ten Baum-Welch iterations, 4 states"),
        ("restarts", "A whole fit with restarts, 4 states"),
        ("viterbi", "Viterbi, 4 states"),
    ] {
        print!("| {name} |");
        for steps in [10_000, 100_000, 1_000_000] {
            let series = match task {
                "level" => LocalLevel::new(4.0, 1.0)?.state_space().simulate(steps, 1)?.1,
                "trend" | "smoother" => LocalTrend::new(4.0, 1.0, 1e-3)?.state_space().simulate(steps, 1)?.1,
                _ => four_states()?.simulate(steps, 1)?.1,
            };
            print!(" {:.0} |", fastest(task, &series)?.0 * 1e9 / steps as f64);
        }
        println!();
    }
    Ok(())
}
