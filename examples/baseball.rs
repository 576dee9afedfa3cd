//! Efron and Morris's batting averages: James-Stein predicts the rest of the season better than each
//! player's own record does. `cargo run --example baseball -- FILE.svg` also draws that.

use ebayes::{JamesStein, NormalMeans};
use ebayes_examples::{Result, column};
use ebayes_plot::{Mark, Plot};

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

    if let Some(path) = std::env::args().nth(1) {
        let against_early = |values: &[f64]| early.iter().copied().zip(values.to_vec());
        Plot::new(
            "Shrunken estimates predict better: 18 batters in 1970",
            "average in the first 45 at-bats",
            "average",
        )
        .with(Mark::curve(0.15..=0.41, |own| own).dashed().named("raw estimate"))
        .with(Mark::line(against_early(&shrunken)).named("shrunken estimate"))
        .with(Mark::points(against_early(&later)).named("rest of the season"))
        .save(&path)?;
    }
    Ok(())
}
