//! Classifiers for many features and few rows.

mod bayes;
mod centroids;
mod classifier;
mod data;

pub use bayes::{BayesClassifier, BayesFit};
pub use centroids::{CentroidsFit, ShrunkenCentroids};
pub use classifier::Classifier;
pub use data::Classification;
