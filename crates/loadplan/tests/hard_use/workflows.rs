//! Runs of task graphs under extreme numbers, and at ten times their usual size.

use loadplan::dvfs::{File, Network, Node, Processor, Task, TaskGraph, generate};
use loadplan::workflow::policy::{Adaptive, Dmdas, ReplannedHeft};
use loadplan::workflow::{Attempt, Job, Scenario, Threads};
use loadplan::{Budget, Error};
use proptest::prelude::*;

fn number() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), 0.5..2.0, (-45..45).prop_map(|exponent| 10_f64.powi(exponent))]
}

fn scenario(numbers: &[f64], is_shared: bool) -> Result<Scenario, Error> {
    let (times, rest) = numbers.split_at(8);
    let (sizes, rest) = rest.split_at(6);
    let positive = |index: usize| if rest[index] > 0.0 { rest[index] } else { 1.0 };
    let files = (0..6)
        .map(|task| File::new(task, [task + 1 + task % 2, 6 + task % 2]).with_bytes(sizes[task]));
    let network = Network::of_speed((0..3).map(|node| Node::of_processors([node])), positive(0))?;
    let graph = TaskGraph::new(times.iter().copied().map(Task::of_seconds), [])?
        .with_files(files)?
        .with_network(if is_shared { network } else { network.without_sharing() });
    let processors =
        [Processor::of_speed(1.0)?, Processor::of_speed(positive(1))?, Processor::of_speed(2.0)?];
    let scenario = Scenario::new(&graph, &processors)?.with_noise(rest[2].min(5.0), 1)?;
    Ok(scenario.with_slowdown(2, rest[3], positive(4))?.with_loss(0, rest[5])?)
}

proptest! {
    #![proptest_config(crate::cases(200))]

    #[test]
    fn a_run_ends_no_sooner_than_its_floor(numbers in prop::collection::vec(number(), 20), is_shared: bool) {
        let Ok(scenario) = scenario(&numbers, is_shared) else { return Ok(()) };
        let jobs = [
            scenario.job().with_policy(Adaptive::default().with_budget(Budget::default().with_work_limit(100_000))),
            scenario.job().with_policy(Dmdas::default()),
            scenario.job().with_policy(ReplannedHeft::default()),
        ];
        for job in jobs {
            match scenario.run(job) {
                Ok(report) => prop_assert!(report.seconds().is_finite() && report.seconds() >= scenario.floor() * (1.0 - 1e-9)),
                // A time can pass the largest number that the library accepts.
                Err(error) => prop_assert!(matches!(error, loadplan::workflow::Error::Input(_)), "{error}"),
            }
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn a_million_tasks_run_on_threads_and_in_simulation() -> Result<(), Error> {
    let (graph, processors) =
        (generate::random_graph(1_000_000, 1)?, vec![Processor::of_speed(1.0)?; 16]);
    let policy =
        || Adaptive::default().with_budget(Budget::default().with_work_limit(2_000_000_000));
    let scenario = Scenario::new(&graph, &processors)?.with_noise(0.3, 1)?;
    assert!(scenario.run(scenario.job().with_policy(policy()))?.seconds() < 1.1 * scenario.floor());
    let report = Threads::of([|_: Attempt| Ok(()); 16])
        .run(Job::new(&graph, &processors).with_policy(policy()))?;
    assert_eq!(report.tasks_done(), 1_000_000);
    Ok(())
}
