use std::fs;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use loadplan_dispatch::{Error, Failure, Items, Job, Outcome, Report, Threads};

use super::{done_until, files, triple};
use crate::assert_tiles;

fn lines(items: Range<u64>) -> String {
    items.map(|item| format!("{}\n", 3 * item)).collect()
}

/// Writes a line for each item, and fails half way through the line of the item `stop`.
fn write(
    (output, journal): &(PathBuf, PathBuf),
    items: impl Iterator<Item = u64> + Send,
    stop: Option<u64>,
) -> Result<Report, Error> {
    let format = |out: &mut dyn Write, result| {
        write!(out, "{result}")?;
        if Some(result / 3) == stop { Err(io::Error::other("stop")) } else { writeln!(out) }
    };
    Threads::of_batches([triple; 2]).write_to(
        output,
        Items::of(items).with_journal(journal),
        format,
    )
}

fn append(path: &Path, bytes: &[u8]) {
    fs::File::options().append(true).open(path).unwrap().write_all(bytes).unwrap();
}

#[track_caller]
fn assert_refused(outcome: Result<Report, Error>, words: &str) {
    let error = outcome.unwrap_err();
    assert!(matches!(&error, Error::Journal { cause, .. } if cause.contains(words)), "{error}");
    assert_eq!(error.checkpoint(), None);
}

#[test]
fn a_resumed_run_drops_what_was_written_after_the_last_entry() {
    let paths = files("excess");
    assert_eq!(done_until(&write(&paths, 0..900, Some(400)).unwrap_err()), 400);
    assert_eq!(fs::read_to_string(&paths.0).unwrap(), lines(0..400));
    append(&paths.0, &[b'9'; 50_000]);
    let report = write(&paths, 0..900, Some(399)).unwrap();
    assert!(report.to_string().starts_with("900 records (400 done before)"), "{report}");
    assert_eq!(fs::read_to_string(&paths.0).unwrap(), lines(0..900));
}

#[test]
fn a_finished_job_does_nothing_again() {
    let paths = files("finished");
    write(&paths, 0..900, None).unwrap();
    append(&paths.0, b"a note\n");
    let report = write(&paths, 0..900, None).unwrap();
    assert_eq!((report.records_done(), report.chunks()), (900, 0));
    assert_refused(write(&paths, 0..901, None), "was finished, and now has more items");
    assert_eq!(fs::read_to_string(&paths.0).unwrap(), lines(0..900) + "a note\n");
}

#[test]
fn a_journal_that_is_torn_at_any_byte_is_survived() {
    let paths = files("torn");
    write(&paths, 0..30, Some(10)).unwrap_err();
    let whole = fs::read(&paths.1).unwrap();
    for length in (0..whole.len()).step_by(3).chain([whole.len() - 1]) {
        fs::write(&paths.1, &whole[..length]).unwrap();
        write(&paths, 0..30, None).unwrap();
        assert_eq!(fs::read_to_string(&paths.0).unwrap(), lines(0..30), "at {length}");
    }
    // A power cut can leave zeros, and a bad disk a changed digit.
    let changed = String::from_utf8(whole.clone()).unwrap().replace("0..10", "0..20");
    for damaged in [[whole, vec![0; 99]].concat(), changed.into_bytes()] {
        fs::write(&paths.1, damaged).unwrap();
        write(&paths, 0..30, None).unwrap();
        assert_eq!(fs::read_to_string(&paths.0).unwrap(), lines(0..30));
    }
}

#[test]
fn a_journal_of_another_job_is_refused_and_no_file_changes() {
    let paths = files("another");
    write(&paths, 0..900, Some(400)).unwrap_err();
    append(&paths.0, b"12");
    let contents = || (fs::read(&paths.0).unwrap(), fs::read(&paths.1).unwrap());
    let before = contents();

    let one_changed = (0..900).map(|item| if item == 123 { 0 } else { item });
    assert_refused(write(&paths, one_changed, None), "the finished items have changed");
    assert_refused(write(&paths, 0..399, None), "has only 399 items");
    let job = Job::new(900).with_journal(&paths.1);
    assert_refused(
        Threads::of([|_| Ok(())]).for_each(job, |_, ()| {}),
        "one of items, and not of 900 records",
    );
    let items = Items::of(0..900).with_journal(&paths.1);
    assert_refused(Threads::of_batches([triple]).try_for_each(items, |_, _| Ok(())), "`write_to`");
    let elsewhere = (paths.0.with_extension("other"), paths.1.clone());
    assert_refused(write(&elsewhere, 0..900, None), "the results that it counts are not in");
    fs::write(&elsewhere.0, lines(1..900)).unwrap();
    assert_refused(write(&elsewhere, 0..900, None), "has other contents");
    assert_refused(write(&(paths.1.clone(), paths.0.clone()), 0..900, None), "some other file");
    assert_refused(write(&(paths.1.clone(), paths.1.clone()), 0..900, None), "the output file too");
    assert_eq!(contents(), before);

    fs::write(&paths.1, "loadplan journal 2\n").unwrap();
    assert_refused(write(&paths, 0..900, None), "newer release");
}

#[test]
fn a_journal_of_ranges_knows_their_number_and_weights() {
    let (_, journal) = files("weights");
    let run = |job: Job| Threads::of([|_| Ok(())]).for_each(job.with_journal(&journal), |_, ()| {});
    run(Job::of_weights([1.0, 2.0])).unwrap();
    assert_refused(run(Job::of_weights([2.0, 1.0])), "other weights");
    assert_refused(run(Job::new(3)), "one of 2 records, and not of 3 records");
}

#[test]
fn a_journal_serves_one_run_at_a_time() {
    let paths = files("locked");
    let second_run = |out: &mut dyn Write, result| {
        assert_refused(write(&paths, 0..3, None), "another run is using it");
        writeln!(out, "{result}")
    };
    Threads::of_batches([triple])
        .write_to(&paths.0, Items::of(0..3).with_journal(&paths.1), second_run)
        .unwrap();
    assert_eq!(fs::read_to_string(&paths.0).unwrap(), lines(0..3));
}

#[test]
fn a_journal_that_cannot_be_written_stops_the_run_before_any_work() {
    let (output, journal) = files("unwritable");
    fs::write(&output, "kept").unwrap();
    for journal in [journal.join("no such folder"), journal.parent().unwrap().to_owned()] {
        assert_refused(write(&(output.clone(), journal), 0..3, None), "");
        assert_eq!(fs::read_to_string(&output).unwrap(), "kept");
    }
    let error = Threads::of([|_| Ok(())]).map(Job::new(3).with_journal(journal)).unwrap_err();
    assert!(matches!(error, Error::Input(error) if error.field() == "journal"));
}

#[test]
#[cfg(target_os = "linux")]
fn results_that_a_full_disk_has_refused_are_not_in_the_checkpoint() {
    let format = |out: &mut dyn Write, result| writeln!(out, "{result}");
    let error = Threads::of_batches([triple]).write_to("/dev/full", 0..10, format).unwrap_err();
    assert!(matches!(error, Error::Sink { .. }), "{error}");
    assert_eq!(done_until(&error), 0);
}

#[test]
fn a_file_goes_on_from_a_checkpoint_too() {
    let (output, _) = files("checkpoint");
    let mut threads = Threads::of([|records| Ok(lines(records)); 2]);
    let mut calls = 0..3;
    let at_first = |out: &mut dyn Write, text| {
        calls.next().map_or(Err(io::Error::other("stop")), |_| write!(out, "{text}"))
    };
    let error = threads.write_to(&output, 90_000, at_first).unwrap_err();
    let rest = Job::new(90_000).resuming(error.checkpoint().unwrap());
    threads.write_to(&output, rest, |out, text| write!(out, "{text}")).unwrap();
    assert!(fs::read_to_string(&output).unwrap() == lines(0..90_000));
}

#[test]
fn a_journal_stays_short_over_many_runs() {
    let paths = files("short");
    for stop in 1..150 {
        assert_eq!(done_until(&write(&paths, 0..150, Some(stop)).unwrap_err()), stop);
        assert!(fs::read_to_string(&paths.1).unwrap().lines().count() < 80);
    }
    write(&paths, 0..150, None).unwrap();
    assert_eq!(fs::read_to_string(&paths.0).unwrap(), lines(0..150));
}

#[test]
fn a_resumed_run_still_names_the_bad_records_of_the_run_before() {
    const CAUSE: &str = "HTTP 500: a, b\n100%20 check=1..2";
    let (_, journal) = files("bad");
    let picky = |records: Range<u64>| -> Outcome<()> {
        if records.contains(&2) {
            Err(Failure::BadRecord { record: 2, cause: CAUSE.into() }.into())
        } else {
            Ok(())
        }
    };
    let mut kept = Vec::from_iter(Some(2..3));
    let mut run = |stop: u64| {
        let job = Job::new(9_000).in_order().skipping_bad_records(1).with_journal(&journal);
        let sink = |records: Range<u64>, ()| {
            if records.end > stop { Err("stop".into()) } else { Ok(kept.push(records)) }
        };
        Threads::of([picky; 2]).try_for_each(job, sink)
    };
    run(8_000).unwrap_err();
    for _ in 0..2 {
        let report = run(9_000).unwrap();
        assert_eq!(
            (report.records_done(), report.bad_records()),
            (8_999, &[(2..3, CAUSE.into())][..])
        );
        let line = report.to_string();
        assert!(line.starts_with("9000 records") && line.ends_with("; 1 bad record"), "{line}");
    }
    assert_tiles(kept, 9_000);
}

#[test]
fn the_first_version_of_the_format_is_read() {
    let (output, journal) = files("version 1");
    fs::write(&journal, include_str!("journal_v1.txt")).unwrap();
    fs::write(&output, "ONE\n?\nTHREE\nFO").unwrap();
    let shout = |words: Vec<&str>| Ok(words.iter().map(|word| word.to_uppercase()).collect());
    let items = Items::of(["one", "two", "three", "four"]).with_journal(&journal);
    let report = Threads::of_batches([shout])
        .write_to(&output, items, |out, word| writeln!(out, "{word}"))
        .unwrap();
    assert_eq!(fs::read_to_string(&output).unwrap(), "ONE\n?\nTHREE\nFOUR\n");
    assert_eq!((report.chunks(), report.bad_records()), (1, &[(1..2, "not a word".into())][..]));
}

#[test]
fn a_job_that_is_refused_changes_no_file() {
    let (output, journal) = files("refused");
    fs::write(&output, "kept").unwrap();
    let heavy = Job::of_weights([9.0]).with_memories([1.0]);
    let nowhere = output.with_file_name("no such folder").join("output");
    for (job, path) in
        [(heavy, &output), (Job::new(9).with_block(0), &output), (Job::new(9), &nowhere)]
    {
        let outcome =
            Threads::of([|_| Ok(())]).write_to(path, job.with_journal(&journal), |_, ()| Ok(()));
        assert!(matches!(outcome, Err(Error::Input(_))));
        assert_eq!(
            (fs::read_to_string(&output).unwrap(), journal.exists()),
            ("kept".into(), false)
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_output_that_cannot_be_synced_is_named_as_the_cause() {
    let error = write(&("/dev/null".into(), files("unsynced").1), 0..3, None).unwrap_err();
    assert!(
        matches!(&error, Error::Sink { cause, .. } if cause.starts_with("/dev/null")),
        "{error}"
    );
}

#[test]
fn a_journal_of_many_bad_records_keeps_only_a_few_entries() {
    let (_, journal) = files("long entries");
    let picky = |items: Vec<u64>| match items.iter().position(|&item| item < 1_000) {
        Some(record) => {
            Err(Failure::BadRecord { record: record as u64, cause: "low".into() }.into())
        }
        None => triple(items),
    };
    for stop in 1_000..1_020 {
        let items = Items::of(0..1_020).with_journal(&journal).replacing_bad_items(1_000, |_, _| 0);
        let sink = |index, _| if index == stop { Err("stop".into()) } else { Ok(()) };
        assert_eq!(
            done_until(&Threads::of_batches([picky]).try_for_each(items, sink).unwrap_err()),
            stop
        );
        assert!(fs::metadata(&journal).unwrap().len() < 50_000);
    }
    let items = Items::of(0..1_020).with_journal(&journal);
    let report = Threads::of_batches([picky]).try_for_each(items, |_, _| Ok(())).unwrap();
    assert_eq!(
        report.bad_records(),
        Vec::from_iter((0..1_000).map(|item| (item..item + 1, "low".into())))
    );
}

#[test]
fn a_journal_keeps_only_the_start_of_a_long_cause() {
    let (_, journal) = files("long cause");
    let picky = |items: Vec<u64>| match items.iter().position(|&item| item == 3) {
        Some(record) => {
            Err(Failure::BadRecord { record: record as u64, cause: "€".repeat(10_000) }.into())
        }
        None => triple(items),
    };
    for cause_length in [10_000, 85] {
        let items = Items::of(0..9).with_journal(&journal).replacing_bad_items(1, |_, _| 0);
        let report = Threads::of_batches([picky]).try_for_each(items, |_, _| Ok(())).unwrap();
        assert_eq!(report.bad_records(), [(3..4, "€".repeat(cause_length))]);
    }
}
