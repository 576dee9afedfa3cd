//! The main job in memory: check the data, fit a family, and compute each row's mean, sd and lfsr.
//!
//! `cargo bench --bench shrink -- [ROWS…] [FAMILY…] [unequal] [ms]` prints the cost of a row in units of one scalar `exp`,
//! or with `ms` the whole time. The default is 1,000,000 and 1,000 rows, and every family.

use ebayes::*;
use ebayes_benches::{arguments, best_of, exp_unit, print_head, print_row, sizes_and_names, with_commas, workload};

/// Each case is repeated for about this many seconds.
const SECONDS_PER_CASE: f64 = 1.0;

/// The whole job, from the columns on.
type Job = Box<dyn Fn(&NormalMeans, &Request) -> Result<Table>>;

fn job_of(family: impl Family<NormalMeans> + 'static) -> Job {
    let family = erase(family);
    Box::new(move |data, request| shrink(family.fit(data)?.prior(), data, request))
}

fn cases() -> Vec<(&'static str, Job)> {
    // The command's default also looks for a prior that follows the standard errors.
    let default = |data: &NormalMeans, request: &Request| {
        let none = Covariates::new();
        Varying::auto().fit(data, &none)?.prior().shrink(data, &none, request)
    };
    vec![
        ("normal", job_of(Normal::family())),
        ("point-normal", job_of(Normal::family().spiked())),
        ("point-laplace", job_of(Laplace::family().spiked())),
        ("horseshoe", job_of(Horseshoe::family())),
        ("student-t", job_of(StudentT::family())),
        ("scale-mixture", job_of(NormalMixture::family())),
        ("unimodal", job_of(Unimodal::family())),
        ("npmle", job_of(Npmle::new())),
        ("auto", job_of(Auto::new())),
        ("auto, varying", Box::new(default)),
    ]
}

fn seconds(job: &Job, rows: usize, is_equal: bool) -> Result<f64> {
    let ((estimates, se), request) = (workload(rows, is_equal), Request::new([Column::Mean, Column::Sd, Column::Lfsr]));
    let run = || {
        let data =
            if is_equal { NormalMeans::with_common_se(&estimates, 1.0) } else { NormalMeans::new(&estimates, &se) };
        job(&data?, &request)
    };
    run()?;
    Ok(best_of((SECONDS_PER_CASE / best_of(1, run)).clamp(3.0, 300.0) as usize, run))
}

fn main() -> Result<()> {
    let (sizes, wanted) = sizes_and_names(&[1_000_000, 1000]);
    let has_word = |word: &str| arguments().iter().any(|argument| argument == word);
    let kinds_of_se: &[bool] = if has_word("unequal") { &[false] } else { &[true, false] };
    let columns: Vec<(usize, bool)> =
        sizes.iter().flat_map(|&rows| kinds_of_se.iter().map(move |&is_equal| (rows, is_equal))).collect();
    let title = |&(rows, is_equal): &(usize, bool)| {
        format!("{} rows, {} se", with_commas(rows), if is_equal { "equal" } else { "unequal" })
    };
    let unit = exp_unit();
    println!("One unit is {:.2} ns.\n", 1e9 * unit);
    print_head(&[vec!["Prior".to_owned()], columns.iter().map(title).collect()].concat());
    for (name, job) in cases().iter().filter(|(name, _)| wanted(name)) {
        let cell = |&(rows, is_equal): &(usize, bool)| {
            Ok(seconds(job, rows, is_equal)? * if has_word("ms") { 1e3 } else { 1.0 / (unit * rows as f64) })
        };
        print_row(name, columns.iter().map(cell).collect::<Result<Vec<f64>>>()?);
    }
    Ok(())
}
