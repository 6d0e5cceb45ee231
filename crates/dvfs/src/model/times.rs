//! The tasks' times by kind of processor, as one table.

use std::collections::HashMap;
use std::fmt::{self, Debug};

use loadplan_core::InputError;

use crate::{Processor, Task};

/// The most tasks times kinds of processor, in a graph whose tasks have times by kind.
pub const MAX_TIMES: usize = 50_000_000;

/// A processor's column in the table; `None` if no task names its kind.
pub(crate) type Kind = Option<u32>;

/// Empty unless some task has times by kind or a profile.
#[derive(Default)]
pub(crate) struct Times {
    /// By name in lower case.
    columns: HashMap<String, u32>,
    /// A row for each task, which starts with its time on kinds that no task names. A barred kind has infinity, and a task that counts in cycles has NaN.
    seconds: Vec<f64>,
}

impl Times {
    pub fn new(tasks: &[Task]) -> Result<Self, InputError> {
        let (mut columns, mut by_spelling) = (HashMap::new(), HashMap::new());
        for (kind, _) in tasks.iter().filter_map(Task::seconds_by_kind).flatten() {
            let next = 1 + columns.len() as u32;
            by_spelling
                .entry(&**kind)
                .or_insert_with(|| *columns.entry(kind.to_lowercase()).or_insert(next));
            if columns.len() * tasks.len() > MAX_TIMES {
                let value =
                    format!("a list of {} with {} kinds or more", tasks.len(), columns.len());
                return Err(InputError::new(
                    "tasks",
                    value,
                    format!("keep their product within {MAX_TIMES}"),
                ));
            }
        }
        if columns.is_empty() && tasks.iter().all(|task| task.profile().is_none()) {
            return Ok(Self::default());
        }
        let mut seconds = vec![f64::NAN; (1 + columns.len()) * tasks.len()];
        for (index, (task, row)) in
            tasks.iter().zip(seconds.chunks_mut(1 + columns.len())).enumerate()
        {
            task.profile().inspect(|profile| row.fill(profile.quickest().1));
            let Some(times) = task.seconds_by_kind() else { continue };
            row.fill(f64::INFINITY);
            for (kind, time) in times {
                if std::mem::replace(&mut row[by_spelling[&**kind] as usize], *time).is_finite() {
                    let error = InputError::new(
                        "kind",
                        format_args!("{kind:.80} twice"),
                        "give one time for each kind",
                    );
                    return Err(error.about(task.label(index)));
                }
            }
        }
        Ok(Self { columns, seconds })
    }

    pub fn is_empty(&self) -> bool {
        self.seconds.is_empty()
    }

    pub fn kind_of(&self, processor: &Processor) -> Kind {
        processor
            .name()
            .filter(|_| !self.is_empty())
            .and_then(|name| self.columns.get(&name.to_lowercase()))
            .copied()
    }

    /// `None` for a task that counts in cycles, and infinite where it is barred.
    #[inline]
    pub fn seconds(&self, task: usize, kind: Kind) -> Option<f64> {
        let seconds =
            *self.seconds.get(task * (1 + self.columns.len()) + kind.unwrap_or(0) as usize)?;
        (!seconds.is_nan()).then_some(seconds)
    }
}

impl Debug for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Times").finish_non_exhaustive()
    }
}
