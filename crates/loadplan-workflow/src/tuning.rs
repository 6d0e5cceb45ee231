//! The chosen numbers, each with its reason.

// Learning. A bias or a noise is the standard deviation of the logarithm of a factor.

/// One hypothesis about how wrong the estimates are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prior {
    pub chance: f64,
    pub noise: f64,
    pub job_bias: f64,
    pub type_bias: f64,
    pub pair_bias: f64,
}

/// Every noise with every bias. The estimates may be right, somewhat off, in the wrong unit, or mere guesses.
pub(crate) fn priors(has_estimates: bool) -> impl Iterator<Item = Prior> {
    let trust = if has_estimates { 1.0 } else { 0.001 };
    // Each is a chance, and the biases of the whole job, of a type, and of a type on one kind.
    let biases = [
        (trust, 0.03, 0.03, 0.01),
        (trust, 0.4, 0.4, 0.08),
        (0.1, 5.0, 0.2, 0.04),
        (0.1, 5.0, 1.2, 0.8),
    ];
    let noises = [(1.0, 0.02), (1.0, 0.1), (1.0, 0.3), (0.5, 0.6), (0.3, 1.2)];
    itertools::iproduct!(biases, noises).map(|(bias, (noise_chance, noise))| {
        let (bias_chance, job_bias, type_bias, pair_bias) = bias;
        Prior { chance: bias_chance * noise_chance, noise, job_bias, type_bias, pair_bias }
    })
}

/// The biases of a kind and of one processor, as shares of a type's bias. Hardware is usually known better than programs
/// are.
pub(crate) const KIND_BIAS_SHARE: f64 = 0.5;
pub(crate) const PROCESSOR_BIAS_SHARE: f64 = 0.2;

/// The most terms whose covariances a filter keeps. An observation costs the square of this number, for each prior.
pub(crate) const MOST_CORRELATED_TERMS: usize = 48;

/// A prior that has predicted badly keeps this much weight, so that it can take over if the job changes its ways.
pub(crate) const LEAST_LOG_WEIGHT: f64 = -25.0;

/// A task that is expected to take less than this share of the mean time says little, since it is mostly overhead.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 0.005;

/// A *jump* is a lasting change of a processor's speed. This is the chance of one during any task, however short.
pub(crate) const JUMP_CHANCE: f64 = 0.003;

/// The further jumps that are expected during a whole job, for one processor and at most for all together. Without the
/// second limit, the task that is slowest by chance among hundreds would pass for a jump.
pub(crate) const JUMPS_PER_JOB: f64 = 0.07;
pub(crate) const MOST_JUMPS_PER_JOB: f64 = 0.5;

/// An *outlier* is one task that is far off, for no lasting reason. Jumps and outliers are the *surprises*.
pub(crate) const OUTLIER_CHANCE: f64 = 0.005;

/// The mean size of the logarithm of a jump or an outlier, which makes a factor of 2.5.
pub(crate) const SURPRISE_SCALE: f64 = 0.9;

/// These keep the arithmetic finite for times of 0, and for estimates that are off by any factor.
pub(crate) const LARGEST_SURPRISE: f64 = 1e9;
pub(crate) const LARGEST_ERROR: f64 = 60.0;

/// Forecasts of a running task use no wider spread than this, or the vaguest prior would decide them alone.
pub(crate) const WIDEST_SPREAD: f64 = 1.0;

/// The share of surprising delays that a restart on another processor avoids. Each earlier restart of the task multiplies
/// that share by the second number, so a third restart never seems to pay.
pub(crate) const CURABLE_SHARE: f64 = 0.85;
pub(crate) const CURABLE_DECAY: f64 = 0.6;

// Recovery.

/// From its second failure in a row, each failure makes a processor count as this much slower. So a broken processor
/// soon gets few tasks.
pub(crate) const FAILURE_PENALTY: f64 = 4.0;
pub(crate) const MOST_PENALISED_FAILURES: u32 = 8;

/// A failed task may be tried again on the same processor if it would take this many times as long on every other.
pub(crate) const RETRY_GAIN: f64 = 2.0;

/// A file that arrives within this share of its stated time wakes the policy, which may hold other transfers back for it.
pub(crate) const EARLY_ARRIVAL_SHARE: f64 = 0.8;

// Judging a draft. Its cost is its makespan plus three weighted terms, which say how much room it leaves for later repairs.

/// The weight of the processors' mean end, in which each processor counts by its speed.
pub(crate) const LOAD_WEIGHT: f64 = 0.05;

/// The weight of the tasks' mean end, in which each task counts by its work. The second number times the share of far
/// tasks is added to the weight.
pub(crate) const FLOW_WEIGHT: f64 = 0.4;
pub(crate) const FAR_FLOW_WEIGHT: f64 = 5.0;

/// The weight of the time of all transfers on shared links, divided by the number of nodes.
pub(crate) const TRAFFIC_WEIGHT: f64 = 0.1;

/// A task's path to the end counts as longer by this many standard deviations of the task's time. So long tasks come
/// early, when a delay can still be made up for.
pub(crate) const LATENESS_DEVIATIONS: f64 = 1.0;

// Searching.

/// The first temperature of annealing, as a share of a task's mean time. It is multiplied by the moves for each pair of
/// tasks, but by no more than the second number, since few moves cannot undo the disorder of a high temperature.
pub(crate) const TEMPERATURE: f64 = 0.02;
pub(crate) const MOST_TEMPERATURE_GROWTH: f64 = 4.0;

/// Annealing gains little after this many steps times the cube of the number of tasks.
pub(crate) const USEFUL_STEPS: f64 = 300.0;

/// The share of a repair that goes into list scheduling, for the near tasks and for all tasks.
pub(crate) const NEAR_LIST_SHARE: f64 = 0.15;
pub(crate) const FULL_LIST_SHARE: f64 = 0.5;

/// The number of near tasks is this times the cube root of a repair's steps, which leaves about one move for each pair of
/// tasks. It is at least the second number for each processor.
pub(crate) const WINDOW_SIZE: f64 = 0.8;
pub(crate) const LEAST_TASKS_PER_PROCESSOR: usize = 2;

/// On shared links, a draft that is sorted by start is preferred if it costs no more than this times the unsorted one.
pub(crate) const SORTING_ALLOWANCE: f64 = 1.001;

// The budget.

/// About the time of a step, and the share of a job's time that its thinking takes by default.
pub(crate) const SECONDS_PER_STEP: f64 = 4e-9;
pub(crate) const THINKING_SHARE: f64 = 0.02;

/// On threads, a search of the default budget ends by the clock if its steps take this many times as long as they should,
/// as in a debug build or on a busy machine.
pub(crate) const MOST_SLOWNESS: f64 = 2.0;

/// The default budget is at least a few milliseconds, and about what it costs to hand each task to a thread.
pub(crate) const LEAST_STEPS: f64 = 1e6;
pub(crate) const LEAST_STEPS_PER_TASK: f64 = 2e3;

/// More than a second, or than 0.2 ms for each task of a large graph, hardly shortens a run.
pub(crate) const MOST_STEPS: f64 = 2.5e8;
pub(crate) const MOST_STEPS_PER_TASK: f64 = 5e4;

/// No one search takes more, whatever the budget, since processors wait for it.
pub(crate) const MOST_STEPS_AT_ONCE: f64 = 1e8;

/// The share of the budget that goes to `min_makespan`.
pub(crate) const FIRST_PLAN_SHARE: f64 = 0.15;

/// The end of a task earns this many times its even share of the steps that are left, since early repairs have more
/// tasks to arrange.
pub(crate) const EARNING: f64 = 1.2;

/// What other events earn, as multiples of what the end of a task earns.
pub(crate) const START_OR_LOSS_WEIGHT: f64 = 8.0;
pub(crate) const OVERDUE_WEIGHT: f64 = 0.5;

/// No one event earns more than this share of the steps that are left.
pub(crate) const MOST_EARNED_SHARE: f64 = 0.3;

/// All tasks are planned anew once the times of the far tasks have drifted apart by this factor.
pub(crate) const TOLERATED_DRIFT: f64 = 1.15;

/// They are also planned anew once idle processors have taken this share of the open tasks out of turn.
pub(crate) const TOLERATED_SHARE_OUT_OF_TURN: f64 = 0.1;

/// The share of the budget for one such plan, and for all of them together.
pub(crate) const FULL_PLAN_SHARE: f64 = 0.02;
pub(crate) const FULL_PLANS_SHARE: f64 = 0.3;

/// The share of the budget for planning all tasks at the start, and again after each loss.
pub(crate) const START_OR_LOSS_PLAN_SHARE: f64 = 0.06;

// Late tasks and transfers.

/// The policy wakes when a task has run for its usual time, plus this share of that time, plus so many standard deviations.
pub(crate) const OVERDUE_MARGIN: f64 = 0.05;
pub(crate) const OVERDUE_DEVIATIONS: f64 = 1.5;

/// The policy wakes again each time that a late task or transfer has taken this many times as long. A task may be
/// restarted once it has taken this many times its usual time, since a smaller delay is not worth losing its work for.
pub(crate) const OVERDUE_GROWTH: f64 = 1.3;

/// An idle processor looks for a task on only this many of the processors that are furthest behind, which keeps an event cheap.
pub(crate) const MOST_LATE_PROCESSORS: usize = 4;

/// No event goes through more transfers than this, whether they are under way or are the inputs of one task. A wide join
/// would otherwise take time in the square of its inputs.
pub(crate) const MOST_WATCHED_TRANSFERS: usize = 1_000;

/// A transfer is held back only for a channel that is taken for longer than this share of a task's mean time. Without
/// some overlap, the channel would idle between transfers.
pub(crate) const TOLERATED_WAIT: f64 = 0.1;
