//! Jobs on services of many kinds, and the time of the best hand-tuned queue on each.

use super::clients::Queue;
use super::model::{Service, simulate};

pub struct Kind {
    pub name: &'static str,
    pub services: Vec<Service>,
    pub records: u64,
}

/// Each job takes a good client some 15 to 30 s.
pub fn kinds() -> Vec<Kind> {
    let kind =
        |name, records, services: &[Service]| Kind { name, services: services.to_vec(), records };
    let usual = || Service::new(4, 0.02, 0.001);
    let wide = || Service::new(64, 0.02, 0.001);
    let padded = |per_record| Service { padding: 0.8, ..Service::new(1, 0.0025, per_record) };
    let behind_proxy =
        |per_record| Service { connections: 4, largest: 300, ..Service::new(64, 0.02, per_record) };
    let unequal = [
        Service { warm_at: 2.0, ..behind_proxy(0.0005) },
        Service { outage: 5.0..7.0, largest: 100, ..behind_proxy(0.001) },
        Service { hangs_at: 8.0, connections: 2, ..behind_proxy(0.002) },
        Service { slots: 1, ..behind_proxy(0.004) },
    ];
    vec![
        kind("one slot", 20_000, &[Service::new(1, 0.02, 0.001)]),
        kind("four slots", 80_000, &[usual()]),
        kind("64 slots", 500_000, &[wide()]),
        kind("slow records", 300, &[Service::new(8, 0.01, 0.5)]),
        kind("processor sharing", 80_000, &[Service { sharing: Some(0.0), ..usual() }]),
        kind("thrashing", 40_000, &[Service { sharing: Some(0.15), slots: 2, ..usual() }]),
        kind(
            "dynamic batching",
            60_000,
            &[Service { joins_up_to: 256, largest: 32, ..Service::new(1, 0.04, 0.0002) }],
        ),
        kind(
            "far, 300 slots",
            100_000,
            &[Service { trip: 0.2, largest: 64, ..Service::new(300, 0.01, 0.001) }],
        ),
        kind("far, two slots", 200_000, &[Service { trip: 0.2, ..Service::new(2, 0.002, 0.0002) }]),
        kind("quota on calls", 100_000, &[Service { calls_per_second: 5.0, ..wide() }]),
        kind(
            "quota on calls, named",
            100_000,
            &[Service { calls_per_second: 5.0, retry_after: Some(1.0), ..wide() }],
        ),
        kind("quota on records", 40_000, &[Service { records_per_second: 2_000.0, ..wide() }]),
        kind(
            "quota on records, named",
            10_000,
            &[Service { records_per_second: 500.0, retry_after: Some(1.0), ..wide() }],
        ),
        kind("six connections", 100_000, &[Service { connections: 6, ..wide() }]),
        kind(
            "six connections, named",
            100_000,
            &[Service { connections: 6, retry_after: Some(0.0), ..wide() }],
        ),
        kind(
            "six connections, wait 1 s",
            100_000,
            &[Service { connections: 6, retry_after: Some(1.0), ..wide() }],
        ),
        kind("one connection", 20_000, &[Service { connections: 1, ..wide() }]),
        kind("small bodies", 60_000, &[Service { largest: 100, ..usual() }]),
        kind("warm-up", 80_000, &[Service { warm_at: 3.0, ..usual() }]),
        kind("outage", 80_000, &[Service { outage: 6.0..9.0, ..usual() }]),
        kind(
            "slots fall",
            100_000,
            &[Service { slots: 8, sharing: Some(0.1), slots_from: (8.0, 2), ..usual() }],
        ),
        kind("one hang", 80_000, &[Service { hangs_at: 12.0, ..usual() }]),
        kind("2% hang", 80_000, &[Service { hang_chance: 0.02, ..usual() }]),
        kind("20% fail", 60_000, &[Service { failure_chance: 0.2, ..usual() }]),
        kind("20% refused", 60_000, &[Service { refusal_chance: 0.2, ..usual() }]),
        kind("padding", 2_000, &[padded(0.007), padded(0.014)]),
        kind("swapping", 60_000, &[Service { swaps_above: 100, ..usual() }]),
        kind("heavy tail", 60_000, &[Service { tail: 0.6, slots: 8, ..usual() }]),
        kind("four unequal, with faults", 150_000, &unequal),
    ]
}

impl Kind {
    /// The mean time over these seeds of the queue that is best on them, with its batch and requests in flight.
    pub fn best_queue(&self, seeds: std::ops::Range<u64>) -> (f64, u64, usize) {
        let may_hang = self
            .services
            .iter()
            .any(|service| service.hang_chance > 0.0 || service.hangs_at.is_finite());
        let timeouts: &[f64] = if may_hang { &[1.0, 3.0] } else { &[1e9] };
        let mut best = (1e3, 0, 0);
        for batch in [1024, 512, 256, 128, 64, 32, 16, 8, 1] {
            for (in_flight, &timeout) in [8, 6, 4, 2, 1]
                .into_iter()
                .flat_map(|count| timeouts.iter().map(move |timeout| (count, timeout)))
            {
                let most_speed = |service: &Service| {
                    let size = batch.min(service.largest) as f64;
                    in_flight as f64 * size
                        / (service.trip + service.overhead + service.per_record * size)
                };
                if self.records as f64 / self.services.iter().map(most_speed).sum::<f64>()
                    > 0.99 * best.0
                {
                    continue;
                }
                let seconds = |seed| {
                    let mut queue =
                        Queue::new(self.records, self.services.len(), batch, in_flight, timeout);
                    simulate(&self.services, &mut queue, seed, 1.5 * best.0).seconds
                };
                let mean = seeds.clone().map(seconds).sum::<f64>() / seeds.clone().count() as f64;
                if mean < best.0 {
                    best = (mean, batch, in_flight);
                }
            }
        }
        best
    }
}
