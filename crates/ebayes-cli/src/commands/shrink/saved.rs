//! `--save-prior` and `--load-prior`.
//!
//! The file is the library's saved prior with more keys. With groups, that prior is the fit of all the rows together,
//! and serves groups that the file does not list.

use std::any::Any;
use std::collections::HashMap;
use std::path::Path;

use ebayes::{Fit, NormalMeans, SavedPrior, WarningKind, assess};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::args::Args;
use super::batch::{Batches, Part};
use super::fitted::Fitted;
use super::kinds::{Kind, Learner};
use super::learn::{Learnt, fit_together};
use super::methods;
use super::roles::Measurement;
use crate::input::Source;
use crate::{Failure, Result};

/// The keys that the command adds.
#[derive(Serialize, Deserialize)]
struct Context {
    /// A file written by the library has none.
    data: Option<Measurement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    groups: Vec<Group>,
}

#[derive(Serialize, Deserialize)]
struct Group {
    group: Label,
    #[serde(flatten)]
    prior: SavedPrior,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a group's label must be text or a list of bytes")]
enum Label {
    Text(String),
    /// For a label that is not UTF-8.
    Bytes(Vec<u8>),
}

impl Label {
    fn new(bytes: &[u8]) -> Self {
        str::from_utf8(bytes).map_or_else(|_| Self::Bytes(bytes.into()), |text| Self::Text(text.into()))
    }

    fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// The text of the file.
pub(super) fn save<L: Kind>(args: &Args, learnt: &Learnt<L>, batches: &Batches<'_>) -> Result<String> {
    let record = |fitted: &Fitted<L>| match &fitted.prior {
        Some(prior) => Ok(SavedPrior::new(&**prior)?),
        None => Err(Failure::usage(format!("{} has no prior to save", args.model()))),
    };
    let fits = learnt.fits.iter().zip(&batches.labels).filter_map(|(fitted, label)| Some((fitted.as_ref()?, label)));
    let groups = fits.map(|(fitted, label)| Ok(Group { group: Label::new(label), prior: record(fitted)? }));
    let mut groups: Vec<Group> = groups.collect::<Result<_>>()?;
    let overall = match &groups[..] {
        [only] => only.prior.clone(),
        _ => record(&fit_together(learnt.rows.parts(), &L::learner(args)?).ok_or_else(|| {
            Failure::data("the groups cannot be fitted together, so there is no prior to save for new groups")
        })?)?,
    };
    let by = batches.roles.by.map(|column| batches.reader().header().name(column));
    if by.is_none() {
        groups.clear();
    }

    #[derive(Serialize)]
    struct File {
        #[serde(flatten)]
        overall: SavedPrior,
        #[serde(flatten)]
        context: Context,
    }
    Ok(format!(
        "{:#}\n",
        json!(File { overall, context: Context { data: Some(batches.roles.measurement), by, groups } })
    ))
}

/// The priors in a file.
pub(super) struct Loaded {
    file: String,
    overall: SavedPrior,
    groups: HashMap<Vec<u8>, SavedPrior>,
}

impl Loaded {
    /// Reads the file and checks it against the table, whose groups it names unless `--by` has.
    pub(super) fn read<L: Kind>(path: &Path, batches: &mut Batches<'_>) -> Result<Self> {
        let source = Source::open(path)?;
        let (file, text) = (source.name().to_owned(), source.text()?);
        let fault = |problem: String| Failure::data(format!("cannot load a prior from {file}: {problem}"));
        let damaged = |error: serde_json::Error| {
            fault(if error.is_data() { error.to_string() } else { format!("it is damaged, or not JSON: {error}") })
        };
        // The prior goes first, so that a newer file is refused as that.
        let overall: SavedPrior = serde_json::from_slice(&text).map_err(damaged)?;
        let Context { data, by, groups } = serde_json::from_slice(&text).map_err(damaged)?;

        if let Some(data) = data.filter(|&data| data != batches.roles.measurement) {
            return Err(fault(format!(
                "it was learnt on {}, but the table holds {}",
                json!(data),
                json!(batches.roles.measurement)
            )));
        }
        overall.to_prior::<L>().map_err(|error| fault(error.to_string()))?;
        let listed = groups.len();
        let groups: HashMap<_, _> = groups.into_iter().map(|group| (group.group.into_bytes(), group.prior)).collect();
        if groups.len() < listed {
            return Err(fault("it lists a group twice".into()));
        }
        match by {
            Some(_) if groups.is_empty() => return Err(fault("it has \"by\", but no \"groups\"".into())),
            None if !groups.is_empty() => return Err(fault("it has \"groups\", but no \"by\"".into())),
            Some(by) if batches.roles.by.is_none() => {
                let column = batches.reader().header().find(&by)?;
                let absent =
                    || fault(format!("its groups are by {by:?}, which the table lacks: name their column with --by"));
                batches.group_by(column.ok_or_else(absent)?);
            }
            _ => {}
        }
        Ok(Self { file, overall, groups })
    }

    /// Gives each of the groups with these `labels` its prior, in place of learning one.
    pub(super) fn into_learner<L: Kind>(self, labels: Vec<Vec<u8>>) -> Learner<L> {
        Box::new(move |part: &Part<L>| {
            let own = self.groups.get(&labels[part.group]);
            let saved = own.unwrap_or(&self.overall);
            let fit = assess(saved.to_prior()?, &part.data)?;
            // The other warnings are about learning a prior from these rows.
            let misfit = fit.warnings().iter().find(|warning| warning.kind() == WarningKind::PoorFit).cloned();
            let log_likelihood = fit.log_likelihood();
            let mut fitted = Fitted::from(Fit::new(fit.into_prior(), log_likelihood).with_warnings(misfit));
            fitted.name = saved.name().into();
            fitted.details.insert("loaded_from".into(), json!(self.file));
            if own.is_none() && !self.groups.is_empty() {
                fitted
                    .warnings
                    .push("no prior was saved for the group, so it takes that of all the groups together".into());
            }
            if let Some(fitted) = (&mut fitted as &mut dyn Any).downcast_mut::<Fitted<NormalMeans>>() {
                methods::use_hierarchy_rule(fitted);
            }
            Ok(fitted)
        })
    }
}
