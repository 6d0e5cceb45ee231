//! Random histories, checked by a driver that keeps its own books.

use std::ops::Range;

use loadplan_cluster::{Fleet, Machine, Worker};
use loadplan_dispatch::policy::Queue;
use loadplan_dispatch::{Chunk, Dispatcher, Error, Failure, Job, Scenario};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{assert_tiles, fleet};

#[derive(Clone, Debug)]
struct Setting {
    records: u64,
    workers: usize,
    block: u64,
    may_repeat: bool,
    has_weights: bool,
    has_hints: bool,
    /// As a share of the whole load, above that of one block.
    memory: Option<f64>,
    method: u8,
    /// The seconds that a chunk takes are anywhere up to this many powers of ten apart.
    wildness: f64,
    seed: u64,
}

fn settings() -> impl Strategy<Value = Setting> {
    let records = prop_oneof![0..40_u64, 40..20_000_u64, Just(1_000_000_000_000), Just(u64::MAX)];
    let block = prop_oneof![Just(1_u64), 2..50_u64];
    let (memory, wildness) =
        (prop::option::of(0.002..0.5), prop_oneof![Just(0.1), Just(2.0), Just(12.0)]);
    (records, 1..40_usize, block, any::<[bool; 3]>(), memory, 0..10_u8, wildness, any::<u64>())
        .prop_map(
            |(
                records,
                workers,
                block,
                [may_repeat, has_weights, has_hints],
                memory,
                method,
                wildness,
                seed,
            )| {
                let has_weights = has_weights && records < 20_000;
                Setting {
                    records,
                    workers,
                    block,
                    may_repeat,
                    has_weights,
                    has_hints,
                    memory,
                    method,
                    wildness,
                    seed,
                }
            },
        )
}

impl Setting {
    fn weight(&self, record: u64) -> f64 {
        if self.has_weights {
            [1.0, 0.0, 3.0, 0.5, 9.0][(record * record / 3 % 5) as usize]
        } else {
            1.0
        }
    }

    fn load(&self, records: Range<u64>) -> f64 {
        if self.has_weights {
            records.map(|record| self.weight(record)).sum()
        } else {
            (records.end - records.start) as f64
        }
    }

    fn room(&self) -> f64 {
        self.memory.map_or(f64::INFINITY, |share| {
            share * self.load(0..self.records) + 9.0 * self.block as f64
        })
    }

    fn largest_batch(&self) -> u64 {
        if self.seed.is_multiple_of(3) { self.records / 50 + self.block } else { u64::MAX }
    }

    fn job(&self) -> Job {
        let mut job = match self.method {
            _ if self.has_weights => {
                Job::of_weights(Vec::from_iter((0..self.records).map(|record| self.weight(record))))
            }
            0 if self.block == 1 && (1..1 << 50).contains(&self.records) => {
                let workers = fleet(&vec![1.0; self.workers], 0.0);
                let plan = dlt_fleet::baseline::equal_split(&workers, self.records as f64).unwrap();
                Job::following(plan.ranges(self.records).unwrap())
            }
            _ => Job::new(self.records),
        };
        job = job
            .with_block(self.block)
            .skipping_bad_records(usize::MAX)
            .with_patience(1e60)
            .with_largest_batches(vec![self.largest_batch(); self.workers])
            .with_memories(vec![self.room(); self.workers]);
        job = if self.may_repeat { job.with_repeats() } else { job };
        job = if self.has_hints {
            job.with_hints(&fleet(&vec![100.0; self.workers], 0.01))
        } else {
            job
        };
        match self.method {
            1 => job.with_policy(Queue::fixed(4).with_prefetch()),
            2 => job.with_policy(Queue::guided()),
            3 => job.with_policy(Queue::factoring()),
            4 => job.with_policy(Queue::adaptive_weighted_factoring()),
            _ => job,
        }
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

fn play(setting: &Setting) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(setting.seed);
    let mut dispatcher = Dispatcher::new(setting.job(), setting.workers).unwrap();
    let mut present = Vec::from_iter(0..setting.workers);
    let (mut now, mut under_way, mut kept) = (1.7e9, Vec::<Chunk>::new(), Vec::<Range<u64>>::new());
    let mut mishaps_left = rng.random_range(0..60);
    for step in 0.. {
        assert!(step < 100_000, "the run does not end: {dispatcher:?}");
        loop {
            let chunk = match dispatcher.next_chunk(now) {
                Ok(Some(chunk)) => chunk,
                Ok(None) => break,
                Err(Error::NoWorkerLeft { .. }) if present.is_empty() => {
                    present.push(dispatcher.join(now, None, Some(setting.room())).unwrap());
                    continue;
                }
                Err(error) => panic!("{error}"),
            };
            let records = chunk.records();
            assert!(present.contains(&chunk.worker()) && records.start % setting.block == 0);
            assert!(
                chunk.worker() >= setting.workers
                    || records.end - records.start <= setting.largest_batch()
            );
            assert!(!kept.iter().any(|done| overlap(done, &records)));
            assert!(
                setting.may_repeat
                    || !under_way.iter().any(|other| overlap(&other.records(), &records))
            );
            let held =
                under_way.iter().chain([&chunk]).filter(|other| other.worker() == chunk.worker());
            assert!(
                held.map(|other| setting.load(other.records())).sum::<f64>()
                    <= setting.room() * 1.000_001
            );
            under_way.push(chunk);
        }
        if dispatcher.is_complete() {
            break;
        }
        assert!(dispatcher.wake_at().is_none_or(|time| time > now));
        assert!(dispatcher.progress().seconds_left().is_none_or(f64::is_finite));

        if under_way.is_empty() {
            now =
                dispatcher.wake_at().expect("nothing is under way, so some worker must be resting");
            continue;
        }
        let place = rng.random_range(0..under_way.len());
        let (id, records) = (under_way[place].id(), under_way[place].records());
        let seconds = 100.0 * setting.load(records.clone())
            / setting.load(0..setting.records).max(1.0)
            * 10_f64.powf(setting.wildness * (rng.random::<f64>() - 0.5));
        now += seconds / under_way.len() as f64;
        let mishap = if mishaps_left > 0 { rng.random_range(0..30) } else { u8::MAX };
        mishaps_left -= i32::from(mishap < 11);
        match mishap {
            0..=2 => dispatcher.fail(now, under_way.swap_remove(place).id(), "no luck").unwrap(),
            3 => {
                let worker = present.swap_remove(rng.random_range(0..present.len()));
                dispatcher.lose(now, worker).unwrap();
                under_way.retain(|chunk| chunk.worker() != worker);
            }
            4 => present.push(dispatcher.join(now, None, Some(setting.room())).unwrap()),
            5 => now = dispatcher.wake_at().unwrap_or(now).max(now) + 100.0 * rng.random::<f64>(),
            6 => {
                dispatcher = Dispatcher::new(
                    setting.job().resuming(&dispatcher.checkpoint()),
                    setting.workers,
                )
                .unwrap();
                (now, under_way, present) = (0.0, Vec::new(), Vec::from_iter(0..setting.workers));
            }
            7..=10 => {
                let chunk = under_way.swap_remove(place);
                let failure = match mishap {
                    7 => Failure::Busy { seconds },
                    8 => Failure::TooLarge,
                    9 => Failure::BadRecord {
                        record: rng.random_range(records),
                        cause: "bad".into(),
                    },
                    _ => {
                        present.retain(|&worker| worker != chunk.worker());
                        under_way.retain(|other| other.worker() != chunk.worker());
                        Failure::WorkerGone("gone".into())
                    }
                };
                dispatcher.fail(now, id, failure).unwrap();
            }
            _ => {
                under_way.swap_remove(place);
                kept.extend(dispatcher.finish(now, id, seconds).unwrap().then_some(records));
                assert!(matches!(
                    dispatcher.finish(now, id, seconds),
                    Err(Error::NotUnderWay { .. })
                ));
            }
        }
    }
    assert!(under_way.iter().all(|late| dispatcher.finish(now, late.id(), 1.0) == Ok(false)));
    let report = dispatcher.report();
    assert_eq!(
        report.records_done(),
        kept.iter().map(|range| range.end - range.start).sum::<u64>()
    );
    kept.extend(report.bad_records().iter().map(|(block, _)| block.clone()));
    assert_tiles(kept, setting.records);
    assert!(report.idle_seconds().iter().all(|idle| (0.0..=report.seconds()).contains(idle)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_run_ends_and_the_kept_chunks_tile_the_input(setting in settings()) {
        play(&setting);
    }
}

#[test]
fn records_too_small_for_the_last_digit_do_not_go_one_by_one() {
    for (workers, wildness, seed) in
        [(5, 2.0, 15_539_467_528_255_797_485), (1, 12.0, 3_428_749_335_601_707_914)]
    {
        play(&Setting {
            records: u64::MAX,
            workers,
            block: 1,
            may_repeat: false,
            has_weights: false,
            has_hints: true,
            memory: None,
            method: 5,
            wildness,
            seed,
        });
    }
}

#[test]
fn simulated_runs_end_with_numbers_of_any_size() {
    for seed in 0..400 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut time =
            || if rng.random_bool(0.3) { 0.0 } else { 10_f64.powf(rng.random_range(-40.0..40.0)) };
        let worker = |_| {
            let machine = Machine::builder()
                .startup(time())
                .transfer_rate(time())
                .compute_rate(time().max(1e-40));
            let worker = Worker::new(machine.build().unwrap()).with_batch_overhead(time()).unwrap();
            worker.with_compute_startup(time()).unwrap().with_available_at(time()).unwrap()
        };
        let workers = Fleet::new(Vec::from_iter((0..1 + seed % 4).map(worker))).unwrap();
        let scenario = Scenario::new(workers.clone(), if seed % 5 == 0 { 1 << 40 } else { 200 });
        for job in [scenario.job(), scenario.job().with_hints(&workers)] {
            let report = scenario.run(job).unwrap();
            assert!(report.seconds() >= scenario.floor() * (1.0 - 1e-9), "seed {seed}: {report}");
            assert!(
                report.chunks() < 20_000 && !format!("{report:?}").contains("NaN"),
                "seed {seed}: {report}"
            );
        }
    }
}

#[test]
fn cheap_records_with_wild_outliers_do_not_go_in_small_chunks() {
    play(&Setting {
        records: 1_000_000_000_000,
        workers: 1,
        block: 31,
        may_repeat: false,
        has_weights: false,
        has_hints: false,
        memory: None,
        method: 5,
        wildness: 12.0,
        seed: 16_493_273_550_021_543_256,
    });
}
