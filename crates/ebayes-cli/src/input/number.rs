//! Cells as numbers: decimal points and commas, grouped thousands, and the spellings of missing.

/// In lower case. The later ones are spreadsheets' errors.
const MISSING: [&str; 21] = [
    "", "na", "nan", "n/a", "n.a.", "<na>", "null", "none", "missing", ".", "-", "--", "\u{2013}", "\u{2014}", "?",
    "\\n", "#n/a", "#na", "#div/0!", "#num!", "#value!",
];
/// What stands between thousands, besides points and commas.
const GAPS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
    /// Nothing has shown which, so 1,234 is refused.
    #[value(skip)]
    LikelyPoint,
    /// Nothing has shown which, and semicolons hint at commas, so 1.234 is refused too.
    #[value(skip)]
    Unknown,
}

impl Decimal {
    /// The mark that most of the unambiguous `cells` use.
    pub(super) fn shown_by<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let vote = |cell| i64::from(with_mark(cell, '.').is_some()) - i64::from(with_mark(cell, ',').is_some());
        match cells.filter(|cell| memchr::memchr2(b'.', b',', cell).is_some()).map(vote).sum::<i64>() {
            0 => None,
            1.. => Some(Self::Point),
            _ => Some(Self::Comma),
        }
    }

    /// The cell's value, NaN if it is missing, or what is wrong with it.
    #[inline]
    pub(super) fn parse(self, cell: &[u8]) -> Result<f64, &'static str> {
        if (matches!(self, Self::Point | Self::LikelyPoint) || !cell.contains(&b'.'))
            && let Ok(value) = fast_float2::parse(cell)
        {
            return Ok(value);
        }
        self.parse_unusual(cell)
    }

    fn parse_unusual(self, cell: &[u8]) -> Result<f64, &'static str> {
        if is_missing(cell) {
            return Ok(f64::NAN);
        }
        match (self, with_mark(cell, '.'), with_mark(cell, ',')) {
            (_, None, None) => Err("is not a number"),
            (Self::Point, point, _) => point.ok_or("has a decimal comma, but the other numbers have points"),
            (Self::Comma, _, comma) => comma.ok_or("has a decimal point, but the other numbers have commas"),
            (Self::LikelyPoint, Some(point), _) if !cell.contains(&b',') => Ok(point),
            (_, Some(point), Some(comma)) if point != comma => {
                Err("could be a fraction or thousands; say which with --decimal point or --decimal comma")
            }
            (_, Some(value), _) | (_, _, Some(value)) => Ok(value),
        }
    }
}

/// Whether the cell is a number under either decimal mark.
pub fn is_number(cell: &[u8]) -> bool {
    ['.', ','].iter().any(|&mark| with_mark(cell, mark).is_some_and(|value| !value.is_nan()))
}

pub(super) fn is_missing(cell: &[u8]) -> bool {
    trimmed(cell).is_some_and(|text| MISSING.iter().any(|spelling| text.eq_ignore_ascii_case(spelling)))
}

fn trimmed(cell: &[u8]) -> Option<&str> {
    str::from_utf8(cell).ok().map(str::trim)
}

fn with_mark(cell: &[u8], mark: char) -> Option<f64> {
    let text = trimmed(cell)?.replace('\u{2212}', "-");
    let (whole, fraction) = text.split_once(mark).map_or((text.as_str(), None), |(whole, rest)| (whole, Some(rest)));
    let is_gap = |c: char| c == '.' || c == ',' || GAPS.contains(&c);
    if whole.contains(is_gap) {
        let mut groups = whole.trim_start_matches(['+', '-']).split(is_gap);
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let leads = |group: &str| (1..=3).contains(&group.len()) && is_digits(group) && !group.starts_with('0');
        if !(groups.next().is_some_and(leads) && groups.all(|group| group.len() == 3 && is_digits(group))) {
            return None;
        }
    }
    let mut plain = whole.replace(is_gap, "");
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    fast_float2::parse(plain).ok()
}
