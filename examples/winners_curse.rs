//! The winner's curse: the largest of many estimates are too large, and Tweedie's formula corrects them.
//!
//! Each study has 5,000 effects measured with unit noise, and reports its top 100.

use ebayes::numeric::Random;
use ebayes::{NormalMeans, Tweedie};
use ebayes_examples::Result;

const STUDIES: u64 = 200;
const UNITS: usize = 5000;
const WINNERS: usize = 100;

type Effect = fn(&mut Random) -> f64;

/// The mean error and mean squared error of one study's winners: raw, and then corrected.
fn study(effect: Effect, seed: u64) -> Result<[f64; 4]> {
    let mut random = Random::new(seed, 0);
    let effects: Vec<f64> = (0..UNITS).map(|_| effect(&mut random)).collect();
    let z: Vec<f64> = effects.iter().map(|effect| effect + random.normal()).collect();
    let fit = Tweedie::new().fit(&NormalMeans::with_common_se(&z, 1.0)?)?;

    let mut ranking: Vec<usize> = (0..UNITS).collect();
    ranking.sort_by(|&a, &b| z[b].total_cmp(&z[a]));
    let mut means = [0.0; 4];
    for &row in &ranking[..WINNERS] {
        let (raw, corrected) = (z[row] - effects[row], fit.at(z[row])?.mean - effects[row]);
        let terms = [raw, raw * raw, corrected, corrected * corrected];
        means.iter_mut().zip(terms).for_each(|(mean, term)| *mean += term / WINNERS as f64);
    }
    Ok(means)
}

fn main() -> Result {
    let priors: [(&str, Effect); 4] = [
        ("all zero", |_| 0.0),
        ("normal", Random::normal),
        ("exponential", |random| random.gamma(1.0)),
        ("90% zero, else N(0, 9)", |random| if random.uniform() < 0.9 { 0.0 } else { 3.0 * random.normal() }),
    ];
    println!("{:24}{:>14}{:>14}{:>14}{:>14}", "effects", "raw bias", "raw MSE", "Tweedie bias", "Tweedie MSE");
    for (name, effect) in priors {
        let studies: Vec<[f64; 4]> = (0..STUDIES).map(|seed| study(effect, seed)).collect::<Result<_>>()?;
        let mean = |column: usize| studies.iter().map(|study| study[column]).sum::<f64>() / STUDIES as f64;
        println!("{name:24}{:14.3}{:14.3}{:14.3}{:14.3}", mean(0), mean(1), mean(2), mean(3));
    }
    Ok(())
}
