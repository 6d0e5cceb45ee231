//! Simulates services, and a client that sends them requests.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use loadplan_dispatch::Failure;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A client that needs more requests than this is as good as stuck.
const MOST_REQUESTS: usize = 20_000;

/// How a service behaves. Times are in seconds.
#[derive(Clone, Debug)]
pub struct Service {
    /// The network's time, there and back.
    pub trip: f64,
    pub overhead: f64,
    pub per_record: f64,
    /// It works on so many requests at full speed. The others wait, unless it shares its processors.
    pub slots: usize,
    /// If given, all requests run at once, and each beyond the slots slows all by this share.
    pub sharing: Option<f64>,
    /// It joins waiting requests into one batch of up to so many records.
    pub joins_up_to: u64,
    /// Records have lengths whose logarithm has this deviation, and a batch is padded to its longest.
    pub padding: f64,
    /// Records beyond this many in a request take three times as long.
    pub swaps_above: u64,
    /// One request in `n` takes over `n` to this power times as long.
    pub tail: f64,
    /// Its limits. Each quota can be saved up for a second.
    pub connections: usize,
    pub largest: u64,
    pub calls_per_second: f64,
    pub records_per_second: f64,
    /// If given, its refusals name their kind, and ask for these seconds of rest.
    pub retry_after: Option<f64>,
    /// A request is refused at once by the first chance, and fails after its work by the second.
    pub refusal_chance: f64,
    pub failure_chance: f64,
    pub hang_chance: f64,
    /// The first request after this time hangs for ever.
    pub hangs_at: f64,
    pub warm_at: f64,
    pub outage: Range<f64>,
    /// From this time on, it has so many slots.
    pub slots_from: (f64, usize),
    pub bad_records: Vec<u64>,
}

impl Service {
    pub fn new(slots: usize, overhead: f64, per_record: f64) -> Self {
        Self {
            trip: 0.001,
            overhead,
            per_record,
            slots,
            sharing: None,
            joins_up_to: 0,
            padding: 0.0,
            swaps_above: u64::MAX,
            tail: 0.0,
            connections: usize::MAX,
            largest: u64::MAX,
            calls_per_second: 1e12,
            records_per_second: 1e12,
            retry_after: None,
            refusal_chance: 0.0,
            failure_chance: 0.0,
            hang_chance: 0.0,
            hangs_at: f64::INFINITY,
            warm_at: 0.0,
            outage: 0.0..0.0,
            slots_from: (f64::INFINITY, slots),
            bad_records: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub id: u64,
    pub server: usize,
    pub records: Range<u64>,
    pub sent_at: f64,
}

impl Request {
    pub fn size(&self) -> u64 {
        self.records.end - self.records.start
    }
}

pub trait Client {
    fn next_request(&mut self, now: f64) -> Option<Request>;
    fn hear(&mut self, now: f64, request: &Request, outcome: Result<(), Failure>);
    /// The id of a request that it no longer waits for.
    fn next_dropped(&mut self, now: f64) -> Option<u64>;
    fn wake_at(&self) -> Option<f64>;
    fn is_over(&self) -> bool;
}

struct Server {
    service: Service,
    waiting: VecDeque<Request>,
    /// Each batch, with its seconds of work that are left.
    running: Vec<(Vec<Request>, f64)>,
    calls_allowed: f64,
    records_allowed: f64,
}

impl Server {
    fn speed(&self) -> f64 {
        let (running, slots) = (self.running.len() as f64, self.service.slots as f64);
        let sharing = self.service.sharing.filter(|_| running > slots);
        sharing.map_or(1.0, |slowing| slots / running / (1.0 + slowing * (running - slots)))
    }

    fn next_end(&self, now: f64) -> f64 {
        let least = self.running.iter().map(|batch| batch.1).fold(f64::INFINITY, f64::min);
        now + least.max(0.0) / self.speed()
    }

    fn work(&mut self, seconds: f64) {
        let (speed, Service { calls_per_second, records_per_second, .. }) =
            (self.speed(), &self.service);
        self.running.iter_mut().for_each(|batch| batch.1 -= speed * seconds);
        self.calls_allowed = calls_per_second.min(self.calls_allowed + calls_per_second * seconds);
        self.records_allowed =
            records_per_second.min(self.records_allowed + records_per_second * seconds);
    }

    fn admit(&mut self, now: f64, request: &Request, is_unlucky: bool) -> Result<(), Failure> {
        let service = &self.service;
        let open =
            self.waiting.len() + self.running.iter().map(|batch| batch.0.len()).sum::<usize>();
        let is_over_quota =
            self.calls_allowed < 1.0 || self.records_allowed < request.size() as f64;
        if service.outage.contains(&now) {
            return Err("connection refused".into());
        } else if service.bad_records.iter().any(|record| request.records.contains(record)) {
            return Err("status 400".into());
        } else if request.size() > service.largest {
            return Err(service.retry_after.map_or("status 413".into(), |_| Failure::TooLarge));
        } else if open >= service.connections || is_over_quota || is_unlucky {
            return Err(service
                .retry_after
                .map_or("status 429".into(), |seconds| Failure::Busy { seconds }));
        }
        self.calls_allowed -= 1.0;
        self.records_allowed -= request.size() as f64;
        Ok(())
    }

    fn start_batches(&mut self, now: f64, rng: &mut Xoshiro256PlusPlus) {
        let service = &mut self.service;
        if now >= service.slots_from.0 {
            service.slots = service.slots_from.1;
        }
        while (service.sharing.is_some() || self.running.len() < service.slots)
            && let Some(first) = self.waiting.pop_front()
        {
            let (mut size, mut batch) = (first.size(), vec![first]);
            while let Some(next) =
                self.waiting.pop_front_if(|next| size + next.size() <= service.joins_up_to)
            {
                size += next.size();
                batch.push(next);
            }
            let length = |_| {
                let normal = (0..12).map(|_| rng.random::<f64>()).sum::<f64>() - 6.0;
                (service.padding * normal).exp()
            };
            let longest =
                if service.padding > 0.0 { (0..size).map(length).fold(0.0, f64::max) } else { 1.0 };
            let paid = (size + 2 * size.saturating_sub(service.swaps_above)) as f64 * longest;
            let noise =
                rng.random_range(0.95..1.05) / (1.0 - rng.random::<f64>()).powf(service.tail);
            let seconds = noise * (service.overhead + service.per_record * paid);
            self.running.push((batch, seconds + (service.warm_at - now).max(0.0)));
        }
    }
}

enum Message {
    Arrives(Request),
    Returns(Request, Result<(), Failure>),
}

/// What happened in a run.
#[derive(Default)]
pub struct Log {
    pub seconds: f64,
    /// Each request, with the number that the client then had in flight at its server.
    pub requests: Vec<(Request, usize)>,
    pub failures: usize,
}

/// Runs the client until it is over, or for `most_seconds`. A server goes on with a request that was dropped.
pub fn simulate(
    services: &[Service],
    client: &mut dyn Client,
    seed: u64,
    most_seconds: f64,
) -> Log {
    let server = |service: &Service| Server {
        service: service.clone(),
        waiting: VecDeque::new(),
        running: Vec::new(),
        calls_allowed: service.calls_per_second,
        records_allowed: service.records_per_second,
    };
    let mut servers = Vec::from_iter(services.iter().map(server));
    let (mut rng, mut log, mut now) =
        (Xoshiro256PlusPlus::seed_from_u64(seed), Log::default(), 0.0);
    let (mut awaited, mut in_flight) = (BTreeMap::new(), vec![0; services.len()]);
    // The bits of positive numbers sort as the numbers do.
    let mut messages = BTreeMap::new();
    let key = |now: f64, request: &Request| {
        ((now + services[request.server].trip / 2.0).to_bits(), request.id)
    };
    while now < most_seconds && log.requests.len() < MOST_REQUESTS {
        loop {
            if let Some(server) = client.next_dropped(now).and_then(|id| awaited.remove(&id)) {
                in_flight[server] -= 1;
            } else if let Some(request) = client.next_request(now) {
                awaited.insert(request.id, request.server);
                in_flight[request.server] += 1;
                log.requests.push((request.clone(), in_flight[request.server]));
                messages.insert(key(now, &request), Message::Arrives(request));
            } else {
                break;
            }
        }
        if client.is_over() {
            break;
        }
        let next_message =
            messages.keys().next().map_or(f64::INFINITY, |key| f64::from_bits(key.0));
        let next_end =
            servers.iter().map(|server| server.next_end(now)).fold(f64::INFINITY, f64::min);
        let next = next_message.min(next_end).min(client.wake_at().unwrap_or(most_seconds));
        servers.iter_mut().for_each(|server| server.work(next - now));
        now = next;
        match (now == next_message).then(|| messages.pop_first()).flatten() {
            Some((_, Message::Arrives(request))) => {
                let server = &mut servers[request.server];
                let is_unlucky = rng.random_bool(server.service.refusal_chance);
                if let Err(failure) = server.admit(now, &request, is_unlucky) {
                    messages.insert(key(now, &request), Message::Returns(request, Err(failure)));
                } else if now >= server.service.hangs_at {
                    server.service.hangs_at = f64::INFINITY;
                } else if !rng.random_bool(server.service.hang_chance) {
                    server.waiting.push_back(request);
                }
            }
            Some((_, Message::Returns(request, outcome)))
                if awaited.remove(&request.id).is_some() =>
            {
                in_flight[request.server] -= 1;
                log.failures += usize::from(outcome.is_err());
                client.hear(now, &request, outcome);
            }
            _ => {}
        }
        for server in &mut servers {
            let service = &server.service;
            for request in
                server.running.extract_if(.., |batch| batch.1 < 1e-9).flat_map(|batch| batch.0)
            {
                let has_failed =
                    service.outage.contains(&now) || rng.random_bool(service.failure_chance);
                let outcome = if has_failed { Err("status 500".into()) } else { Ok(()) };
                messages.insert(key(now, &request), Message::Returns(request, outcome));
            }
            server.start_batches(now, &mut rng);
        }
    }
    Log { seconds: if client.is_over() { now } else { most_seconds }, ..log }
}
