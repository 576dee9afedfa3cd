//! Recursive descent over the grammar below, expanding products as it goes.
//!
//! ```text
//! formula     = name "~" sum
//! sum         = item { "+" item | "-" "1" }
//! item        = "0" | "1" | "-" "1" | product
//! product     = interaction { "*" interaction }
//! interaction = atom { ":" atom }
//! atom        = variable | "(" sum [ "|" grouping ] ")"
//! grouping    = variable { ( ":" | "/" ) variable }
//! variable    = name | "factor" "(" name ")"
//! ```

use std::collections::BTreeSet;

use ebayes_core::{Error, Result};

use super::tokens::{Token, error_at, tokenize};
use super::{Formula, Predictors, RandomTerm, Term, Variable};

const MOST_CHARACTERS: usize = 10_000;
const MOST_NESTING: usize = 32;
const MOST_TERMS: usize = 1000;
const MOST_IN_INTERACTION: usize = 16;

pub(super) fn parse(text: &str) -> Result<Formula> {
    if text.chars().nth(MOST_CHARACTERS).is_some() {
        return Err(Error::unsuitable(format!("the formula is longer than the limit of {MOST_CHARACTERS} characters")));
    }
    let mut parser = Parser { tokens: tokenize(text)?, next: 0, depth: 0, variables: Vec::new() };
    let response = parser.name("the response's name")?.to_owned();
    parser.expect("~")?;
    let mut sum = parser.sum()?;
    if parser.peek() != Token::End {
        return Err(parser.unexpected("`+`"));
    }
    if sum.random.is_empty() {
        return Err(Error::unsuitable("the formula has no random effect, such as `(1 | group)`"));
    }
    if parser.variables.iter().any(|variable| variable.column == response) {
        return Err(Error::unsuitable(format!("the response `{response}` is on both sides of the formula")));
    }
    let random = std::mem::take(&mut sum.random);
    Ok(Formula { response, variables: parser.variables, fixed: sum.into_predictors(), random })
}

/// What a stretch of the formula expands to.
#[derive(Default)]
struct Sum {
    /// The last word on the intercept, if there was one.
    intercept: Option<bool>,
    terms: Vec<Term>,
    random: Vec<RandomTerm>,
}

impl Sum {
    fn into_predictors(mut self) -> Predictors {
        self.terms.sort_by_key(Term::len);
        Predictors { intercept: self.intercept.unwrap_or(true), terms: self.terms }
    }
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, usize)>,
    next: usize,
    depth: usize,
    variables: Vec<Variable>,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<Sum> {
        let mut sum = Sum::default();
        loop {
            let item = self.item()?;
            sum = self.add(sum, item)?;
            if !self.take("+") && self.peek() != Token::Symbol("-") {
                return Ok(sum);
            }
        }
    }

    fn item(&mut self) -> Result<Sum> {
        let (intercept, tokens) = match &self.tokens[self.next..] {
            [(Token::Number("1"), _), ..] => (true, 1),
            [(Token::Number("0"), _), ..] => (false, 1),
            [(Token::Symbol("-"), _), (Token::Number("1"), _), ..] => (false, 2),
            _ => return self.product(),
        };
        self.next += tokens;
        Ok(Sum { intercept: Some(intercept), ..Sum::default() })
    }

    fn product(&mut self) -> Result<Sum> {
        let mut product = self.interaction()?;
        while self.take("*") {
            let factor = self.interaction()?;
            let crossed = self.multiply(&product, &factor)?;
            product = self.add(self.add(product, factor)?, crossed)?;
        }
        Ok(product)
    }

    fn interaction(&mut self) -> Result<Sum> {
        let mut interaction = self.atom()?;
        while self.take(":") {
            let factor = self.atom()?;
            interaction = self.multiply(&interaction, &factor)?;
        }
        Ok(interaction)
    }

    fn atom(&mut self) -> Result<Sum> {
        if !self.take("(") {
            return Ok(Sum { terms: vec![Term::from([self.variable()?])], ..Sum::default() });
        }
        self.depth += 1;
        self.limit(self.depth, MOST_NESTING, "levels of parentheses")?;
        let mut inside = self.sum()?;
        if self.take("|") {
            inside = self.grouping(inside)?;
        }
        self.expect(")")?;
        self.depth -= 1;
        Ok(inside)
    }

    fn grouping(&mut self, effects: Sum) -> Result<Sum> {
        if !effects.random.is_empty() {
            return Err(self.error_before("one random effect is inside another"));
        }
        let predictors = effects.into_predictors();
        if !predictors.intercept && predictors.terms.is_empty() {
            return Err(self.error_before("a random effect has neither an intercept nor a slope"));
        }
        let (mut random, mut grouping) = (Vec::new(), Term::new());
        loop {
            grouping.insert(self.variable()?);
            self.limit(grouping.len(), MOST_IN_INTERACTION, "variables in one interaction")?;
            if self.take(":") {
                continue;
            }
            if random.last().is_none_or(|last: &RandomTerm| last.grouping != grouping) {
                random.push(RandomTerm { predictors: predictors.clone(), grouping: grouping.clone() });
            }
            if !self.take("/") {
                return Ok(Sum { random, ..Sum::default() });
            }
        }
    }

    fn variable(&mut self) -> Result<usize> {
        let as_factor = matches!(self.tokens[self.next..], [(Token::Name("factor"), _), (Token::Symbol("("), _), ..]);
        if as_factor {
            self.next += 2;
        }
        let variable = Variable { column: self.name("a column's name")?.to_owned(), as_factor };
        if as_factor {
            self.expect(")")?;
        }
        Ok(self.variables.iter().position(|known| *known == variable).unwrap_or_else(|| {
            self.variables.push(variable);
            self.variables.len() - 1
        }))
    }

    fn name(&mut self, wanted: &str) -> Result<&'a str> {
        let Token::Name(name) = self.peek() else { return Err(self.unexpected(wanted)) };
        self.next += 1;
        if self.peek() == Token::Symbol("(") {
            let problem = format!("the function `{name}()` is not supported: put its values in a column");
            return Err(self.error_before(&problem));
        }
        Ok(name)
    }

    fn add(&self, mut sum: Sum, other: Sum) -> Result<Sum> {
        sum.intercept = other.intercept.or(sum.intercept);
        let mut seen: BTreeSet<&Term> = sum.terms.iter().collect();
        let new: Vec<Term> = other.terms.iter().filter(|&term| seen.insert(term)).cloned().collect();
        sum.terms.extend(new);
        for term in other.random {
            if !sum.random.contains(&term) {
                sum.random.push(term);
            }
        }
        let in_random: usize = sum.random.iter().map(|term| term.predictors.terms.len().max(1)).sum();
        self.limit(sum.terms.len() + in_random, MOST_TERMS, "terms")?;
        Ok(sum)
    }

    fn multiply(&self, left: &Sum, right: &Sum) -> Result<Sum> {
        if [left, right].iter().any(|sum| sum.intercept.is_some() || !sum.random.is_empty()) {
            return Err(self.error_before("`0`, `1` and random effects can only be added, not used with `*` or `:`"));
        }
        self.limit(left.terms.len() * right.terms.len(), MOST_TERMS, "terms")?;
        let terms: Vec<Term> = left.terms.iter().flat_map(|a| right.terms.iter().map(move |b| a | b)).collect();
        let order = terms.iter().map(Term::len).max().unwrap_or(0);
        self.limit(order, MOST_IN_INTERACTION, "variables in one interaction")?;
        self.add(Sum::default(), Sum { terms, ..Sum::default() })
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next].0
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = self.peek() == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn limit(&self, count: usize, most: usize, things: &str) -> Result<()> {
        if count <= most { Ok(()) } else { Err(self.error_before(&format!("the limit of {most} {things} is passed"))) }
    }

    /// An error at the token just taken.
    fn error_before(&self, problem: &str) -> Error {
        error_at(self.tokens[self.next.saturating_sub(1)].1, problem)
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let (token, position) = self.tokens[self.next];
        let problem = match token {
            Token::End => format!("{wanted} is missing"),
            Token::Symbol("||") => "`||` is not supported: write `(x || g)` as `(1 | g) + (0 + x | g)`".into(),
            Token::Symbol("|") if self.depth == 0 => "`|` needs parentheses, as in `(1 | group)`".into(),
            Token::Symbol("/") => "`/` is only supported between groups, as in `(1 | a/b)`".into(),
            Token::Symbol("-") => "`-` is only supported in `- 1`: put a name that holds one in backticks".into(),
            Token::Symbol(".") => "`.` is not supported: name the columns".into(),
            Token::Symbol(text) if !"~+*:|()".contains(text) => format!("`{text}` is not supported"),
            Token::Symbol(text) | Token::Name(text) | Token::Number(text) => {
                format!("`{text}` is where {wanted} should be")
            }
        };
        error_at(position, &problem)
    }
}
