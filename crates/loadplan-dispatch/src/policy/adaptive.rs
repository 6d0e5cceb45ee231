//! The default policy. `docs/methods.md` has the reasons, and `tuning.rs` the numbers.

use std::ops::Range;

use super::growth::Growth;
use super::request::{Outlook, Request};
use super::rule::{Decision, Policy, Timing};
use super::survey::Survey;
use crate::tuning;

/// The default policy: a careful queue, whose chunks grow only as far as its forecasts have held.
///
/// A worker gets a part of the time that is left until all could end together. Four things limit the
/// chunk: the error of recent forecasts, the sizes that the worker has done, a size at which it became
/// slower, and how much the records were seen to differ in cost. A server gets requests of the size that suits it.
#[derive(Clone, Debug, Default)]
pub struct Adaptive {
    /// The load that waited at the start.
    load: Option<f64>,
    block_load: f64,
    survey: Survey,
    workers: Vec<Growth>,
}

impl Policy for Adaptive {
    fn chunk_size(&mut self, request: &Request) -> u64 {
        let share = self.equal_share(request);
        let load = match request.outlook().filter(|outlook| outlook.is_known) {
            Some(outlook) => self.load_for(request, &outlook),
            None => tuning::SMALL_SHARE * share,
        };
        let records = request.head(&request.offered(), load);
        records.end - records.start
    }

    fn decide(&mut self, request: &Request) -> Decision {
        if let Some((slots, batch)) = request.server() {
            return next_request(request, slots, batch).map_or(Decision::Wait, Decision::Send);
        }
        let (share, in_hand) = (self.equal_share(request), request.chunks_in_hand());
        if in_hand == 0 {
            self.survey.forget(request.worker());
        }
        let Some(outlook) = request.outlook().filter(|outlook| outlook.is_known) else {
            return self.probe(request, share).map_or(Decision::Wait, Decision::Send);
        };
        if in_hand >= tuning::MOST_IN_HAND || outlook.is_late {
            return Decision::Wait;
        }
        let load = self.load_for(request, &outlook);
        let send_at =
            if in_hand == 0 { request.now() } else { time_to_send(request, &outlook, load) };
        if send_at > request.now() {
            return if send_at.is_finite() { Decision::WaitUntil(send_at) } else { Decision::Wait };
        }
        let fits = |load| ends_in_time(request, &outlook, load);
        let sample_load = 2.0 * tuning::SMALL_SHARE * share;
        let is_grown = load >= sample_load || load < self.most_growth(request, &outlook);
        request
            .heaviest_block(fits)
            .or_else(|| is_grown.then(|| self.survey.choose(request, load.min(sample_load)))?)
            .or_else(|| {
                let records = next_records(request, &outlook, load)?;
                let is_searching = self.growth(request.worker()).ceiling.refusals > 0;
                Some(if is_searching {
                    records
                } else {
                    in_whole_batches(request, &outlook, records)
                })
            })
            .map_or(Decision::Wait, Decision::Send)
    }

    fn learn(&mut self, timing: &Timing) {
        // A sample's records may cost more, which says nothing about its size.
        let is_sample = self.survey.learn(timing);
        let blocks = timing.load / self.block_load;
        let growth = self.growth(timing.worker);
        growth.small_sizes.observe(blocks, timing.seconds);
        if !is_sample || timing.seconds <= growth.proven_pace * timing.load {
            growth.learn(timing);
        }
    }
}

impl Adaptive {
    fn growth(&mut self, worker: usize) -> &mut Growth {
        self.workers.resize(self.workers.len().max(worker + 1), Growth::default());
        &mut self.workers[worker]
    }

    /// The run's load divided by the number of workers. The first call also decides on the survey.
    fn equal_share(&mut self, request: &Request) -> f64 {
        let workers = request.workers();
        self.block_load = request.block_load();
        // A stream's length is a guess that grows, and no sample can be taken beyond a window.
        if request.window().is_some() {
            self.load = Some(total_load(request));
        }
        let load = *self.load.get_or_insert_with(|| {
            let load = load_left(request);
            let careful_chunk = tuning::CAREFUL_SHARE * load / workers as f64;
            let is_short = |outlook: Outlook| {
                tuning::CAREFUL_SHARE * outlook.common_end
                    < tuning::SHORT_CHUNK * cost_of_chunk(&outlook)
            };
            self.survey = Survey::new(
                if careful_chunk < request.block_load() || request.outlook().is_some_and(is_short) {
                    0
                } else if workers == 1 || careful_chunk >= request.largest_batch() {
                    // Uneven costs cannot unbalance such a job. One sample still looks for bad records at its end.
                    1
                } else {
                    tuning::SAMPLES.min(2 * workers)
                },
            );
            load
        });
        load / workers as f64
    }

    /// An unknown worker gets one block and a small chunk, whose difference tells its overhead from its rate.
    fn probe(&mut self, request: &Request, share: f64) -> Option<Range<u64>> {
        let (block, outlook) = (request.block_load(), request.outlook());
        let small = (tuning::SMALL_SHARE * share).min(tuning::PROBE_BLOCKS * block);
        let small = small.max(full_batch(request, share));
        // The window is still short, and must hold the first chunks of all workers.
        let small = if request.window().is_some() { tuning::GROWTH * block } else { small };
        let left = load_left(request);
        let has_plenty = tuning::CAREFUL_SHARE * left / request.workers() as f64 > 2.0 * block;
        let growth = self.growth(request.worker());
        let load = match (request.chunks_in_hand(), growth.probes_sent) {
            (0, _) if outlook.is_none() || !has_plenty => block,
            (0, _) | (1, 1) if has_plenty => {
                small.max(2.0 * block).min(left / request.workers() as f64)
            }
            _ => return None,
        };
        growth.probes_sent = growth.probes_sent.saturating_add(1);
        match outlook.filter(|_| !has_plenty) {
            // With few blocks, one chunk's time is all that there is to go by.
            Some(outlook) => request
                .heaviest_block(|load| ends_in_time(request, &outlook, load))
                .or_else(|| next_records(request, &outlook, load)),
            None => light_records(request, load, |first| first <= 2.0 * load)
                .or_else(|| Some(request.head(&request.offered(), load))),
        }
    }

    /// The load of a known worker's next chunk.
    fn load_for(&mut self, request: &Request, outlook: &Outlook) -> f64 {
        let (end, cost) = (outlook.common_end, cost_of_chunk(outlook));
        let time_left = end - outlook.next_start - outlook.overhead - outlook.latency;
        // A worker that has met costly records before the others only seems slow, so none gets under an equal share.
        let speed_share = outlook.speed_share.max(1.0 / request.workers() as f64);
        let share = speed_share * self.load.unwrap_or(0.0);
        let full_batch = full_batch(request, share);

        // Shorter chunks lose more to overheads, and longer ones to what goes wrong (Young 1974).
        let longest = (cost * end / risk(outlook)).sqrt().max(tuning::SMALL_SHARE * end);
        let caution =
            tuning::CAUTION + tuning::CAUTION_OF_ERROR * outlook.error + link_share(outlook);
        let part = (time_left / caution).min(longest.max(full_batch * pace(outlook)));
        let is_last = time_left - part < tuning::LAST_CHUNK * cost + slack(outlook);
        let seconds = if is_last { time_left / (1.0 + link_share(outlook) / 3.0) } else { part };
        // Without a least length, the last records would go one by one.
        let load = seconds.max(cost / 2.0).max(tuning::NEGLIGIBLE.powi(2) * end) / pace(outlook);

        // Records that no sample has met may be costly, so chunks stay small wherever that costs next to nothing.
        let insured = share * (cost / tuning::INSURANCE).max(tuning::SMALL_SHARE);
        let most_growth = self.most_growth(request, outlook).min(insured).max(full_batch);
        let growth = self.growth(request.worker());
        let noise_seconds = tuning::JITTERS.powi(2) * outlook.jitter;
        (growth.overhead, growth.noise_seconds) = (cost, noise_seconds);
        growth.many_blocks = tuning::MANY_BLOCKS * request.block_load();
        let load = load.min(most_growth).min(growth.ceiling.limit(request.block_load()));
        let may_try_small = may_try_small_sizes(request, outlook);
        let most_blocks =
            if may_try_small { growth.small_sizes.most_blocks() } else { f64::INFINITY };
        let load =
            load.min(most_blocks * request.block_load()).min(most_for_job(request, outlook, 1));
        let share_left = speed_share * outlook.load_left;
        load.min(self.survey.most_load(request.offered().start, share, share_left, noise_seconds))
    }

    fn most_growth(&mut self, request: &Request, outlook: &Outlook) -> f64 {
        let short_chunk = tuning::SHORT_CHUNK * cost_of_chunk(outlook) / pace(outlook);
        let recent_load = self.growth(request.worker()).recent_load.max(request.block_load());
        short_chunk.max(tuning::GROWTH * recent_load)
    }
}

fn total_load(request: &Request) -> f64 {
    request.load(&(0..request.records()))
}

/// The load of the records that are still to be sent, if they are of mean weight.
fn load_left(request: &Request) -> f64 {
    request.records_left() as f64 / request.records() as f64 * total_load(request)
}

/// Whether chunks of single blocks cost so little, and each worker gets so many, that sizes can be compared.
fn may_try_small_sizes(request: &Request, outlook: &Outlook) -> bool {
    let blocks = total_load(request) / request.block_load() / request.workers() as f64;
    let (cost, block_seconds) = (cost_of_chunk(outlook), pace(outlook) * request.block_load());
    block_seconds >= tuning::LEAST_BLOCK_SECONDS.max(cost / tuning::CHEAP_OVERHEAD)
        && outlook.latency < tuning::SMALL_OVERHEAD * block_seconds
        && outlook.common_end >= tuning::AFFORDABLE_TRIALS * cost.min(outlook.quickest_block)
        && (blocks >= tuning::BLOCKS_TO_COMPARE || request.window().is_some())
}

/// The next request for a server. It has the size that suits the server, until the end of the job is near.
fn next_request(request: &Request, slots: usize, batch: f64) -> Option<Range<u64>> {
    let slot_share = request.records_left() as f64 / (request.workers() * slots) as f64;
    let Some(outlook) = request.outlook() else {
        let load = batch.min(slot_share * total_load(request) / request.records() as f64);
        return Some(request.head(&request.offered(), load));
    };
    let time_left = outlook.common_end - outlook.next_start - outlook.overhead;
    let part = time_left / (tuning::CAUTION + tuning::CAUTION_OF_ERROR * outlook.error);
    let is_last = time_left - part < tuning::LAST_CHUNK * outlook.overhead + slack(&outlook);
    let seconds = if is_last { time_left } else { part }.max(outlook.overhead / 2.0);
    let load = (seconds / pace(&outlook))
        .clamp(tuning::LEAST_BATCH * batch, batch)
        .min(most_for_job(request, &outlook, slots));
    let fits = |load| ends_in_time(request, &outlook, load);
    request.heaviest_block(fits).or_else(|| next_records(request, &outlook, load))
}

/// The most load in a chunk that the job's window and its longest chunk allow.
fn most_for_job(request: &Request, outlook: &Outlook, slots: usize) -> f64 {
    let cost = cost_of_chunk(outlook);
    let mut seconds = request.longest_chunk().max(tuning::SHORT_CHUNK * cost);
    let Some(window) = window_load(request) else { return seconds / pace(outlook) };
    if request.server().is_none() {
        let journeys = tuning::MOST_IN_HAND as f64 * outlook.latency;
        seconds = seconds.min(tuning::WINDOW_OVERHEADS * cost + journeys + tuning::WINDOW_SECONDS);
    }
    // The speeds of very quick workers are noisy, and a share that is too low would keep itself low.
    let speed_share = outlook.speed_share.max(1.0 / (tuning::GROWTH * request.workers() as f64));
    let part_of_window = window / tuning::WINDOW as f64 * speed_share / slots as f64;
    part_of_window.min(seconds / pace(outlook))
}

fn window_load(request: &Request) -> Option<f64> {
    let record_load = total_load(request) / request.records() as f64;
    request.window().map(|records| records as f64 * record_load)
}

/// A declared largest batch, as far as a careful chunk could hold it; 0 if there is none.
fn full_batch(request: &Request, share: f64) -> f64 {
    let largest = request.largest_batch();
    if largest.is_finite() { largest.min(tuning::CAREFUL_SHARE * share) } else { 0.0 }
}

/// The seconds for each unit of load, when receiving and computing overlap.
fn pace(outlook: &Outlook) -> f64 {
    outlook.compute_rate.max(outlook.sending_rate)
}

/// The time that a chunk's transfers take, as a part of its length.
fn link_share(outlook: &Outlook) -> f64 {
    (outlook.sending_rate + outlook.returning_rate) / pace(outlook)
}

/// The part of a chunk's length that is expected to be lost.
fn risk(outlook: &Outlook) -> f64 {
    tuning::RISK
        + tuning::RISK_OF_ERROR * outlook.error
        + tuning::RISK_OF_LINK * link_share(outlook)
}

/// The seconds that one more chunk costs its worker.
fn cost_of_chunk(outlook: &Outlook) -> f64 {
    // Noise can hide one worker's overhead, but workers are usually alike in it. The jitter counts twice,
    // since it is measured on two chunks and the overhead is the least of many.
    let overhead = outlook.overhead.max(outlook.quickest_block / 2.0)
        + 2.0 * outlook.jitter
        + outlook.refusal_delay;
    // The busier a link, the less of its latency hides behind computing.
    overhead + outlook.latency * outlook.sending_rate / pace(outlook) + outlook.sender_delay
}

/// When to send a chunk to a worker that is busy: just in time, since a chunk cannot be called back.
/// Infinite if the journey is too short to be worth hiding.
fn time_to_send(request: &Request, outlook: &Outlook, load: f64) -> f64 {
    let sending = outlook.sending_rate * load;
    let journey = sending + 2.0 * outlook.latency + outlook.sender_delay;
    let seconds = outlook.overhead + outlook.compute_rate * load;
    if journey <= tuning::WORTH_SENDING_AHEAD * risk(outlook) * seconds {
        return f64::INFINITY;
    }
    let lead = tuning::LEAD * journey + outlook.error * seconds / 2.0;
    let time =
        (outlook.next_start - lead).max(outlook.link_free_at - outlook.latency - sending / 2.0);
    // The time moves a little with each look, which must not put the sending off for ever.
    if time <= request.now() + (tuning::LEAD - 1.0) * journey / 8.0 { request.now() } else { time }
}

/// When the worker would return a further chunk of this load.
fn back_at(outlook: &Outlook, load: f64) -> f64 {
    outlook.next_start + outlook.overhead + outlook.latency + pace(outlook) * load
}

/// A time by which the end of the run may move without it mattering.
fn slack(outlook: &Outlook) -> f64 {
    tuning::NEGLIGIBLE / 4.0 * outlook.common_end
}

/// Whether the worker would return this load about as soon as the run can end without it, and before the
/// others have filled the window.
fn ends_in_time(request: &Request, outlook: &Outlook, load: f64) -> bool {
    let last_block = outlook.common_end + outlook.fastest_rate * request.block_load();
    let window_seconds =
        window_load(request).map_or(f64::INFINITY, |load| load / outlook.total_speed);
    let in_time = last_block.min(outlook.next_start + outlook.overhead + window_seconds);
    back_at(outlook, load) <= in_time.max(request.soonest_end_of(load)) + slack(outlook)
}

/// About `load` of the next records, unless even one block would hold up the end.
fn next_records(request: &Request, outlook: &Outlook, load: f64) -> Option<Range<u64>> {
    // A small remnant would cost some worker an overhead of its own.
    let whole = request.load(&request.offered());
    let latest = outlook.common_end + cost_of_chunk(outlook) / 2.0 + slack(outlook);
    if whole <= tuning::SLOWER * load && back_at(outlook, whole) <= latest {
        return Some(request.offered());
    }
    light_records(request, load, |load| ends_in_time(request, outlook, load))
}

/// Accelerators work in batches of a power of two, and one batch takes at most the overhead that was seen.
/// Rounding down to such batches wastes no part of one, and is harmless on other workers.
fn in_whole_batches(request: &Request, outlook: &Outlook, records: Range<u64>) -> Range<u64> {
    let (load, spare) = (request.load(&records), cost_of_chunk(outlook) / pace(outlook));
    if records == request.offered() || back_at(outlook, load + spare) > outlook.common_end {
        return records;
    }
    let count = records.end - records.start;
    let batch = ((spare / load * count as f64) as u64).min(count / 4).next_power_of_two();
    records.start..records.end - count % batch
}

/// Up to `load` of the offered records or, if their first block does not `fit`, of fresh ones soon after.
fn light_records(request: &Request, load: f64, fits: impl Fn(f64) -> bool) -> Option<Range<u64>> {
    let after_first_block = |stretch: &Range<u64>| {
        let next = request.head(stretch, 0.0).end;
        request.fresh_from(next).map(|fresh| fresh.start.max(next)..fresh.end)
    };
    let mut stretches =
        std::iter::successors(Some(request.offered()), after_first_block).take(tuning::SAMPLES);
    let stretch = stretches.find(|stretch| fits(request.load(&request.head(stretch, 0.0))))?;
    Some(request.head(&stretch, load))
}
