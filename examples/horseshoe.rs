//! Draws the figures of `docs/horseshoe.md`, into the folder given or else the current one.

use std::path::PathBuf;

use ebayes::{
    Density, Horseshoe, HorseshoePlus, KappaLaw, KlRisk, Laplace, Normal, NormalMeans, PriorFor, RegularizedHorseshoe,
    StrawdermanBerger,
};
use ebayes_examples::Result;
use ebayes_plot::{Mark, Plot};

type Named<'a> = (&'a str, &'a dyn PriorFor<NormalMeans>);

fn kappa_densities() -> Result<Plot> {
    let mut plot = Plot::new("The prior of the shrinkage weight", "κ: 0 keeps the estimate, 1 erases it", "density");
    for tau in [1.0, 0.2, 3.0] {
        let law = KappaLaw::new(tau)?;
        plot = plot.with(Mark::curve(0.001..=0.999, |kappa| law.ln_pdf(kappa).exp()).named(format!("τ = {tau}")));
    }
    Ok(plot.x_range(0.0..=1.0).y_range(0.0..=4.0))
}

fn shrinkage_curves() -> Result<Plot> {
    let priors: [Named<'_>; 6] = [
        ("horseshoe, τ = 0.05", &Horseshoe::new(0.0, 0.05)?),
        ("horseshoe+, τ = 0.01", &HorseshoePlus::new(0.0, 0.01)?),
        ("regularised, τ = 0.05, slab 2", &RegularizedHorseshoe::new(0.0, 0.05, 2.0)?),
        ("Strawderman-Berger, scale 1", &StrawdermanBerger::new(0.0, 1.0)?),
        ("Laplace, scale 0.5", &Laplace::new(0.0, 0.5)?),
        ("normal, scale 1", &Normal::new(0.0, 1.0)?),
    ];
    let estimates: Vec<f64> = (0..=200).map(|step| 0.05 * f64::from(step)).collect();
    let data = NormalMeans::with_common_se(&estimates, 1.0)?;
    let mut plot = Plot::new("What each prior does to an estimate", "estimate, in standard errors", "posterior mean");
    for (name, prior) in priors {
        let point = |(row, &estimate): (usize, &f64)| Ok((estimate, prior.posterior(&data, row)?.mean()));
        plot = plot.with(Mark::line(estimates.iter().enumerate().map(point).collect::<Result<Vec<_>>>()?).named(name));
    }
    Ok(plot.with(Mark::diagonal()))
}

fn risks() -> Result<Plot> {
    let (horseshoe, normal) = (Horseshoe::new(0.0, 1.0)?, Normal::new(0.0, 1.0)?);
    let mut plot = Plot::new("Kullback-Leibler risk", "observations, n", "total risk, n Rₙ").log_x();
    let sizes = || (0..=24).map(|step| 10.0_f64.powf(f64::from(step) / 3.0).round());
    let priors: [Named<'_>; 2] = [("horseshoe", &horseshoe), ("normal", &normal)];
    for (index, (name, prior)) in priors.into_iter().enumerate() {
        for truth in [0.0, 2.0] {
            let risk = KlRisk::new(prior, truth)?;
            let points = sizes().map(|n| Ok((n, n * risk.exact(n as u64)?))).collect::<Result<Vec<_>>>()?;
            let line = Mark::line(points).named(format!("{name}, θ₀ = {truth}")).color(ebayes_plot::Color::nth(index));
            plot = plot.with(if truth == 0.0 { line } else { line.dashed() });
        }
    }
    Ok(plot)
}

fn main() -> Result {
    let folder = std::env::args_os().nth(1).map_or_else(PathBuf::new, PathBuf::from);
    for (name, plot) in [("kappa", kappa_densities()?), ("shrinkage", shrinkage_curves()?), ("risk", risks()?)] {
        let path = folder.join(format!("horseshoe-{name}.svg"));
        plot.save(&path)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
