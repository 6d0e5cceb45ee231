//! A service that sleeps in place of working. It answers each text with its length.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};

/// Times are in seconds, and count from the start of the run.
#[derive(Clone)]
pub(super) struct Kind {
    /// How many requests it works on at once. Others wait.
    pub slots: usize,
    pub overhead: f64,
    pub seconds_per_item: f64,
    /// The limits that nginx sets, and its status for too many connections.
    pub body_kilobytes: usize,
    pub connections: usize,
    pub refusal: u16,
    pub trouble: Trouble,
}

#[derive(Clone)]
pub(super) enum Trouble {
    None,
    /// It starts no work before this time.
    WarmsUp(f64),
    /// It fails every request that comes or ends in this time.
    IsAway(Range<f64>),
    /// It never answers the first request after this time.
    HangsOnce(f64),
}

pub(super) struct Service {
    pub kind: Kind,
    started: Instant,
    slots: Semaphore,
    has_hung: AtomicBool,
    noise: Mutex<Xoshiro256PlusPlus>,
}

impl Service {
    pub fn new(kind: Kind, seed: u64) -> Self {
        let (slots, noise) = (Semaphore::new(kind.slots), Xoshiro256PlusPlus::seed_from_u64(seed));
        Self { kind, started: Instant::now(), slots, has_hung: false.into(), noise: noise.into() }
    }

    /// `None` while it is away.
    pub async fn answer(&self, texts: &[String]) -> Option<Vec<usize>> {
        let now = || self.started.elapsed().as_secs_f64();
        let is_away =
            || matches!(&self.kind.trouble, Trouble::IsAway(time) if time.contains(&now()));
        match self.kind.trouble {
            Trouble::WarmsUp(time) => {
                sleep_until(self.started + Duration::from_secs_f64(time)).await;
            }
            Trouble::HangsOnce(time)
                if now() > time && !self.has_hung.swap(true, Ordering::Relaxed) =>
            {
                std::future::pending::<()>().await;
            }
            _ if is_away() => return None,
            _ => {}
        }
        let _slot = self.slots.acquire().await.ok()?;
        let noise = self.noise.lock().ok()?.random_range(0.9..1.1);
        let seconds = self.kind.overhead + self.kind.seconds_per_item * texts.len() as f64;
        sleep(Duration::from_secs_f64(noise * seconds)).await;
        (!is_away()).then(|| texts.iter().map(String::len).collect())
    }
}
