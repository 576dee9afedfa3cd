//! The page that `--report` writes: one HTML file that needs no other, and stays under 2 MB.
//!
//! A subcommand starts a [`Page`] from its summary, and adds sentences, [`Plot`]s and [`Grid`]s in reading order:
//!
//! ```text
//! Page::new(summary)
//!     .text("The level fell by a quarter around 1899.")
//!     .plot(Plot::new("The series", "year", "flow").with(Mark::line(points)), "The line is the smoothed level.")
//!     .heading("Variances")
//!     .grid(Grid::new(["source", "variance"]).row([Cell::from("noise"), 15099.0.into()]))
//!     .finish()
//! ```
//!
//! Every string is shown as text, so users' labels need no care.

mod grid;
mod page;

pub use ebayes_plot::{Color, Mark, Plot};
pub use grid::{Cell, Grid};
pub use page::Page;

/// A number for a sentence: three significant digits, or all the whole ones.
pub fn brief(value: f64) -> String {
    significant(value, 3)
}

/// A share as a percentage, which is 0% or 100% only if the share is exactly so.
pub fn percent(share: f64) -> String {
    if share > 0.9995 && share < 1.0 { "over 99.9%".into() } else { format!("{}%", brief(100.0 * share)) }
}

fn significant(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    match value.abs() {
        0.0 => "0".into(),
        size if (10f64.powi(digits as i32)..1e9).contains(&size) => format!("{value:.0}"),
        1e-4..1e9 => scientific.parse().unwrap_or(value).to_string(),
        _ => scientific,
    }
}

/// `text` cut to `most` characters and escaped.
fn escaped(text: &str, most: usize) -> String {
    let mut short: String = text.chars().take(most).collect();
    if short.len() < text.len() {
        short.push('…');
    }
    html_escape::encode_text(&crate::output::printable(&short)).into_owned()
}
