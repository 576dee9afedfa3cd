//! The prostate study: which of 6,033 genes differ in men with cancer, and by how much?
//!
//! The largest of thousands of z-values is large partly by luck. The horseshoe learns from all the
//! genes how rare real effects are, and takes the luck back out.

use ebayes::{Column, Family, Horseshoe, LocationScale, NormalMeans, Request, Tweedie, shrink};
use ebayes_examples::{Result, column};

fn main() -> Result {
    let genes: Vec<String> = column("prostate.csv", "gene")?;
    let z: Vec<f64> = column("prostate.csv", "z")?;

    let data = NormalMeans::with_common_se(&z, 1.0)?;
    let fit = Horseshoe::family().fit(&data)?;
    let table = shrink(fit.prior(), &data, &Request::new([Column::Mean, Column::Lower, Column::Upper, Column::Lfsr]))?;
    // Tweedie's formula needs no prior at all, and so is a check on this one.
    let tweedie = Tweedie::new().fit(&data)?;

    println!("tau = {:.5}, log-likelihood = {:.2}\n", fit.prior().scale(), fit.log_likelihood());
    let names: String = table.iter().map(|(column, _)| format!("{column:>10}")).collect();
    println!("{:6}{:>10}{names}{:>10}", "gene", "z", "Tweedie");
    let mut strongest: Vec<usize> = (0..z.len()).collect();
    strongest.sort_by(|&a, &b| z[b].abs().total_cmp(&z[a].abs()));
    for &row in &strongest[..10] {
        let results: String = table.iter().map(|(_, values)| format!("{:10.3}", values[row])).collect();
        println!("{:6}{:10.3}{results}{:10.3}", genes[row], z[row], tweedie.at(z[row])?.mean);
    }
    Ok(())
}
