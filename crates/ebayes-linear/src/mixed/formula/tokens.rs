//! The words of a formula.

use ebayes_core::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    Number(&'a str),
    Symbol(&'a str),
    End,
}

/// An error about the formula at a character counted from 1.
pub(super) fn error_at(position: usize, problem: &str) -> Error {
    Error::unsuitable(format!("at character {position} of the formula, {problem}"))
}

/// The tokens with their positions, ending in [`Token::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<(Token<'_>, usize)>> {
    let in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let mut tokens = Vec::new();
    let (mut rest, mut position) = (text, 1);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '`' => 2 + rest[1..].find('`').ok_or_else(|| error_at(position, "a backtick is never closed"))?,
            _ if in_name(first) => rest.find(|c| !in_name(c)).unwrap_or(rest.len()),
            _ => ["||", "**", "%in%"].iter().find(|long| rest.starts_with(*long)).map_or(first.len_utf8(), |s| s.len()),
        };
        let word = &rest[..length];
        if first == '`' {
            tokens.push((Token::Name(&word[1..length - 1]), position));
        } else if first.is_ascii_digit() && word.parse::<f64>().is_ok() {
            tokens.push((Token::Number(word), position));
        } else if in_name(first) && word != "." {
            tokens.push((Token::Name(word), position));
        } else if !first.is_whitespace() {
            tokens.push((Token::Symbol(word), position));
        }
        position += word.chars().count();
        rest = &rest[length..];
    }
    tokens.push((Token::End, position));
    Ok(tokens)
}
