//! Efron and Morris's batting averages: James-Stein predicts the rest of the season better than each
//! player's own record does.

use ebayes::{JamesStein, NormalMeans};
use ebayes_examples::{Result, column};

const AT_BATS: f64 = 45.0;

fn main() -> Result {
    let players: Vec<String> = column("baseball.csv", "player")?;
    let early: Vec<f64> = column::<f64>("baseball.csv", "hits")?.iter().map(|hits| hits / AT_BATS).collect();
    let later: Vec<f64> = column("baseball.csv", "remaining_average")?;

    let average = early.iter().sum::<f64>() / early.len() as f64;
    let se = (average * (1.0 - average) / AT_BATS).sqrt();
    let data = NormalMeans::with_common_se(&early, se)?;
    let fit = JamesStein::toward_mean().fit(&data)?;
    let shrunken = fit.means(&data);

    println!("{:18} first 45  James-Stein  rest of season", "player");
    for (row, player) in players.iter().enumerate() {
        println!("{player:18} {:8.3} {:12.3} {:15.3}", early[row], shrunken[row], later[row]);
    }
    let error = |guesses: &[f64]| guesses.iter().zip(&later).map(|(guess, truth)| (guess - truth).powi(2)).sum::<f64>();
    println!("\nEach average keeps {:.0}% of its distance from {:.3}.", 100.0 * fit.factor(se), fit.center());
    println!("The raw averages have {:.2} times the squared error.", error(&early) / error(&shrunken));
    Ok(())
}
