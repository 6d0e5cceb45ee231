//! Runs on four ranks. MPI starts once in a process, so these are steps of one program.

use std::ops::Range;
use std::time::Duration;

use loadplan::dispatch::policy::Queue;
use loadplan::dispatch::{self, Failure, Job};
use loadplan_mpi::{Error, Ranks};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};

fn main() {
    let mut ranks = Ranks::start().unwrap();
    assert_eq!((ranks.workers(), Ranks::start().unwrap_err()), (3, Error::AlreadyStarted));
    the_users_messages_never_meet_ours(&mut ranks);
    a_rank_that_panics_is_worked_around(&mut ranks);
    a_bad_record_ends_the_run_and_the_rest_resumes(&mut ranks);
    a_rank_can_say_why_it_failed(&mut ranks);
    results_come_in_order_past_a_slow_rank_and_a_bad_record(&mut ranks);
    a_journal_completes_the_file_of_a_run_that_ended_early(&mut ranks);
    a_job_that_is_refused_changes_no_file(&mut ranks);
    a_straggler_is_repeated_and_counted_once(&mut ranks);
    a_chunk_of_several_pieces_arrives_whole(&mut ranks);
    a_bad_job_is_an_error_everywhere(&mut ranks);
    if ranks.rank() == 2 {
        return;
    }
    squares(&mut ranks, Job::new(5_000), |_| {});
    // Rank 0 leaves while rank 1 enters another run and rank 3 does not.
    match ranks.rank() {
        0 => return println!("all steps passed"),
        3 => return,
        _ => {}
    }
    for _ in 0..2 {
        assert_eq!(ranks.run(1, |_| Ok(()), |_, ()| Ok(()), |_, ()| {}), Err(Error::EndedByRoot));
    }
}

/// Checks that each of 5,000 records comes back once, with its square.
fn squares(ranks: &mut Ranks, job: Job, mut before: impl FnMut(&Range<u64>)) {
    let mut results = Vec::new();
    let work = |records, input: Vec<u64>| {
        before(&records);
        Ok(Vec::from_iter(input.iter().map(|number| number * number)))
    };
    let accept = |records: Range<u64>, squares: Vec<u64>| results.extend(records.zip(squares));
    let report = ranks.run(job, |records| Ok(Vec::from_iter(records)), work, accept).unwrap();
    assert_eq!(report.is_some(), ranks.rank() == 0);
    results.sort_unstable();
    let records = if report.is_some() { 5_000 } else { 0 };
    assert_eq!(results, Vec::from_iter((0..records).map(|number| (number, number * number))));
}

fn the_users_messages_never_meet_ours(ranks: &mut Ranks) {
    let (world, rank) = (SimpleCommunicator::world(), ranks.rank());
    let gather = || {
        let mut all = [(); 3].map(|()| world.any_process().receive_vec::<u64>().0);
        all.sort();
        assert_eq!(all, [[1], [2], [3]]);
    };
    let (root, message) = (world.process_at_rank(0), [rank as u64]);
    if rank == 0 {
        gather();
        (0..2).for_each(|_| squares(ranks, Job::new(5_000), |_| {}));
        return gather();
    }
    // Rank 1 has entered the run by the time that rank 3 sends.
    std::thread::sleep(Duration::from_millis(100 * rank as u64));
    root.send(&message[..]);
    squares(ranks, Job::new(5_000), |_| {});
    // This message, whose tag a run uses too, stays unreceived throughout the next run.
    mpi::request::scope(|scope| {
        let sending = root.immediate_send_with_tag(scope, &message[..], rank as i32);
        squares(ranks, Job::new(5_000), |_| {});
        sending.wait();
    });
}

fn a_rank_that_panics_is_worked_around(ranks: &mut Ranks) {
    let rank = ranks.rank();
    squares(ranks, Job::new(5_000), |_| {
        if rank == 1 {
            std::panic::resume_unwind(Box::new("no GPU"));
        }
    });
}

fn a_bad_record_ends_the_run_and_the_rest_resumes(ranks: &mut Ranks) {
    let mut seen = Vec::new();
    let work = |records: Range<u64>, ()| {
        if records.contains(&777) { Err("a bad line".into()) } else { Ok(()) }
    };
    let job =
        match ranks.run(5_000, |_| Ok(()), work, |records, ()| seen.extend(records)).unwrap_err() {
            Error::Dispatch(dispatch::Error::Failed { records, cause, checkpoint, .. }) => {
                assert!(records == (777..778) && cause == "a bad line");
                Job::new(5_000).resuming(&checkpoint)
            }
            other => {
                assert!(ranks.rank() > 0 && other == Error::EndedByRoot);
                Job::new(0)
            }
        };
    if ranks
        .run(job, |_| Ok(()), |_, ()| Ok(()), |records, ()| seen.extend(records))
        .unwrap()
        .is_some()
    {
        seen.sort_unstable();
        assert_eq!(seen, Vec::from_iter(0..5_000));
    }
}

fn a_rank_can_say_why_it_failed(ranks: &mut Ranks) {
    let (rank, mut seen) = (ranks.rank(), Vec::new());
    let work = |records: Range<u64>, ()| match rank {
        1 => Err(Failure::WorkerGone("no GPU".into()).into()),
        _ if records.end - records.start > 100 => Err(Failure::TooLarge.into()),
        _ if records.contains(&777) => {
            Err(Failure::BadRecord { record: 777, cause: "a bad line".into() }.into())
        }
        _ => Ok(()),
    };
    let job = Job::new(5_000).skipping_bad_records(1);
    if let Some(report) =
        ranks.run(job, |_| Ok(()), work, |records, ()| seen.extend(records)).unwrap()
    {
        assert_eq!(report.bad_records(), [(777..778, "a bad line".into())]);
        seen.sort_unstable();
        assert_eq!(seen, Vec::from_iter((0..777).chain(778..5_000)));
    }
}

fn results_come_in_order_past_a_slow_rank_and_a_bad_record(ranks: &mut Ranks) {
    let (pause, mut seen) =
        (Duration::from_millis(if ranks.rank() == 1 { 20 } else { 0 }), Vec::new());
    let work = |records: Range<u64>, ()| {
        std::thread::sleep(pause);
        if records.contains(&777) { Err("a bad line".into()) } else { Ok(()) }
    };
    let job = Job::new(5_000).with_window(500).skipping_bad_records(1);
    if ranks.run(job, |_| Ok(()), work, |records, ()| seen.extend(records)).unwrap().is_some() {
        assert_eq!(seen, Vec::from_iter((0..777).chain(778..5_000)));
    }
}

fn a_journal_completes_the_file_of_a_run_that_ended_early(ranks: &mut Ranks) {
    let path = std::env::temp_dir().join(format!("loadplan-ranks-{}", std::process::id()));
    let journal = path.with_extension("journal");
    let lines =
        |records: Range<u64>| String::from_iter(records.map(|record| format!("{record}\n")));
    let mut write_until = |full_at: usize| {
        let mut written = 0;
        let job = Job::new(5_000).with_largest_batches([100; 3]).with_journal(&journal);
        let outcome = ranks.write_to(
            &path,
            job,
            |_| Ok(()),
            |records, ()| Ok(lines(records)),
            |out, text| {
                written += text.lines().count();
                out.write_all(text.as_bytes())?;
                if written < full_at {
                    Ok(())
                } else {
                    Err(std::io::Error::other("the disk is full"))
                }
            },
        );
        (outcome, written)
    };
    let (first, second) = (write_until(2_000), write_until(usize::MAX));
    if second.0.unwrap().is_some() {
        assert!(matches!(first.0, Err(Error::Dispatch(dispatch::Error::Sink { .. }))));
        assert!(second.1 <= 3_100 && std::fs::read_to_string(&path).unwrap() == lines(0..5_000));
        [path, journal].iter().for_each(|file| std::fs::remove_file(file).unwrap());
    }
}

fn a_job_that_is_refused_changes_no_file(ranks: &mut Ranks) {
    let path = std::env::temp_dir().join(format!("loadplan-refused-{}", std::process::id()));
    let journal = path.with_extension("journal");
    std::fs::write(&path, "kept").unwrap();
    for job in [Job::new(9).with_block(0), Job::open_ended()] {
        let job = job.with_journal(&journal);
        assert!(ranks.write_to(&path, job, |_| Ok(()), |_, ()| Ok(()), |_, ()| Ok(())).is_err());
        assert!(std::fs::read_to_string(&path).unwrap() == "kept" && !journal.exists());
    }
    std::fs::remove_file(path).unwrap();
}

fn a_straggler_is_repeated_and_counted_once(ranks: &mut Ranks) {
    let pause = Duration::from_millis(if ranks.rank() == 3 { 300 } else { 1 });
    squares(ranks, Job::new(5_000).with_repeats(), |_| std::thread::sleep(pause));
}

fn a_chunk_of_several_pieces_arrives_whole(ranks: &mut Ranks) {
    let text = || "0123456789a".repeat(7 << 20);
    let job = Job::new(1).with_policy(Queue::fixed(1));
    let mut is_whole = false;
    let report = ranks.run(
        job,
        |_| Ok(text()),
        |_, text| Ok(text),
        |_, back: String| is_whole = back == text(),
    );
    assert_eq!(is_whole, report.unwrap().is_some());
}

fn a_bad_job_is_an_error_everywhere(ranks: &mut Ranks) {
    assert!(ranks.run(Job::open_ended(), |_| Ok(()), |_, ()| Ok(()), |_, ()| {}).is_err());
    let error =
        ranks.run(Job::new(9).with_block(0), |_| Ok(()), |_, ()| Ok(()), |_, ()| {}).unwrap_err();
    assert!(error.to_string().contains(if ranks.rank() == 0 { "`block` is 0" } else { "rank 0" }));
}
