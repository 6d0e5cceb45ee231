//! The rules on changes of frequency.

use std::collections::BTreeMap;

use super::order::is_before;
use crate::{Processor, Spell, Violation};

/// Checks that one processor's `spells`, which are sorted by start, leave time for each change of frequency.
pub(super) fn check_switches(
    spells: &[Spell],
    host: &Processor,
    slack: f64,
    violations: &mut Vec<Violation>,
) {
    let pause = host.switch_seconds();
    // By how much the previous spell started too soon, within rounding. Carrying it on keeps such errors from adding up.
    let mut slip = 0.0;
    for pair in spells.windows(2) {
        let (first, Spell { task, processor, start: time, hertz, .. }) = (pair[0], pair[1]);
        if host.has_one_frequency_per_task() && first.task == task && first.hertz != hertz {
            violations.push(Violation::SwitchWithinTask { processor, task, time });
        }
        let end = first.end() + std::mem::take(&mut slip);
        let ready = end + if first.hertz == hertz { 0.0 } else { pause };
        if is_before(time + slack, first.end()) {
            let self_overlap = Violation::Overlap { processor, task, other: task, time };
            violations.extend((first.task == task).then_some(self_overlap));
        } else if !is_before(time + slack, ready) {
            slip = (ready - time - slack).max(0.0);
        } else if pause > 0.0 {
            violations.push(Violation::NoTimeToSwitch { processor, task, time });
        }
    }
}

/// Checks that cores on one clock agree on its frequency. `working` has each processor's spells.
pub(super) fn check_domains(
    processors: &[Processor],
    working: &[Vec<Spell>],
    slack: f64,
    violations: &mut Vec<Violation>,
) {
    let mut domains = BTreeMap::<_, Vec<Spell>>::new();
    for (processor, spells) in processors.iter().zip(working) {
        processor
            .clock_domain()
            .inspect(|&domain| domains.entry(domain).or_default().extend(spells));
    }
    for mut spells in domains.into_values() {
        spells.sort_by(|a, b| a.start.total_cmp(&b.start).then(a.seconds.total_cmp(&b.seconds)));
        // The spell so far that ends last.
        let Some(&(mut latest)) = spells.first() else { continue };
        for spell in spells {
            let Spell { task, processor, start: time, .. } = spell;
            if spell.hertz != latest.hertz && processor != latest.processor {
                let pause = processors[processor].switch_seconds();
                if is_before(time + slack, latest.end().min(spell.end())) {
                    violations.push(Violation::ClockClash { task, other: latest.task, time });
                } else if pause > 0.0 && is_before(time + slack, latest.end() + pause) {
                    violations.push(Violation::NoTimeToSwitch { processor, task, time });
                }
            }
            if spell.end() >= latest.end() {
                latest = spell;
            }
        }
    }
}
