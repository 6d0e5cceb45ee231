use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::energy::slack_reclamation::method::window_ends;
use crate::{CubicModel, Error, Mapping, Processor, Window};

/// The energy of a task that fills its window at one ideal frequency, under the cubic model.
///
/// The thesis calls this the optimum. It is no bound: a measured point can lie below the model, and
/// ending early saves γ.
///
/// # Errors
/// If a number of the window is negative or not finite, or it has cycles and no time.
///
/// # Example
/// ```
/// # use dvfs::{CubicModel, Window, published::continuous_task_joules};
/// let window = Window::of_seconds(0.13).with_cycles(7e6);
/// let joules = continuous_task_joules(&CubicModel::new(1.367e-24)?, window)?;
/// assert_eq!(format!("{joules:.6}"), "0.027744");
/// # Ok::<(), dvfs::Error>(())
/// ```
///
/// # References
/// Rizvandi 2013, (3-5).
pub fn continuous_task_joules(model: &CubicModel, window: Window) -> Result<f64, Error> {
    let Window { cycles, seconds, .. } = window.validated(guard::LARGEST)?;
    Ok(if seconds > 0.0 { model.watts_at(cycles / seconds) * seconds } else { 0.0 })
}

/// As [`continuous_task_joules`] for every task, with the model [fitted](CubicModel::fit) to its
/// processor, and idle power outside the windows. No real processor can follow it, so it gives no
/// plan.
///
/// # Errors
/// [`Error::Infeasible`] if the deadline is below the mapping's makespan. [`Error::Input`] for what the model lacks:
/// profiles, fixed shares, shared clocks, sleep states and platform power.
pub fn continuous_joules(mapping: &Mapping, deadline: f64) -> Result<f64, Error> {
    let (deadline, ends) = window_ends(mapping, deadline)?;
    mapping.require_powers()?;
    let graph = mapping.graph();
    let can_sleep = |processor: &Processor| !processor.sleep_states().is_empty();
    let lacking = [
        ("a profile or a fixed share", !graph.index.all_follow_the_clock),
        ("platform power", graph.platform_watts() > 0.0),
        ("sleep states", mapping.processors().iter().any(can_sleep)),
    ];
    if let Some((what, _)) = lacking.into_iter().find(|feature| feature.1) {
        let remedy = "the continuous model cannot express that";
        return Err(InputError::new("mapping", format!("one with {what}"), remedy).into());
    }
    let mut joules = 0.0;
    for (processor, order) in mapping.processors().iter().zip(mapping.orders()) {
        let (model, mut idle_seconds) = (CubicModel::fit(processor), deadline);
        for &task in order.iter().filter(|&&task| mapping.least_seconds(task) > 0.0) {
            let seconds = ends[task] - mapping.full_speed_starts()[task];
            let seconds = seconds.max(mapping.least_seconds(task));
            joules += model
                .watts_at(processor.fastest().hertz * mapping.least_seconds(task) / seconds)
                * seconds;
            idle_seconds -= seconds;
        }
        joules += processor.idle_watts() * idle_seconds.max(0.0);
    }
    Ok(joules)
}
