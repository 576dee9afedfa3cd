//! Natural exponential families, and the data sets they define.
