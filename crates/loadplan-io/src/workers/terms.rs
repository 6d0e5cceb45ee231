//! The columns of a table of workers that only a fleet has: when they start, and what they cost.

use crate::table::unit::{self, Scale};
use crate::table::{Label, Table};
use crate::{Error, ErrorKind};

const CURRENCIES: [&str; 8] = ["usd", "eur", "gbp", "chf", "dollars", "dollar", "euros", "euro"];
const CURRENCY_SIGNS: [char; 4] = ['$', '€', '£', '¥'];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Term {
    AvailableAt,
    ComputeStartup,
    Price,
    BillingStep,
}

impl Term {
    /// What the column gives, with its unit if it names one.
    pub fn of(name: &str) -> Option<(Self, Option<Scale>)> {
        let label = Label::new(name);
        let times: [(Self, &[&str]); 3] = [
            (Self::AvailableAt, &["availableat", "availableafter", "readyat", "boottime", "boot"]),
            (
                Self::ComputeStartup,
                &["computestartup", "warmuptime", "warmup", "modelloadtime", "modelload"],
            ),
            (Self::BillingStep, &["billingstep", "billingincrement", "billingperiod"]),
        ];
        let time = times.into_iter().find_map(|(term, names)| {
            names.iter().filter_map(|name| label.unit_after(name)).find_map(|unit| match unit {
                "" => Some((term, None)),
                _ => Some((term, Some(period(unit)?))),
            })
        });
        time.or_else(|| Some((Self::Price, price_unit(name, &label)?)))
    }
}

/// Here `min` cannot be a minimum.
fn period(unit: &str) -> Option<Scale> {
    match unit.to_lowercase().as_str() {
        "min" | "mins" | "minute" => unit::time("minutes"),
        "hr" | "hrs" | "hour" => unit::time("h"),
        _ => unit::time(unit),
    }
}

/// `None` if it is no price, and within that `None` for a bare `price`.
fn price_unit(name: &str, label: &Label) -> Option<Option<Scale>> {
    let nouns = ["hourlyprice", "hourlycost", "price", "cost", ""];
    let (noun, rest) =
        nouns.iter().find_map(|noun| Some((*noun, label.unit_after(noun)?.to_lowercase())))?;
    let after_currency = CURRENCIES.iter().find_map(|currency| rest.strip_prefix(currency));
    let is_money = !noun.is_empty() || after_currency.is_some() || name.contains(CURRENCY_SIGNS);
    match (noun, after_currency.unwrap_or(&rest)) {
        _ if !is_money => None,
        ("hourlyprice" | "hourlycost", "") => Some(Some(period("h")?.inverse())),
        ("price", "") => Some(None),
        ("price", "w" | "watts") => Some(Some(Scale::ONE)),
        (_, per) => Some(Some(period(per.strip_prefix("per")?)?.inverse())),
    }
}

/// Refuses a table whose workers start late, which a plan without that would get wrong. A price is
/// passed over, since no makespan depends on it.
pub(super) fn refuse_delays(table: &Table<'_>) -> Result<(), Error> {
    let is_delay =
        |name| matches!(Term::of(name), Some((Term::AvailableAt | Term::ComputeStartup, _)));
    let delays: Vec<_> = table.names().enumerate().filter(|(_, name)| is_delay(name)).collect();
    if delays.is_empty() {
        return Ok(());
    }
    table.for_each_row(&[], |row| {
        let is_set = |column: usize| row.is_number(column) && row.text(column).contains(|c| ('1'..='9').contains(&c));
        let Some(&(column, _)) = delays.iter().find(|(column, _)| is_set(*column)) else { return Ok(()) };
        let message = format!(
            "only a fleet's workers can have the column {}; call `read_fleet_workers`, or remove it",
            table.name(column)
        );
        Err(table.error(ErrorKind::Format, message))
    })
}
