//! `Tasks` against hand-written queues, on HTTP services behind nginx. The services sleep, so several runs go side
//! by side, each with services of its own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use loadplan::dispatch::Tasks;
use tokio::net::TcpListener;
use tokio::time::{Instant, timeout};

use super::nginx::Nginx;
use super::queue::Queue;
use super::service::{Kind, Service, Trouble};
use crate::timing::median;
use crate::{Outcome, ensure};

const ITEMS: usize = 170_000;
const REPEATS: u64 = 5;
/// Each setting of the queue runs once, so many at a time and for at most this long. The best are repeated.
const SIDE_BY_SIDE: usize = 7;
const LONGEST_RUN: Duration = Duration::from_secs(22);
const FINALISTS: usize = 3;

pub(super) fn kinds() -> [Kind; 4] {
    let plain = Kind {
        slots: 6,
        overhead: 0.005,
        seconds_per_item: 0.004,
        body_kilobytes: 32,
        connections: 6,
        refusal: 429,
        trouble: Trouble::None,
    };
    let hanging = Kind {
        slots: 4,
        overhead: 0.01,
        seconds_per_item: 0.0005,
        body_kilobytes: 64,
        connections: 8,
        refusal: 503,
        trouble: Trouble::HangsOnce(9.0),
    };
    let away = Kind {
        slots: 2,
        overhead: 0.02,
        seconds_per_item: 0.001,
        body_kilobytes: 8,
        connections: 4,
        refusal: 429,
        trouble: Trouble::IsAway(5.0..7.0),
    };
    let cold = Kind {
        slots: 1,
        overhead: 0.03,
        seconds_per_item: 0.0004,
        body_kilobytes: 16,
        connections: 3,
        refusal: 503,
        trouble: Trouble::WarmsUp(2.0),
    };
    [plain, hanging, away, cold]
}

pub(super) fn texts(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{index} {}", "x".repeat(index * 7_919 % 71))).collect()
}

pub(super) fn queues() -> impl Iterator<Item = Queue> {
    let batches = [16, 32, 64, 128, 256, 512, 1_024].into_iter();
    batches.flat_map(|batch| [1, 2, 4, 6, 8].map(|in_flight| Queue { batch, in_flight }))
}

/// The services of each run.
type Runs = Arc<Mutex<Vec<Vec<Arc<Service>>>>>;

struct Rig {
    kinds: Vec<Kind>,
    runs: Runs,
    nginx: Nginx,
}

/// One run's way to its services. It counts the statuses of the answers.
#[derive(Clone)]
struct Client {
    http: reqwest::Client,
    urls: Arc<[String]>,
    statuses: Arc<Mutex<BTreeMap<u16, u64>>>,
}

impl Client {
    async fn call(&self, service: usize, texts: &[String]) -> reqwest::Result<Vec<usize>> {
        let response = self.http.post(&self.urls[service]).json(texts).send().await?;
        if let Ok(mut statuses) = self.statuses.lock() {
            *statuses.entry(response.status().as_u16()).or_default() += 1;
        }
        response.error_for_status()?.json().await
    }
}

async fn answer(
    State(runs): State<Runs>,
    Path((service, run)): Path<(usize, usize)>,
    Json(texts): Json<Vec<String>>,
) -> Result<Json<Vec<usize>>, StatusCode> {
    let service = runs.lock().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?[run][service].clone();
    service.answer(&texts).await.map(Json).ok_or(StatusCode::SERVICE_UNAVAILABLE)
}

impl Rig {
    async fn start(kinds: Vec<Kind>) -> Outcome<Self> {
        let (runs, listener) = (Runs::default(), TcpListener::bind("127.0.0.1:0").await?);
        let nginx = Nginx::start(listener.local_addr()?, &kinds)?;
        let routes = Router::new().route("/{service}/{run}", post(answer)).with_state(runs.clone());
        tokio::spawn(
            axum::serve(listener.tap_io(|socket| _ = socket.set_nodelay(true)), routes)
                .into_future(),
        );
        Ok(Self { kinds, runs, nginx })
    }

    /// Starts a new service of each kind.
    fn client(&self, seed: u64) -> Outcome<Client> {
        let mut runs = self.runs.lock().map_err(|error| error.to_string())?;
        let url = |service| format!("http://{}/{service}/{}", self.nginx.address, runs.len());
        let urls = (0..self.kinds.len()).map(url).collect();
        let services = (4 * seed..)
            .zip(&self.kinds)
            .map(|(seed, kind)| Service::new(kind.clone(), seed).into());
        runs.push(services.collect());
        Ok(Client {
            http: reqwest::Client::builder().no_proxy().build()?,
            urls,
            statuses: Arc::default(),
        })
    }
}

/// The seconds of a run with the right answers, by a queue or else by `Tasks`; infinite if a queue takes too long.
async fn time(client: Client, queue: Option<Queue>, texts: &[String]) -> Outcome<f64> {
    let (started, servers) = (Instant::now(), client.urls.len());
    let answers = if let Some(queue) = queue {
        let call = async |service, texts: &[String]| {
            client.call(service, texts).await.map_err(|error| error.status().map_or(0, u16::from))
        };
        let Ok(answers) = timeout(LONGEST_RUN, queue.run(texts, servers, call)).await else {
            return Ok(f64::INFINITY);
        };
        answers
    } else {
        let worker = |service| {
            let client = client.clone();
            async move |texts: Vec<String>| Ok(client.call(service, &texts).await?)
        };
        let tasks = Tasks::of_batches((0..servers).map(worker));
        let (answers, report) = tasks.map(texts.iter().cloned()).await?;
        eprintln!(
            "  {report}; statuses {:?}",
            client.statuses.lock().map_err(|error| error.to_string())?
        );
        answers
    };
    let seconds = started.elapsed().as_secs_f64();
    ensure(answers.into_iter().eq(texts.iter().map(String::len)), || {
        "the answers are wrong".into()
    })?;
    Ok(seconds)
}

#[tokio::main]
pub(super) async fn over_queue() -> Outcome<f64> {
    let (rig, texts) = (Rig::start(kinds().into()).await?, texts(ITEMS));
    let once = async |queue, seed| time(rig.client(seed)?, queue, &texts).await;
    let screened =
        stream::iter(queues()).map(async |queue| Outcome::Ok((once(Some(queue), 0).await?, queue)));
    let mut ranking: Vec<_> = screened.buffer_unordered(SIDE_BY_SIDE).try_collect().await?;
    ranking.sort_by(|a, b| a.0.total_cmp(&b.0));

    let finalists = ranking[..FINALISTS].iter().map(|&(_, queue)| Some(queue));
    let entrants = Vec::from_iter([None].into_iter().chain(finalists));
    let mut rounds = Vec::new();
    for seed in 1..=REPEATS {
        rounds.push(try_join_all(entrants.iter().map(|&queue| once(queue, seed))).await?);
    }
    let median_of = |entrant: usize| {
        let times = Vec::from_iter(rounds.iter().map(|round| round[entrant]));
        let name = entrants[entrant].map_or("ours".into(), |queue| format!("{queue:?}"));
        eprintln!("  {name}: {times:.2?} s");
        median(times)
    };
    let (ours, best) =
        (median_of(0), (1..entrants.len()).map(median_of).fold(f64::INFINITY, f64::min));
    ensure(best.is_finite(), || "no queue has finished".into())?;
    Ok(ours / best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    #[ignore = "installs and starts nginx"]
    async fn the_limits_of_nginx_are_found_from_plain_errors() -> Outcome<()> {
        let kind = |refusal| Kind {
            slots: 8,
            overhead: 0.05,
            seconds_per_item: 0.0001,
            body_kilobytes: 4,
            connections: 2,
            refusal,
            trouble: Trouble::None,
        };
        let rig = Rig::start(vec![kind(429), kind(503)]).await?;
        let client = rig.client(1)?;
        time(client.clone(), None, &texts(20_000)).await?;
        let statuses = client.statuses.lock().unwrap();
        assert_eq!(Vec::from_iter(statuses.keys().copied()), [200, 413, 429, 503]);
        assert!(2 * statuses[&200] > statuses.values().sum(), "{statuses:?}");
        Ok(())
    }
}
