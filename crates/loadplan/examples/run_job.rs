//! Counts the words of files on all cores, and draws the run.

mod support;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use loadplan::dispatch::{self, Job, Threads};
use loadplan::plot::Gantt;
use support::Outcome;

/// A longer run of letters counts as its start.
const LONGEST_WORD: usize = 100;

type Counts = HashMap<Vec<u8>, u64>;

/// Counts the words of files on all cores. A record is a byte, so one large file is shared out too.
#[derive(Parser)]
struct Options {
    /// Text files [default: 100 MB of made-up words]
    files: Vec<PathBuf>,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "run_job.svg")]
    chart: PathBuf,
}

enum Text {
    File(PathBuf),
    MadeUp(Vec<u8>),
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    // Each text with its place among all the bytes.
    let (mut texts, mut bytes) = (Vec::new(), 0);
    for path in &options.files {
        let file = path.metadata().map_err(|error| format!("{}: {error}", path.display()))?;
        if !file.is_file() {
            return Err(format!("{} is not a file", path.display()).into());
        }
        texts.push((Text::File(path.clone()), bytes..bytes + file.len()));
        bytes += file.len();
    }
    if texts.is_empty() {
        let words = made_up_words();
        bytes = words.len() as u64;
        texts.push((Text::MadeUp(words), 0..bytes));
    }

    let bar = ProgressBar::new(bytes)
        .with_style(ProgressStyle::with_template("counting {bar:30} {msg}")?);
    let mut totals = Counts::new();
    let report = Threads::on_all_cores(|range| count_all(&texts, range))
        .with_progress(|progress| {
            bar.set_position(progress.done());
            bar.set_message(progress.to_string());
        })
        .for_each(Job::new(bytes).with_block(4096), |_, counts| {
            counts.into_iter().for_each(|(word, count)| *totals.entry(word).or_default() += count);
        })?;
    bar.finish_and_clear();

    let mut ranking = Vec::from_iter(totals);
    ranking.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
    println!(
        "{} words, {} distinct",
        ranking.iter().map(|word| word.1).sum::<u64>(),
        ranking.len()
    );
    for (word, count) in ranking.iter().take(5) {
        println!("{count:>12}  {}", String::from_utf8_lossy(word));
    }
    println!("{report}");
    for (index, machine) in report.machines().iter().enumerate() {
        println!("worker {index} counts {:.0} MB/s", 1e-6 / machine.compute_rate());
    }
    Gantt::new(&report.timeline())
        .with_title("Counting words")
        .with_time_label("seconds")
        .save(&options.chart)?;
    println!("chart: {}", options.chart.display());
    Ok(())
}

fn count_all(texts: &[(Text, Range<u64>)], range: Range<u64>) -> dispatch::Outcome<Counts> {
    let mut counts = Counts::new();
    let first = texts.partition_point(|(_, place)| place.end <= range.start);
    for (text, place) in texts[first..].iter().take_while(|(_, place)| place.start < range.end) {
        let part = range.start.saturating_sub(place.start)..range.end - place.start;
        match text {
            Text::MadeUp(words) => count(Cursor::new(words), part, &mut counts)?,
            Text::File(path) => File::open(path)
                .and_then(|file| count(BufReader::new(file), part, &mut counts))
                .map_err(|error| format!("{}: {error}", path.display()))?,
        }
    }
    Ok(counts)
}

/// Counts the words that start within `part`.
fn count(
    mut text: impl BufRead + Seek,
    part: Range<u64>,
    counts: &mut Counts,
) -> std::io::Result<()> {
    let first = text.seek(SeekFrom::Start(part.start.saturating_sub(1)))?;
    let (mut word, mut start) = (Vec::new(), first);
    let bytes = text.take(part.end - first + LONGEST_WORD as u64).bytes().chain([Ok(b' ')]);
    for (position, byte) in (first..).zip(bytes) {
        let byte = byte?;
        if byte.is_ascii_alphabetic() || !byte.is_ascii() {
            word.extend((word.len() < LONGEST_WORD).then_some(byte.to_ascii_lowercase()));
            continue;
        }
        if !word.is_empty() && part.contains(&start) {
            match counts.get_mut(&word) {
                Some(count) => *count += 1,
                None => _ = counts.insert(word.clone(), 1),
            }
        }
        word.clear();
        start = position + 1;
    }
    Ok(())
}

/// A few words are common, and most are rare.
fn made_up_words() -> Vec<u8> {
    let mut page = Vec::new();
    for index in 0_u64..200_000 {
        let mut number = 5_000 / (1 + index * 7_919 % 4_999) + index % 3 * (index % 401);
        while number > 0 {
            page.extend([b"bdklmnrs"[number as usize % 8], b"aeio"[number as usize / 8 % 4]]);
            number /= 32;
        }
        page.push(b' ');
    }
    page.repeat(100_000_000 / page.len())
}
