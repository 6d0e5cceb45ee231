//! The simulator, against times worked out by hand and against the planner's own timing.

use dvfs::generate::{lu_graph, random_graph};
use dvfs::{File, Mapping, Scheduler, Task, TaskGraph};
use loadplan_workflow::policy::{Dmdas, Event, Policy, ReplannedHeft, State};
use loadplan_workflow::{Error, Job, Scenario};
use rand::SeedableRng;

use crate::support::{Rng, adaptive, assert_close, graph_of, network, of_speeds, random_job};

#[test]
fn without_troubles_a_mapping_takes_its_planned_time() {
    for seed in 0..100 {
        let (graph, processors) = match seed % 4 {
            0 => (random_graph(40, seed).unwrap(), of_speeds(&[1.0, 2.0, 2.0])),
            _ => random_job(&mut Rng::seed_from_u64(seed), 40),
        };
        let mapping = Scheduler::Heft.map(&graph, &processors).unwrap();
        let report = Scenario::new(&graph, &processors).unwrap().follow(&mapping).unwrap();
        assert_close(report.seconds(), mapping.makespan(), 1e-9);
    }
}

#[test]
fn a_file_crosses_to_a_node_once_and_transfers_share_the_way_out() {
    let files = [File::new(0, [1, 2, 3]).with_bytes(4.0)];
    let graph = graph_of(&[1.0; 4], &[]).with_files(files).unwrap().with_network(network(3, 1.0));
    let processors = of_speeds(&[1.0; 3]);
    let seconds = |assignment: [usize; 4]| {
        let mapping = Mapping::from_assignment(&graph, &processors, &assignment).unwrap();
        Scenario::new(&graph, &processors).unwrap().follow(&mapping).unwrap().seconds()
    };
    assert_eq!(seconds([0, 1, 1, 1]), 1.0 + 4.0 + 3.0);
    assert_eq!(seconds([0, 1, 1, 2]), 1.0 + 8.0 + 2.0);
}

#[test]
fn a_slowdown_stretches_only_the_work_that_falls_within_it() {
    let scenario = Scenario::new(&graph_of(&[4.0, 4.0], &[(0, 1)]), &of_speeds(&[1.0])).unwrap();
    let scenario =
        scenario.with_slowdown(0, 13.0, 1.0).unwrap().with_slowdown(0, 1.0, 3.0).unwrap();
    let timings = scenario.run(scenario.job()).unwrap().timings();
    assert_eq!([timings[0].seconds, timings[1].seconds], [1.0 + 9.0, 3.0 + 3.0]);
}

#[test]
fn noise_is_log_normal_and_depends_only_on_the_seed_and_the_task() {
    let (graph, processors) = (graph_of(&[1.0; 2_000], &[]), of_speeds(&[1.0, 1.0]));
    let errors = |sigma, seed, job: Job| {
        let scenario = Scenario::new(&graph, &processors).unwrap().with_noise(sigma, seed).unwrap();
        let mut errors = vec![0.0; 2_000];
        for timing in scenario.run(job).unwrap().timings() {
            errors[timing.task] = timing.seconds.ln();
        }
        errors
    };
    let by_dmdas = || Job::new(&graph, &processors).with_policy(Dmdas::default());
    let first = errors(0.3, 1, by_dmdas());
    assert_close((first.iter().map(|error| error * error).sum::<f64>() / 2e3).sqrt(), 0.3, 0.05);
    let doubled = errors(0.6, 1, Job::new(&graph, &processors).with_policy(adaptive(0)));
    assert!(first.iter().zip(doubled).all(|(first, doubled)| (2.0 * first - doubled).abs() < 1e-9));
    assert_ne!(first, errors(0.3, 2, by_dmdas()));
}

#[test]
fn runs_repeat_and_never_beat_the_floor() {
    for seed in 0..40 {
        let (graph, processors) = random_job(&mut Rng::seed_from_u64(seed), 25);
        let scenario = (Scenario::new(&graph, &processors).unwrap())
            .with_noise(0.4, seed)
            .and_then(|scenario| {
                scenario.with_bias(0.5, seed)?.with_slowdown(0, 2.0, [0.2, 4.0][seed as usize % 2])
            })
            .unwrap();
        let seconds = |job| scenario.run(job).unwrap().seconds();
        let ours = seconds(scenario.job().with_policy(adaptive(300_000)));
        assert_eq!(ours, seconds(scenario.job().with_policy(adaptive(300_000))));
        let best = ours.min(seconds(scenario.job().with_policy(Dmdas::default())));
        assert!(scenario.floor() <= best * (1.0 + 1e-12) && scenario.floor() > 0.0);
    }
}

#[test]
fn without_troubles_replanned_heft_is_heft() {
    for seed in 0..10 {
        let (graph, processors) = (lu_graph(9, seed).unwrap(), of_speeds(&[1.0, 1.7, 2.9]));
        let scenario = Scenario::new(&graph, &processors).unwrap();
        let report = scenario.run(scenario.job().with_policy(ReplannedHeft::default())).unwrap();
        assert_close(
            report.seconds(),
            Scheduler::Heft.map(&graph, &processors).unwrap().makespan(),
            1e-9,
        );
    }
}

#[test]
fn dmdas_queues_by_bottom_level_where_a_task_ends_first() {
    // The levels are 1, 5, 3 and 2, times 0.75. Task 1 takes the fast processor until 1.5, task 2 ends there at 3 as it
    // would on the slow one, and so takes the slow one, which comes first. Task 0 follows task 1, and task 3 overtakes it.
    let scenario =
        Scenario::new(&graph_of(&[1.0, 3.0, 3.0, 2.0], &[(1, 3)]), &of_speeds(&[1.0, 2.0]))
            .unwrap();
    let report = scenario.run(scenario.job().with_policy(Dmdas::default())).unwrap();
    let mut starts = Vec::from_iter(
        report.timings().iter().map(|timing| (timing.task, timing.processor, timing.start)),
    );
    starts.sort_by_key(|start| start.0);
    assert_eq!(starts, [(0, 1, 2.5), (1, 1, 0.0), (2, 0, 0.0), (3, 1, 1.5)]);
}

#[test]
fn a_policy_that_only_sleeps_counts_as_stalled() {
    struct Sleeper;
    impl Policy for Sleeper {
        fn decide(&mut self, _: &[Event], state: &mut State) -> Result<(), Error> {
            state.wake_at(state.now() + 1.0);
            Ok(())
        }
    }
    let scenario = Scenario::new(&graph_of(&[1.0], &[]), &of_speeds(&[1.0])).unwrap();
    assert!(matches!(
        scenario.run(scenario.job().with_policy(Sleeper)),
        Err(Error::Stalled { .. })
    ));
}

#[test]
fn bad_troubles_and_foreign_jobs_are_refused_by_name() {
    let processors = of_speeds(&[1.0, 1.0]);
    let scenario = || Scenario::new(&graph_of(&[1.0, 1.0], &[(0, 1)]), &processors).unwrap();
    let refusals = [
        ("noise", scenario().with_noise(f64::NAN, 1).err()),
        ("noise", scenario().with_noise(30.0, 1).err()),
        ("bias", scenario().with_bias(-0.1, 1).err()),
        ("processor", scenario().with_slowdown(2, 0.0, 2.0).err()),
        ("time", scenario().with_slowdown(0, -1.0, 2.0).err()),
        ("factor", scenario().with_slowdown(0, 1.0, 0.0).err()),
        ("processor", scenario().with_loss(0, 1.0).unwrap().with_loss(0, 2.0).err()),
        (
            "its time",
            Scenario::new(&TaskGraph::new([Task::untimed()], []).unwrap(), &processors).err(),
        ),
        ("job", scenario().run(Job::new(&graph_of(&[1.0, 1.0], &[(1, 0)]), &processors)).err()),
    ];
    for (field, refusal) in refusals {
        assert!(
            matches!(&refusal, Some(Error::Input(error)) if error.field() == field),
            "{refusal:?}"
        );
    }
    let all_lost = scenario().with_loss(0, 0.5).unwrap().with_loss(1, 0.7).unwrap();
    assert!(matches!(all_lost.run(all_lost.job()), Err(Error::NoProcessorLeft { .. })));
}
