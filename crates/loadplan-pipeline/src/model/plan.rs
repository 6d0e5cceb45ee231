use std::fmt::{self, Display};
use std::ops::Range;

use loadplan_core::solver::{Figure, guard};
use loadplan_core::{Level, Row, Span, Timeline};

use super::error::{Error, Shortage};
use super::limits::DEADLINE_TOLERANCE;
use super::order::Order;
use super::pass::PassKind;
use super::step::Step;

/// An order that can run, with its times, memory and energy. Each pass starts as early as it can.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub(crate) step: Step,
    pub(crate) order: Order,
    /// By GPU and turn.
    pub(crate) times: Vec<Vec<Range<f64>>>,
    /// By GPU and turn: the memory that the GPU holds after the pass.
    pub(crate) memory: Vec<Vec<f64>>,
    /// The joules that the passes use, if they are known. Loading is left out.
    pub(crate) busy_joules: Option<f64>,
    /// By GPU: the seconds in which it computes.
    pub(crate) busy_seconds: Vec<f64>,
    pub(crate) makespan: f64,
    pub(crate) deadline: f64,
}

impl Plan {
    /// The step that the plan is for.
    pub fn step(&self) -> &Step {
        &self.step
    }

    /// Each GPU's passes, with their frequencies.
    pub fn order(&self) -> &Order {
        &self.order
    }

    /// For each GPU, when each of its passes runs. A forward pass includes its loading.
    pub fn times(&self) -> &[Vec<Range<f64>>] {
        &self.times
    }

    /// When the last pass ends, in seconds.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// The time until which energy is counted: the makespan, unless the plan was made for a deadline.
    pub fn deadline(&self) -> f64 {
        self.deadline
    }

    /// The same passes, after which the GPUs idle until `deadline`.
    ///
    /// # Errors
    /// If the deadline is not finite, or [`Error::Infeasible`] if it is below the makespan.
    pub fn with_deadline(self, deadline: f64) -> Result<Self, Error> {
        // A makespan is a sum of products, so it may lie outside the range that inputs must keep to.
        if !(deadline.is_finite() && deadline >= 0.0) {
            let remedy = "give a finite time of 0 or more";
            return Err(guard::refuse("deadline", deadline, remedy).into());
        }
        let makespan = self.makespan;
        if makespan > deadline * (1.0 + DEADLINE_TOLERANCE) {
            return Err(Error::Infeasible(Shortage::Time { deadline, makespan, bound: makespan }));
        }
        Ok(Self { deadline, ..self })
    }

    /// What all GPUs use from time 0 to the deadline. `None` if a pass has no profile or a GPU no idle power.
    pub fn joules(&self) -> Option<f64> {
        let gpus = self.step.cluster.gpus.iter().zip(&self.busy_seconds);
        let idling =
            gpus.map(|(gpu, busy)| Some(gpu.idle_watts? * (self.deadline - busy).max(0.0)));
        Some(self.busy_joules? + idling.sum::<Option<f64>>()?)
    }

    /// For each GPU, the most memory that it holds.
    pub fn peak_memory(&self) -> Vec<f64> {
        self.memory.iter().map(|held| held.iter().copied().fold(0.0, f64::max)).collect()
    }

    /// A CSV table with a row for each pass: `gpu`, `pass` as PyTorch names it, `start_seconds` and `mhz`. The last cell is
    /// empty for a pass without a profile.
    pub fn frequency_table(&self) -> String {
        let mut table = String::from("gpu,pass,start_seconds,mhz\n");
        for (gpu, (passes, times)) in self.order.by_gpu.iter().zip(&self.times).enumerate() {
            for (pass, time) in passes.iter().zip(times) {
                let megahertz = pass.hertz.map_or(String::new(), |hertz| (hertz / 1e6).to_string());
                table += &format!("{gpu},{pass},{:.9},{megahertz}\n", Figure(time.start));
            }
        }
        table
    }

    /// A row for each GPU. A span's kind is that of its pass, its name PyTorch's, and its shade the frequency. A GPU
    /// with a memory limit shows its memory too.
    pub fn timeline(&self) -> Timeline {
        Timeline::new((0..self.times.len()).map(|gpu| {
            let row = Row::new(format!("GPU {gpu}")).with_spans(self.spans(gpu));
            self.memory_level(gpu).into_iter().fold(row, Row::with_level)
        }))
    }

    fn spans(&self, gpu: usize) -> Vec<Span> {
        let mut spans = Vec::new();
        for (pass, time) in self.order.by_gpu[gpu].iter().zip(&self.times[gpu]) {
            let load_seconds = self.step.stages[pass.stage].load_seconds;
            let mut start = time.start;
            if pass.kind == PassKind::Forward && load_seconds > 0.0 {
                start = time.end.min(start + load_seconds);
                spans.extend(Span::new("load", time.start..start));
            }
            let span =
                Span::new(pass.kind.name(), start..time.end).and_then(|span| match pass.hertz {
                    Some(hertz) => span.with_shade(hertz / 1e6, "MHz"),
                    None => Ok(span),
                });
            spans.extend(span.map(|span| span.with_name(pass.to_string())));
        }
        spans
    }

    fn memory_level(&self, gpu: usize) -> Option<Level> {
        let limit = self.step.cluster.gpus[gpu].memory_limit?;
        let passes = self.order.by_gpu[gpu].iter().zip(&self.times[gpu]);
        let changes = passes.map(|(pass, time)| match pass.kind {
            PassKind::Forward => time.start,
            _ => time.end,
        });
        let stages = self.step.cluster.stages_on(gpu).into_iter();
        let fixed = stages.map(|stage| self.step.stages[stage].fixed_memory).sum();
        let steps = [(0.0, fixed)].into_iter().chain(changes.zip(self.memory[gpu].iter().copied()));
        Level::new("memory", steps).and_then(|level| level.with_capacity(limit)).ok()
    }
}

impl AsRef<Order> for Plan {
    fn as_ref(&self) -> &Order {
        &self.order
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (microbatches, gpus) = (self.step.microbatches, self.times.len());
        write!(f, "{microbatches} microbatches on {gpus} GPUs take {} s", Figure(self.makespan))?;
        match self.joules() {
            Some(joules) => {
                write!(f, ", and {} J within {} s", Figure(joules), Figure(self.deadline))
            }
            None => Ok(()),
        }
    }
}
