//! The paths through `shrink` that go beyond one prior for independent rows, each with a table that calls for it.

use std::io::Result;
use std::path::Path;

use ebayes::numeric::Random;
use ebayes_benches::{beta, log_uniform, student};

use super::tables::{sparse, write_table};

/// Draws the cells of one row, given its number.
type DrawRow = fn(&mut Random, usize) -> Vec<f64>;

pub(crate) struct AnalysisPath {
    pub(crate) name: &'static str,
    pub(crate) usual_rows: usize,
    pub(crate) options: &'static str,
    header: &'static str,
    draw: DrawRow,
}

impl AnalysisPath {
    pub(crate) fn write(&self, rows: usize, table: usize, path: &Path) -> Result<()> {
        write_table(self.header, &self.draw, rows, table, path)
    }
}

/// An estimate of `effect` and its standard error, followed by `others`.
fn estimate(random: &mut Random, effect: f64, others: &[f64]) -> Vec<f64> {
    let se = log_uniform(random, 0.5, 2.0);
    [&[effect + se * random.normal(), se], others].concat()
}

fn plain(random: &mut Random, others: &[f64]) -> Vec<f64> {
    let effect = sparse(random);
    estimate(random, effect, others)
}

/// Random numbers that are the same for all the rows of a unit.
fn of_unit(unit: usize) -> Random {
    Random::new(0, unit as u64)
}

/// The log-normal baseline of the test of four arms that a row belongs to.
fn baseline(row: usize) -> f64 {
    (0.7 * of_unit(row / 4).normal()).exp()
}

/// A unit's effect in one of its conditions. Most of it is shared by the others.
fn shared_effect(random: &mut Random, unit: usize) -> f64 {
    sparse(&mut of_unit(unit)) * (1.0 + 0.25 * random.normal())
}

pub(crate) const PATHS: &[AnalysisPath] = &[
    AnalysisPath {
        name: "groups",
        usual_rows: 10_000,
        options: "--by group",
        header: "estimate,se,group",
        draw: |random, row| plain(random, &[(row / 100) as f64]),
    },
    AnalysisPath {
        name: "varying-se",
        usual_rows: 100_000,
        options: "",
        header: "estimate,se",
        draw: |random, _| {
            let se = log_uniform(random, 0.5, 2.0);
            vec![-1.5 * se.ln() + se * sparse(random) + se * random.normal(), se]
        },
    },
    AnalysisPath {
        name: "varying-covariates",
        usual_rows: 100_000,
        options: "--covariates x,w --vary auto",
        header: "estimate,se,x,w",
        draw: |random, _| {
            let (x, w) = (random.normal(), random.normal());
            let effect = (2.0 * x).sin() + (0.3 * w).exp() * student(random, 5.0);
            estimate(random, effect, &[x, w])
        },
    },
    AnalysisPath {
        name: "varying-rates",
        usual_rows: 100_000,
        options: "",
        header: "successes,trials",
        draw: |random, _| {
            let trials = log_uniform(random, 10.0, 1000.0).round();
            let chance = beta(random, 10.0 + 3.0 * trials.ln(), 80.0);
            vec![random.binomial(trials as u64, chance), trials]
        },
    },
    AnalysisPath {
        name: "robust",
        usual_rows: 100_000,
        options: "--intervals robust",
        header: "estimate,se",
        draw: |random, _| plain(random, &[]),
    },
    AnalysisPath {
        name: "two-arms",
        usual_rows: 10_000,
        options: "--treatment b,n --control a,n --lift relative --shipped shipped",
        header: "a,b,n,shipped",
        draw: |random, _| {
            let (trials, lift) = (log_uniform(random, 2e4, 4e5).round(), 0.02 * sparse(random));
            let [a, b] = [0.04, (0.04 * lift.exp()).min(1.0)].map(|chance| random.binomial(trials as u64, chance));
            vec![a, b, trials, f64::from(b - a > 2.0 * (a + b).sqrt())]
        },
    },
    AnalysisPath {
        name: "arms",
        usual_rows: 40_000,
        options: "--within test",
        header: "estimate,se,test",
        draw: |random, row| {
            let se = log_uniform(random, 0.075, 0.3);
            vec![baseline(row) + 0.15 * student(random, 3.0) + se * random.normal(), se, (row / 4) as f64]
        },
    },
    AnalysisPath {
        name: "rate-arms",
        usual_rows: 40_000,
        options: "--within test",
        header: "successes,trials,test",
        draw: |random, row| {
            let trials = log_uniform(random, 1500.0, 6000.0).round();
            let rate = 0.015 * baseline(row) * (0.15 * student(random, 3.0)).exp();
            vec![random.binomial(trials as u64, rate.min(1.0)), trials, (row / 4) as f64]
        },
    },
    AnalysisPath {
        name: "clusters",
        usual_rows: 40_000,
        options: "--cluster experiment",
        header: "estimate,se,experiment",
        draw: |random, row| {
            let effect = shared_effect(random, row / 4);
            estimate(random, effect, &[(row / 4) as f64])
        },
    },
    AnalysisPath {
        name: "ranks",
        usual_rows: 100_000,
        options: "--top 100 --columns post_mean,rank,rank_lower,rank_upper,p_top",
        header: "estimate,se",
        draw: |random, _| plain(random, &[]),
    },
    AnalysisPath {
        name: "rate-ranks",
        usual_rows: 10_000,
        options: "--top 100 --columns post_mean,rank,rank_lower,rank_upper,p_top",
        header: "successes,trials",
        draw: |random, _| {
            let (trials, chance) = (log_uniform(random, 10.0, 1000.0).round(), beta(random, 3.0, 20.0));
            vec![random.binomial(trials as u64, chance), trials]
        },
    },
    AnalysisPath {
        name: "conditions",
        usual_rows: 200_000,
        options: "--unit unit --condition condition",
        header: "estimate,se,unit,condition",
        draw: |random, row| {
            let effect = shared_effect(random, row / 10);
            estimate(random, effect, &[(row / 10) as f64, (row % 10) as f64])
        },
    },
    AnalysisPath {
        name: "wide-conditions",
        usual_rows: 20_000,
        options: "--estimate b_* --se s_*",
        header: "b_1,s_1,b_2,s_2,b_3,s_3,b_4,s_4,b_5,s_5",
        draw: |random, row| {
            let pair = |_| {
                let effect = shared_effect(random, row);
                estimate(random, effect, &[])
            };
            (0..5).flat_map(pair).collect()
        },
    },
];
