//! Every number that was chosen rather than derived, with what it trades. *The run* is the expected
//! length of the whole run, and *a share* is one worker's part of the whole job.

// Learning.

/// A chunk that lasts `run / FADING` halves the weight of its worker's earlier chunks.
/// More follows a changing worker sooner, and less averages out more noise.
pub const FADING: f64 = 10.0;
/// A chunk whose forecast was off by this factor shows a change, and weighs as much as all earlier ones together.
pub const SURPRISE: f64 = 2.0;
/// At least this part of a chunk's time is put down to its records. Otherwise a large overhead could make the
/// rate seem zero.
pub const LEAST_WORK: f64 = 0.125;
/// The error of forecasts until some have been scored.
pub const FIRST_ERROR: f64 = 0.15;
/// A time below this part of the run is not worth a decision, and does not count as an error of a forecast.
pub const NEGLIGIBLE: f64 = 0.002;
/// A delay counts as an error of the forecast only beyond this many times the jitter of overheads. It counts as a
/// sign of costly records, or of too large a chunk, only beyond the square of this number times the jitter.
pub const JITTERS: f64 = 5.0;
/// In fewer blocks than this, a few costly records can explain a slow chunk.
pub const MANY_BLOCKS: f64 = 16.0;
/// A failure that has wasted time counts as a forecast with this error.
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
/// The risk is the part of a chunk's length that is expected to be lost, and a higher risk makes chunks shorter.
/// It is `RISK + RISK_OF_ERROR * error + RISK_OF_LINK * link_share`.
pub const RISK: f64 = 0.08;
pub const RISK_OF_ERROR: f64 = 1.5;
pub const RISK_OF_LINK: f64 = 1.0;
/// In case some records are costly, a share is cut into so many chunks that their overheads add up to these seconds.
pub const INSURANCE: f64 = 0.025;
/// A worker gets all the time that it has left, once less than so many overheads would remain.
pub const LAST_CHUNK: f64 = 3.0;
/// A chunk lasts at most the time that is left, divided by `CAUTION + CAUTION_OF_ERROR * error`.
/// More makes the end more even, and costs more overheads.
pub const CAUTION: f64 = 1.4;
pub const CAUTION_OF_ERROR: f64 = 4.0;
/// So many chunks are taken from scattered places, to show whether records differ in cost.
pub const SAMPLES: usize = 16;
/// While records may differ in cost, a chunk is at most this part of a share.
pub const CAREFUL_SHARE: f64 = 0.0625;
/// Such a chunk is also at most this part of its worker's share of the records that are left.
pub const CAREFUL_REST: f64 = 0.35;
/// A chunk that is larger than any before, and slower for each record by this factor, was too large.
pub const SLOWER: f64 = 1.2;
/// A chunk is sent ahead by this many times its expected journey.
pub const LEAD: f64 = 1.5;
/// A chunk is sent ahead only if that saves this part of what is at risk in the chunk before it.
pub const WORTH_SENDING_AHEAD: f64 = 0.03;
/// The most chunks at one worker, so that small ones can keep a long link busy.
pub const MOST_IN_HAND: usize = 4;

// Comparing the smallest sizes by trial. The first four numbers say when that is done.

/// An overhead must cost at most this many blocks.
pub const CHEAP_OVERHEAD: f64 = 4.0;
/// A block must take at least these seconds.
pub const LEAST_BLOCK_SECONDS: f64 = 1e-3;
/// The run must last at least this many overheads.
pub const AFFORDABLE_TRIALS: f64 = 400.0;
/// A job without a window must have this many blocks for each worker, or a few costly records would decide.
pub const BLOCKS_TO_COMPARE: f64 = 512.0;
/// A size wins only if its time for each block is under this part of that of the next larger size.
pub const PREFERENCE_FOR_SIZE: f64 = 0.95;
/// The weight of a chunk fades over this many later chunks, so that every size gets another trial.
pub const SIZE_MEMORY: f64 = 1024.0;

// Windows. *The need* is the records that the workers hold when all are busy.

/// A window holds this many times the need. More sees the end of a stream sooner, and takes more memory.
pub const WINDOW: u64 = 4;
/// While its oldest chunk is late it stretches to this many times the need, and to at least so many records.
pub const STRETCHED_WINDOW: u64 = 16;
pub const LEAST_STRETCHED_WINDOW: u64 = 1024;
/// By default it never holds more records than this for each worker, however cheap they are.
pub const WINDOW_PER_WORKER: u64 = 1 << 17;
/// A stream's records take memory, so its window shrinks in proportion if round trips take under these seconds.
pub const FULL_WINDOW_TRIP: f64 = 1e-3;
/// It shrinks at most to this part of the default.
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

/// An unknown server starts with this many requests of one block.
pub const FIRST_REQUESTS: usize = 2;
/// The search never goes above this many requests in flight.
pub const MOST_REQUESTS: usize = 1024;
/// A step up that raises the latency by less than this factor is kept without further measuring.
pub const SAME_LATENCY: f64 = 1.3;
/// A request is slow above these seconds. Trying a larger one would then take long, and may gain nothing.
pub const SLOW_REQUEST: f64 = 0.25;
/// While requests are slow, the slow start raises their number up to this before it makes them larger.
pub const MOST_SLOW_REQUESTS: usize = 16;
/// A round has at least this many answers.
pub const FEWEST_ANSWERS: usize = 4;
/// A round ends when its verdict is clear, or when its relative error is below this.
pub const ROUND_PRECISION: f64 = 0.1;
/// At the latest, a round ends when it has twice the fewest answers and has lasted this part of the run so far.
pub const ROUND_SHARE: f64 = 0.03;
/// The throughput must rise by this part to justify twice the requests.
pub const PRICE_OF_REQUESTS: f64 = 0.03;
/// A round's throughput is discounted by this number times its share of refusals.
pub const PRICE_OF_REFUSALS: f64 = 0.2;
/// A failure is a refusal if it comes within this part of the expected latency.
pub const REFUSAL_TIME: f64 = 0.7;
/// Above this share of refusals, a server may be limiting the number of requests or their rate.
pub const REFUSED_SHARE: f64 = 0.1;
/// While the overhead is over this part of the latency, larger requests are tried before any other step.
pub const LARGE_OVERHEAD: f64 = 0.4;
/// Requests grow until the overhead is under this part. Larger ones would lose more when they hang or fail.
pub const SMALL_OVERHEAD: f64 = 0.04;
/// A step that was undone waits for this many times the seconds that its trial lost.
pub const RETRIAL_WAIT: f64 = 25.0;
/// A trial counts as having lost at least this part of its length.
pub const LEAST_LOSS: f64 = 0.125;
/// The wait doubles with each rejection, and twice more after a clear verdict, but at most this often.
pub const MOST_DOUBLINGS: i32 = 4;
/// The last requests of a job have at least this part of the load that suits their server.
pub const LEAST_BATCH: f64 = 1.0 / 32.0;
/// A throughput that changes by this factor shows that the server has changed, so every step is due again.
pub const CHANGE_OF_SERVER: f64 = 1.5;
/// A server's failure counts against the records only after so many answers since it last refused.
pub const CALM_ANSWERS: usize = 3;
/// A server that fails rests at most these seconds, or this part of its time down if that is longer.
pub const SERVER_REST: f64 = 0.5;
pub const SERVER_REST_SHARE: f64 = 0.25;
/// A request is overdue after this many times its expected latency, and more if latencies vary.
pub const OVERDUE_REQUEST: f64 = 2.0;
/// The least time before a request is given up. It starts at the low end of this range, and grows by `GROWTH` with
/// each failure in a row. A request also always gets `GROWTH` times as long as it takes to be overdue.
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
/// For this many rests in a row a worker is probed at full size, since it may limit calls and not records.
/// Later probes shrink.
pub const FULL_PROBES: i32 = 2;
/// The same for a server, which also gets as many more as it has lately needed to recover.
pub const FULL_PROBES_OF_SERVER: i32 = 4;
/// No rest lasts longer than these seconds, unless the worker asks for it.
pub const LONGEST_REST: f64 = 300.0;
/// By default a run waits for something to work again as long as it had worked, within these seconds.
pub const PATIENCE: std::ops::RangeInclusive<f64> = 60.0..=600.0;
/// The seconds that a run waits if nothing has ever worked, or before it blames one of the last blocks.
pub const SHORT_PATIENCE: f64 = 10.0;
/// By default a block is blamed only after this many failures.
pub const FEWEST_FAILURES: usize = 3;
/// It must also have failed so often that a good block would do so with less than this chance.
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
