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
mod report;
mod roles;
mod rule;
mod saved;

use ebayes::{Counts, NormalMeans, Rates, StudentMeans, Variances};

use crate::input::{Reader, Source};
use crate::output::Destination;
use crate::{Common, Result};
use apply::Applier;
pub(super) use args::Args;
use batch::Batches;
use learn::Learnt;
use report::{Drawn, Sample};
use roles::{Measurement, Roles};
use saved::Loaded;

pub(super) fn run(args: &Args) -> Result<()> {
    let Common { output, summary, report, .. } = &args.common;
    Destination::check([output, summary, report, &args.save_prior].into_iter().flatten())?;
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

fn run_on<L: Drawn>(args: &Args, mut batches: Batches<'_>) -> Result<()> {
    let learnt = match &args.load_prior {
        Some(path) => {
            let loaded = Loaded::read::<L>(path, &mut batches)?;
            Learnt::read(&mut batches, args.needs_rows())?
                .fit(&batches, &loaded.into_learner(batches.labels.clone()))?
        }
        None => {
            args.refuse_misplaced()?;
            let learner = L::learner(args)?;
            Learnt::read(&mut batches, args.needs_rows())?.fit(&batches, &learner)?
        }
    };
    let mut files = Vec::new();
    if let Some(path) = &args.save_prior {
        files.push((path.as_path(), saved::save(args, &learnt, &batches)?));
    }
    let mut summary = learnt.summary(&batches);

    let mut applier = Applier::new(args, &learnt)?;
    let mut writer = args.common.table_writer(!files.is_empty())?;
    let mut report = args.common.report.as_deref().map(|path| (path, Sample::new(args, &learnt, batches.roles.by)));
    applier
        .write(&mut batches, &mut writer, |batch| report.iter_mut().try_for_each(|(_, sample)| sample.add(batch)))?;
    applier.describe(&batches, &mut summary);
    if let Some((path, sample)) = report {
        files.push((path, sample.page(&summary, &batches)?));
    }
    args.common.deliver(writer, &summary, files)
}
