//! Asking the user about a column whose unit is not clear, or that would be lost.

use itertools::Itertools;
use loadplan_core::solver::list_briefly;

use super::column::Column;
use super::layout::Layout;
use super::role::{Ask, Holds, Role, Several};
use super::unit::{Quantity, Unit};
use crate::error::{Error, excerpt};

/// No plan depends on a column with one of these words: it is a bound, a record, or a `unitOfMeasure`.
const UNRELATED: &str = "tdp tgp timelimit timeout uptime age version notes measure";

/// With one of these words, a column only describes another: `power_std` beside `power`.
const STATISTICS: &str = "std stdev stddev sd stderr deviation variance error err min max minimum maximum \
    median peak p50 p90 p95 p99 percent relative normalized normalised efficiency cap limit rated state mode";

impl Layout<'_> {
    /// Checks that every role is clear and that no column would be lost, and tells the user's observer.
    pub fn confirm(&self) -> Result<(), Error> {
        for column in &self.columns {
            let Some(role) = &column.role else { continue };
            if !self.has_clear_unit(column, role) {
                return Err(self.ask(column, "has no clear unit", &[role.example()]));
            }
            let first =
                if role.several == Several::AllCount { column } else { self.required(role)? };
            if first.index != column.index {
                let (first, gives) = (first.quoted(), role.gives);
                let message = format!(
                    "{first} and {} both give {gives}; choose one with `Columns::with`",
                    column.quoted()
                );
                return Err(self.refuse(message).in_column(&column.heading.text));
            }
        }
        // What the reader cannot do without comes first, and often settles the other questions.
        let is_missing = |role: &&Role| role.is_required && self.get(role).is_none();
        let (missing, others): (Vec<_>, Vec<_>) = self.roles.iter().partition(is_missing);
        self.ask_about_unused(&missing)?;
        missing.first().map(|role| self.required(role)).transpose()?;
        self.ask_about_unused(&others)?;
        self.options.report(&self.columns);
        Ok(())
    }

    /// The columns without a role that a plan could depend on.
    pub fn unused(&self) -> impl Iterator<Item = &Column> {
        let unused = self.columns.iter().filter(|column| column.is_free() && !column.is_understood);
        unused.filter(|column| !column.heading.has_word(UNRELATED))
    }

    /// An error that says what is unclear about a column, and the calls that settle it.
    pub fn ask(&self, column: &Column, doubt: &str, meanings: &[String]) -> Error {
        let (name, leave_out) = (excerpt(&column.heading.text), column.how_to_leave_out());
        let mut calls = format!("`Columns::with({name:?}, {:?})`", meanings[0]);
        if meanings.len() > 1 {
            calls += &format!(" (or {:?})", meanings[1..].iter().format(" or "));
        }
        let message =
            format!("the column `{name}` {doubt}; say what it is, as with {calls}, or {leave_out}");
        self.refuse(message).in_column(&column.heading.text)
    }

    fn has_clear_unit(&self, column: &Column, role: &Role) -> bool {
        let unit = match (&column.unit, role.holds) {
            (_, Holds::Text | Holds::Numbers | Holds::Amounts([])) => return true,
            (None, _) => return !role.needs_unit && !column.heading.has_unknown_brackets,
            (Some(unit), _) => unit,
        };
        // In a heading, `min` may be a minimum if the time is a brief one, or if there is a `max` too.
        let is_min = unit.symbol.eq_ignore_ascii_case("min") && !column.has_unit_in_cells;
        let maximum = column.heading.stem() + "max";
        let has_maximum = || self.columns.iter().any(|other| other.heading.is(&maximum));
        let may_be_minimum =
            is_min && column.declared.is_none() && (role.usual_unit == "ms" || has_maximum());
        role.can_convert(unit) && !may_be_minimum
    }

    fn ask_about_unused(&self, roles: &[&Role]) -> Result<(), Error> {
        let holders = roles.iter().map(|&role| (role, self.get(role))).collect_vec();
        let mut doubtful = self.unused().filter_map(|column| {
            let likely = holders.iter().filter(|(role, holder)| may_have(column, role, *holder));
            let mut likely = likely.map(|&(role, _)| role).collect_vec();
            likely.sort_by_key(|role| !is_suggested_by_name(column, role));
            (!likely.is_empty() && !self.is_statistic(column)).then_some((column, likely))
        });
        let Some((column, likely)) = doubtful.next() else { return Ok(()) };
        let mut doubt = format!("may give {}", likely[0].gives);
        let others = doubtful.map(|(other, _)| other.quoted()).collect_vec();
        if !others.is_empty() {
            doubt += &format!(" (and so may {})", list_briefly(&others));
        }
        let meaning = |role: &&Role| match column.shown_unit() {
            Some(unit) if role.can_convert(unit) => role.name.into(),
            _ => role.example(),
        };
        Err(self.ask(column, &doubt, &likely.iter().map(meaning).collect_vec()))
    }

    fn is_statistic(&self, column: &Column) -> bool {
        let described = column.heading.without(STATISTICS);
        let is_read =
            |role| Role::recognise(role, &described).is_some() && self.get(role).is_some();
        column.heading.has_word(STATISTICS)
            && (described.letters.is_empty() || self.roles.iter().any(is_read))
    }
}

/// Whether to ask if an unused column has `role`, given the column that holds the role already.
fn may_have(column: &Column, role: &Role, holder: Option<&Column>) -> bool {
    let is_open = match role.ask {
        Ask::Never => false,
        Ask::IfAbsent | Ask::IfAbsentAndNamed => holder.is_none(),
        Ask::UntilDeclared => holder.is_none_or(|holder| holder.declared.is_none()),
        Ask::Always => true,
    };
    let is_suggested_by_unit = |unit: &Unit| match holder {
        _ if role.ask == Ask::IfAbsentAndNamed => false,
        // A price in money leaves no use for watts, and a price in watts none for money.
        Some(holder) if holder.has(&[Quantity::Power]) => unit.quantity == Quantity::Power,
        Some(_) => role.is_typical(unit),
        None => role.accepts(unit),
    };
    let is_suggested = || {
        column.shown_unit().is_some_and(is_suggested_by_unit) || is_suggested_by_name(column, role)
    };
    is_open && (role.resembles(&column.heading) || (column.cells.has_amount() && is_suggested()))
}

/// Whether the words of a column's name suggest `role`, and its unit does not rule that out.
fn is_suggested_by_name(column: &Column, role: &Role) -> bool {
    // A unit inside a name, as in the misspelt `bytes_per_secnd`, may be only a part of the real one.
    let is_partial = |unit: &Unit| unit.scale.is_none() && column.heading.currency.is_none();
    let fits = column.shown_unit().is_none_or(|unit| role.accepts(unit) || is_partial(unit));
    role.resembles(&column.heading) || (fits && column.heading.mentions(role.hints))
}
