//! A seeded study of 95% intervals on small data.
//!
//! Effects are normal about 1, with a variance that is a given multiple of the mean noise variance,
//! and standard errors run from 0.7 to 1.4. `cargo bench --bench intervals -- [ROWS…]` prints each
//! method's coverage, and its mean length as a share of that of estimate ± 1.96 se.

use ebayes::numeric::Random;
use ebayes::*;
use ebayes_benches::sizes_and_names;

fn main() -> Result<()> {
    let normal = Normal::family().free_center();
    let methods = [erase(normal.clone()), erase(Integrated::new(normal)), erase(Auto::new())];
    let request = Request::new([Column::Lower, Column::Upper]);
    println!("{:>4} {:>6} {:>14} {:>14} {:>14}", "rows", "ratio", "plug-in", "integrated", "auto");
    for rows in sizes_and_names(&[8, 20, 100]).0 {
        let se: Vec<f64> = (0..rows).map(|row| 0.7 * 2.0_f64.powf((row as f64 + 0.5) / rows as f64)).collect();
        let noise = se.iter().map(|se| se * se).sum::<f64>() / rows as f64;
        let replicates = (4000 / rows).max(400);
        let raw_length = 2.0 * 1.96 * se.iter().sum::<f64>() * replicates as f64;
        for ratio in [0.1, 0.25, 1.0, 4.0] {
            let mut sums = [[0.0; 2]; 3];
            for replicate in 0..replicates {
                let mut random = Random::new(rows as u64, replicate as u64);
                let effects: Vec<f64> = (0..rows).map(|_| 1.0 + (ratio * noise).sqrt() * random.normal()).collect();
                let data =
                    NormalMeans::new(effects.iter().zip(&se).map(|(effect, se)| effect + se * random.normal()), &se)?;
                for (method, [covered, length]) in methods.iter().zip(&mut sums) {
                    let ends = shrink(method.fit(&data)?.prior(), &data, &request)?.into_columns();
                    for ((lower, upper), effect) in ends[0].1.iter().zip(&ends[1].1).zip(&effects) {
                        *covered += f64::from(lower <= effect && effect <= upper);
                        *length += upper - lower;
                    }
                }
            }
            let cell = |[covered, length]: [f64; 2]| {
                format!("{:9.3} {:4.2}", covered / (rows * replicates) as f64, length / raw_length)
            };
            println!("{rows:4} {ratio:6} {}", sums.map(cell).join(" "));
        }
    }
    Ok(())
}
