//! How long a task takes on a processor, and how fast a spell gets through it.

use loadplan_core::RELATIVE_TOLERANCE;

use crate::graph::task::CYCLES_PER_SECOND_AT_SPEED_1;
use crate::{OperatingPoint, Processor, Profile, Spell, Task, TaskGraph};

/// The task's time at full speed on the processor at `index`. `None` if it may not run there.
pub(super) fn full_speed_seconds(task: &Task, processor: &Processor, index: usize) -> Option<f64> {
    task.pins().is_none_or(|pins| pins.binary_search(&index).is_ok()).then_some(())?;
    let speed = processor.speed().unwrap_or(1.0) * processor.work_per_cycle();
    if let Some(profile) = task.profile() {
        let (_, seconds, _) = quickest_option(task, profile, processor)?;
        return Some(if task.has_times_as_measured() { seconds } else { seconds / speed });
    }
    if let Some(times) = task.seconds_by_kind() {
        let kind = processor.kind()?.to_lowercase();
        let (_, seconds) = times.iter().find(|time| time.0.to_lowercase() == kind)?;
        let is_measured_here = task.has_times_as_measured() || processor.speed().is_none();
        return Some(if is_measured_here { *seconds } else { seconds / speed });
    }
    match processor.speed() {
        Some(_) => Some(task.seconds()? / speed),
        None => Some(task.cycles() / (processor.fastest().hertz * speed)),
    }
}

/// The spell's operating point, and its pace there as a share of full speed. `None` for an empty spell. The error says
/// what is wrong with the spell.
pub(super) fn point_and_pace(
    spell: Spell,
    graph: &TaskGraph,
    processors: &[Processor],
) -> Result<Option<(OperatingPoint, f64)>, &'static str> {
    const LACKING: &str = "has a frequency that its processor lacks";
    let processor =
        processors.get(spell.processor).ok_or("names a processor that does not exist")?;
    let task = graph.tasks().get(spell.task).ok_or("names a task that does not exist")?;
    if !(spell.start >= 0.0 && spell.seconds >= 0.0 && spell.end().is_finite()) {
        return Err("needs a finite start and length of 0 or more");
    }
    if spell.seconds == 0.0 {
        return Ok(None);
    }
    let or_full_speed = |highest: f64| if spell.hertz == 0.0 { highest } else { spell.hertz };
    if let Some(profile) = task.profile() {
        let quickest = quickest_option(task, profile, processor).ok_or(LACKING)?;
        let (hertz, seconds, joules) =
            at_frequency(profile.options(), or_full_speed(quickest.0), |option| option.0)
                .ok_or("has a frequency that its task's profile lacks")?;
        can_run_at(task, processor, hertz).then_some(()).ok_or(LACKING)?;
        return Ok(Some((OperatingPoint { hertz, watts: joules / seconds }, quickest.1 / seconds)));
    }
    let only_speed = processor
        .speed()
        .map(|speed| [OperatingPoint { hertz: speed * CYCLES_PER_SECOND_AT_SPEED_1, watts: 0.0 }]);
    let points = only_speed.as_ref().map_or(processor.points(), |point| point);
    let highest = points[points.len() - 1].hertz;
    let point =
        at_frequency(points, or_full_speed(highest), OperatingPoint::hertz).ok_or(LACKING)?;
    Ok(Some((
        point,
        1.0 / ((1.0 - task.fixed_share()) * highest / point.hertz + task.fixed_share()),
    )))
}

fn can_run_at(task: &Task, processor: &Processor, hertz: f64) -> bool {
    task.has_times_as_measured()
        || processor.points().is_empty()
        || at_frequency(processor.points(), hertz, OperatingPoint::hertz).is_some()
}

/// The (hertz, seconds, joules) of the profile's quickest option that the processor can run.
fn quickest_option(
    task: &Task,
    profile: &Profile,
    processor: &Processor,
) -> Option<(f64, f64, f64)> {
    let mut quickest: Option<(f64, f64, f64)> = None;
    for &(hertz, seconds, joules) in profile.options().iter().rev() {
        if quickest.is_none_or(|best| (seconds, joules) <= (best.1, best.2))
            && can_run_at(task, processor, hertz)
        {
            quickest = Some((hertz, seconds, joules));
        }
    }
    quickest
}

/// The item whose frequency is `hertz`, but for rounding. The items rise in frequency.
fn at_frequency<T: Copy>(items: &[T], hertz: f64, hertz_of: impl Fn(&T) -> f64) -> Option<T> {
    let distance = |item: &&T| (hertz / hertz_of(item) - 1.0).abs();
    let either_side = items
        .iter()
        .skip(items.partition_point(|item| hertz_of(item) < hertz).saturating_sub(1))
        .take(2);
    let near = either_side.filter(|item| distance(item) <= RELATIVE_TOLERANCE);
    near.min_by(|a, b| distance(a).total_cmp(&distance(b))).copied()
}
