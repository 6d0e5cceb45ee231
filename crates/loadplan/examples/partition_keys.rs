//! Counts words by a real map, shuffle and reduce on threads, with a planned partitioner and with a plain hash.

mod support;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::Budget;
use loadplan::dispatch::{Threads, map_slice};
use loadplan::mapreduce::keys::{self, Histogram};
use support::Outcome;

/// A record of the shuffle is a word and its count.
const COUNT_BYTES: usize = 4;

/// About this many words are sampled.
const SAMPLE_WORDS: usize = 200_000;

/// Plans a partitioner from a sample of the words, and prints the planned and the real bytes of each reducer.
#[derive(Parser)]
struct Options {
    /// Text files, which must fit in memory [default: 3 million made-up words]
    files: Vec<PathBuf>,
    /// The speed of each reducer
    #[arg(long, value_delimiter = ',', default_value = "1,1,1,1,1,1,2,2")]
    speeds: Vec<f64>,
    /// Give each reducer a range of words, so that the output is sorted
    #[arg(long)]
    sorted: bool,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let read = |path: &PathBuf| {
        std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))
    };
    let mut texts = options.files.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    texts.extend(options.files.is_empty().then(made_up_words));
    let words = texts.iter().flat_map(|text| text.split(u8::is_ascii_whitespace));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    if words.is_empty() {
        return Err("the files have no words".into());
    }

    let (speeds, every) = (&options.speeds, words.len().div_ceil(SAMPLE_WORDS));
    let sample = words.iter().enumerate().filter(|(place, _)| plain_hash(place) % every == 0);
    let sample = Histogram::new(
        sample.map(|(_, word)| (word, (every * (word.len() + COUNT_BYTES)) as f64)),
    )?;
    let best = match options.sorted {
        true => keys::by_range(&sample, speeds)?,
        false => keys::by_hash(&sample, speeds, 20 * speeds.len(), &Budget::default())?,
    };
    println!("from 1 word in {every}: {best}\n");

    let (real, counts) = count_words(&words, speeds.len(), |word| best.plan().reducer(word))?;
    let (plain, plain_counts) =
        count_words(&words, speeds.len(), |word| plain_hash(word) % speeds.len())?;
    if counts != plain_counts {
        return Err("the two runs disagree".into());
    }
    let columns = [best.plan().weights(), &real, &plain];
    println!("reducer  speed  planned bytes     real bytes     plain hash");
    for (reducer, speed) in speeds.iter().enumerate() {
        let [planned, real, plain] = columns.map(|bytes| bytes[reducer]);
        println!("{reducer:>7} {speed:>6} {planned:>14.0} {real:>14.0} {plain:>14.0}");
    }
    let [planned, real, plain] = columns.map(|bytes| {
        bytes.iter().zip(speeds).map(|(bytes, speed)| bytes / speed).fold(0.0, f64::max)
    });
    println!("most per speed {planned:>14.0} {real:>14.0} {plain:>14.0}");
    println!("\n{} words, {} distinct", words.len(), counts.len());
    Ok(())
}

type Counts<'a> = BTreeMap<&'a [u8], u64>;

/// The bytes that each reducer has received, and all counts.
fn count_words<'a>(
    words: &[&'a [u8]],
    reducers: usize,
    reducer_of: impl Fn(&[u8]) -> usize + Sync,
) -> Outcome<(Vec<f64>, Counts<'a>)> {
    let (outputs, _) = Threads::on_all_cores(|records| {
        let mut outputs = vec![Vec::new(); reducers];
        words[records.start as usize..records.end as usize]
            .iter()
            .for_each(|&word| outputs[reducer_of(word)].push(word));
        Ok(outputs)
    })
    .map(words.len() as u64)?;
    let reduced = map_slice(&Vec::from_iter(0..reducers), |&reducer| {
        let (mut bytes, mut counts) = (0, Counts::new());
        for &word in outputs.iter().flat_map(|output| &output[reducer]) {
            bytes += word.len() + COUNT_BYTES;
            *counts.entry(word).or_default() += 1;
        }
        (bytes as f64, counts)
    })?;
    Ok((
        reduced.iter().map(|part| part.0).collect(),
        reduced.into_iter().flat_map(|part| part.1).collect(),
    ))
}

fn plain_hash(value: impl std::hash::Hash) -> usize {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value) as usize
}

/// Word k is about k times as rare as the first.
fn made_up_words() -> Vec<u8> {
    let rank =
        |place: u32| 100_000_f64.powf((f64::from(place) * 0.618_033_988_749_895).fract()) as u32;
    (0..3_000_000).flat_map(|place| format!("w{} ", rank(place)).into_bytes()).collect()
}
