use std::fmt::{self, Display};

use serde_json::{Map, Value, json};

use super::counted;

/// The longest list that the readable summary spells out.
const LONGEST_LIST: usize = 12;

/// What a run found: short text for people, and JSON for programs.
#[derive(Clone, Debug)]
pub struct Summary {
    title: String,
    rows: usize,
    rows_used: usize,
    values: Map<String, Value>,
    lines: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl Summary {
    /// A summary headed by `title`, of a table of which `rows_used` rows entered the analysis.
    pub fn new(title: impl Into<String>, rows: usize, rows_used: usize) -> Self {
        Self { title: title.into(), rows, rows_used, values: Map::new(), lines: Vec::new(), warnings: Vec::new() }
    }

    /// Adds a value to both forms. In JSON a number that is not finite is `null`.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        let value = value.into();
        self.say(&key.replace('_', " "), readable(&value)).record(key, value)
    }

    /// Adds a value to the JSON alone.
    pub fn record(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.values.insert(key.into(), value.into());
        self
    }

    /// Adds a line to the readable form alone.
    pub fn say(&mut self, label: &str, text: impl Display) -> &mut Self {
        self.lines.push((label.into(), text.to_string()));
        self
    }

    /// Adds a warning, unless it is there already.
    pub fn warn(&mut self, warning: impl Display) -> &mut Self {
        let warning = warning.to_string();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
        self
    }

    /// Adds each of `warnings`.
    pub fn warn_all(&mut self, warnings: impl IntoIterator<Item: Display>) -> &mut Self {
        warnings.into_iter().fold(self, Self::warn)
    }

    /// The heading.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The rows in the table.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The rows that entered the analysis.
    pub fn rows_used(&self) -> usize {
        self.rows_used
    }

    /// The readable lines, as label and text.
    pub fn lines(&self) -> &[(String, String)] {
        &self.lines
    }

    /// The warnings.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The warnings as they are printed.
    pub fn warning_lines(&self) -> String {
        self.warnings.iter().map(|warning| format!("warning: {warning}\n")).collect()
    }

    /// The JSON form.
    pub fn to_json(&self) -> String {
        let mut object =
            Map::from_iter([("rows".into(), json!(self.rows)), ("rows_used".into(), json!(self.rows_used))]);
        object.extend(self.values.clone());
        object.insert("warnings".into(), json!(self.warnings));
        format!("{:#}\n", Value::Object(object))
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.title, counted(self.rows, "row"))?;
        if self.rows_used != self.rows {
            write!(f, ", {} used", indicatif::HumanCount(self.rows_used as u64))?;
        }
        writeln!(f)?;
        let width = self.lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0).min(40);
        for (label, text) in &self.lines {
            writeln!(f, "  {label:width$}  {text}")?;
        }
        f.write_str(&self.warning_lines())
    }
}

/// Any value as a short line of text.
pub fn readable(value: &Value) -> String {
    let nested = |value: &Value| match value {
        Value::Array(_) | Value::Object(_) => format!("({})", readable(value)),
        _ => readable(value),
    };
    match value {
        Value::Null => "none".into(),
        Value::Bool(answer) => if *answer { "yes" } else { "no" }.into(),
        Value::Number(number) if number.is_f64() => number.as_f64().map(rounded).unwrap_or_default(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.len() > LONGEST_LIST => counted(items.len(), "value"),
        Value::Array(items) => items.iter().map(nested).collect::<Vec<_>>().join(", "),
        Value::Object(entries) if entries.len() > LONGEST_LIST => counted(entries.len(), "value"),
        Value::Object(entries) => {
            entries.iter().map(|(key, value)| format!("{key} {}", nested(value))).collect::<Vec<_>>().join(", ")
        }
    }
}

/// A number for reading: six significant digits, and in large numbers two decimals.
pub fn rounded(value: f64) -> String {
    let digits = if (1e3..1e12).contains(&value.abs()) { format!("{value:.2}") } else { format!("{value:.5e}") };
    let value: f64 = digits.parse().unwrap_or(value);
    if value == 0.0 || (1e-4..1e12).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}
