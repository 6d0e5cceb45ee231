//! What a graph works out about its tasks once, so that a time can be looked up quickly on any processors.

use std::collections::HashMap;
use std::sync::Arc;

use loadplan_core::InputError;

use super::limits::MAX_TIMES;
use crate::{Profile, Task};

pub(crate) struct TaskIndex {
    /// By task. It is 0 for a task with a profile, whose cycles mean nothing.
    pub cycles: Arc<[f64]>,
    pub kinds: KindTable,
    /// The distinct profiles.
    pub profiles: Vec<Profile>,
    /// By task: the index of its profile, if any task has one.
    pub profile_of: Vec<u32>,
    /// By processor index, up to the highest pin. Two processors are in one group if the same tasks are pinned to them.
    pub pin_groups: Vec<usize>,
    /// By task. It is empty if every task may start at time 0.
    pub earliest_starts: Vec<f64>,
    pub first_untimed: Option<usize>,
    /// Whether some task has times by kind that are not [as measured](Task::with_times_as_measured).
    pub has_general_kinds: bool,
    pub has_recorded_clocks: bool,
    pub all_follow_the_clock: bool,
}

impl TaskIndex {
    pub fn new(tasks: &[Task]) -> Result<Self, InputError> {
        let (mut profiles, mut profile_of, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        for (task, profile) in
            tasks.iter().enumerate().filter_map(|(i, task)| Some((i, task.profile()?)))
        {
            profile_of.resize(tasks.len(), 0);
            profile_of[task] = *known.entry(profile.identity()).or_insert_with(|| {
                profiles.push(profile.clone());
                profiles.len() as u32 - 1
            });
        }
        let cycles = |task: &Task| if task.profile().is_some() { 0.0 } else { task.cycles() };
        Ok(Self {
            cycles: tasks.iter().map(cycles).collect(),
            kinds: KindTable::new(tasks)?,
            profiles,
            profile_of,
            pin_groups: pin_groups(tasks),
            earliest_starts: match tasks.iter().any(|task| task.earliest_start() > 0.0) {
                true => tasks.iter().map(Task::earliest_start).collect(),
                false => Vec::new(),
            },
            first_untimed: tasks.iter().position(|task| !task.has_time()),
            has_general_kinds: tasks
                .iter()
                .any(|task| task.seconds_by_kind().is_some() && !task.has_times_as_measured()),
            has_recorded_clocks: tasks.iter().any(|task| task.recorded_hertz().is_some()),
            all_follow_the_clock: tasks.iter().all(Task::follows_the_clock),
        })
    }

    #[inline]
    pub fn earliest_start(&self, task: usize) -> f64 {
        self.earliest_starts.get(task).copied().unwrap_or(0.0)
    }
}

/// All processors start in group 0. Each list of pins then splits every group into the processors that it names, which
/// get a new number, and the rest.
fn pin_groups(tasks: &[Task]) -> Vec<usize> {
    let (mut groups, mut count, mut previous) = (Vec::new(), 0, None);
    for pins in
        tasks.iter().filter_map(Task::pins).filter(|&pins| previous.replace(pins) != Some(pins))
    {
        groups.resize(groups.len().max(pins[pins.len() - 1] + 1), 0);
        let mut moves = HashMap::new();
        for &processor in pins {
            groups[processor] = *moves.entry(groups[processor]).or_insert_with(|| {
                count += 1;
                count
            });
        }
    }
    groups
}

/// The tasks' times by kind of processor. It is empty if no task has any.
pub(crate) struct KindTable {
    /// By kind, in lower case.
    columns: HashMap<String, usize>,
    /// A row for each task, with infinity where the task has no time.
    seconds: Vec<f64>,
}

impl KindTable {
    fn new(tasks: &[Task]) -> Result<Self, InputError> {
        let (mut columns, mut by_spelling) = (HashMap::new(), HashMap::new());
        for (kind, _) in tasks.iter().filter_map(Task::seconds_by_kind).flatten() {
            let next = columns.len();
            by_spelling
                .entry(&**kind)
                .or_insert_with(|| *columns.entry(kind.to_lowercase()).or_insert(next));
            if columns.len() * tasks.len() > MAX_TIMES {
                let value =
                    format!("a list of {} with {} kinds or more", tasks.len(), columns.len());
                let remedy = format!("keep their product within {MAX_TIMES}");
                return Err(InputError::new("tasks", value, remedy));
            }
        }
        let mut seconds = vec![f64::INFINITY; columns.len() * tasks.len()];
        for (index, task) in tasks.iter().enumerate() {
            for (kind, time) in task.seconds_by_kind().into_iter().flatten() {
                let cell = &mut seconds[index * columns.len() + by_spelling[&**kind]];
                if std::mem::replace(cell, *time).is_finite() {
                    let (value, remedy) =
                        (format!("{kind:.80} twice"), "give one time for each kind");
                    return Err(InputError::new("kind", value, remedy).about(task.describe(index)));
                }
            }
        }
        Ok(Self { columns, seconds })
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// `None` if no task has a time for this kind.
    pub fn column(&self, kind: &str) -> Option<usize> {
        (!self.is_empty()).then(|| self.columns.get(&kind.to_lowercase()).copied())?
    }

    #[inline]
    pub fn seconds(&self, task: usize, column: Option<usize>) -> f64 {
        column.map_or(f64::INFINITY, |column| self.seconds[task * self.columns.len() + column])
    }
}
