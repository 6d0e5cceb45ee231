//! What the user says about a table's columns, and is told about them.

use std::fmt::{self, Debug, Display};
use std::sync::Arc;

use loadplan_core::solver::list_briefly;

use super::column::Column;
use super::role::Role;
use crate::error::excerpt;

/// Says what the columns of a table are, where their names do not.
///
/// Every reader of tables takes this: those of workers, runs and series through `with_columns`, and the
/// others as methods here. A name is matched as written or, failing that, without regard to letter
/// case and punctuation. A name that the table lacks is an error.
///
/// ```
/// # #[cfg(feature = "star")] {
/// use loadplan_io::{Columns, WorkerTable};
///
/// let table = "HOSTNAMES|CPUS|STATE\nn1|32|idle\nn2|64|down";
/// let columns = Columns::default()
///     .with("CPUS", "throughput (5 MB/s)")
///     .only_rows("STATE", "idle")
///     .inspect(|used| println!("{used}"));
/// let workers = WorkerTable::default().with_columns(columns).parse(table)?;
/// assert_eq!((workers.len(), workers[0].compute_rate()), (1, 1.0 / 160e6));
/// # }
/// # Ok::<(), loadplan_io::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Columns {
    /// Each name with its meaning, or with `None` to leave the column out.
    pub(crate) meanings: Vec<(String, Option<String>)>,
    /// Each name with a value that the rows may have there.
    pub(crate) filters: Vec<(String, String)>,
    observer: Option<Observer>,
}

type Observer = Arc<dyn Fn(&UsedColumns) + Send + Sync>;

impl Columns {
    /// Reads the column `name` as `meaning`, in place of any column that is called so.
    ///
    /// The meaning is a column that the reader knows, such as `boot`. A unit may follow, as in
    /// `price ($/h)`, with a factor as in `flops (40 GFLOP/s)`. Without one, the unit is the column's own.
    pub fn with(mut self, name: impl Into<String>, meaning: impl Into<String>) -> Self {
        self.meanings.push((name.into(), Some(meaning.into())));
        self
    }

    /// Leaves the column `name` out.
    pub fn without(mut self, name: impl Into<String>) -> Self {
        self.meanings.push((name.into(), None));
        self
    }

    /// Reads only the rows that have `value` in the column `name`. Further calls for that column
    /// allow further values.
    pub fn only_rows(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.filters.push((name.into(), value.into()));
        self
    }

    /// Calls `observer` with what each column is taken for, before the rows are read.
    pub fn inspect(self, observer: impl Fn(&UsedColumns) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Adds the roles from a reader's other options, such as `with_target`. They come first, so the
    /// meanings given here replace them.
    pub(crate) fn after<'a>(&self, roles: impl Iterator<Item = (&'a String, Role)>) -> Self {
        let earlier = roles.map(|(name, role)| (name.clone(), Some(role.name.into())));
        Self { meanings: earlier.chain(self.meanings.clone()).collect(), ..self.clone() }
    }

    pub(super) fn report(&self, columns: &[Column]) {
        let Some(observer) = &self.observer else { return };
        let named = columns.iter().filter(|column| !column.heading.text.is_empty());
        observer(&UsedColumns(
            named.map(|column| (column.heading.text.clone(), column.meaning())).collect(),
        ));
    }

    /// The names of the columns that the user has spoken of.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let filtered = self.filters.iter().map(|(name, _)| name.as_str());
        self.meanings.iter().map(|(name, _)| name.as_str()).chain(filtered)
    }
}

impl Debug for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Columns");
        fields
            .field("meanings", &self.meanings)
            .field("filters", &self.filters)
            .finish_non_exhaustive()
    }
}

/// What a reader took each column for. It prints on one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsedColumns(Vec<(String, Option<String>)>);

impl UsedColumns {
    /// Each column's name, with its meaning such as `boot (min)`, or `None` if it is passed over.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().map(|(name, meaning)| (name.as_str(), meaning.as_deref()))
    }
}

impl Display for UsedColumns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut used, mut unused) = (Vec::new(), Vec::new());
        for (name, meaning) in self.iter() {
            match meaning {
                Some(meaning) if meaning == name => used.push(format!("`{}`", excerpt(name))),
                Some(meaning) => used.push(format!("`{}` as {}", excerpt(name), excerpt(meaning))),
                None => unused.push(format!("`{}`", excerpt(name))),
            }
        }
        write!(f, "read {}", used.join("; "))?;
        if !unused.is_empty() {
            write!(f, ". Passed over {}", list_briefly(&unused))?;
        }
        Ok(())
    }
}
