//! The main job in memory: check the data, fit a family, and compute each row's mean, sd and lfsr.
//!
//! `cargo bench --bench shrink -- [ROWS…] [FAMILY… [unequal]]` prints the cost of a row in units of one scalar
//! `exp`, beside its target. The default is 1,000 and 1,000,000 rows, and every family.

use ebayes::*;
use ebayes_benches::{arguments, best_of, exp_unit, sizes_and_names, workload};

struct Case {
    name: &'static str,
    family: DynFamily<NormalMeans>,
    /// At a million rows with equal and with unequal standard errors, and at a thousand rows.
    targets: [Option<u32>; 3],
}

fn cases() -> Vec<Case> {
    let case = |name, family, targets: [u32; 3]| Case { name, family, targets: targets.map(|t| (t > 0).then_some(t)) };
    vec![
        case("normal", erase(Normal::family()), [0, 0, 500]),
        case("point-normal", erase(Normal::family().spiked()), [6, 12, 500]),
        case("point-laplace", erase(Laplace::family().spiked()), [12, 50, 500]),
        case("horseshoe", erase(Horseshoe::family()), [15, 80, 500]),
        case("student-t", erase(StudentT::family()), [0, 0, 500]),
        case("scale-mixture", erase(NormalMixture::family()), [15, 60, 0]),
        case("unimodal", erase(Unimodal::family()), [40, 200, 0]),
        case("npmle", erase(Npmle::new()), [40, 200, 5000]),
        case("auto", erase(Auto::new()), [200, 1000, 0]),
    ]
}

fn main() -> Result<()> {
    let (sizes, wanted) = sizes_and_names(&[1000, 1_000_000]);
    let only_unequal = arguments().iter().any(|word| word == "unequal");
    let request = Request::new([Column::Mean, Column::Sd, Column::Lfsr]);
    let unit = exp_unit();
    println!("one unit is {:.2} ns\n", 1e9 * unit);
    println!(
        "{:14} {:>9} {:>8} {:>10} {:>9} {:>9} {:>7}",
        "family", "rows", "se", "ms", "fit alone", "units", "target"
    );
    for rows in sizes {
        for equal in [true, false].into_iter().filter(|&equal| !(equal && only_unequal)) {
            let (estimates, se) = workload(rows, equal);
            let data =
                || if equal { NormalMeans::with_common_se(&estimates, 1.0) } else { NormalMeans::new(&estimates, &se) };
            for case in cases().iter().filter(|case| wanted(case.name)) {
                let job = || data().and_then(|data| shrink(case.family.fit(&data)?.prior(), &data, &request));
                job()?;
                let runs = (0.3 / best_of(1, job)).clamp(2.0, 100.0) as usize;
                let (seconds, fitting) = (best_of(runs, job), best_of(runs / 2, || case.family.fit(&data()?)));
                let [units, fit] = [seconds, fitting].map(|seconds| seconds / unit / rows as f64);
                let target = match rows {
                    1000 => case.targets[2],
                    1_000_000 => case.targets[usize::from(!equal)],
                    _ => None,
                };
                let (se, ms) = (if equal { "equal" } else { "unequal" }, 1e3 * seconds);
                let target = target.map_or(String::new(), |target| target.to_string());
                println!("{:14} {rows:9} {se:>8} {ms:10.2} {fit:9.1} {units:9.1} {target:>7}", case.name);
            }
        }
    }
    Ok(())
}
