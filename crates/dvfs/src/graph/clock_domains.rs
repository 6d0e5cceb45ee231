//! Which processors share a clock.

use std::collections::HashMap;

use loadplan_core::InputError;

use crate::Processor;

/// For each processor, the first processor on its clock.
pub(crate) fn clock_leaders(processors: &[Processor]) -> Vec<usize> {
    let mut leaders = HashMap::new();
    let leader = |(index, processor): (usize, &'_ Processor)| match &processor.clock_domain {
        Some(domain) => *leaders.entry(domain.clone()).or_insert(index),
        None => index,
    };
    processors.iter().enumerate().map(leader).collect()
}

/// The first processor that is on the clock of an earlier one.
pub(crate) fn first_on_shared_clock(processors: &[Processor]) -> Option<usize> {
    processors.iter().find(|processor| processor.clock_domain().is_some())?;
    clock_leaders(processors).into_iter().enumerate().position(|(index, leader)| leader != index)
}

/// An error about the clock domain of one processor.
pub(crate) fn refuse_domain(processors: &[Processor], index: usize, remedy: &str) -> InputError {
    let domain = processors[index].clock_domain().unwrap_or_default();
    InputError::new("clock_domain", format!("{domain:?}"), remedy)
        .about(format_args!("processor {index}"))
}

/// Accepts clock domains whose processors are alike.
pub(super) fn validate(processors: &[Processor]) -> Result<(), InputError> {
    let leaders = clock_leaders(processors).into_iter().enumerate();
    for (index, leader) in leaders.filter(|(index, leader)| index != leader) {
        let (a, b) = (&processors[index], &processors[leader]);
        let differences = [
            ("operating points", a.points() != b.points()),
            ("idle power", a.idle_watts() != b.idle_watts()),
            ("switching time", a.switch_seconds() != b.switch_seconds()),
            ("sleep states", a.sleep_states() != b.sleep_states()),
            (
                "rule on frequencies per task",
                a.has_one_frequency_per_task() != b.has_one_frequency_per_task(),
            ),
        ];
        if let Some((what, _)) = differences.into_iter().find(|(_, differs)| *differs) {
            let remedy = format!(
                "it differs from processor {leader} in its {what}, so it cannot share that clock"
            );
            return Err(refuse_domain(processors, index, &remedy));
        }
    }
    Ok(())
}
