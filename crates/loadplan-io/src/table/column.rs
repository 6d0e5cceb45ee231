//! One column of a table, and the numbers in it.

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::cells::{Amount, Cells, compound_seconds, multiplier};
use super::heading::Heading;
use super::role::Role;
use super::rows::Row;
use super::unit::{Quantity, Scale, Unit};
use crate::error::{Error, excerpt};

#[derive(Default)]
pub(crate) struct Column {
    pub index: usize,
    pub heading: Heading,
    pub cells: Cells,
    pub role: Option<Role>,
    /// The meaning that the user has given it with `Columns::with`.
    pub declared: Option<Heading>,
    /// What `Columns::inspect` calls the column, if the role's name does not say enough.
    pub shown_as: Option<String>,
    /// Whether the reader can ignore the column without asking, although it has no role.
    pub is_understood: bool,
    /// Whether it is left out, so that it cannot get a role.
    pub is_excluded: bool,
    /// The unit in which it is read.
    pub unit: Option<Unit>,
    /// Whether only the cells give the unit, so that each of them needs one.
    pub has_unit_in_cells: bool,
}

impl Column {
    pub fn new((index, name): (usize, &str)) -> Self {
        Self { index, heading: Heading::new(name), ..Self::default() }
    }

    /// What it is read as, such as `boot (min)`.
    pub fn meaning(&self) -> Option<String> {
        let name = self.shown_as.as_deref().unwrap_or(self.role?.name);
        let unit = self.unit.as_ref().filter(|unit| !unit.symbol.eq_ignore_ascii_case(name));
        Some(unit.map_or(name.into(), |unit| format!("{name} ({})", unit.symbol)))
    }

    /// The name, for a message.
    pub fn quoted(&self) -> String {
        format!("`{}`", excerpt(&self.heading.text))
    }

    pub fn is(&self, role: &Role) -> bool {
        self.role.is_some_and(|given| given.name == role.name)
    }

    pub fn is_free(&self) -> bool {
        self.role.is_none() && !self.is_excluded
    }

    pub fn exclude(&mut self) {
        (self.role, self.unit, self.is_excluded) = (None, None, true);
    }

    /// Gives it a role, in `unit` or else in the unit of its cells.
    pub fn assign(&mut self, role: &Role, unit: Option<Unit>) {
        let in_cells = self.cells.unit.clone().filter(|unit| role.accepts(unit));
        // A clear unit is better than an unclear one, which is better than none.
        let clarity = |unit: &Option<Unit>| unit.as_ref().map(|unit| unit.scale.is_some());
        self.has_unit_in_cells = clarity(&in_cells) > clarity(&unit);
        self.unit = if self.has_unit_in_cells { in_cells } else { unit };
        self.role = Some(*role);
    }

    /// The unit in the cells or in the heading. A clear unit wins over an unclear one, and the cells win a tie.
    pub fn shown_unit(&self) -> Option<&Unit> {
        let units = [&self.heading.unit, &self.cells.unit].into_iter().flatten();
        units.max_by_key(|unit| unit.scale.is_some())
    }

    pub fn has(&self, quantities: &[Quantity]) -> bool {
        self.unit.as_ref().is_some_and(|unit| quantities.contains(&unit.quantity))
    }

    /// The cell in seconds, bytes, hertz and so on. `noun` says what it is in an error.
    pub fn read_positive(&self, row: &Row<'_>, noun: &str) -> Result<f64, Error> {
        self.checked(row, self.value_or_remedy(row), |value| guard::positive("", value, noun))
    }

    pub fn read_non_negative(&self, row: &Row<'_>, noun: &str) -> Result<f64, Error> {
        self.checked(row, self.value_or_remedy(row), |value| guard::non_negative("", value, noun))
    }

    pub fn read_whole(&self, row: &Row<'_>) -> Result<usize, Error> {
        let value = match multiplier(row.text(self.index)) {
            Some(digits) => row.number(digits),
            None => self.value_or_remedy(row),
        };
        match self.checked(row, value, Ok)? {
            value if value >= 0.0 && value.fract() == 0.0 => Ok(value as usize),
            _ => Err(row.refuse(self.index, "give a whole number of 0 or more")),
        }
    }

    /// The cell in the column's own unit.
    pub fn read_unconverted(&self, row: &Row<'_>) -> Result<f64, Error> {
        let text = row.text(self.index);
        let value = match row.is_number(self.index) && !self.has_unit_in_cells {
            true => row.number(text),
            false => self.value_or_remedy(row).map(|value| self.scale().undo(value)),
        };
        self.checked(row, value, |value| guard::finite("", value))
    }

    fn checked(
        &self,
        row: &Row<'_>,
        value: Result<f64, String>,
        guard: impl Fn(f64) -> Result<f64, InputError>,
    ) -> Result<f64, Error> {
        let value = value.map_err(|remedy| row.refuse(self.index, &remedy))?;
        guard(value).map_err(|error| row.refuse(self.index, error.remedy()))
    }

    /// The cell in seconds, bytes, hertz and so on, or what to write instead.
    pub fn value_or_remedy(&self, row: &Row<'_>) -> Result<f64, String> {
        let text = row.text(self.index);
        if let Some(seconds) = compound_seconds(text).filter(|_| self.has(&[Quantity::Time])) {
            return Ok(seconds);
        }
        // "Up to 10 Gigabit" counts as 10 only if the user has chosen the column.
        let amount =
            Amount::split(text).filter(|amount| !amount.is_rough || self.declared.is_some());
        let value = match row.number(amount.as_ref().map_or(text, |amount| amount.number)) {
            Err(remedy) if self.cells.is_text() => {
                Err(format!("{remedy}, or {}", self.how_to_leave_out()))
            }
            value => value,
        }?;
        match amount.filter(|amount| !amount.is_plain()) {
            Some(amount) => Ok(self.scale_of(&amount)?.apply(value)),
            None if self.has_unit_in_cells && value != 0.0 => {
                Err("give its unit, as other cells do".into())
            }
            None => Ok(self.scale().apply(value)),
        }
    }

    fn scale(&self) -> Scale {
        self.unit.as_ref().and_then(|unit| unit.scale).unwrap_or(Scale::ONE)
    }

    /// A cell's own unit replaces the column's, if both units measure the same quantity.
    fn scale_of(&self, amount: &Amount<'_>) -> Result<Scale, String> {
        use Quantity::{Money, PerTime, Price};
        let (unit, currency) = amount.unit();
        let declared = self.declared.as_ref().and_then(|meaning| meaning.currency);
        let expected = declared.or(self.heading.currency).or(self.cells.currency);
        if let Some(expected) = expected.filter(|_| currency.is_some() && currency != expected) {
            return Err(format!("the column is in {expected}, so convert it to that currency"));
        }
        let units = self.unit.as_ref().filter(|unit| unit.scale.is_some()).zip(unit);
        let scale = units.and_then(|(column, cell)| match (column.quantity, cell.quantity) {
            (Price | PerTime, Money) if !self.has_unit_in_cells => column.scale,
            // The user's factor would be lost.
            _ if column.has_factor => None,
            (Price, PerTime) | (PerTime, Price) => cell.scale,
            (ours, theirs) => cell.scale.filter(|_| ours == theirs),
        });
        let has_factor = self.unit.as_ref().is_some_and(|unit| unit.has_factor);
        scale.ok_or_else(|| match self.role {
            Some(Role { usual_unit, .. }) if !usual_unit.is_empty() && !has_factor => {
                format!("give a number, with a unit such as {usual_unit} here or in the header")
            }
            _ => "give a number alone".into(),
        })
    }

    pub fn how_to_leave_out(&self) -> String {
        format!("leave it out with `Columns::without({:?})`", excerpt(&self.heading.text))
    }
}
