//! Seeded runs on `Tasks`, in which the workers, the source and the consumer all make trouble.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use loadplan_dispatch::{Failure, Items, Outcome, Tasks};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tokio::time::{sleep, timeout};

use super::triple;

/// What a worker does, until a draw says otherwise.
#[derive(Clone, Copy, Debug)]
struct Habits {
    micros_per_item: u64,
    largest_batch: usize,
    chance_of_trouble: f64,
}

impl Habits {
    fn random(rng: &mut Xoshiro256PlusPlus) -> Self {
        Self {
            micros_per_item: 10_u64.pow(rng.random_range(1..5)),
            largest_batch: 1 << rng.random_range(2..14),
            chance_of_trouble: [0.0, 0.01, 0.1][rng.random_range(0..3)],
        }
    }

    async fn answer(self, items: Vec<u64>, draw: f64, bad_item: u64) -> Outcome<Vec<u64>> {
        if items.len() > self.largest_batch {
            return Err("413".into());
        }
        sleep(Duration::from_micros(2_000 + self.micros_per_item * items.len() as u64)).await;
        match (5.0 * draw / self.chance_of_trouble) as u64 {
            _ if items.contains(&bad_item) => Err("a bad item".into()),
            0 => std::future::pending().await,
            1 => Err(Failure::Busy { seconds: 0.1 }.into()),
            2 => Ok(Vec::new()),
            3 => std::panic::resume_unwind(Box::new("a slip")),
            4 => Err("500".into()),
            _ => triple(items),
        }
    }
}

async fn run(seed: u64) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let count = rng.random_range(1..3_000);
    let bad_item = if rng.random_bool(0.3) { rng.random_range(0..count) } else { u64::MAX };
    let draws = Arc::new(Mutex::new(Xoshiro256PlusPlus::seed_from_u64(!seed)));
    let worker = |rng: &mut Xoshiro256PlusPlus| {
        let (habits, draws) = (Habits::random(rng), draws.clone());
        move |items| habits.answer(items, draws.lock().unwrap().random_range(1e-9..1.0), bad_item)
    };
    let tasks = Tasks::of_batches((0..rng.random_range(1..5)).map(|_| worker(&mut rng)));
    let [source_pause, sink_pause, change] = [(); 3].map(|()| rng.random_range(0..2 * count));
    let source = stream::iter(0..count).then(async |item| {
        if item == source_pause {
            sleep(Duration::from_secs(70)).await;
        }
        Outcome::Ok(item)
    });
    let mut items = Items::of_stream(source).replacing_bad_items(1, |_, _| u64::MAX);
    if rng.random_bool(0.3) {
        items = items.with_job(|job| job.with_window(rng.random_range(8..500)));
    }
    let mut results = tasks.stream(items);
    for item in 0..count {
        let expected = if item == bad_item { u64::MAX } else { 3 * item };
        assert_eq!(results.next().await, Some(Ok((item, expected))), "seed {seed}");
        if item == sink_pause {
            sleep(Duration::from_secs(70)).await;
        }
        if item == change {
            tasks.workers().add(worker(&mut rng));
            tasks.workers().remove(0).unwrap();
        }
    }
    assert_eq!(results.next().await, None, "seed {seed}");
}

#[tokio::test(start_paused = true)]
async fn every_item_gets_its_result_in_order_whatever_goes_wrong() {
    for seed in 0..40 {
        let outcome = timeout(Duration::from_secs(1_000), run(seed)).await;
        assert!(outcome.is_ok(), "seed {seed} has not ended");
    }
}
