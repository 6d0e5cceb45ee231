//! Programs as text for other solvers. Variable 3 is `x3` and row 3 is `r3`.

use crate::Error;
use crate::program::{Column, Program, Relation};
use std::fmt::{self, Display, Formatter};

impl Program {
    /// The text of an LP file, in the CPLEX dialect. Variable 3 is named `x3` and row 3 `r3`.
    /// Numbers are the caller's, unscaled and with every digit.
    ///
    /// # Errors
    /// [`Error::Input`] for the first unusable input.
    pub fn to_lp(&self) -> Result<String, Error> {
        self.validate()?;
        Ok(fmt::from_fn(|f| self.write_lp(f)).to_string())
    }

    /// The text of an MPS file in free format, with the names and numbers of
    /// [`to_lp`](Self::to_lp). A program that maximizes has an `OBJSENSE` section.
    ///
    /// # Errors
    /// [`Error::Input`] for the first unusable input.
    pub fn to_mps(&self) -> Result<String, Error> {
        self.validate()?;
        Ok(fmt::from_fn(|f| self.write_mps(f)).to_string())
    }

    fn write_lp(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n obj:", if self.maximizes { "Maximize" } else { "Minimize" })?;
        // Costs of 0 are written too, since readers number the variables as they meet them.
        write_sum(f, self.columns.iter().map(|column| column.cost).enumerate())?;
        writeln!(f, "\nSubject To")?;
        for (index, row) in self.rows.iter().enumerate() {
            write!(f, " r{index}:")?;
            let terms = self.terms_of(row);
            // Not every reader takes a row without terms.
            let filler = (terms.is_empty() && !self.columns.is_empty()).then_some((0, 0.0));
            write_sum(f, terms.iter().map(|term| (term.column, term.coefficient)).chain(filler))?;
            let relation = match row.relation {
                Relation::AtMost => "<=",
                Relation::AtLeast => ">=",
                Relation::Equal => "=",
            };
            writeln!(f, " {relation} {}", Number(row.limit))?;
        }
        writeln!(f, "Bounds")?;
        for (index, &Column { lower, upper, .. }) in self.columns.iter().enumerate() {
            match (lower.is_finite(), upper.is_finite()) {
                (false, false) => writeln!(f, " x{index} free")?,
                (true, false) => writeln!(f, " x{index} >= {}", Number(lower))?,
                (_, true) => writeln!(f, " {} <= x{index} <= {}", Number(lower), Number(upper))?,
            }
        }
        if self.has_integers() {
            writeln!(f, "General")?;
            for (index, _) in self.columns.iter().enumerate().filter(|(_, column)| column.integer) {
                writeln!(f, " x{index}")?;
            }
        }
        writeln!(f, "End")
    }

    fn write_mps(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "NAME loadplan")?;
        if self.maximizes {
            writeln!(f, "OBJSENSE\n MAX")?;
        }
        writeln!(f, "ROWS\n N obj")?;
        let mut entries = vec![Vec::new(); self.columns.len()];
        for (index, row) in self.rows.iter().enumerate() {
            let relation = match row.relation {
                Relation::AtMost => 'L',
                Relation::AtLeast => 'G',
                Relation::Equal => 'E',
            };
            writeln!(f, " {relation} r{index}")?;
            for term in self.terms_of(row) {
                entries[term.column].push((index, term.coefficient));
            }
        }
        writeln!(f, "COLUMNS")?;
        for (index, (column, entries)) in self.columns.iter().zip(entries).enumerate() {
            if column.integer {
                writeln!(f, " begin{index} 'MARKER' 'INTORG'")?;
            }
            writeln!(f, " x{index} obj {}", Number(column.cost))?;
            for (row, coefficient) in entries {
                writeln!(f, " x{index} r{row} {}", Number(coefficient))?;
            }
            if column.integer {
                writeln!(f, " end{index} 'MARKER' 'INTEND'")?;
            }
        }
        writeln!(f, "RHS")?;
        for (index, row) in self.rows.iter().enumerate() {
            writeln!(f, " rhs r{index} {}", Number(row.limit))?;
        }
        // Both bounds are always written, since readers differ on the defaults for integers and for negative bounds.
        writeln!(f, "BOUNDS")?;
        for (index, &Column { lower, upper, .. }) in self.columns.iter().enumerate() {
            if lower.is_infinite() && upper.is_infinite() {
                writeln!(f, " FR bound x{index}")?;
                continue;
            }
            for (end, finite, open) in [(lower, "LO", "MI"), (upper, "UP", "PL")] {
                if end.is_finite() {
                    writeln!(f, " {finite} bound x{index} {}", Number(end))?;
                } else {
                    writeln!(f, " {open} bound x{index}")?;
                }
            }
        }
        writeln!(f, "ENDATA")
    }
}

fn write_sum(f: &mut Formatter<'_>, terms: impl Iterator<Item = (usize, f64)>) -> fmt::Result {
    // Some readers refuse lines of more than 255 characters.
    const TERMS_PER_LINE: usize = 5;
    for (position, (column, coefficient)) in terms.enumerate() {
        if position > 0 && position % TERMS_PER_LINE == 0 {
            write!(f, "\n  ")?;
        }
        let sign = if coefficient < 0.0 { '-' } else { '+' };
        write!(f, " {sign} {} x{column}", Number(coefficient.abs()))?;
    }
    Ok(())
}

/// The shortest text that reads back as the same number.
struct Number(f64);

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0.abs() {
            0.0 => write!(f, "0"),
            1e-4..1e15 => write!(f, "{}", self.0),
            _ => write!(f, "{:e}", self.0),
        }
    }
}
