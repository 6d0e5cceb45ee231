use std::fmt::{Debug, Display};

use dlt_memory::published::{Genetic, Heuristic, branch_and_bound, coupled};
use dlt_memory::{Budget, Pattern, Worker, exact_min_makespan, min_makespan, size_chunks};

use crate::support::workers;

#[track_caller]
fn assert_says(result: Result<impl Debug, impl Display>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

fn one_worker() -> Vec<Worker> {
    workers(&[(1.0, 1.0, 1.0, 2.0)])
}

#[test]
fn a_bad_memory_names_its_worker() {
    let machine = dlt_star::Worker::builder().name("n1").compute_rate(1.0).build().unwrap();
    for memory in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let expected = format!("worker \"n1\": `memory` is {memory}; give a finite size above 0");
        assert_says(Worker::new(machine.clone(), memory), &expected);
    }
}

#[test]
fn bad_patterns() {
    assert_says(Pattern::new([0, 0], [1]), "`overlaps` is a list of 1; give one for each of the 2");
    assert_says(Pattern::from_fronts([0, 0], [1, 0]), "`fronts[1]` is 0");
    assert_says(Pattern::from_fronts([0, 0], [2, 2]), "`fronts[0]` is 2");
    let size = |receivers: &[usize], overlap| {
        size_chunks(&one_worker(), 5.0, &Pattern::new(receivers, vec![overlap; receivers.len()])?)
    };
    assert_says(size(&[0, usize::MAX], 0), "`receivers[1]` is 18446744073709551615");
    assert_says(size(&[0; 4], 1), "the load is 5, but 4 messages can hold at most 4");
    assert_says(size(&[0; 9], usize::MAX), "can hold at most 2");
    assert_says(size(&[], 0), "can hold at most 0");
}

#[test]
fn bad_loads_and_worker_lists() {
    let budget = Budget::default();
    for (workers, load, expected) in [
        (one_worker(), f64::NAN, "`load` is NaN"),
        (one_worker(), -1.0, "`load` is -1"),
        (Vec::new(), 1.0, "`workers` is empty"),
    ] {
        assert_says(min_makespan(&workers, load, &budget), expected);
        assert_says(exact_min_makespan(&workers, load, 5, &budget), expected);
        assert_says(branch_and_bound(&workers, load, 5, &budget), expected);
        assert_says(Genetic::default().run(&workers, load, &budget), expected);
        Heuristic::all().for_each(|one| assert_says(one.plan(&workers, load, 0), expected));
    }
}

#[test]
fn too_many_messages_are_refused() {
    let (workers, budget) = (one_worker(), Budget::default());
    assert_says(min_makespan(&workers, 1e15, &budget), "more than 10000000 messages");
    assert_says(Heuristic::Br(u32::MAX).plan(&workers, 1.0, 0), "more than 10000000 messages");
    assert_says(min_makespan(&workers, 200e9, &budget), "memories are in the unit of the load");
    let many = vec![workers[0].clone(); 100_000];
    assert_says(Heuristic::Br(1).plan(&many, 1e7, 0), "more than 1000000 messages");
    assert_says(Heuristic::ApA.plan(&workers, 1e6, 0), "more than 100000 messages");
    assert_says(coupled(&workers[0], 1e6), "more than 100000 messages");
    assert_says(exact_min_makespan(&workers, 9.0, 4, &budget), "can hold at most 8");
    assert_says(exact_min_makespan(&workers, 9.0, 0, &budget), "`max_messages` is 0");
}

#[test]
fn bad_settings() {
    let run = |genetic: Genetic| genetic.run(&one_worker(), 5.0, &Budget::default());
    let thesis = Genetic::default;
    assert_says(run(thesis().with_crossover_probability(1.5)), "`crossover_probability` is 1.5");
    assert_says(run(thesis().with_mutation_probability(f64::NAN)), "`mutation_probability` is NaN");
    assert_says(run(thesis().with_population(1)), "`population` is 1; give at least 2");
    assert_says(Heuristic::BrLp(0).plan(&one_worker(), 5.0, 0), "`x` is 0");
    assert_says("BR0".parse::<Heuristic>(), "give one of Rnd1, Rnd2");
}
