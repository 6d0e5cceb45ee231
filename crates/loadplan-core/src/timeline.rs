use std::borrow::Cow;
use std::ops::Range;

use crate::InputError;
use crate::solver::Figure;

/// Who does what when: the form in which any plan is drawn.
///
/// ```
/// # use loadplan_core::{Row, Span, Timeline};
/// let row = Row::new("node-1").with_spans([
///     Span::new("receive", 0.0..1.0)?,
///     Span::new("compute", 1.0..4.0)?,
/// ]);
/// assert_eq!(Timeline::new([row]).end(), 4.0);
/// # Ok::<(), loadplan_core::InputError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    rows: Vec<Row>,
}

impl Timeline {
    /// A timeline of these rows, from top to bottom.
    pub fn new(rows: impl IntoIterator<Item = Row>) -> Self {
        // A list that grew by doubling can hold as much again in spare room.
        let trimmed = |mut row: Row| {
            row.spans.shrink_to_fit();
            row
        };
        Self { rows: rows.into_iter().map(trimmed).collect() }
    }

    /// The rows, from top to bottom.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The rows, to change or to combine with others.
    pub fn into_rows(self) -> Vec<Row> {
        self.rows
    }

    /// When the last span ends, or 0 if there is none.
    pub fn end(&self) -> f64 {
        self.rows.iter().flat_map(Row::spans).map(Span::end).fold(0.0, f64::max)
    }
}

/// One machine or link. Its spans may overlap, as when a worker receives while it computes.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    label: String,
    spans: Vec<Span>,
    /// Boxed, since most of the millions of rows of a large plan have none.
    level: Option<Box<Level>>,
}

impl Row {
    /// A row with nothing in it.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), spans: Vec::new(), level: None }
    }

    /// Adds spans, in any order.
    #[must_use]
    pub fn with_spans(mut self, spans: impl IntoIterator<Item = Span>) -> Self {
        if self.spans.is_empty() {
            // This takes over a `Vec` without copying it.
            self.spans = spans.into_iter().collect();
        } else {
            self.spans.extend(spans);
        }
        self
    }

    /// Sets a quantity to show along the row.
    #[must_use]
    pub fn with_level(mut self, level: Level) -> Self {
        self.level = Some(Box::new(level));
        self
    }

    /// The name of the machine or link.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The spans, in the order in which they were added.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The quantity shown along the row, if any.
    pub fn level(&self) -> Option<&Level> {
        self.level.as_deref()
    }
}

/// An activity over a stretch of time. Spans of one kind are drawn in one colour.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    kind: Cow<'static, str>,
    start: f64,
    end: f64,
    /// Boxed, since most of the millions of spans of a large plan have none.
    details: Option<Box<Details>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Details {
    name: Option<Box<str>>,
    shade: Option<(f64, &'static str)>,
}

impl Span {
    /// An activity such as "compute" during `time`.
    ///
    /// # Errors
    /// If a time is negative or not finite, or the span ends before it starts.
    pub fn new(kind: impl Into<Cow<'static, str>>, time: Range<f64>) -> Result<Self, InputError> {
        let start = at_least("start", time.start, 0.0)?;
        Ok(Self { kind: kind.into(), start, end: at_least("end", time.end, start)?, details: None })
    }

    /// Names what is worked on, such as a task.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.details.get_or_insert_default().name = Some(name.into().into());
        self
    }

    /// Sets an amount, such as a frequency in "MHz", that a chart shows by the strength of the
    /// span's colour. The least amount of a unit is drawn palest.
    ///
    /// # Errors
    /// If `amount` is negative or not finite.
    pub fn with_shade(mut self, amount: f64, unit: &'static str) -> Result<Self, InputError> {
        let amount = at_least("shade", amount, 0.0)?;
        self.details.get_or_insert_default().shade = Some((amount, unit));
        Ok(self)
    }

    /// The amount and the unit that set the strength of the span's colour, if it has them.
    pub fn shade(&self) -> Option<(f64, &'static str)> {
        self.details.as_ref()?.shade
    }

    /// The name of what is worked on, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.details.as_ref()?.name.as_deref()
    }

    /// What is being done.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// When it starts.
    pub fn start(&self) -> f64 {
        self.start
    }

    /// When it ends.
    pub fn end(&self) -> f64 {
        self.end
    }
}

/// A quantity that changes in steps, such as the memory in use. It is 0 before the first step.
#[derive(Clone, Debug, PartialEq)]
pub struct Level {
    kind: Cow<'static, str>,
    steps: Vec<(f64, f64)>,
    capacity: Option<f64>,
}

impl Level {
    /// A quantity that takes each value from its time on; `steps` holds (time, value) by time.
    ///
    /// # Errors
    /// If a number is negative or not finite, or the times go backwards.
    pub fn new(
        kind: impl Into<Cow<'static, str>>,
        steps: impl IntoIterator<Item = (f64, f64)>,
    ) -> Result<Self, InputError> {
        let steps: Vec<_> = steps.into_iter().collect();
        let mut previous = 0.0;
        for (index, &(time, value)) in steps.iter().enumerate() {
            previous = at_least("value", value, 0.0)
                .and_then(|_| at_least("time", time, previous))
                .map_err(|error| error.about(format_args!("step {index}")))?;
        }
        Ok(Self { kind: kind.into(), steps, capacity: None })
    }

    /// Sets the value that counts as full.
    ///
    /// # Errors
    /// If `capacity` is not finite and above 0.
    pub fn with_capacity(mut self, capacity: f64) -> Result<Self, InputError> {
        self.capacity = Some(crate::solver::guard::positive("capacity", capacity, "number")?);
        Ok(self)
    }

    /// What is being measured.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The (time, value) pairs.
    pub fn steps(&self) -> &[(f64, f64)] {
        &self.steps
    }

    /// The value that counts as full, if there is one.
    pub fn capacity(&self) -> Option<f64> {
        self.capacity
    }
}

fn at_least(field: &str, value: f64, least: f64) -> Result<f64, InputError> {
    if value.is_finite() && value >= least {
        return Ok(value);
    }
    let remedy = format!("give a finite number of {} or more", Figure(least).exact());
    Err(InputError::new(field, Figure(value).exact(), remedy))
}
