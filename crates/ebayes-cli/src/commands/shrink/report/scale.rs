//! Each kind of data on one scale: the raw estimate of a row's effect.

use ebayes::{Counts, Means, NormalMeans, Rates, StudentMeans, Variances};

use super::super::kinds::Kind;

/// A row as the arguments of [`Kind::build`]: the measurement, and then what sets its noise.
pub(super) type Inputs = [f64; 3];

/// A kind of data that the report can draw.
pub(in super::super) trait Drawn: Kind {
    /// What a raw estimate is called.
    const RAW: &str;
    /// What it estimates.
    const EFFECT: &str;
    /// Whether the measurement is a count, and the raw estimate that count over the second input.
    const IS_COUNT: bool = false;

    fn inputs(&self, row: usize) -> Inputs;

    /// A data set of one row.
    fn from_inputs(inputs: Inputs) -> ebayes::Result<Self> {
        Self::build(&inputs.map(|input| vec![input]), None)
    }

    /// The row with the same noise and the largest raw estimate that is at most `raw`, if there is one.
    fn at_most(inputs: Inputs, raw: f64) -> Option<Self> {
        let measurement = if Self::IS_COUNT { (raw * inputs[1]).floor() } else { raw };
        Self::from_inputs([measurement, inputs[1], inputs[2]]).ok()
    }
}

impl Drawn for NormalMeans {
    const RAW: &str = "estimate";
    const EFFECT: &str = "true effect";

    fn inputs(&self, row: usize) -> Inputs {
        [self.estimates()[row], self.se(row), 0.0]
    }
}

impl Drawn for StudentMeans {
    const RAW: &str = "estimate";
    const EFFECT: &str = "true effect";

    fn inputs(&self, row: usize) -> Inputs {
        [self.estimates()[row], self.se(row), self.df(row)]
    }
}

impl Drawn for Rates {
    const RAW: &str = "observed rate";
    const EFFECT: &str = "true rate";
    const IS_COUNT: bool = true;

    fn inputs(&self, row: usize) -> Inputs {
        [self.successes()[row], self.successes()[row] + self.failures()[row], 0.0]
    }
}

impl Drawn for Counts {
    const RAW: &str = "observed rate";
    const EFFECT: &str = "true rate";
    const IS_COUNT: bool = true;

    fn inputs(&self, row: usize) -> Inputs {
        [self.counts()[row], self.exposure(row), 0.0]
    }
}

impl Drawn for Variances {
    const RAW: &str = "sample variance";
    const EFFECT: &str = "true variance";

    fn inputs(&self, row: usize) -> Inputs {
        [self.variances()[row], self.df(row), 0.0]
    }
}
