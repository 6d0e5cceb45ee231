use std::future::pending;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use loadplan_dispatch::policy::{Policy, Request};
use loadplan_dispatch::{Error, Items, Job, Outcome, Tasks};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::{done_until, files, triple, tripled};
use crate::assert_tiles;

async fn pass(seconds: f64) {
    tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
}

/// Each of its slots takes 10 ms for a request, and 1 ms for each item.
struct Server {
    slots: Semaphore,
    calls: AtomicU64,
    in_flight: AtomicU64,
    most_in_flight: AtomicU64,
    /// The call that never returns, and the number of requests in flight above which it refuses.
    hangs_at: Option<u64>,
    refuses_above: u64,
}

struct InFlight<'a>(&'a AtomicU64);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Server {
    fn new(slots: usize) -> Self {
        let [calls, in_flight, most_in_flight] = Default::default();
        Self {
            slots: Semaphore::new(slots),
            calls,
            in_flight,
            most_in_flight,
            hangs_at: None,
            refuses_above: u64::MAX,
        }
    }

    async fn answer(self: Arc<Self>, items: Vec<u64>) -> Outcome<Vec<u64>> {
        let (in_flight, _counted) =
            (self.in_flight.fetch_add(1, SeqCst) + 1, InFlight(&self.in_flight));
        self.most_in_flight.fetch_max(in_flight, SeqCst);
        if Some(self.calls.fetch_add(1, SeqCst)) == self.hangs_at {
            return pending().await;
        }
        if in_flight > self.refuses_above {
            pass(0.001).await;
            return Err("429 Too Many Requests".into());
        }
        let _slot = self.slots.acquire().await?;
        pass(0.01 + 0.001 * items.len() as f64).await;
        triple(items)
    }
}

type Tripling = Tasks<Vec<u64>, Vec<u64>>;

fn on<const N: usize>(servers: [Server; N]) -> (Tripling, [Arc<Server>; N]) {
    let servers = servers.map(Arc::new);
    (Tasks::of_batches(servers.clone().map(|server| move |items| server.answer(items))), servers)
}

/// Checks the results, and returns the seconds.
async fn time(tasks: &Tripling, items: u64) -> f64 {
    let started = Instant::now();
    assert!(tasks.map(0..items).await.unwrap().0 == tripled(0..items));
    started.elapsed().as_secs_f64()
}

#[tokio::test(start_paused = true)]
async fn the_number_of_requests_is_learned_or_given() {
    // The slots alone would need 20 s.
    let seconds = time(&on([Server::new(8), Server::new(2)]).0, 200_000).await;
    assert!(seconds < 23.0, "{seconds}");

    let (tasks, servers) = on([Server::new(8), Server::new(8)]);
    time(&tasks.with_requests_in_flight([3, 1]), 20_000).await;
    assert_eq!(servers.map(|server| server.most_in_flight.load(SeqCst)), [3, 1]);
    for limits in [vec![0], vec![1, 1]] {
        let error =
            on([Server::new(1)]).0.with_requests_in_flight(limits).map(0..1).await.unwrap_err();
        assert!(matches!(error, Error::Input(error) if error.field() == "requests_in_flight"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_refuses_gets_fewer_requests() {
    let (tasks, _) = on([Server { refuses_above: 3, ..Server::new(8) }]);
    let (_, report) = tasks.map(0..90_000).await.unwrap();
    assert!(report.seconds() < 35.0 && 5 * report.failures() < report.chunks(), "{report}");
}

#[tokio::test(start_paused = true)]
async fn a_hung_call_delays_nothing_and_is_dropped() {
    let usual = time(&on([Server::new(4), Server::new(2)]).0, 60_000).await;
    for call in [0, 5, 50] {
        let (tasks, [hung, _]) =
            on([Server { hangs_at: Some(call), ..Server::new(4) }, Server::new(2)]);
        let seconds = time(&tasks, 60_000).await;
        assert!(seconds < 1.1 * usual, "{seconds} s for {usual} s, with call {call} hung");
        pass(0.001).await;
        assert!(hung.calls.load(SeqCst) > call && hung.in_flight.load(SeqCst) == 0);
    }
}

#[tokio::test(start_paused = true)]
async fn no_hung_call_hangs_the_run() {
    let (tasks, _) = on([Server { hangs_at: Some(0), ..Server::new(1) }]);
    time(&tasks.with_requests_in_flight([1]), 10).await;
    let error = Tasks::of([|_| pending::<Outcome<()>>(); 2]).map(1_000).await.unwrap_err();
    assert!(matches!(error, Error::Stalled { .. }), "{error}");
}

#[tokio::test(start_paused = true)]
async fn dropping_the_stream_drops_the_requests_and_keeps_the_journal_true() {
    let ((tasks, [server]), (_, journal)) = (on([Server::new(4)]), files("dropped"));
    let items = || Items::of(0..9_000).with_journal(&journal);
    assert_eq!(tasks.stream(items()).take(1_000).count().await, 1_000);
    pass(0.001).await;
    let calls = server.calls.load(SeqCst);
    assert_eq!(server.in_flight.load(SeqCst), 0);
    pass(10.0).await;
    assert_eq!(server.calls.load(SeqCst), calls);
    // The last result was taken, but nothing has said that it was stored.
    let rest: Vec<_> = tasks.stream(items()).try_collect().await.unwrap();
    assert_eq!(rest, Vec::from_iter((999..9_000).map(|item| (item, 3 * item))));
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_stays_away_costs_neither_memory_nor_failures_nor_speed() {
    let usual = time(&on([Server::new(4)]).0, 80_000).await;
    let (read, started) = (AtomicU64::new(0), Instant::now());
    let items = (0..80_000).inspect(|_| _ = read.fetch_add(1, SeqCst));
    let mut results = on([Server::new(4)]).0.stream(items);
    while let Some((index, _)) = results.try_next().await.unwrap() {
        if index == 20_000 {
            pass(700.0).await;
        }
        assert!(read.load(SeqCst) < index + 30_000);
    }
    let seconds = started.elapsed().as_secs_f64() - 700.0;
    assert!(seconds < 1.05 * usual, "{seconds} s for {usual} s");
    assert_eq!(results.report().unwrap().failures(), 0);
}

#[tokio::test(start_paused = true)]
async fn results_without_order_wait_for_a_slow_consumer_in_bounded_numbers() {
    let calls = Arc::new(AtomicU64::new(0));
    let counter = calls.clone();
    let work = async move |records: Range<u64>| {
        counter.fetch_add(1, SeqCst);
        pass(0.01).await;
        Ok(records)
    };
    let job = Job::new(5_000).with_largest_batches([10]);
    let mut kept = Vec::new();
    let mut results = Tasks::of([work]).with_requests_in_flight([4]).stream(job);
    while let Some((records, _)) = results.try_next().await.unwrap() {
        kept.push(records);
        assert!(calls.load(SeqCst) < kept.len() as u64 + 20);
        pass(0.1).await;
    }
    assert_tiles(kept, 5_000);
}

#[tokio::test(start_paused = true)]
async fn a_slow_stream_has_each_item_answered_at_once() {
    let slowly = stream::iter(0..5).then(async |item| {
        pass(100.0).await;
        Outcome::Ok(item)
    });
    let started = Instant::now();
    let check = |index: u64, _| {
        let delay = started.elapsed().as_secs_f64() - 100.0 * (index + 1) as f64;
        assert!(delay < 0.02, "item {index} waited {delay} s");
        Ok(())
    };
    let report =
        on([Server::new(2)]).0.try_for_each(Items::of_stream(slowly), check).await.unwrap();
    assert_eq!(report.records_done(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_fails_half_way_ends_the_results_with_its_error() {
    let items =
        stream::iter(0..9_000).map(|item| if item == 4_000 { Err("torn") } else { Ok(item) });
    let mut results: Vec<_> =
        on([Server::new(2)]).0.stream(Items::of_stream(items)).collect().await;
    let error = results.pop().unwrap().unwrap_err();
    assert_eq!(error.to_string(), "item 4000, counting from 0, could not be read: torn");
    assert_eq!(done_until(&error), 4_000);
    assert_eq!(results, Vec::from_iter((0..4_000).map(|item| Ok((item, 3 * item)))));
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_future_is_traced_to_its_item() {
    let work = async |items: Vec<u64>| {
        pass(0.01).await;
        if items.contains(&777) {
            resume_unwind(Box::new("unlucky"));
        }
        triple(items)
    };
    let (tasks, mut results) = (Tasks::of_batches([work; 2]), Vec::new());
    let error =
        tasks.try_for_each(0..5_000, |_, result| Ok(results.push(result))).await.unwrap_err();
    assert!(
        matches!(&error, Error::Failed { records, cause, .. } if *records == (777..778) && cause == "a panic: unlucky"),
        "{error}"
    );
    assert!(error.to_string().starts_with("record 777 has failed"), "{error}");
    assert_eq!(results, tripled(0..done_until(&error)));

    let (results, _) =
        tasks.map(Items::of(0..5_000).replacing_bad_items(1, |&item, _| 3 * item)).await.unwrap();
    assert_eq!(results, tripled(0..5_000));
}

#[tokio::test(start_paused = true)]
async fn a_run_of_bad_items_is_not_taken_for_broken_servers() {
    for (bad, servers) in
        [(0..40, 1), (0..40, 3), (0..200, 2), (20..30, 3), (20..220, 3), (2_000..2_040, 2)]
    {
        let count = (bad.end - bad.start) as usize;
        let work = async move |items: Vec<u64>| {
            let is_bad = items.iter().any(|item| bad.contains(item));
            pass(if is_bad { 0.01 } else { 0.01 + 1e-4 * items.len() as f64 }).await;
            if is_bad { Err("a comment".into()) } else { triple(items) }
        };
        let items = Items::of(0..5_000).replacing_bad_items(200, |&item, _| 3 * item);
        let (results, report) = Tasks::of_batches(vec![work; servers]).map(items).await.unwrap();
        assert_eq!((results, report.bad_records().len()), (tripled(0..5_000), count));
    }
}

#[tokio::test(start_paused = true)]
async fn a_quota_for_each_minute_does_not_shrink_the_batches() {
    let (started, calls) = (Instant::now(), Arc::new([const { AtomicU64::new(0) }; 100]));
    let work = async move |items: Vec<u64>| {
        let minute = started.elapsed().as_secs() as usize / 60;
        let is_refused = items.len() > 100 || calls[minute].fetch_add(1, SeqCst) >= 60;
        pass(if is_refused { 0.01 } else { 0.05 + 0.002 * items.len() as f64 }).await;
        if is_refused { Err("4xx".into()) } else { triple(items) }
    };
    // Full batches would need the quotas of three minutes.
    let seconds = time(&Tasks::of_batches([work]), 18_000).await;
    assert!(seconds < 600.0, "{seconds}");
}

#[tokio::test(start_paused = true)]
async fn no_workers_and_a_raised_flag_give_typed_errors() {
    let results: Vec<_> = on([]).0.stream(0..10).collect().await;
    assert!(matches!(&results[..], [Err(Error::Input(error))] if error.field() == "workers"));

    let (flag, mut accepted) = (Arc::new(AtomicBool::new(false)), 0);
    let sink = |index, _| {
        accepted += 1;
        flag.store(index >= 500, SeqCst);
        Ok(())
    };
    let error = on([Server::new(2)])
        .0
        .with_cancel_flag(flag.clone())
        .try_for_each(0.., sink)
        .await
        .unwrap_err();
    assert!(matches!(error, Error::Cancelled { .. }));
    assert_eq!(done_until(&error), accepted);
}

#[tokio::test(start_paused = true)]
async fn workers_come_and_go_and_the_next_job_starts_from_what_was_learned() {
    let ((tasks, [first]), second) = (on([Server::new(1)]), Arc::new(Server::new(16)));
    let workers = tasks.workers();
    let change = async {
        pass(1.0).await;
        workers.remove(0).unwrap();
        pass(0.1).await;
        assert_eq!(first.in_flight.load(SeqCst), 0);
        pass(5.0).await;
        workers.add(move |items| second.answer(items));
    };
    let (seconds, ()) = tokio::join!(time(&tasks, 160_000), change);
    assert!(seconds < 20.0, "{seconds}");
    let (warm, cold) = (time(&tasks, 4_000).await, time(&on([Server::new(16)]).0, 4_000).await);
    assert!(warm < cold, "{warm} s after {cold} s");
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_run_can_be_spawned() {
    let (output, journal) = files("spawned");
    let run = tokio::spawn(async move {
        let (words, mut total) = (["a".to_owned(), "bcd".to_owned()], 0);
        let tasks = Tasks::of_batches([async |words: Vec<String>| {
            Ok(words.iter().map(String::len).collect())
        }]);
        assert_eq!(tasks.map(words.iter().cloned()).await?.0, [1, 3]);
        tasks.try_for_each(words.clone(), |_, length| Ok(total += length)).await?;
        let items = Items::of(words.clone()).with_journal(journal);
        tasks.write_to(&output, items, |out, length| writeln!(out, "{length}")).await?;
        assert_eq!(std::fs::read_to_string(&output)?, "1\n3\n");
        assert_eq!(tokio::spawn(tasks.stream(words).count()).await?, 2);

        let tasks = Tasks::of([async |records: Range<u64>| Ok(records.count())]);
        total += tasks.map(10).await?.0.iter().sum::<usize>();
        tasks.try_for_each(10, |_, count| Ok(total += count)).await?;
        tasks.write_to(&output, 1, |out, count| write!(out, "{count}")).await?;
        Outcome::Ok(total + tasks.stream(1).count().await)
    });
    assert_eq!(run.await.unwrap().unwrap(), 25);
}

#[tokio::test(start_paused = true)]
async fn a_panic_of_the_policy_reaches_the_caller() {
    /// Counts down the calls of each method, and panics at 0.
    struct Panicky([i32; 2]);
    impl Panicky {
        fn count(&mut self, method: usize) {
            self.0[method] -= 1;
            if self.0[method] == 0 {
                resume_unwind(Box::new("a slip"));
            }
        }
    }
    impl Policy for Panicky {
        fn chunk_size(&mut self, _: &Request) -> u64 {
            self.count(0);
            10
        }
        fn observe(&mut self, _: usize, _: u64, _: f64) {
            self.count(1);
        }
    }
    for calls in [[0, 3], [3, 0]] {
        let tasks = Tasks::of([async |records: Range<u64>| Ok(records)]);
        let run = tasks.map(Job::new(100).with_policy(Panicky(calls)));
        let panic = AssertUnwindSafe(run).catch_unwind().await.unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"a slip"));
    }
}

#[tokio::test]
async fn a_sink_that_blocks_the_only_thread_does_not_hide_the_cancel_flag() {
    let flag = Arc::new(AtomicBool::new(false));
    let sink = |_, _| {
        flag.store(true, SeqCst);
        Ok(std::thread::sleep(Duration::from_millis(20)))
    };
    let tasks = Tasks::of_batches([async |items| triple(items)]).with_cancel_flag(flag.clone());
    let items = Items::of(0..).with_job(|job| job.with_preferred_batches([100]));
    assert!(done_until(&tasks.try_for_each(items, sink).await.unwrap_err()) < 20);
}

#[tokio::test(start_paused = true)]
async fn too_many_requests_are_refused_before_the_output_is_replaced() {
    let (output, _) = files("too many");
    std::fs::write(&output, "kept").unwrap();
    let tasks = on([Server::new(1)]).0.with_requests_in_flight([100_000]);
    assert!(matches!(tasks.write_to(&output, 0..9, |_, _| Ok(())).await, Err(Error::Input(_))));
    assert_eq!(std::fs::read_to_string(&output).unwrap(), "kept");
}
