//! Workers served one after another so that all end together, which every best plan does.

use loadplan_core::InputError;

use crate::{Plan, Schedule, Worker, input};

/// A difference below this share of a time or a load is taken to be rounding.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 1e-12;

/// A worker as the solvers see it. In its methods, `left` is the time from the start of its message to the
/// common end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    /// Its index in the caller's list.
    pub index: usize,
    pub startup: f64,
    pub transfer: f64,
    pub compute: f64,
    /// Load received and computed per unit of time.
    pub speed: f64,
}

impl Node {
    pub fn new(workers: &[Worker], index: usize) -> Self {
        let worker = &workers[index];
        let (transfer, compute) = (worker.transfer_rate(), worker.compute_rate());
        let speed = 1.0 / (transfer + compute);
        Self { index, startup: worker.startup(), transfer, compute, speed }
    }

    pub fn all(workers: &[Worker]) -> Vec<Self> {
        (0..workers.len()).map(|index| Self::new(workers, index)).collect()
    }

    /// The chunk that uses up the time `left`; negative if the start-up does not fit.
    #[inline]
    pub fn chunk(&self, left: f64) -> f64 {
        (left - self.startup) * self.speed
    }

    /// The time that is left for the later workers once that chunk is sent.
    #[inline]
    pub fn left_after(&self, left: f64) -> f64 {
        (left - self.startup) * self.computing_share()
    }

    /// The share of a chunk's time, after the start-up, that goes into computing. The sender is free for that long.
    #[inline]
    pub fn computing_share(&self) -> f64 {
        self.compute * self.speed
    }

    /// How long the sender is occupied by `chunk`.
    #[inline]
    pub fn sending_time(&self, chunk: f64) -> f64 {
        self.startup + self.transfer * chunk
    }

    /// S·A: the start-up divided by the speed of computing. With equal links, the smallest goes first.
    #[inline]
    pub fn overhead(&self) -> f64 {
        self.startup * self.compute
    }

    /// How much more load this worker and all later ones do in one more unit of time, given that the later
    /// ones alone would do `after` more.
    #[inline]
    pub fn slope_before(&self, after: f64) -> f64 {
        self.speed + self.computing_share() * after
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (self.startup, self.transfer, self.compute)
            == (other.startup, other.transfer, other.compute)
    }
}

/// The question being asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Goal {
    MostLoadBy(f64),
    LeastTimeFor(f64),
}

impl Goal {
    pub fn deadline(workers: &[Worker], deadline: f64) -> Result<Self, InputError> {
        input::workers(workers)?;
        input::deadline(deadline).map(Self::MostLoadBy)
    }

    pub fn load(workers: &[Worker], load: f64) -> Result<Self, InputError> {
        input::workers(workers)?;
        input::load(load).map(Self::LeastTimeFor)
    }

    /// How many workers at the head of `sequence` get load, and the objective that they reach.
    pub fn evaluate(self, sequence: &[Node]) -> (usize, f64) {
        match self {
            Self::MostLoadBy(deadline) => {
                chunks_by(sequence, deadline).fold((0, 0.0), |(n, sum), x| (n + 1, sum + x))
            }
            Self::LeastTimeFor(load) => match (first_chunk_for(sequence, load), sequence.first()) {
                ((used @ 1.., chunk), Some(first)) => {
                    (used, first.sending_time(chunk) + first.compute * chunk)
                }
                _ => (0, if load > 0.0 { f64::INFINITY } else { 0.0 }),
            },
        }
    }

    /// The plan in which the first workers of `sequence`, as many as get load, all end together.
    pub fn plan(self, workers: &[Worker], sequence: &[Node]) -> Plan {
        let chunks = match self {
            Self::MostLoadBy(deadline) => chunks_by(sequence, deadline).collect(),
            Self::LeastTimeFor(load) => chunks_for(sequence, load),
        };
        let chunks = sequence.iter().map(|node| node.index).zip(chunks);
        Plan::from_valid(workers, Schedule::new(chunks.filter(|&(_, chunk)| chunk > 0.0)))
    }

    /// The worker that does best alone; the first of equals.
    pub fn best_alone(self, nodes: &[Node]) -> Option<Node> {
        let cost = |node: &Node| match self {
            Self::MostLoadBy(deadline) => -node.chunk(deadline),
            Self::LeastTimeFor(load) => node.sending_time(load) + node.compute * load,
        };
        nodes.iter().copied().min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }
}

/// The chunks that end at `deadline`, up to the first worker for which no time is left.
pub(crate) fn chunks_by(sequence: &[Node], deadline: f64) -> impl Iterator<Item = f64> {
    sequence.iter().scan(deadline, |left, node| {
        let chunk = node.chunk(*left);
        *left = node.left_after(*left);
        // Without start-ups the chunks never reach 0. Stop before they are subnormal, which is slow.
        (chunk >= f64::MIN_POSITIVE).then_some(chunk)
    })
}

/// For each worker, (factor, loss) such that its chunk is `factor * first_chunk - loss`. If the sizes were written in
/// terms of the makespan, rounding would lose a load that is tiny beside the start-ups.
fn chunks_from_first(sequence: &[Node]) -> impl Iterator<Item = (f64, f64)> {
    let later = sequence.windows(2).scan((1.0, 0.0), |(factor, loss), pair| {
        *factor *= pair[0].compute * pair[1].speed;
        *loss = (*loss * pair[0].compute + pair[1].startup) * pair[1].speed;
        (*factor >= f64::MIN_POSITIVE).then_some((*factor, *loss))
    });
    sequence.first().map(|_| (1.0, 0.0)).into_iter().chain(later)
}

/// How many workers get a share of `load`, and the first one's chunk.
fn first_chunk_for(sequence: &[Node], load: f64) -> (usize, f64) {
    let (mut used, mut first, mut factors, mut losses) = (0, load, 0.0, 0.0);
    for (factor, loss) in chunks_from_first(sequence) {
        if factor * first <= loss {
            break;
        }
        (used, factors, losses) = (used + 1, factors + factor, losses + loss);
        first = (load + losses) / factors;
    }
    (used, first)
}

fn chunks_for(sequence: &[Node], load: f64) -> Vec<f64> {
    let (used, first) = first_chunk_for(sequence, load);
    let lines = || chunks_from_first(&sequence[..used]);
    let rough = |(factor, loss): (f64, f64)| (factor * first - loss).max(0.0);
    let total: f64 = lines().map(rough).sum();
    // Rounding can leave the total above or below `load`. Neither repair below moves the makespan by more than
    // rounding.
    if total >= load {
        lines().map(|line| rough(line) * (load / total)).collect()
    } else {
        let growth = (load - total) / lines().map(|(factor, _)| factor).sum::<f64>();
        lines().map(|line| rough(line) + line.0 * growth).collect()
    }
}

/// The time left and its price, before each worker of a sequence and after the last.
#[derive(Default)]
pub(crate) struct Profile {
    /// The time left. It goes negative where a start-up does not fit.
    pub left: Vec<f64>,
    /// The load that the rest of the sequence gains per unit of extra time: the price of the
    /// sender's time.
    pub slope: Vec<f64>,
}

impl Profile {
    pub fn of(sequence: &[Node], deadline: f64) -> Self {
        let mut profile = Self::default();
        profile.update(sequence, deadline);
        profile
    }

    pub fn update(&mut self, sequence: &[Node], deadline: f64) {
        let count = sequence.len();
        self.left.resize(count + 1, 0.0);
        self.slope.resize(count + 1, 0.0);
        let (mut left, mut slope) = (deadline, 0.0);
        (self.left[0], self.slope[count]) = (left, slope);
        // One loop runs both ways, so that the CPU can overlap the two chains of dependent operations.
        let forward = sequence.iter().zip(&mut self.left[1..]);
        let backward = sequence.iter().zip(&mut self.slope[..count]).rev();
        for ((early, next_left), (late, slope_before)) in forward.zip(backward) {
            (left, slope) = (early.left_after(left), late.slope_before(slope));
            (*next_left, *slope_before) = (left, slope);
        }
    }
}
