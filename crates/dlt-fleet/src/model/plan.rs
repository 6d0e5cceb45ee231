use std::collections::BTreeMap;
use std::fmt::{self, Display};

use loadplan_core::solver::Figure;
use loadplan_core::{Row, Span, Timeline};

use super::{Node, Problem, load_of};
use crate::{Chunk, Error, Fleet, Schedule, Worker};

/// A valid schedule, with its fleet.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    fleet: Fleet,
    schedule: Schedule,
    makespan: f64,
    cost: f64,
}

impl Plan {
    pub(crate) fn from_valid(problem: &Problem, mut chunks: Vec<Chunk>) -> Self {
        chunks.sort_by(|a, b| a.first_data().total_cmp(&b.first_data()));
        let (makespan, cost) = (problem.makespan(&chunks), problem.cost(&chunks));
        Self { fleet: problem.fleet.clone(), schedule: Schedule(chunks), makespan, cost }
    }

    /// Checks a schedule of any load, so that it can be drawn and cut into records.
    ///
    /// # Errors
    /// As [`check`](crate::check()).
    pub fn from_schedule(fleet: &Fleet, schedule: impl AsRef<Schedule>) -> Result<Self, Error> {
        let schedule = schedule.as_ref();
        crate::check::check_rules(fleet, schedule)?;
        Ok(Self::from_valid(&Problem::new(fleet), schedule.0.clone()))
    }

    /// The fleet that it is for.
    pub fn fleet(&self) -> &Fleet {
        &self.fleet
    }

    /// A chunk for each worker that is used, in the order in which their downloads start.
    pub fn chunks(&self) -> &[Chunk] {
        self.schedule.chunks()
    }

    /// The chunks, as a schedule that you can change and check.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// The fleet's workers, used or not.
    pub fn workers(&self) -> &[Worker] {
        self.fleet.workers()
    }

    /// Whether no worker gets anything.
    pub fn is_empty(&self) -> bool {
        self.chunks().is_empty()
    }

    /// The same plan for a fleet of only the workers that it uses, which keep their order and are
    /// numbered from 0: the machines to start. An empty plan stays as it is.
    #[must_use]
    pub fn without_unused_workers(&self) -> Self {
        let (used, mut chunks) = (self.sorted_workers_used(), self.chunks().to_vec());
        let fleet = Fleet::new(used.iter().map(|&worker| self.workers()[worker].clone()))
            .and_then(|fleet| fleet.with_source(self.fleet.source()))
            .and_then(|fleet| fleet.with_result_ratio(self.fleet.result_ratio()));
        // The settings are those of a valid fleet, so only a list of no workers is refused.
        let Ok(fleet) = fleet else { return self.clone() };
        for chunk in &mut chunks {
            chunk.worker = used.partition_point(|&worker| worker < chunk.worker);
        }
        Self { fleet, schedule: Schedule(chunks), ..*self }
    }

    fn sorted_workers_used(&self) -> Vec<usize> {
        let mut used: Vec<_> = self.chunks().iter().map(Chunk::worker).collect();
        used.sort_unstable();
        used
    }

    /// The load of all chunks.
    pub fn load(&self) -> f64 {
        load_of(self.chunks())
    }

    /// When the last worker has ended, with its results returned.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// The bills of the workers that are used. It is infinite if one of them has no price.
    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// How many workers get a chunk.
    pub fn workers_used(&self) -> usize {
        self.chunks().len()
    }

    /// What to rent: for each type of machine that is used, its first worker and the number used.
    /// Workers are of one type if they differ at most in their names.
    pub fn types_used(&self) -> Vec<(&Worker, usize)> {
        let used = self.sorted_workers_used();
        let (mut types, mut index_of_type) = (Vec::new(), BTreeMap::new());
        for worker in used.into_iter().map(|index| &self.fleet.workers()[index]) {
            let machine = worker.machine();
            let settings = [
                machine.startup(),
                machine.transfer_rate(),
                machine.compute_rate(),
                worker.available_at(),
                worker.compute_startup(),
                worker.largest_load().unwrap_or(f64::INFINITY),
                worker.largest_batch().unwrap_or(f64::INFINITY),
                worker.batch_overhead(),
                worker.price().unwrap_or(f64::INFINITY),
                worker.billing_step(),
            ];
            let key = settings.map(f64::to_bits);
            let index = *index_of_type.entry(key).or_insert(types.len());
            if index == types.len() {
                types.push((worker, 0));
            }
            types[index].1 += 1;
        }
        types
    }

    /// A row for each worker that is used, with spans of the kinds "boot", "receive", "start-up",
    /// "compute" and "return".
    pub fn timeline(&self) -> Timeline {
        Timeline::new(self.chunks().iter().map(|chunk| self.row(chunk)))
    }

    fn row(&self, chunk: &Chunk) -> Row {
        let worker = &self.fleet.workers()[chunk.worker];
        let (machine, node) = (worker.machine(), Node::new(worker, &self.fleet));
        let started = chunk.arrival() + node.compute_startup;
        let mut spans = vec![("boot", 0.0..worker.available_at())];
        let add_message = |spans: &mut Vec<(_, std::ops::Range<f64>)>, kind, transfers: &[_]| {
            for (index, &crate::Transfer { start, end, .. }) in transfers.iter().enumerate() {
                match spans.last_mut() {
                    Some((_, last)) if index > 0 && last.end >= start => last.end = end,
                    _ if index > 0 => spans.push((kind, start..end)),
                    _ => spans.push((kind, (start - machine.startup()).max(0.0)..end)),
                }
            }
        };
        add_message(&mut spans, "receive", &chunk.download);
        spans.push(("start-up", chunk.arrival()..started));
        spans.push(("compute", started..started + node.compute * chunk.load));
        add_message(&mut spans, "return", &chunk.upload);
        let label = machine.name().map_or_else(|| format!("worker {}", chunk.worker), Into::into);
        let lasting = spans.into_iter().filter(|(_, time)| !time.is_empty());
        Row::new(label).with_spans(lasting.flat_map(|(kind, time)| Span::new(kind, time)))
    }
}

impl AsRef<Schedule> for Plan {
    fn as_ref(&self) -> &Schedule {
        &self.schedule
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "makespan {}", Figure(self.makespan))?;
        if self.cost > 0.0 && self.cost.is_finite() {
            write!(f, " and cost {}", Figure(self.cost))?;
        }
        let (used, offered) = (self.workers_used(), self.fleet.workers().len());
        write!(f, " for load {} on {used} of {offered} workers", Figure(self.load()))
    }
}
