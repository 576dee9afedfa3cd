//! The formula parser: its algebra, its refusals, its limits, and random text.

use ebayes_linear::mixed::{Formula, Frame};
use proptest::prelude::*;

use super::{cases, fit};

fn parse(text: &str) -> Formula {
    text.parse().unwrap()
}

#[test]
fn spellings_of_one_model_are_equal() {
    let pairs = [
        ("y~a*b+(1|g)", "y ~ 1 + a + b + a:b + (1 | g)"),
        ("y ~ a*b*c + (1|g)", "y ~ a + b + c + a:b + a:c + b:c + a:b:c + (1|g)"),
        ("y ~ c:(a + b) + (1|g)", "y ~ c:a + b:c + (1|g)"),
        ("y ~ a + a + a:a + (1|g) + (1|g)", "y ~ a + ((1|g))"),
        ("y ~ (1|a/b/c)", "y ~ (1|a) + (1|a:b) + (1|a:b:c)"),
        ("y ~ -1 + a + (a - 1|g)", "y ~ a + 0 + (0 + a|g)"),
        ("`y` ~ (`x` | g)", "y\n~\t(1 + x | g)"),
    ];
    for (left, right) in pairs {
        assert_eq!(parse(left), parse(right), "{left}");
    }
}

#[test]
fn columns_are_listed_with_their_roles() {
    let formula = parse("`log size` ~ größe + factor(dose) + (größe | site.id) + (1 | größe)");
    assert_eq!(formula.response(), "log size");
    assert_eq!(formula.columns(), ["größe", "dose", "site.id"]);
    assert_eq!(
        ["log size", "größe", "dose", "site.id"].map(|name| formula.is_categorical(name)),
        [false, false, true, true]
    );
}

#[test]
fn anything_else_is_named() {
    let refusals = [
        ("y ~ log(x) + (1|g)", "character 5 of the formula, the function `log()`"),
        ("log(y) ~ (1|g)", "`log()`"),
        ("y ~ (x || g)", "`||`"),
        ("y ~ x^2 + (1|g)", "`^`"),
        ("y ~ a %in% b + (1|g)", "`%in%`"),
        ("y ~ a/b + (1|g)", "`/`"),
        ("y ~ a - b + (1|g)", "`-`"),
        ("y ~ . + (1|g)", "`.`"),
        ("y ~ 2 + (1|g)", "`2`"),
        ("y ~ x | g", "parentheses"),
        ("y ~ (1|g", "`)` is missing"),
        ("y ~ (1|a + b)", "`+` is where `)`"),
        ("y ~ x * (1|g)", "only be added"),
        ("y ~ ((1|a)|b)", "inside another"),
        ("y ~ (0|g)", "neither"),
        ("y ~ `x + (1|g)", "backtick"),
        ("y ~ y + (1|g)", "both sides"),
        ("y ~ x", "no random effect"),
        ("y x", "`~`"),
        ("", "response"),
    ];
    let names = |count: usize, symbol: &str| (0..count).map(|i| format!("x{i}")).collect::<Vec<_>>().join(symbol);
    let excesses = [
        (format!("y ~ {}", "(".repeat(9000)), "32 levels"),
        (format!("y ~ {}", "(".repeat(1_000_000)), "10000 characters"),
        (format!("y ~ {}", names(60, "*")), "1000 terms"),
        (format!("y ~ ({0}):({0})", names(600, "+")), "1000 terms"),
        (format!("y ~ {}", names(1000, ":")), "16 variables"),
        (format!("y ~ (1|{})", names(1000, "/")), "16 variables"),
    ];
    for (text, cause) in refusals.map(|(text, cause)| (text.to_owned(), cause)).into_iter().chain(excesses) {
        let message = text.parse::<Formula>().unwrap_err().to_string();
        assert!(message.contains(cause), "{text:.40}: {message}");
    }
}

/// Sums that follow the grammar, though some break its rules on what may be multiplied.
fn sums() -> impl Strategy<Value = String> {
    "a|b|x|g|0|1|factor\\(x\\)".prop_recursive(4, 10, 2, |inner| {
        prop_oneof![
            (inner.clone(), "[+++*:]", inner.clone()).prop_map(|(left, symbol, right)| left + &symbol + &right),
            (inner, "(\\|[ag]([:/]b)?)?").prop_map(|(inside, grouping)| format!("({inside}{grouping})")),
        ]
    })
}

proptest! {
    #![proptest_config(cases(20_000))]

    #[test]
    fn any_text_is_parsed_or_refused(text in "(y ?~)?([-~+*:/|()`01 .xg]|factor\\(|\\(1\\|g\\)|\\PC){0,16}") {
        match text.parse::<Formula>() {
            Ok(formula) => prop_assert!(formula.columns().iter().all(|&column| text.contains(column))),
            Err(error) => prop_assert!(error.to_string().contains("formula")),
        }
    }
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn any_model_is_fitted_or_refused(sum in sums()) {
        let rows = || (0..36).map(f64::from);
        let frame = Frame::new()
            .with_numbers("y", rows().map(|row| (row * row).sin()))
            .with_numbers("x", rows().map(|row| row % 2.0))
            .with_numbers("g", rows().map(|row| row % 5.0))
            .with_labels("a", rows().map(|row| (row < 15.0).to_string()))
            .with_numbers("b", rows().map(|row| row % 3.0));
        if let Ok(fit) = fit(&format!("y ~ {sum} + (1 | g)"), &frame) {
            prop_assert_eq!(fit.predict(&frame).unwrap().len(), 36);
        }
    }
}
