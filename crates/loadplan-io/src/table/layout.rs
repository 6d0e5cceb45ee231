//! Giving each column of a table its role.

use itertools::Itertools;
use loadplan_core::solver::list_briefly;

use super::cells::Amount;
use super::column::Column;
use super::columns::Columns;
use super::heading::Heading;
use super::role::{Called, Holds, Role, Several};
use super::rows::{Row, RowLimit, Table};
use super::unit::Unit;
use crate::error::{Error, ErrorKind, bad_option, excerpt};

pub(crate) struct Layout<'a> {
    pub table: Table<'a>,
    pub columns: Vec<Column>,
    pub(super) roles: &'a [Role],
    pub(super) options: &'a Columns,
}

impl<'a> Layout<'a> {
    /// Assigns the roles that the user has declared, and then those that the headings have. A reader may
    /// change the result, and then calls `confirm`.
    pub fn new(
        text: &'a str,
        options: &'a Columns,
        roles: &'a [Role],
        limit: RowLimit,
    ) -> Result<Self, Error> {
        let spoken_of = options.names().map(Heading::new).collect_vec();
        let is_known = |name: &str| shows_header(&Heading::new(name), &spoken_of, roles);
        let mut required = roles.iter().filter(|role| role.is_required).collect_vec();
        required.dedup_by_key(|role| role.gives);
        let wanted = required.iter().map(|role| format!("`{}`", role.example())).join(", ");
        let table = Table::new(text, is_known, &wanted, limit)?;
        let columns = table.names().enumerate().map(Column::new).collect();
        let mut layout = Self { table, columns, roles, options };
        for (name, value) in &options.filters {
            let index = layout.find(name)?;
            layout.table.allow(index, value);
            layout.columns[index].is_understood = true;
        }
        let columns = &mut layout.columns;
        layout.table.scan(|row| {
            columns.iter_mut().zip(row.cells()).for_each(|(column, cell)| column.cells.learn(cell));
            Ok(())
        })?;
        for (name, meaning) in &options.meanings {
            layout.declare(name, meaning.as_deref())?;
        }
        layout.assign_by_heading();
        Ok(layout)
    }

    /// The column that gives what `role` gives.
    pub fn get(&self, role: &Role) -> Option<&Column> {
        let gives_it = |column: &&Column| column.role.is_some_and(|held| held.gives == role.gives);
        self.columns.iter().find(gives_it)
    }

    /// The column of an optional role, unless its cell in `row` is blank.
    pub fn filled(&self, role: &Role, row: &Row<'_>) -> Option<&Column> {
        self.get(role).filter(|column| !row.is_blank(column.index))
    }

    pub fn required(&self, role: &Role) -> Result<&Column, Error> {
        self.get(role).ok_or_else(|| {
            let (gives, example) = (role.gives, role.example());
            let choices = self.roles.iter().filter(|role| role.gives == gives && role.is_required);
            let names = choices.map(|role| format!("`{}`", role.name)).join(" or ");
            let call = format!("`Columns::with(name, {example:?})`");
            self.refuse(format!(
                "no column gives {gives}; add {names}, or say which does with {call}"
            ))
        })
    }

    pub fn all(&self, role: &Role) -> Vec<&Column> {
        self.columns.iter().filter(|column| column.is(role)).collect()
    }

    /// The index of the one column that the user calls `name`.
    pub fn find(&self, name: &str) -> Result<usize, Error> {
        match self.find_all(name)?[..] {
            [index] => Ok(index),
            _ => {
                Err(self.refuse(format!("two columns are called `{}`; rename one", excerpt(name))))
            }
        }
    }

    fn find_all(&self, name: &str) -> Result<Vec<usize>, Error> {
        let mut found = self.table.names().positions(|written| written == name).collect_vec();
        if found.is_empty() {
            let heading = Heading::new(name);
            found.extend(self.columns.iter().positions(|column| column.heading.is_like(&heading)));
        }
        if found.is_empty() {
            let names = list_briefly(&self.columns.iter().map(Column::quoted).collect_vec());
            let message = format!("no column is `{}`; the table has {names}", excerpt(name));
            return Err(self.table.error(ErrorKind::Options, message));
        }
        Ok(found)
    }

    fn declare(&mut self, name: &str, meaning: Option<&str>) -> Result<(), Error> {
        let Some(meaning) = meaning else {
            self.find_all(name)?.into_iter().for_each(|index| self.columns[index].exclude());
            return Ok(());
        };
        let (heading, factor) = split_factor(meaning);
        let Some((role, unit)) = self.role_meant(&heading).filter(|_| factor > 0.0) else {
            let known = self.roles.iter().map(|role| format!("`{}`", role.example())).join(", ");
            let [name, meaning] = [name, meaning].map(excerpt);
            let message = format!(
                "{meaning:?} is given as the meaning of `{name}`; give one such as {known}"
            );
            return Err(bad_option(message));
        };
        let index = self.find(name)?;
        let column = &mut self.columns[index];
        let unit = match unit {
            Some(unit) if factor != 1.0 => Some(unit.times(factor)),
            _ if matches!(role.holds, Holds::Text | Holds::Amounts([])) => None,
            unit => unit.or_else(|| column.heading.unit.clone()),
        };
        column.assign(role, unit);
        (column.declared, column.is_excluded) = (Some(heading), false);
        Ok(())
    }

    /// The role that a user's word stands for, with its unit if the word has one.
    fn role_meant(&self, meaning: &Heading) -> Option<(&'a Role, Option<Unit>)> {
        let is_named = |role: &&Role| role.name.replace('_', "") == meaning.stem();
        let by_heading =
            || self.roles.iter().find_map(|role| Some((role, role.recognise(meaning)?.1)));
        let by_stem = |role: &'a Role| {
            let fits = meaning.unit.as_ref().is_none_or(|unit| role.accepts(unit));
            (fits && !meaning.has_unknown_brackets).then(|| (role, meaning.unit.clone()))
        };
        let open = self.roles.iter().find(|role| matches!(role.called, Called::Anything));
        by_heading().or_else(|| by_stem(self.roles.iter().find(is_named).or(open)?))
    }

    fn assign_by_heading(&mut self) {
        let declared =
            self.columns.iter().filter_map(|column| Some(column.role?.gives)).collect_vec();
        for role in self.roles {
            let free = self.columns.iter().filter(|column| column.is_free());
            let found =
                free.filter_map(|column| Some((column.index, role.recognise(&column.heading)?)));
            let found = found.sorted_by_key(|(_, (position, _))| *position).collect_vec();
            for (earlier, (index, (_, unit))) in found.into_iter().enumerate() {
                let is_displaced = match role.several {
                    Several::AllCount => false,
                    Several::EarliestNameCounts => earlier > 0 || declared.contains(&role.gives),
                    Several::Refused => declared.contains(&role.gives),
                };
                match is_displaced {
                    true => self.columns[index].is_understood = true,
                    false => self.columns[index].assign(role, unit),
                }
            }
        }
        let is_unread = |column: &&mut Column| column.role.is_some_and(|role| !role.is_read);
        self.columns.iter_mut().filter(is_unread).for_each(Column::exclude);
    }

    /// Refuses a table that has only a header. `things` says what its rows are, in the plural.
    pub fn require_rows(&self, count: usize, things: &str) -> Result<(), Error> {
        match count {
            0 => Err(self.refuse(format!("the table has no {things}; add a row for each"))),
            _ => Ok(()),
        }
    }

    /// An error on the header's line.
    pub fn refuse(&self, message: String) -> Error {
        self.table.error(ErrorKind::Format, message)
    }

    pub fn for_each_row(
        &self,
        visit: impl FnMut(&Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let is_numeric =
            |column: &Column| column.role.is_some_and(|role| !matches!(role.holds, Holds::Text));
        self.table.for_each_row(&self.columns.iter().positions(is_numeric).collect_vec(), visit)
    }
}

/// Whether a cell marks its line as the header.
fn shows_header(cell: &Heading, spoken_of: &[Heading], roles: &[Role]) -> bool {
    // `Durchsatz (MB/s)` has no role, but once the header is found the reader can ask about it.
    let has_brackets = cell.text.ends_with([')', ']']) && !cell.text.contains(char::is_numeric);
    let unit = cell.unit.as_ref().filter(|_| has_brackets && !cell.stem().is_empty());
    let is_needed =
        |role: &Role| role.is_required && unit.is_some_and(|unit| role.is_typical(unit));
    spoken_of.iter().any(|name| name.is_like(cell))
        || roles.iter().any(|role| role.recognise(cell).is_some() || is_needed(role))
}

/// Takes the 40 out of `flops (40 GFLOP/s)`.
fn split_factor(meaning: &str) -> (Heading, f64) {
    let split = meaning.rsplit_once('(').and_then(|(name, unit)| {
        let number = Amount::split(unit)?.number;
        let heading = Heading::new(&format!("{name}({}", unit.replacen(number, "", 1)));
        heading.unit.is_some().then_some((heading, number.parse().ok()?))
    });
    split.unwrap_or_else(|| (Heading::new(meaning), 1.0))
}
