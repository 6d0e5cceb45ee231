//! The runner on threads. No test here depends on how quick the machine is.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Duration;

use dvfs::generate::random_graph;
use dvfs::{Edge, Mapping, Task, TaskGraph};
use loadplan_workflow::{Attempt, Error, Job, Outcome, ProcessorGone, Threads};

use crate::support::{assert_close, graph_of, of_speeds};

fn counters(count: usize) -> Vec<AtomicUsize> {
    (0..count).map(|_| AtomicUsize::new(0)).collect()
}

fn counts(counters: &[AtomicUsize]) -> Vec<usize> {
    counters.iter().map(|counter| counter.load(SeqCst)).collect()
}

fn wait_for(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(Duration::from_millis(1));
    }
}

#[test]
fn each_task_runs_once_and_after_its_parents() {
    let (graph, calls) = (random_graph(300, 1).unwrap(), counters(300));
    let work = |attempt: Attempt| {
        assert!(
            graph.edges_into(attempt.index()).all(|edge| calls[edge.parent()].load(SeqCst) == 1)
        );
        // A few tasks are far overdue, which must not get them started twice.
        sleep(Duration::from_millis(if attempt.index() % 100 == 50 { 30 } else { 0 }));
        calls[attempt.index()].fetch_add(1, SeqCst);
        Ok(())
    };
    let mut last_progress = None;
    let mut threads =
        Threads::of([work; 4]).with_progress(|progress| last_progress = Some(*progress));
    let report =
        threads.run(Job::new(&graph, &of_speeds(&[1.0; 4])).with_most_failures(1)).unwrap();
    drop(threads);
    assert_eq!(counts(&calls), [1; 300]);
    assert_eq!(report.timeline().rows().iter().map(|row| row.spans().len()).sum::<usize>(), 300);
    assert_eq!(last_progress.unwrap().to_string(), "300 of 300 tasks, about 0 s left");
}

#[test]
fn a_failed_task_is_named_its_descendants_are_skipped_and_the_run_resumes() {
    let tasks =
        ["load", "parse", "sum", "plot", "other"].map(|name| Task::untimed().with_name(name));
    let edges = [(0, 1), (1, 2), (2, 3), (0, 4)]
        .map(|(parent, child)| Edge::new(parent, child).with_bytes(9.0));
    let (graph, calls, is_mended) =
        (TaskGraph::new(tasks, edges).unwrap(), counters(5), AtomicBool::new(false));
    let work = |attempt: Attempt| {
        let earlier_calls = calls[attempt.index()].fetch_add(1, SeqCst);
        if attempt.task().name() == Some("parse") && !is_mended.load(SeqCst) {
            assert!(attempt.failures() != earlier_calls, "line {}", 7);
        }
        Ok(())
    };
    let job = || Job::new(&graph, &of_speeds(&[1.0; 2]));
    let error = Threads::of([work; 2]).run(job()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "task \"parse\" has failed 3 times, last with: a panic: line 7; 2 skipped"
    );
    assert!(matches!(&error, Error::Failed { task: 1, skipped, .. } if skipped == &[2, 3]));
    assert_eq!(counts(&calls), [1, 3, 0, 0, 1]);

    is_mended.store(true, SeqCst);
    let report = Threads::of([work; 2]).run(job().resuming(error.checkpoint().unwrap())).unwrap();
    assert_eq!((counts(&calls), report.tasks_done()), (vec![1, 4, 1, 1, 1], 5));
}

#[test]
fn broken_processors_do_not_use_up_the_tries() {
    let graph = graph_of(&[1e-3; 200], &[]);
    let work =
        |attempt: Attempt| if attempt.processor() < 2 { Err("no driver".into()) } else { Ok(()) };
    let report =
        Threads::of([work; 4]).run(Job::new(&graph, &of_speeds(&[4.0, 4.0, 1.0, 1.0]))).unwrap();
    assert_eq!(report.tasks_done(), 200);
}

#[test]
fn a_processor_that_is_gone_is_not_called_again() {
    let (graph, calls) = (graph_of(&[1.0; 20], &[(0, 1)]), counters(2));
    let work = |attempt: Attempt| -> Outcome {
        calls[attempt.processor()].fetch_add(1, SeqCst);
        if attempt.processor() == 0 {
            Err(ProcessorGone("unplugged".into()).into())
        } else {
            Ok(())
        }
    };
    Threads::of([work; 2])
        .run(Job::new(&graph, &of_speeds(&[1.0; 2])).with_most_failures(1))
        .unwrap();
    assert_eq!(counts(&calls), [1, 20]);
    let error = Threads::of([work]).run(Job::new(&graph, &of_speeds(&[1.0]))).unwrap_err();
    assert!(
        matches!(error, Error::NoProcessorLeft { .. })
            && error.to_string().ends_with("is gone: unplugged")
    );
}

#[test]
fn a_task_that_stops_for_a_cancel_does_not_count_as_done() {
    let (graph, flag) = (graph_of(&[1.0; 3], &[(0, 1), (1, 2)]), Arc::new(AtomicBool::new(false)));
    for (asks, done) in [(true, vec![0]), (false, vec![0, 1])] {
        flag.store(false, SeqCst);
        let work = |attempt: Attempt| {
            if attempt.index() == 1 {
                flag.store(true, SeqCst);
                wait_for(|| !asks || attempt.should_stop());
            }
            Ok(())
        };
        let job = Job::new(&graph, &of_speeds(&[1.0])).with_most_failures(1);
        let error = Threads::of([work]).with_cancel_flag(flag.clone()).run(job).unwrap_err();
        assert!(matches!(error, Error::Cancelled { .. }));
        assert_eq!(error.checkpoint().unwrap().done(), done);
    }
}

#[test]
fn with_repeats_a_task_that_hangs_is_run_elsewhere() {
    let (graph, has_hung) = (graph_of(&[1e-3; 30], &[]), AtomicBool::new(false));
    let work = |attempt: Attempt| {
        sleep(Duration::from_millis(1));
        if attempt.index() == 12 && !has_hung.swap(true, SeqCst) {
            wait_for(|| attempt.should_stop());
        }
        Ok(())
    };
    let report =
        Threads::of([work; 3]).run(Job::new(&graph, &of_speeds(&[1.0; 3])).with_repeats()).unwrap();
    assert_eq!((report.tasks_done(), report.failures()), (30, 0));
}

#[test]
fn the_measured_times_go_into_the_next_plan() {
    let graph = TaskGraph::new(vec![Task::untimed(); 12], []).unwrap();
    let hosts = Mutex::new(vec![0; 12]);
    let work = |attempt: Attempt| {
        hosts.lock().unwrap()[attempt.index()] = attempt.processor();
        sleep(Duration::from_millis(1 + attempt.index() as u64 % 3));
        Ok(())
    };
    let report = Threads::of([work; 2]).run(Job::new(&graph, &of_speeds(&[1.0, 1.0]))).unwrap();
    let (graph, processors) = report.measured().unwrap();
    let schedule =
        Mapping::from_assignment(&graph, &processors, &hosts.lock().unwrap()).unwrap().schedule();
    for timing in report.timings() {
        assert!(timing.seconds >= 1e-3);
        assert_close(schedule.spells()[timing.task].seconds(), timing.seconds, 1e-9);
    }
}

#[test]
fn a_panic_of_the_observer_or_a_wrong_number_of_closures_ends_the_run() {
    let job = || Job::new(&graph_of(&[1.0], &[]), &of_speeds(&[1.0]));
    let work = |attempt: Attempt| {
        wait_for(|| attempt.should_stop());
        Ok(())
    };
    assert!(Threads::of([work; 2]).run(job()).unwrap_err().to_string().contains("closures"));
    let run = || Threads::of([work]).with_progress(|_| panic!("in the observer")).run(job());
    assert!(std::panic::catch_unwind(run).is_err());
}
