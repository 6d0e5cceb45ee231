use std::cmp::Reverse;

use itertools::Itertools;
use loadplan_core::solver::{Incumbent, Meter, Sense, guard};
use ordered_float::OrderedFloat;

use super::cuts::Row;
use super::heavy::Placement;
use super::partitioner::{HASH_BITS, Rule, hash, makespan, valid_speeds};
use super::{Histogram, Partitioner, bound};
use crate::model::running_sums;
use crate::{Budget, Error, Solution};

/// The most keys that a partitioner places by name.
const MAX_NAMED: usize = 1_000_000;

const DEFAULT_WORK: u64 = 200_000_000;

/// About the steps to find one key's reducer.
const STEPS_PER_KEY: usize = 20;

/// A key lighter than this share of the slowest reducer's fair load is left to the hash.
const LIGHT: f64 = 1e-4;

/// The hashes are cut between buckets, about this many for each reducer.
const BUCKETS_EACH: usize = 16_384;

/// The most buckets, as a power of two.
const MOST_BUCKET_BITS: u32 = 23;

/// The share of the makespan that the search for the cuts may give away.
const CUT_TOLERANCE: f64 = 1e-7;

/// Cuts are fitted to the known keys only if that shortens the makespan by this share, since evenly spaced cuts suit unseen keys better.
const WORTH_FITTING: f64 = 2e-4;

/// A partitioner that places up to `most_named` heavy keys by name, and gives each reducer a stretch of the
/// hashes for all others, unseen ones included.
///
/// # Returns
/// The partitioner, and a floor on the makespan of every map from keys to reducers. With 20 names for each
/// reducer the gap is usually well under 1%.
///
/// # Errors
/// If there is no speed or over 100,000, one is not above 0, `most_named` is
/// over a million, or the budget's target gap is negative or not finite.
///
/// # Complexity
/// A few passes over the keys, which are never interrupted, and the budget's work. The
/// [module](super) has an example.
pub fn by_hash(
    keys: &Histogram,
    speeds: &[f64],
    most_named: usize,
    budget: &Budget,
) -> Result<Solution<Partitioner>, Error> {
    valid_speeds(speeds)?;
    guard::count("most_named", most_named, 0..=MAX_NAMED)?;
    let mut meter = Meter::start(budget, DEFAULT_WORK)?;
    let (total, speed) = (keys.total(), speeds.iter().sum::<f64>());
    let light = LIGHT * total / speed * speeds.iter().copied().fold(f64::INFINITY, f64::min);
    let is_heavy = |weight: f64| weight > light && !keys.is_stand_in(weight);
    let heavy = keys.iter().enumerate().filter(|&(_, (_, weight))| is_heavy(weight));
    let heavy = heavy.map(|(index, (_, weight))| (Reverse(OrderedFloat(weight)), index));
    let (mut weights, mut indices): (Vec<f64>, Vec<usize>) = heavy
        .k_smallest(most_named.max(4 * speeds.len()))
        .map(|(weight, index)| (*weight.0, index))
        .unzip();
    let floor = bound::floor(&weights, total, speeds);
    weights.truncate(most_named);
    indices.truncate(most_named);

    let tail = Tail::new(keys, &indices, speeds.len());
    let build = |placement: &Placement, clock: &mut Meter| {
        let by_reducer = placement.keys.iter().enumerate();
        let named =
            by_reducer.flat_map(|(reducer, held)| held.iter().map(move |&key| (key, reducer)));
        let named =
            named.map(|(key, reducer)| (keys.key(indices[key]).to_vec(), reducer)).collect();
        let cuts = tail.cuts(speeds, &placement.held, total, clock);
        Partitioner::new(Rule::Hashed { named, cuts }, keys, speeds)
    };
    let mut placement = Placement::new(&weights, total, speeds);
    let mut clock = meter.clock_only();
    let first = build(&placement, &mut clock);
    let first_makespan = first.makespan();
    let mut best = Incumbent::holding(Sense::Minimize, first, first_makespan);
    best.prove(floor, &mut meter);
    let before = makespan(&placement.held, speeds);
    placement.improve(floor, &mut meter);
    let build_steps = 2 * Row::STEPS_EACH * speeds.len() + STEPS_PER_KEY * keys.iter().len();
    if makespan(&placement.held, speeds) < before && meter.has_time_for(build_steps) {
        let improved = build(&placement, &mut meter);
        best.offer(improved.makespan(), || improved, &mut meter);
    }
    let makespan = best.objective();
    Ok(best.finish(&mut meter, |partitioner| (partitioner, makespan)))
}

/// The keys that are not placed by name, in buckets by hash. `sums` has the running sums of the buckets' weights.
struct Tail {
    sums: Vec<f64>,
    /// A hash shifted right by this many bits is its bucket.
    shift: u32,
}

impl Tail {
    fn new(keys: &Histogram, named: &[usize], reducers: usize) -> Self {
        let bits = (BUCKETS_EACH * reducers).ilog2().min(MOST_BUCKET_BITS);
        let (mut buckets, mut unseen) = (vec![0.0; 1 << bits], 0.0);
        let mut named = named.iter().copied().sorted_unstable().peekable();
        for (_, (key, weight)) in
            keys.iter().enumerate().filter(|(index, _)| named.next_if_eq(index).is_none())
        {
            let bucket = (hash(key) >> (HASH_BITS - bits)) as usize;
            *(if keys.is_stand_in(weight) { &mut unseen } else { &mut buckets[bucket] }) += weight;
        }
        let each = unseen / buckets.len() as f64;
        Self {
            sums: running_sums(buckets.into_iter().map(|weight| weight + each)),
            shift: HASH_BITS - bits,
        }
    }

    /// Cuts for evenly spread keys, or those fitted to the known keys if `clock` leaves time for them.
    fn cuts(&self, speeds: &[f64], held: &[f64], total: f64, clock: &mut Meter) -> Vec<u64> {
        let buckets = self.sums.len() - 1;
        let best_for = |sums: &[f64]| {
            let row = Row { sums, speeds, held };
            row.cuts(row.least_time(CUT_TOLERANCE))
        };
        let makespan_of = |cuts: &[usize]| {
            let stretches = [0].iter().chain(cuts).chain([&buckets]).tuple_windows().zip(held);
            let weights =
                stretches.map(|((&start, &end), held)| held + self.sums[end] - self.sums[start]);
            makespan(&weights.collect_vec(), speeds)
        };
        // Some weight is expected among the hashes even if none has been seen there.
        let each = self.sums[buckets].max(0.01 * total) / buckets as f64;
        let even = best_for(&running_sums(std::iter::repeat_n(each, buckets)));
        let cuts = (clock.has_time_for(Row::STEPS_EACH * speeds.len()))
            .then(|| best_for(&self.sums))
            .filter(|fitted| makespan_of(fitted) * (1.0 + WORTH_FITTING) < makespan_of(&even))
            .unwrap_or(even);
        cuts.into_iter().map(|bucket| (bucket as u64) << self.shift).collect()
    }
}
