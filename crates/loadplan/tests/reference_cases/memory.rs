use loadplan::Budget;
use loadplan::memory::published::{self, Genetic, Heuristic};
use loadplan::memory::{self, Engine, Error, Pattern, Plan, Worker};
use serde_json::Value;

use crate::{assert_between, assert_close, for_each_case, indices, list, number};

fn workers(case: &Value) -> Vec<Worker> {
    let worker = |fields| Worker::new(crate::star::worker(fields), number(fields, "memory"));
    list(case, "workers").iter().map(|fields| worker(fields).unwrap()).collect()
}

#[test]
fn sized() {
    for_each_case("memory", "sized", |case| {
        let (workers, load) = (workers(case), number(case, "load"));
        let pattern = Pattern::new(indices(case, "sequence"), indices(case, "overlap")).unwrap();
        for engine in [Engine::Automatic, Engine::Microlp, Engine::Clarabel, Engine::Minilp] {
            let sizing = memory::size_chunks_with(&workers, load, &pattern, engine);
            let Some(expected) = case["makespan"].as_f64() else {
                assert!(matches!(sizing, Err(Error::Infeasible { .. })), "{sizing:?}");
                continue;
            };
            let sizing = sizing.unwrap();
            assert_close(sizing.makespan(), expected);
            assert_between(0.0, memory::check(&workers, load, sizing.plan()).unwrap(), expected);
        }
        let bound = memory::min_makespan(&workers, load, &Budget::default()).unwrap().bound();
        assert_between(0.0, bound, case["makespan"].as_f64().unwrap_or(bound));
    });
}

#[test]
fn optimal() {
    for_each_case("memory", "optimal", |case| {
        let (workers, load, budget) = (workers(case), number(case, "load"), Budget::default());
        let (cap, optimum) = (number(case, "max_messages") as usize, number(case, "makespan"));
        for search in [memory::exact_min_makespan, published::branch_and_bound] {
            let found = search(&workers, load, cap, &budget).unwrap();
            assert!(found.is_optimal_under_cap() && found.plan().chunks().len() <= cap);
            assert_close(memory::check(&workers, load, found.plan()).unwrap(), optimum);
        }
        let best = memory::min_makespan(&workers, load, &budget).unwrap();
        assert_between(published::lower_bound(&workers, load).unwrap(), best.bound(), optimum);
        let judge = |plan: &Plan| {
            let floor = if plan.chunks().len() <= cap { optimum } else { best.bound() };
            assert_between(floor, memory::check(&workers, load, plan).unwrap(), f64::MAX);
        };
        judge(best.plan());
        judge(Genetic::default().run(&workers, load, &budget).unwrap().plan());
        for heuristic in Heuristic::all() {
            match heuristic.plan(&workers, load, 1) {
                Err(Error::Infeasible { .. }) => assert_eq!(heuristic, Heuristic::Rnd3),
                plan => judge(&plan.unwrap()),
            }
        }
    });
}
