//! Both runners against fixed batches, on a real model whose time depends on the batch in ways that we did not choose.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use loadplan::dispatch::{self, Tasks, Threads};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use tokio::sync::Mutex;

use crate::timing::{median, seconds};
use crate::{Outcome, ensure};

const TEXTS: usize = 1_700;
const REPEATS: u64 = 5;
const BATCHES: [usize; 4] = [1, 8, 32, 128];
/// Each fixed batch runs once on this many texts. Those within this factor of the best are repeated.
const SCREENED_TEXTS: usize = 256;
const CLOSE_TO_BEST: f64 = 1.15;

const DIMENSIONS: usize = 384;
type Embedding = Vec<f32>;

#[derive(Clone, Copy, Debug)]
enum Entrant {
    Threads,
    Tasks,
    Fixed(usize),
}

/// A process of `peers/embedding.sh`. It ends with its input.
struct Model {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Model {
    fn start(arguments: &[&str]) -> Outcome<Self> {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/embedding.sh"));
        let mut process =
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).ok_or("no pipes")?;
        let (mut model, mut greeting) =
            (Self { process, input, output: BufReader::new(output) }, String::new());
        model.output.read_line(&mut greeting)?;
        ensure(greeting == "ready\n", || "the model has not started".into())?;
        Ok(model)
    }

    fn embed(&mut self, texts: &[String]) -> dispatch::Outcome<Vec<Embedding>> {
        self.input.write_all((serde_json::to_string(texts)? + "\n").as_bytes())?;
        let mut bytes = vec![0; 4 * DIMENSIONS * texts.len()];
        self.output.read_exact(&mut bytes)?;
        let numbers = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes));
        Ok(numbers.chunks(DIMENSIONS).map(Vec::from).collect())
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

type Models = [Arc<Mutex<Model>>; 2];

/// Debian's fortunes, from a few words to some hundreds.
fn texts(count: usize, seed: u64) -> Outcome<Vec<String>> {
    let mut texts = Vec::new();
    for file in ["computers", "cookie", "definitions", "people", "politics", "science", "work"] {
        let text = std::fs::read_to_string(format!("/usr/share/games/fortunes/{file}"))?;
        texts.extend(text.split_terminator("\n%\n").map(String::from));
    }
    texts.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    texts.truncate(count);
    Ok(texts)
}

fn run(entrant: Entrant, models: &Models, texts: &[String]) -> dispatch::Outcome<Vec<Embedding>> {
    let (embeddings, report) = match entrant {
        Entrant::Threads => {
            let workers = models
                .each_ref()
                .map(|model| |batch: Vec<String>| model.blocking_lock().embed(&batch));
            Threads::of_batches(workers).map(texts.iter().cloned())?
        }
        Entrant::Tasks => {
            let workers = models.clone().map(|model| {
                async move |batch: Vec<String>| {
                    let mut model = model.lock_owned().await;
                    tokio::task::spawn_blocking(move || model.embed(&batch)).await?
                }
            });
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
            runtime.block_on(Tasks::of_batches(workers).map(texts.iter().cloned()))?
        }
        Entrant::Fixed(batch) => return in_fixed_batches(batch, models, texts),
    };
    eprintln!("  {entrant:?}: {report}");
    Ok(embeddings)
}

fn in_fixed_batches(
    batch: usize,
    models: &Models,
    texts: &[String],
) -> dispatch::Outcome<Vec<Embedding>> {
    let (batches, next) = (
        Vec::from_iter(texts.chunks(batch).map(|texts| (texts, OnceLock::new()))),
        AtomicUsize::new(0),
    );
    std::thread::scope(|scope| {
        for model in models {
            scope.spawn(|| {
                while let Some((texts, result)) = batches.get(next.fetch_add(1, Ordering::Relaxed))
                {
                    result.get_or_init(|| model.blocking_lock().embed(texts));
                }
            });
        }
    });
    let results = batches.into_iter().filter_map(|(_, result)| result.into_inner());
    Ok(results.collect::<Result<Vec<_>, _>>()?.concat())
}

/// The seconds of each entrant on the same texts, whose embeddings must agree.
fn race(entrants: &[Entrant], models: &Models, texts: &[String]) -> Outcome<Vec<f64>> {
    let mut first = None;
    let time = |&entrant: &Entrant| {
        let (embeddings, time) = seconds(|| run(entrant, models, texts));
        let numbers = embeddings.map_err(|error| error.to_string())?.concat();
        let expected = first.get_or_insert_with(|| numbers.clone());
        let agrees =
            numbers.iter().zip(expected).all(|(ours, theirs)| (ours - *theirs).abs() < 1e-3);
        ensure(agrees && numbers.len() == DIMENSIONS * texts.len(), || {
            format!("{entrant:?} differs")
        })?;
        eprintln!("  {entrant:?}: {time:.2} s for {} texts", texts.len());
        Ok(time)
    };
    entrants.iter().map(time).collect()
}

/// The worse of the two runners.
pub(super) fn over_queue() -> Outcome<f64> {
    crate::need_packages(&["fortunes"])?;
    let models =
        [Model::start(&["0"])?, Model::start(&["1", "--busy-loop"])?].map(Mutex::new).map(Arc::new);
    let fixed = BATCHES.map(Entrant::Fixed);
    let screened = race(&fixed, &models, &texts(SCREENED_TEXTS, 0)?)?;
    let best = screened.iter().copied().fold(f64::INFINITY, f64::min);
    let finalists =
        fixed.into_iter().zip(screened).filter(|&(_, time)| time <= CLOSE_TO_BEST * best);
    let entrants = Vec::from_iter(
        [Entrant::Threads, Entrant::Tasks].into_iter().chain(finalists.map(|pair| pair.0)),
    );

    let rounds = (1..=REPEATS).map(|seed| race(&entrants, &models, &texts(TEXTS, seed)?));
    let rounds = rounds.collect::<Outcome<Vec<_>>>()?;
    let median_of = |entrant: usize| median(rounds.iter().map(|round| round[entrant]).collect());
    Ok(median_of(0).max(median_of(1))
        / (2..entrants.len()).map(median_of).fold(f64::INFINITY, f64::min))
}
