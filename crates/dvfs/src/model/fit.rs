//! Whether a graph can run on a list of processors.

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{guard, list_briefly};

use super::hardware::valid_domains;
use super::{MAX_TIMES, shared_clocks, valid_processors};
use crate::{Processor, TaskGraph};

impl TaskGraph {
    /// Accepts processors that fit the links, and of which some can run each task.
    pub(crate) fn accepts(&self, processors: &[Processor]) -> Result<(), InputError> {
        valid_processors(processors)?;
        valid_domains(processors)?;
        self.accepts_paces(processors)?;
        if let Some(linked) =
            self.links().map(<[_]>::len).filter(|&linked| linked != processors.len())
        {
            let remedy = format!("the graph has links for {linked}");
            return Err(InputError::new("processors.len()", processors.len(), remedy));
        }
        if self.times.is_empty() {
            return Ok(());
        }
        let kinds = processors
            .iter()
            .map(|processor| self.times.kind_of(processor))
            .sorted()
            .dedup()
            .collect_vec();
        let runs_nowhere = |&task: &usize| {
            kinds.iter().all(|&kind| self.times.seconds(task, kind) == Some(f64::INFINITY))
        };
        (0..self.tasks().len()).find(runs_nowhere).map_or(Ok(()), |index| {
            let task = &self.tasks()[index];
            let names = task
                .seconds_by_kind()
                .into_iter()
                .flatten()
                .map(|(kind, _)| format!("{kind:.80}"))
                .collect_vec();
            let remedy = format!(
                "it can run nowhere, so give a processor of a kind that it has a time for: {}",
                list_briefly(&names)
            );
            Err(InputError::new("processors", "a list without its kinds", remedy)
                .about(task.label(index)))
        })
    }

    /// Profiles differ in their quickest frequencies, so even full speed needs a free choice for each task.
    fn accepts_paces(&self, processors: &[Processor]) -> Result<(), InputError> {
        let points = processors.iter().map(|processor| processor.points().len()).max().unwrap_or(0);
        if self.fixed_shares * points > MAX_TIMES {
            let remedy = format!(
                "round them, so that their number times the {points} operating points is within {MAX_TIMES}"
            );
            return Err(InputError::new(
                "the number of different fixed shares",
                self.fixed_shares,
                remedy,
            ));
        }
        let Some(task) = self.first_profiled else { return Ok(()) };
        let remedy = format!(
            "{} has a profile, which needs processors that have clocks of their own and switch in no time",
            self.tasks()[task].label(task)
        );
        let clocks = shared_clocks(processors);
        for (index, processor) in processors.iter().enumerate() {
            let error = match processor.clock_domain() {
                Some(domain) if clocks.as_ref().is_some_and(|clocks| clocks[index] != index) => {
                    InputError::new("clock_domain", format!("{domain:?}"), remedy)
                }
                _ if processor.switch_seconds() > 0.0 => {
                    guard::refuse("switch_seconds", processor.switch_seconds(), remedy)
                }
                _ => continue,
            };
            return Err(error.about(format_args!("processor {index}")));
        }
        Ok(())
    }
}
