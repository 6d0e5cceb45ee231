//! The coordinator's answers to single events, good and bad.

use dvfs::{Network, Node, Scheduler, Task, TaskGraph};
use loadplan_workflow::policy::{Event, Fixed, Policy, State};
use loadplan_workflow::{Action, Checkpoint, Coordinator, Error, Job, MAX_PROCESSORS};

use crate::support::{graph_of, of_speeds};

fn actions(coordinator: &mut Coordinator, now: f64) -> Vec<Action> {
    std::iter::from_fn(|| coordinator.next_action(now).unwrap()).collect()
}

fn run(task: usize, processor: usize) -> Action {
    Action::Run { task, processor }
}

/// The chain 0, 1, 2, which is to run on the processors 0, 0 and 1.
fn chain() -> Job {
    let (graph, processors) = (graph_of(&[1.0; 3], &[(0, 1), (1, 2)]), of_speeds(&[1.0, 1.0]));
    let mapping = dvfs::Mapping::from_assignment(&graph, &processors, &[0, 0, 1]).unwrap();
    Job::new(&graph, &processors).with_policy(Fixed::new(&mapping))
}

/// The chain with its first two tasks done, and the file of the second on its way.
fn chain_in_transit() -> Coordinator {
    let mut coordinator = Coordinator::new(chain()).unwrap();
    for task in 0..2 {
        assert_eq!(actions(&mut coordinator, task as f64), [run(task, 0)]);
        coordinator.finish(task as f64 + 1.0, task, 0, 1.0).unwrap();
    }
    assert_eq!(actions(&mut coordinator, 2.0), [Action::Fetch { file: 1, from: 0, to: 1 }]);
    coordinator
}

#[test]
fn a_task_starts_only_when_its_file_has_arrived() {
    let mut coordinator = chain_in_transit();
    assert_eq!(actions(&mut coordinator, 50.0), []);
    coordinator.arrive(51.0, 1, 1).unwrap();
    assert_eq!(actions(&mut coordinator, 51.0), [run(2, 1)]);
}

#[test]
fn a_loss_reopens_the_tasks_whose_files_are_gone_and_needed() {
    let mut coordinator = chain_in_transit();
    assert_eq!(coordinator.lose(2.5, 0).unwrap(), [1, 0]);
    assert_eq!(
        actions(&mut coordinator, 2.5),
        [Action::CancelFetch { file: 1, from: 0, to: 1 }, run(0, 1)]
    );

    let mut coordinator = chain_in_transit();
    coordinator.arrive(2.2, 1, 1).unwrap();
    assert!(coordinator.lose(2.5, 0).unwrap().is_empty());
    assert_eq!(actions(&mut coordinator, 2.5), [run(2, 1)]);
}

#[test]
fn a_checkpoint_knows_where_the_files_are() {
    let checkpoint = chain_in_transit().checkpoint();
    let mut resumed = Coordinator::new(chain().resuming(&checkpoint)).unwrap();
    assert_eq!(actions(&mut resumed, 0.0), [Action::Fetch { file: 1, from: 0, to: 1 }]);

    let graph = graph_of(&[9.0; 3], &[(0, 1), (1, 2)]);
    let elsewhere = || Job::new(&graph, &of_speeds(&[1.0, 1.0, 5.0])).resuming(&checkpoint);
    assert!(
        Coordinator::new(elsewhere()).unwrap_err().to_string().contains("not from these nodes")
    );
    assert_eq!(
        actions(&mut Coordinator::new(elsewhere().with_shared_storage()).unwrap(), 0.0),
        [run(2, 2)]
    );
}

#[test]
fn a_file_that_was_lost_stays_lost_through_later_checkpoints() {
    let (graph, processors) = (graph_of(&[1.0; 3], &[(0, 1), (1, 2)]), of_speeds(&[1.0; 3]));
    let mapping = dvfs::Mapping::from_assignment(&graph, &processors, &[0, 1, 2]).unwrap();
    let job = || Job::new(&graph, &processors).with_policy(Fixed::new(&mapping));
    let mut coordinator = Coordinator::new(job()).unwrap();
    for task in 0..2 {
        actions(&mut coordinator, task as f64);
        coordinator.finish(task as f64 + 1.0, task, task, 1.0).unwrap();
        actions(&mut coordinator, task as f64 + 1.0);
        if task == 0 {
            coordinator.arrive(1.0, 0, 1).unwrap();
        }
    }
    assert!(coordinator.lose(2.0, 0).unwrap().is_empty());
    for _ in 0..2 {
        coordinator = Coordinator::new(job().resuming(&coordinator.checkpoint())).unwrap();
    }
    assert_eq!(coordinator.lose(0.0, 1).unwrap(), [1, 0]);
}

#[test]
fn a_checkpoint_of_another_graph_is_refused() {
    let named = |names: [&str; 2]| {
        TaskGraph::new(names.map(|name| Task::untimed().with_name(name)), []).unwrap()
    };
    let pairs = [
        (named(["a", "b"]), named(["b", "a"])),
        (graph_of(&[1.0; 2], &[(0, 1)]), graph_of(&[1.0; 2], &[(1, 0)])),
        (graph_of(&[1.0; 2], &[]), graph_of(&[1.0; 3], &[])),
    ];
    for (graph, other) in pairs {
        let job =
            Job::new(&other, &of_speeds(&[1.0])).resuming(&Checkpoint::new(&graph, [0]).unwrap());
        assert!(Coordinator::new(job).unwrap_err().to_string().contains("another graph"));
    }
    assert!(Checkpoint::new(&named(["a", "b"]), [2]).is_err());
}

#[test]
fn a_bad_event_gets_a_typed_error_and_changes_nothing() {
    let mut coordinator = Coordinator::new(chain()).unwrap();
    assert_eq!(actions(&mut coordinator, 10.0), [run(0, 0)]);
    assert!(matches!(
        coordinator.finish(99.0, 3, 0, 1.0),
        Err(Error::UnknownTask { task: 3, tasks: 3, .. })
    ));
    assert!(matches!(coordinator.fail(99.0, 7, 0, "x"), Err(Error::UnknownTask { task: 7, .. })));
    assert!(matches!(coordinator.finish(99.0, 1, 0, 1.0), Err(Error::NotRunning { task: 1, .. })));
    assert!(matches!(
        coordinator.finish(99.0, 0, 1, 1.0),
        Err(Error::NotRunning { processor: 1, .. })
    ));
    let refusals = [
        ("processor", coordinator.finish(99.0, 0, 2, 1.0).err()),
        ("seconds", coordinator.finish(99.0, 0, 0, -1.0).err()),
        ("seconds", coordinator.finish(99.0, 0, 0, f64::NAN).err()),
        ("now", coordinator.finish(9.0, 0, 0, 1.0).err()),
        ("now", coordinator.next_action(f64::INFINITY).err()),
        ("file", coordinator.arrive(99.0, 2, 0).err()),
        ("file", coordinator.arrive(99.0, 0, 1).err()),
        ("node", coordinator.arrive(99.0, 0, 2).err()),
        ("processor", coordinator.lose(99.0, 2).err()),
    ];
    for (field, refusal) in refusals {
        assert!(
            matches!(&refusal, Some(Error::Input(error)) if error.field() == field),
            "{refusal:?}"
        );
    }

    assert!(coordinator.finish(11.0, 0, 0, 1.0).unwrap());
    let twice = coordinator.finish(11.0, 0, 0, 1.0).unwrap_err();
    assert!(matches!(twice, Error::NotRunning { task: 0, .. }));
    assert!(twice.to_string().starts_with("task 0 is not running on processor 0"));
    coordinator.lose(11.0, 1).unwrap();
    assert!(coordinator.lose(11.0, 1).unwrap_err().to_string().contains("lost already"));
}

#[test]
fn a_bad_job_is_refused_by_name() {
    let graph = graph_of(&[1.0], &[]);
    let complaint = |job| Coordinator::new(job).unwrap_err().to_string();
    assert!(complaint(Job::new(&graph, &[])).contains("processors"));
    assert!(
        complaint(Job::new(&graph, &of_speeds(&[1.0; MAX_PROCESSORS + 1]))).contains("at most")
    );
    assert!(
        complaint(Job::new(&graph, &of_speeds(&[1.0])).with_most_failures(0))
            .contains("most_failures")
    );
    let in_two_nodes =
        Network::of_speed([Node::of_processors([0, 1]), Node::of_processors([1])], 1.0);
    assert!(matches!(in_two_nodes.map_err(Error::from), Err(Error::Input(_))));

    let on_one =
        graph.clone().with_network(Network::of_speed([Node::of_processors([0])], 1.0).unwrap());
    assert!(Coordinator::new(Job::new(&on_one, &of_speeds(&[1.0, 1.0]))).is_err());
    let other = Scheduler::Heft.map(&graph_of(&[1.0; 2], &[]), &of_speeds(&[1.0])).unwrap();
    let job = Job::new(&graph, &of_speeds(&[1.0])).with_policy(Fixed::new(&other));
    assert!(matches!(Coordinator::new(job).unwrap().next_action(0.0), Err(Error::Input(_))));
}

#[test]
fn the_rest_is_finished_before_a_task_without_a_processor_is_named() {
    let tasks = [Task::of_seconds(1.0).with_name("render").pinned_to([1]), Task::of_seconds(1.0)];
    let job = Job::new(&TaskGraph::new(tasks, []).unwrap(), &of_speeds(&[1.0, 1.0]));
    let mut coordinator = Coordinator::new(job).unwrap();
    assert_eq!(actions(&mut coordinator, 0.0), [run(1, 0), run(0, 1)]);
    coordinator.lose(0.5, 1).unwrap();
    assert_eq!(actions(&mut coordinator, 0.5), []);
    coordinator.finish(1.0, 1, 0, 1.0).unwrap();
    let error = coordinator.next_action(1.0).unwrap_err();
    assert!(matches!(error, Error::NoProcessorLeft { task: 0, .. }));
    assert_eq!(
        error.to_string(),
        "no processor is left that can run task \"render\"; processor 1 was lost"
    );
    assert_eq!(error.checkpoint().unwrap().done(), [1]);
}

#[test]
fn a_silent_task_is_started_anew_only_with_repeats_and_the_first_result_is_kept() {
    let job = || Job::new(&graph_of(&[1.0], &[]), &of_speeds(&[2.0, 1.0]));
    let first_actions = |coordinator: &mut Coordinator| {
        assert_eq!(actions(coordinator, 0.0), [run(0, 0)]);
        while let Some(now) = coordinator.wake_at().filter(|&now| now < 1e6) {
            if let taken @ [_, ..] = &actions(coordinator, now)[..] {
                return Some((now, taken.to_vec()));
            }
        }
        None
    };
    assert_eq!(first_actions(&mut Coordinator::new(job()).unwrap()), None);

    let mut coordinator = Coordinator::new(job().with_repeats()).unwrap();
    let (now, taken) = first_actions(&mut coordinator).unwrap();
    // No task has ended, so every estimate may be far too low, and the wait is long: up to a hundred times the estimate.
    assert!(now < 50.0, "{now}");
    assert_eq!(taken, [Action::Stop { task: 0, processor: 0 }, run(0, 1)]);
    assert!(coordinator.finish(now, 0, 0, now).unwrap() && coordinator.is_complete());
    assert_eq!(actions(&mut coordinator, now), [Action::Stop { task: 0, processor: 1 }]);
    assert!(!coordinator.finish(now + 1.0, 0, 1, 1.0).unwrap());
    assert_eq!(coordinator.report().seconds(), now);
}

struct ByClosure<F>(F);

impl<F: FnMut(&mut State) -> Result<(), Error> + Send> Policy for ByClosure<F> {
    fn decide(&mut self, _: &[Event], state: &mut State) -> Result<(), Error> {
        self.0(state)
    }
}

#[test]
fn a_policy_that_breaks_a_rule_or_stalls_gets_an_error() {
    let first_error = |decide: fn(&mut State) -> Result<(), Error>| {
        let mut coordinator = Coordinator::new(chain().with_policy(ByClosure(decide))).unwrap();
        (0..9).find_map(|second| coordinator.next_action(f64::from(second)).err()).unwrap()
    };
    assert!(matches!(first_error(|_| Ok(())), Error::Stalled { task: 0, .. }));
    let child_first = first_error(|state| state.queue(1, 0, 2.0).and(state.queue(0, 0, 1.0)));
    assert!(matches!(child_first, Error::Stalled { task: 0, .. }));
    assert!(matches!(first_error(|state| state.queue(5, 0, 0.0)), Error::UnknownTask { .. }));
    assert!(first_error(|state| state.queue(0, 2, 0.0)).to_string().contains("processor"));
    assert!(first_error(|state| state.queue(0, 0, f64::NAN)).to_string().contains("priority"));
    let moves_running_task = first_error(|state| {
        state.wake_at(state.now() + 1.0);
        state.queue(0, 0, 0.0)
    });
    assert!(moves_running_task.to_string().contains("with_repeats"));
}
