//! Every number that was chosen rather than derived, with what it trades. *The run* is the expected
//! length of the whole run, and *a share* is one worker's part of the whole job.

// Learning.

/// A chunk that lasts `run / FADING` halves the weight of its worker's earlier chunks.
/// More follows a changing worker sooner, and less averages out more noise.
pub const FADING: f64 = 10.0;
/// A chunk that is off by this factor shows a change, and weighs as much as all earlier ones together.
pub const SURPRISE: f64 = 2.0;
/// At least this part of a chunk's time is put down to its records, or a rate that is lost in the
/// overhead would pass for zero.
pub const LEAST_WORK: f64 = 0.125;
/// The error of forecasts until some have been scored.
pub const FIRST_ERROR: f64 = 0.15;
/// A time below this part of the run is not worth a decision, and a miss by so little is not scored.
pub const NEGLIGIBLE: f64 = 0.002;
/// A miss is scored only beyond this many times the jitter of overheads, and taken as a sign of dear
/// records or of too large a chunk only beyond the square of that.
pub const JITTERS: f64 = 5.0;
/// In fewer blocks than this, a few dear records can explain a slow chunk.
pub const MANY_BLOCKS: f64 = 16.0;
/// A failure that has wasted time is scored as a miss of this size.
pub const MISS_OF_FAILURE: f64 = 0.5;
/// A late chunk is expected to go on for this many times its lateness.
pub const LATENESS: f64 = 1.5;

// Sizing.

/// A chunk of this part of a share is small enough for any job, and is the most for an unknown worker.
pub const SMALL_SHARE: f64 = 0.004;
/// An unknown worker also gets at most so many blocks, since a share of a long job may be hours.
pub const PROBE_BLOCKS: f64 = 1024.0;
/// A chunk is at most this many times the largest that its worker has done lately. More saves overheads,
/// and loses more where large chunks are slow.
pub const GROWTH: f64 = 4.0;
/// A chunk that lasts no more than this many overheads may grow faster, since little is at stake.
pub const SHORT_CHUNK: f64 = 8.0;
/// The part of a chunk's length that is expected to be lost: always, for each unit of forecast error,
/// and for a link that is as busy as the processor. It sets how long a chunk lasts.
pub const RISK: f64 = 0.08;
pub const RISK_OF_ERROR: f64 = 1.5;
pub const RISK_OF_LINK: f64 = 1.0;
/// A share is cut into as many chunks as these seconds of overhead pay for, in case some records are dear.
pub const INSURANCE: f64 = 0.025;
/// A worker gets all the time that it has left, once less than so many overheads would remain.
pub const LAST_CHUNK: f64 = 3.0;
/// A chunk lasts at most the time that is left, divided by `CAUTION + CAUTION_OF_ERROR * error`.
/// More makes the end more even, and costs more overheads.
pub const CAUTION: f64 = 1.4;
pub const CAUTION_OF_ERROR: f64 = 4.0;
/// So many chunks are taken from scattered places, to show whether records differ in cost.
pub const SAMPLES: usize = 16;
/// While records may differ in cost, a chunk is at most this part of a share, and at most this part
/// of its worker's share of the records that are left.
pub const CAREFUL_SHARE: f64 = 0.0625;
pub const CAREFUL_REST: f64 = 0.35;
/// A chunk that is larger than any before, and slower for each record by this factor, was too large.
pub const SLOWER: f64 = 1.2;
/// The smallest sizes are compared by trial if an overhead costs at most so many blocks, a block takes at
/// least these seconds, and the time that is left holds so many overheads.
pub const CHEAP_OVERHEAD: f64 = 4.0;
pub const LEAST_BLOCK_SECONDS: f64 = 1e-3;
pub const AFFORDABLE_TRIALS: f64 = 400.0;
/// A size is used only if it takes under this part of the time for each block that the next larger one takes.
pub const PREFERENCE_FOR_SIZE: f64 = 0.95;
/// Without a window it also takes so many blocks for each worker. With fewer, a few dear records decide.
pub const BLOCKS_TO_COMPARE: f64 = 512.0;
/// In that comparison the weight of a chunk fades over so many later ones, so that no size is out for ever.
pub const SIZE_MEMORY: f64 = 1024.0;
/// A chunk is sent ahead by this many times its expected journey.
pub const LEAD: f64 = 1.5;
/// A chunk is sent ahead only if that saves this part of what is at risk in the chunk before it.
pub const WORTH_SENDING_AHEAD: f64 = 0.03;
/// The most chunks at one worker, so that small ones can keep a long link busy.
pub const MOST_IN_HAND: usize = 4;

// Windows. *The need* is the records that the workers hold when all are busy.

/// A window holds this many times the need. More sees the end of a stream sooner, and takes more memory.
pub const WINDOW: u64 = 4;
/// While its oldest chunk is late it stretches to this many times the need, and to at least so many records.
pub const STRETCHED_WINDOW: u64 = 16;
pub const LEAST_STRETCHED_WINDOW: u64 = 1024;
/// By default it never holds more records than this for each worker, however cheap they are.
pub const WINDOW_PER_WORKER: u64 = 1 << 17;
/// A stream's records take memory, so it gets all of that only if the shortest round trip takes these seconds.
/// Quicker workers get less in proportion, down to this part.
pub const FULL_WINDOW_TRIP: f64 = 1e-3;
pub const LEAST_WINDOW_PART: f64 = 1.0 / 16.0;
/// Up to so many blocks at its end are kept back, to tell a bad record from an outage.
pub const WINDOW_RESERVE: u64 = 256;
/// In a window a chunk lasts at most so many overheads, plus these seconds for what is not measured.
pub const WINDOW_OVERHEADS: f64 = 100.0;
pub const WINDOW_SECONDS: f64 = 0.025;
/// With a window or servers, the run counts as no longer than this many of its slowest chunks. Otherwise
/// a long run would be slow to notice a change or a late chunk.
pub const HORIZON: f64 = 64.0;
/// A stream is taken to go on for as many records again, and for at least so many blocks for each worker.
pub const LEAST_UNREAD: u64 = 1024;

// Servers. *A round* measures one setting of the number of requests and their size.

/// An unknown server starts with so many requests of one block, and none gets more than the most.
pub const FIRST_REQUESTS: usize = 2;
pub const MOST_REQUESTS: usize = 1024;
/// A step up that raises the latency by less than this factor is kept without further measuring.
pub const SAME_LATENCY: f64 = 1.3;
/// While one block takes longer than these seconds, the slow start adds requests up to so many before it
/// makes them larger, since a larger one may take a long time to tell nothing.
pub const SLOW_BLOCK: (f64, usize) = (0.25, 16);
/// A round has at least so many answers. It ends when its relative error is within the precision or its
/// verdict is clear, and at the latest when it has twice the answers and has lasted this part of the run so far.
pub const FEWEST_ANSWERS: usize = 4;
pub const ROUND_PRECISION: f64 = 0.1;
pub const ROUND_SHARE: f64 = 0.03;
/// The part by which the throughput must rise to justify twice the requests, or refusals in place of all answers.
pub const PRICE_OF_REQUESTS: f64 = 0.03;
pub const PRICE_OF_REFUSALS: f64 = 0.2;
/// A failure is a refusal if it comes within this part of the expected latency.
pub const REFUSAL_TIME: f64 = 0.7;
/// Above this share of refusals, a server may be limiting the number of requests or their rate.
pub const REFUSED_SHARE: f64 = 0.1;
/// Requests grow before all else while their overhead is over the large part of their latency, and then until
/// it is under the small part. Longer requests save overheads, and lose more when they hang or fail.
pub const LARGE_OVERHEAD: f64 = 0.4;
pub const SMALL_OVERHEAD: f64 = 0.04;
/// A step that was undone waits this many times as long as it lost, counting at least the least loss. The
/// wait doubles with each rejection, but only so often. A clear verdict counts as two more.
pub const RETRIAL_WAIT: f64 = 25.0;
pub const LEAST_LOSS: f64 = 0.125;
pub const MOST_DOUBLINGS: i32 = 4;
/// The last requests of a job have at least this part of the load that suits their server.
pub const LEAST_BATCH: f64 = 1.0 / 32.0;
/// A throughput that changes by this factor shows that the server has changed, so every step is due again.
pub const CHANGE_OF_SERVER: f64 = 1.5;
/// A server's failure counts against the records only after so many answers since it last refused.
pub const CALM_ANSWERS: usize = 3;
/// A server that fails rests at most these seconds, or this part of the time that it has been down.
pub const SERVER_REST: (f64, f64) = (0.5, 0.25);
/// A request is overdue after this many times its expected latency, and more if latencies vary.
pub const OVERDUE_REQUEST: f64 = 2.0;
/// A request is given up after `GROWTH` times as long as it took to be overdue, but not before the first of
/// these seconds. That time grows by `GROWTH` with each failure in a row, up to the second.
pub const TIMEOUT: std::ops::RangeInclusive<f64> = 30.0..=600.0;

// Recovery.

/// The search for a size limit ends once it is known within this factor.
pub const CEILING_PRECISION: f64 = 1.2;
/// A size that was too large is tried again once smaller chunks have cost this part of what it lost,
/// and at the latest after so many chunks.
pub const RETRIAL_COST: f64 = 0.25;
pub const RETRIAL_CHUNKS: f64 = 256.0;
/// A failing worker first rests for a negligible part of the run, within these seconds.
pub const FIRST_REST: std::ops::RangeInclusive<f64> = 0.05..=1.0;
/// Each further rest is this many times as long. The factor is greater by 1 while other workers carry on.
pub const REST_GROWTH: f64 = 2.0;
/// A worker counts as down from this many rests in a row.
pub const RESTS_UNTIL_DOWN: i32 = 2;
/// A worker, and a server, is probed at full size after so many rests in a row, since it may limit calls and
/// not records. Later probes shrink. A server gets as many more as it has lately needed.
pub const FULL_PROBES: i32 = 2;
pub const FULL_PROBES_OF_SERVER: i32 = 4;
/// No rest lasts longer than these seconds, unless the worker asks for it.
pub const LONGEST_REST: f64 = 300.0;
/// By default a run waits for something to work again as long as it had worked, within these seconds.
pub const PATIENCE: std::ops::RangeInclusive<f64> = 60.0..=600.0;
/// The seconds that it waits if nothing has ever worked, or before it blames one of the last blocks.
pub const SHORT_PATIENCE: f64 = 10.0;
/// By default a block is blamed once it has failed this often, and so often that a good block would
/// do so with less than this chance.
pub const FEWEST_FAILURES: usize = 3;
pub const FALSE_BLAME: f64 = 1e-7;
/// While a bad block is being sought, a chunk takes at most this part of the untried records, so that
/// some are left to show that the workers still work.
pub const CONTROL_SHARE: f64 = 0.0625;
/// A chunk is repeated if its worker is expected to need this many times as long as the others would.
pub const REPEAT_GAIN: f64 = 1.25;
/// A repeat goes before fresh records to a worker that is this many times as fast as the chunk's own.
pub const MUCH_FASTER: f64 = 1.5;
/// A chunk may have been lost on its way once it is late by this part of its length, and more the more
/// forecasts have been off.
pub const OVERDUE: f64 = 0.25;
/// While no chunk has come back, one is expected to take these seconds, and is then repeated.
pub const FIRST_SILENCE: f64 = 2.0;

// Reports.

/// A rate is reported only if the records took this part of the worker's time, or more.
pub const MEASURABLE_WORK: f64 = 0.25;
