use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard::refuse};
use std::ops::{Bound, RangeBounds};

/// A variable of the [`Program`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(usize);

impl Variable {
    /// How many variables the program had before this one.
    pub fn index(self) -> usize {
        self.0
    }
}

/// A linear objective to minimize or maximize, over bounded variables and linear rows.
///
/// Building never fails. The first unusable input is kept, and reported by [`solve`](Self::solve)
/// and the writers. Messages count rows and variables from 0, in the order they were added.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) maximizes: bool,
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Row>,
    /// The terms of all rows, row after row. Within a row the columns ascend, and no coefficient is 0.
    pub(crate) terms: Vec<Term>,
    fault: Option<InputError>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Column {
    pub cost: f64,
    pub lower: f64,
    pub upper: f64,
    pub integer: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    start: usize,
    end: usize,
    pub relation: Relation,
    pub limit: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub column: usize,
    pub coefficient: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    AtMost,
    AtLeast,
    Equal,
}

impl Column {
    /// The bound at which `factor` times the variable is least.
    pub fn least_end(&self, factor: f64) -> f64 {
        if factor > 0.0 { self.lower } else { self.upper }
    }

    pub fn is_fixed_integer(&self) -> bool {
        self.integer && self.lower == self.upper
    }
}

impl Relation {
    /// The signs s for which the row says s · sum ≤ s · limit.
    pub fn signs(self) -> &'static [f64] {
        match self {
            Self::AtMost => &[1.0],
            Self::AtLeast => &[-1.0],
            Self::Equal => &[1.0, -1.0],
        }
    }
}

impl Row {
    /// Empties the row, so that it always holds. The row stays in place, so that the other rows keep their numbers.
    pub fn clear(&mut self) {
        (self.end, self.limit) = (self.start, 0.0);
    }

    pub fn span(&self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    /// By how much terms that add up to `sum` break the row; 0 or less if they meet it.
    pub fn excess(&self, sum: f64) -> f64 {
        match self.relation {
            Relation::AtMost => sum - self.limit,
            Relation::AtLeast => self.limit - sum,
            Relation::Equal => (sum - self.limit).abs(),
        }
    }
}

impl Program {
    /// An empty program that seeks the least objective.
    pub fn minimize() -> Self {
        Self { maximizes: false, columns: vec![], rows: vec![], terms: vec![], fault: None }
    }

    /// An empty program that seeks the greatest objective.
    pub fn maximize() -> Self {
        Self { maximizes: true, ..Self::minimize() }
    }

    /// Adds a real variable, which adds `cost` times its value to the objective.
    ///
    /// `bounds` is a range such as `0.0..`, `0.0..=1.0` or `..`. An infinite end means no bound,
    /// and an excluded end counts as included.
    pub fn variable(&mut self, cost: f64, bounds: impl RangeBounds<f64>) -> Variable {
        let (lower, upper) = ends(&bounds);
        self.push_column(Column { cost, lower, upper, integer: false })
    }

    /// Adds a variable that takes the whole numbers within `bounds`: `0.0..=1.0` and `0.0..2.0`
    /// both allow 0 and 1.
    pub fn integer(&mut self, cost: f64, bounds: impl RangeBounds<f64>) -> Variable {
        let given = ends(&bounds);
        let lower = match bounds.start_bound() {
            Bound::Excluded(end) => end.floor() + 1.0,
            _ => given.0.ceil(),
        };
        let upper = match bounds.end_bound() {
            Bound::Excluded(end) => end.ceil() - 1.0,
            _ => given.1.floor(),
        };
        if lower > upper {
            let fault = refuse_bounds(given, "give a range that holds a whole number");
            self.note_fault(fault, "variable", self.columns.len());
        }
        self.push_column(Column { cost, lower, upper, integer: true })
    }

    /// Adds the row Σ coefficient · variable ≤ `limit`. Terms of one variable add up.
    pub fn at_most(&mut self, terms: impl IntoIterator<Item = (Variable, f64)>, limit: f64) {
        self.push_row(terms, Relation::AtMost, limit);
    }

    /// Adds the row Σ coefficient · variable ≥ `limit`. Terms of one variable add up.
    pub fn at_least(&mut self, terms: impl IntoIterator<Item = (Variable, f64)>, limit: f64) {
        self.push_row(terms, Relation::AtLeast, limit);
    }

    /// Adds the row Σ coefficient · variable = `limit`. Terms of one variable add up.
    pub fn equal(&mut self, terms: impl IntoIterator<Item = (Variable, f64)>, limit: f64) {
        self.push_row(terms, Relation::Equal, limit);
    }

    /// The number of variables.
    pub fn variable_count(&self) -> usize {
        self.columns.len()
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn validate(&self) -> Result<(), InputError> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn has_integers(&self) -> bool {
        self.columns.iter().any(|column| column.integer)
    }

    pub(crate) fn without_integers(&self) -> Self {
        let mut program = self.clone();
        program.columns.iter_mut().for_each(|column| column.integer = false);
        program
    }

    pub(crate) fn without_costs(&self) -> Self {
        let mut program = self.clone();
        program.columns.iter_mut().for_each(|column| column.cost = 0.0);
        program
    }

    pub(crate) fn remove_term(&mut self, row: usize, column: usize) {
        let row = &mut self.rows[row];
        let terms = &mut self.terms[row.span()];
        if let Some(position) = terms.iter().position(|term| term.column == column) {
            terms[position..].rotate_left(1);
            row.end -= 1;
        }
    }

    pub(crate) fn terms_of(&self, row: &Row) -> &[Term] {
        &self.terms[row.span()]
    }

    /// The terms of a row, in the form that adds them to a program with the same variables.
    pub(crate) fn pairs_of(&self, row: &Row) -> impl Iterator<Item = (Variable, f64)> {
        self.terms_of(row).iter().map(|term| (Variable(term.column), term.coefficient))
    }

    pub(crate) fn objective_at(&self, values: &[f64]) -> f64 {
        let products = self.columns.iter().zip(values).map(|(column, value)| column.cost * value);
        products.fold(0.0, |sum, product| sum + product)
    }

    fn push_column(&mut self, column: Column) -> Variable {
        let index = self.columns.len();
        let Column { cost, lower, upper, .. } = column;
        if !cost.is_finite() {
            self.note_fault(refuse("cost", cost, FINITE), "variable", index);
        }
        if !(lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY) {
            let fault = refuse_bounds((lower, upper), "give a range that holds a finite number");
            self.note_fault(fault, "variable", index);
        }
        self.columns.push(column);
        Variable(index)
    }

    pub(crate) fn push_row(
        &mut self,
        terms: impl IntoIterator<Item = (Variable, f64)>,
        relation: Relation,
        limit: f64,
    ) {
        let start = self.terms.len();
        let terms = terms.into_iter();
        self.terms
            .extend(terms.map(|(Variable(column), coefficient)| Term { column, coefficient }));
        self.close_row(start, relation, limit);
    }

    /// Makes a row of the terms from `start` on.
    fn close_row(&mut self, start: usize, relation: Relation, limit: f64) {
        let index = self.rows.len();
        self.terms[start..].sort_by_key(|term| term.column);
        let (mut next, mut end) = (start, start);
        while let Some(&Term { column, .. }) = self.terms.get(next) {
            let mut coefficient = 0.0;
            while let Some(term) = self.terms.get(next).filter(|term| term.column == column) {
                coefficient += term.coefficient;
                next += 1;
            }
            if column >= self.columns.len() {
                let fault = InputError::new("variable", column, "use a variable of this program");
                self.note_fault(fault, "row", index);
            } else if !coefficient.is_finite() {
                let remedy = format!("{FINITE} for variable {column}");
                self.note_fault(refuse("coefficient", coefficient, remedy), "row", index);
            } else if coefficient != 0.0 {
                self.terms[end] = Term { column, coefficient };
                end += 1;
            }
        }
        self.terms.truncate(end);
        if !limit.is_finite() {
            self.note_fault(refuse("limit", limit, FINITE), "row", index);
        }
        self.rows.push(Row { start, end, relation, limit });
    }

    #[cold]
    fn note_fault(&mut self, fault: InputError, kind: &str, index: usize) {
        self.fault.get_or_insert_with(|| fault.about(format_args!("{kind} {index}")));
    }
}

const FINITE: &str = "give a finite number";

fn ends(bounds: &impl RangeBounds<f64>) -> (f64, f64) {
    let end = |bound: Bound<&f64>, open: f64| match bound {
        Bound::Included(&end) | Bound::Excluded(&end) => end,
        Bound::Unbounded => open,
    };
    (end(bounds.start_bound(), f64::NEG_INFINITY), end(bounds.end_bound(), f64::INFINITY))
}

fn refuse_bounds((lower, upper): (f64, f64), remedy: &str) -> InputError {
    let range = format!("{} to {}", Figure(lower).exact(), Figure(upper).exact());
    InputError::new("bounds", range, remedy)
}
