//! The default policy when a task takes far longer than expected, or a processor fails for a while.

use dvfs::{Edge, Processor, Task, TaskGraph};
use loadplan_workflow::policy::Adaptive;
use loadplan_workflow::{Action, Coordinator, Job, Scenario};

use crate::support::{adaptive, graph_of, network, of_speeds};

/// The seconds of a run in which `attempt(processor, start)` gives each attempt's seconds, and whether it succeeds.
fn seconds_of(job: Job, mut attempt: impl FnMut(usize, f64) -> (f64, bool)) -> f64 {
    let mut coordinator = Coordinator::new(job.with_shared_storage()).unwrap();
    // Each is (end, task, processor, seconds, whether it succeeds).
    let (mut now, mut running) = (0.0, Vec::<(f64, usize, usize, f64, bool)>::new());
    while !coordinator.is_complete() {
        while let Some(action) = coordinator.next_action(now).unwrap() {
            if let Action::Run { task, processor } = action {
                let (seconds, succeeds) = attempt(processor, now);
                running.push((now + seconds, task, processor, seconds, succeeds));
            } else if let Action::Stop { task, processor } = action {
                running.retain(|other| other.2 != processor);
                coordinator.fail(now, task, processor, "it was stopped").unwrap();
            }
        }
        running.sort_by(|a, b| b.0.total_cmp(&a.0));
        let next_end = running.last().map(|first| first.0);
        now = next_end.into_iter().chain(coordinator.wake_at()).reduce(f64::min).unwrap();
        match running.pop_if(|first| first.0 <= now) {
            Some((_, task, processor, seconds, true)) => {
                coordinator.finish(now, task, processor, seconds).unwrap();
            }
            Some((_, task, processor, ..)) => {
                coordinator.fail(now, task, processor, "down").unwrap();
            }
            None => {}
        }
    }
    now
}

#[test]
fn other_work_goes_on_while_many_tasks_wait_for_a_straggler() {
    // Task 0 takes 200 s in place of 1 s. Its 200 children are planned before the 600 tasks that need nothing.
    let graph_with = |first_seconds| {
        let seconds = [vec![first_seconds], vec![2.0; 200], vec![1.0; 600]].concat();
        let tasks = seconds.into_iter().map(Task::of_seconds);
        TaskGraph::new(tasks, (1..=200).map(|child| Edge::new(0, child).with_bytes(1.0))).unwrap()
    };
    let processors = of_speeds(&[1.0; 4]);
    for network in [network(4, 1e3), network(4, 1e3).without_sharing()] {
        let [estimates, truth] =
            [1.0, 200.0].map(|first| graph_with(first).with_network(network.clone()));
        let scenario = Scenario::new(&truth, &processors).unwrap();
        for steps in [2_000_000, 40_000_000] {
            let job = Job::new(&estimates, &processors).with_policy(adaptive(steps));
            let seconds = scenario.run(job).unwrap().seconds();
            assert!(seconds < 345.0, "{seconds}; the best is 300 s, and waiting takes 450 s");
        }
    }
}

#[test]
fn tasks_that_are_estimated_at_no_time_do_not_all_run_on_one_processor() {
    let job = Job::new(&graph_of(&[0.0; 100], &[]), &of_speeds(&[1.0; 4]));
    let seconds = seconds_of(job, |_, _| (1.0, true));
    assert!(seconds < 28.0, "{seconds}");
}

#[test]
fn a_task_that_hangs_is_started_anew_on_any_budget() {
    let (graph, processors) = (graph_of(&[1e-3; 2_000], &[]), of_speeds(&[1.0; 200]));
    for policy in [Adaptive::default(), adaptive(0)] {
        let job = Job::new(&graph, &processors).with_repeats().with_policy(policy);
        let hangs = |processor, start| processor == 0 && start > 2e-3;
        let seconds = seconds_of(job, |processor, start| {
            (if hangs(processor, start) { 1e6 } else { 1e-3 }, true)
        });
        assert!(seconds < 0.02, "{seconds}; the best is 0.011 s");
    }
}

#[test]
fn a_long_last_task_is_started_anew_in_time_if_its_processor_slows_down() {
    // The task of 100 s follows 60 short ones. All times are noisy, so its delay could be mere chance.
    let task = |index| Task::of_seconds(if index < 60 { 1.0 } else { 100.0 }).with_type("same");
    let graph =
        TaskGraph::new((0..=60).map(task), (0..60).map(|parent| Edge::new(parent, 60))).unwrap();
    for seed in 0..10 {
        let scenario =
            Scenario::new(&graph, &of_speeds(&[1.0; 4])).unwrap().with_noise(0.3, seed).unwrap();
        let run = |scenario: &Scenario| {
            scenario.run(scenario.job().with_policy(adaptive(1_000_000))).unwrap()
        };
        let last = *run(&scenario).timings().last().unwrap();
        let slowed = scenario.with_slowdown(last.processor, last.start + 10.0, 100.0).unwrap();
        let waited = run(&slowed).timings().last().unwrap().start - last.start;
        assert!((1.0..270.0).contains(&waited), "seed {seed}: {waited}");
    }
}

#[test]
fn tasks_are_not_restarted_for_being_slower_than_the_first_to_end() {
    let scenario = Scenario::new(&graph_of(&[1.0; 64], &[]), &of_speeds(&[1.0; 64])).unwrap();
    let ratio = |seed| {
        let scenario = scenario.clone().with_noise(0.3, seed).unwrap();
        scenario.run(scenario.job().with_policy(adaptive(3_000_000))).unwrap().seconds()
            / scenario.floor()
    };
    let mean = (0..10).map(ratio).sum::<f64>() / 10.0;
    assert!(mean < 1.15, "{mean}");
}

#[test]
fn a_processor_is_used_again_after_an_outage() {
    let job = Job::new(&graph_of(&[1.0; 200], &[]), &of_speeds(&[1.0; 2]))
        .with_policy(adaptive(20_000_000));
    let is_down = |processor, start| processor == 0 && (10.0..15.0).contains(&start);
    let seconds = seconds_of(job, |processor, start| match is_down(processor, start) {
        true => (0.01, false),
        false => (1.0, true),
    });
    // A task that has failed there is not tried there again, so the best of 103 s is out of reach.
    assert!(seconds < 140.0, "{seconds}; without that processor it takes 190 s");
}

#[test]
fn a_passing_failure_does_not_send_a_task_to_a_far_slower_processor() {
    let tasks = vec![Task::of_seconds_on([("gpu", 1.0), ("cpu", 50.0)]); 3];
    let graph = TaskGraph::new(tasks, [Edge::new(0, 1), Edge::new(1, 2)]).unwrap();
    // The GPU fails from 1 s until the given time. After a second failure, the task does go to the CPU.
    for (down_until, expected) in [(2.0, 4.0), (3.0, 54.0)] {
        let job = Job::new(&graph, &["gpu", "cpu"].map(Processor::of_kind));
        let attempt = |processor, start| match processor {
            0 => (1.0, !(1.0..down_until).contains(&start)),
            _ => (50.0, true),
        };
        assert_eq!(seconds_of(job.with_policy(adaptive(1_000_000)), attempt), expected);
    }
}
