//! What a column can be to a reader.

use super::heading::{Heading, is_close};
use super::unit::{Quantity, Unit};

/// Lists of names stand between spaces, in lower case, each with its words run together.
#[derive(Clone, Copy)]
pub(crate) struct Role {
    /// The meaning that a user gives to `Columns::with`.
    pub name: &'static str,
    /// For messages. Roles that give the same thing are alternatives, and a table has one of them.
    pub gives: &'static str,
    pub called: Called,
    pub holds: Holds,
    /// The unit that messages suggest.
    pub usual_unit: &'static str,
    pub needs_unit: bool,
    pub is_required: bool,
    /// A reader that has no use for a role may still know it, so as not to take it for another.
    pub is_read: bool,
    pub several: Several,
    pub ask: Ask,
    /// Words that suggest this role in a column without a known unit. They never assign it.
    pub hints: &'static str,
}

/// The headings that have a role without the user's word.
#[derive(Clone, Copy)]
pub(crate) enum Called {
    Names {
        /// Names that may be followed by a unit.
        any: &'static str,
        /// Names that must be followed by a unit. `_` stands for no name, as in the heading `MHz`.
        with_unit: &'static str,
        /// Words of which one may stand before the name, and one after it.
        qualifiers: &'static str,
    },
    Test(fn(&Heading) -> bool),
    /// No heading has the role. It stands for every meaning in `Columns::with` that is no other role.
    Anything,
}

#[derive(Clone, Copy)]
pub(crate) enum Holds {
    Text,
    /// Numbers in any unit.
    Numbers,
    /// Numbers without a unit or of these quantities, the most typical first.
    Amounts(&'static [Quantity]),
}

/// What happens when several columns have the role.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Several {
    Refused,
    EarliestNameCounts,
    AllCount,
}

/// When an unused column that looks like the role is an error.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ask {
    Never,
    /// If no column has the role.
    IfAbsent,
    /// As `IfAbsent`, but a unit alone does not make a column look like the role.
    IfAbsentAndNamed,
    /// Until the user has said which column has the role. The unused column could be the better choice.
    UntilDeclared,
    /// Always, since the values of all such columns could add up.
    Always,
}

impl Role {
    /// An optional column of text that is never asked about. Other roles are built from it.
    pub const fn text(name: &'static str, gives: &'static str, names: &'static str) -> Self {
        Self {
            name,
            gives,
            called: Called::Names { any: names, with_unit: "", qualifiers: "" },
            holds: Holds::Text,
            usual_unit: "",
            needs_unit: false,
            is_required: false,
            is_read: true,
            several: Several::Refused,
            ask: Ask::Never,
            hints: "",
        }
    }

    pub const fn of(self, quantities: &'static [Quantity], usual_unit: &'static str) -> Self {
        Self { holds: Holds::Amounts(quantities), usual_unit, ..self }
    }

    pub const fn also(self, with_unit: &'static str, qualifiers: &'static str) -> Self {
        let Called::Names { any, .. } = self.called else { return self };
        Self { called: Called::Names { any, with_unit, qualifiers }, ..self }
    }

    pub const fn asked(self, ask: Ask, hints: &'static str) -> Self {
        Self { ask, hints, ..self }
    }

    pub const fn several(self, several: Several) -> Self {
        Self { several, ..self }
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub const fn needing_unit(self) -> Self {
        Self { needs_unit: true, ..self }
    }

    pub const fn unread(self) -> Self {
        Self {
            is_read: false,
            is_required: false,
            several: Several::AllCount,
            ask: Ask::Never,
            ..self
        }
    }

    pub fn accepts(&self, unit: &Unit) -> bool {
        match self.holds {
            Holds::Text => false,
            Holds::Numbers => true,
            Holds::Amounts(quantities) => quantities.contains(&unit.quantity),
        }
    }

    pub fn can_convert(&self, unit: &Unit) -> bool {
        self.accepts(unit) && unit.scale.is_some()
    }

    pub fn is_typical(&self, unit: &Unit) -> bool {
        let quantity =
            if unit.quantity == Quantity::Money { Quantity::Price } else { unit.quantity };
        matches!(self.holds, Holds::Amounts([typical, ..]) if *typical == quantity)
    }

    /// The name with the usual unit, as in `boot (s)`.
    pub fn example(&self) -> String {
        match self.usual_unit {
            "" => self.name.into(),
            unit => format!("{} ({unit})", self.name),
        }
    }

    /// If the heading has this role: the position of its name in the list, and its unit.
    pub fn recognise(&self, heading: &Heading) -> Option<(usize, Option<Unit>)> {
        let (any, with_unit, qualifiers) = match self.called {
            Called::Names { any, with_unit, qualifiers } => (any, with_unit, qualifiers),
            Called::Test(test) => {
                return test(heading)
                    .then(|| (0, heading.unit.clone().filter(|unit| self.accepts(unit))));
            }
            Called::Anything => return None,
        };
        let qualifiers = || std::iter::once("").chain(qualifiers.split_whitespace());
        let bare = any.split_whitespace().map(|name| (name, true));
        let names = bare.chain(with_unit.split_whitespace().map(|name| (name, false)));
        names.enumerate().find_map(|(position, (name, may_be_bare))| {
            // A name of one letter must be a word of its own: `bs` is a batch size, and not `b` in seconds.
            if may_be_bare && name.len() == 1 && !heading.has_word(name) {
                return None;
            }
            let starts = qualifiers().filter_map(|word| after(&heading.letters, word));
            let ends = starts.filter_map(|rest| after(rest, name.trim_matches('_')));
            let mut rests = ends.flat_map(|rest| qualifiers().filter_map(|word| after(rest, word)));
            rests.find_map(|rest| {
                if rest.is_empty() && heading.currency.is_none() {
                    return may_be_bare.then_some((position, None));
                }
                let unit = Unit::parse(after(rest, "in").unwrap_or(rest), heading.currency)?;
                // A heading such as `s` or `h` could be anything.
                let is_short_time = unit.quantity == Quantity::Time && heading.letters.len() < 4;
                let stands_alone = self.is_typical(&unit) && unit.scale.is_some() && !is_short_time;
                let fits = if name == "_" { stands_alone } else { self.accepts(&unit) };
                fits.then_some((position, Some(unit)))
            })
        })
    }

    /// Whether the name before the unit is one of the role's, perhaps misspelt.
    pub fn resembles(&self, heading: &Heading) -> bool {
        let (Called::Names { any, .. }, stem) = (self.called, heading.stem()) else { return false };
        any.split_whitespace().any(|name| is_close(&stem, name))
    }
}

fn after<'a>(letters: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = letters.split_at_checked(word.len())?;
    start.eq_ignore_ascii_case(word).then_some(rest)
}
