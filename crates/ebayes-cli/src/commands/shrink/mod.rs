//! `ebayes shrink`.
//!
//! The first pass learns a prior, from the rows if they fit in one batch and from their digest if
//! not. The last writes each row's posterior. Ranked columns take one more pass between the two.

mod apply;
mod args;
mod batch;
mod fitted;
mod kinds;
mod learn;
mod methods;
mod roles;

use ebayes::{Counts, NormalMeans, Rates, StudentMeans, Variances};

use crate::Result;
use crate::input::{Reader, Source};
use apply::Applier;
pub(super) use args::Args;
use batch::Batches;
use kinds::Kind;
use learn::Learnt;
use roles::{Measurement, Roles};

pub(super) fn run(args: &Args) -> Result<()> {
    let source = Source::open(&args.common.file)?;
    let reader = Reader::new(&source, &args.common.reading)?;
    let roles = Roles::find(args, reader.header())?;
    let run = match roles.measurement {
        Measurement::Means if roles.has("df") => run_on::<StudentMeans>,
        Measurement::Means => run_on::<NormalMeans>,
        Measurement::Rates => run_on::<Rates>,
        Measurement::Counts => run_on::<Counts>,
        Measurement::Variances => run_on::<Variances>,
    };
    run(args, Batches::new(&source, &args.common.reading, reader, roles))
}

fn run_on<L: Kind>(args: &Args, mut batches: Batches<'_>) -> Result<()> {
    let learnt = Learnt::new(&mut batches, &L::learner(args)?, args.needs_rows())?;
    let mut summary = learnt.summary(&batches);

    let mut applier = Applier::new(args, &learnt)?;
    let mut writer = args.common.table_writer(false)?;
    applier.write(&mut batches, &mut writer)?;
    applier.describe(&batches, &mut summary);
    let page = args.common.report.as_deref().map(|path| (path, crate::report::Page::new(&summary).finish()));
    args.common.deliver(writer, &summary, page)
}
