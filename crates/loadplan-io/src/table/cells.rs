//! What the cells of a column show about it, whatever its name.

use super::heading::{Heading, lists};
use super::number::is_number;
use super::unit::{self, Unit};

/// Later cells are not searched for a unit, which is slow. A reader still refuses one that it meets.
const AMOUNTS_EXAMINED: usize = 1_000;

/// As in `0.34 USD per hour`. A longer cell is a description.
const MOST_WORDS_AFTER: usize = 3;

/// A cell that holds a number with text around it, as in `$0.34`, `16 GiB` and `Up to 10 Gigabit`.
pub(crate) struct Amount<'a> {
    pub number: &'a str,
    /// Whether the number is only a bound or an estimate.
    pub is_rough: bool,
    currency: &'a str,
    pub after: &'a str,
}

impl<'a> Amount<'a> {
    pub fn split(cell: &'a str) -> Option<Self> {
        // Most cells are plain numbers, which need no search.
        if cell.parse().is_ok_and(f64::is_finite) {
            return Some(Self { number: cell, is_rough: false, currency: "", after: "" });
        }
        let start = cell.find(|c: char| c.is_ascii_digit())?;
        let (before, rest) = cell.split_at(cell[..start].trim_end_matches(['-', '.']).len());
        let before = before.trim();
        let is_rough = lists("~ < > ≤ ≥", before) || before.eq_ignore_ascii_case("up to");
        let currency = if is_rough { "" } else { before };
        if !currency.is_empty() {
            unit::currency(currency)?;
        }
        let is_inside = |c: char| c.is_ascii_digit() || c.is_whitespace() || ".,'’+-eE".contains(c);
        let run = &rest[..rest.find(|c| !is_inside(c)).unwrap_or(rest.len())];
        let (number, after) =
            rest.split_at(run.trim_end_matches(|c: char| !c.is_ascii_digit()).len());
        let is_prose = after.split_whitespace().nth(MOST_WORDS_AFTER).is_some();
        (is_number(number) && !is_prose).then_some(Self { number, is_rough, currency, after })
    }

    pub fn is_plain(&self) -> bool {
        self.currency.is_empty() && self.after.is_empty()
    }

    /// The unit, if it is known, and the currency.
    pub fn unit(&self) -> (Option<Unit>, Option<char>) {
        let words = Heading::new(&format!("{} {}", self.currency, self.after));
        (Unit::parse(&words.letters, words.currency), words.currency)
    }
}

/// The seconds in a time that is written in several parts.
pub(crate) fn compound_seconds(cell: &str) -> Option<f64> {
    clock_seconds(cell).or_else(|| summed_seconds(cell))
}

/// The seconds in `1h 5m` or `0m1.5s`. There are two parts or more, in falling units, since a lone `5m` need not be a time.
fn summed_seconds(cell: &str) -> Option<f64> {
    let (mut rest, mut parts) = (cell, Vec::<(f64, f64)>::new());
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let number = number.parse().ok()?;
        let (word, after) = after.split_at(after.find(char::is_numeric).unwrap_or(after.len()));
        let unit = match word.trim() {
            "d" | "day" => unit::time("days"),
            "m" => unit::time("min"),
            word => unit::time(word),
        }?;
        parts.push((unit.apply(1.0), unit.apply(number)));
        rest = after;
    }
    let is_compound = parts.len() > 1 && parts.is_sorted_by(|a, b| a.0 > b.0);
    is_compound.then(|| parts.iter().map(|(_, seconds)| seconds).sum())
}

/// The seconds in `0:01:30`, or in Slurm's `2-00:01:30`, which starts with days.
fn clock_seconds(cell: &str) -> Option<f64> {
    let (rest, seconds) = cell.rsplit_once(':')?;
    let (rest, minutes) = rest.split_once(':').filter(|(_, minutes)| minutes.len() == 2)?;
    let (days, hours) = rest.split_once('-').unwrap_or(("0", rest));
    let [days, hours, minutes] =
        [days, hours, minutes].map(|part| part.parse::<u32>().ok().map(f64::from));
    let has_two_digits = seconds.bytes().take_while(u8::is_ascii_digit).count() == 2;
    let seconds = seconds.parse().ok().filter(|seconds: &f64| has_two_digits && *seconds < 60.0)?;
    Some(((days? * 24.0 + hours?) * 60.0 + minutes?) * 60.0 + seconds)
}

/// The digits of a count that is written as `4x` or `×4`. `x86` is a name.
pub(crate) fn multiplier(cell: &str) -> Option<&str> {
    let digits = cell.strip_suffix(['x', '×']).or(cell.strip_prefix('×'))?.trim();
    digits.parse::<u32>().is_ok().then_some(digits)
}

#[derive(Clone, Default)]
pub(crate) struct Cells {
    /// Whether a cell is written as a count, as in `4x`.
    pub has_multiplier: bool,
    /// Whether a cell is a number and nothing else.
    pub has_number: bool,
    /// Whether a cell has letters and is no amount.
    has_text: bool,
    /// Whether a cell has a fraction with two decimals or more, as prices do and counts do not.
    pub has_cents: bool,
    /// The unit of the first cell that has a unit.
    pub unit: Option<Unit>,
    pub currency: Option<char>,
    /// How many cells hold an amount other than 0, up to `AMOUNTS_EXAMINED`.
    amounts: usize,
}

impl Cells {
    /// Whether anything would be lost with the column.
    pub fn has_amount(&self) -> bool {
        self.amounts > 0
    }

    pub fn is_text(&self) -> bool {
        self.has_text && !self.has_number && self.unit.is_none()
    }

    pub fn learn(&mut self, cell: &str) {
        self.has_multiplier |= multiplier(cell).is_some();
        if self.amounts == AMOUNTS_EXAMINED {
            self.has_number = self.has_number || is_number(cell);
        } else if let Some(seconds) = compound_seconds(cell) {
            self.amounts += usize::from(seconds > 0.0);
            self.unit = self.unit.take().or_else(|| Unit::parse("s", None));
        } else if let Some(amount) = Amount::split(cell) {
            let has_figure = |digits: &str| digits.contains(|c| ('1'..='9').contains(&c));
            self.amounts += usize::from(has_figure(amount.number));
            self.has_number = self.has_number || is_number(cell);
            let (whole, decimals) = amount.number.rsplit_once(['.', ',']).unwrap_or_default();
            let may_be_thousands = decimals.len() == 3 && whole != "0" && cell.contains(',');
            self.has_cents |= amount.is_plain()
                && decimals.len() > 1
                && has_figure(decimals)
                && !may_be_thousands;
            if !amount.is_plain() && self.unit.is_none() && has_figure(amount.number) {
                (self.unit, self.currency) = amount.unit();
            }
        } else {
            self.has_text = self.has_text || cell.contains(char::is_alphabetic);
        }
    }
}
