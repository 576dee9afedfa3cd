//! Tables and summaries on their way out.

mod destination;
mod summary;
mod table;

pub use destination::{Complete, Destination};
pub use summary::{Summary, readable, rounded};
pub use table::{Cells, Output, TableWriter, repeated_names};

/// `text` with control characters escaped, so that a file's contents cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let show = |c: char| if c.is_control() && c != '\n' { c.escape_debug().to_string() } else { c.to_string() };
    text.chars().map(show).collect()
}

/// A count with its noun, such as "1 row" or "6,033 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count as u64), if count == 1 { "" } else { "s" })
}
