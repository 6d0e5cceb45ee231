use loadplan::Budget;
use loadplan::dvfs::published::Method;
use loadplan::dvfs::{
    Edge, Mapping, Processor, Task, TaskGraph, Window, check, energy_curve, map_and_scale,
    min_energy, min_task_energy,
};
use serde_json::Value;

use crate::{assert_between, assert_close, for_each_case, list, number};

fn processor(value: &Value) -> Processor {
    let points = list(value, "points").iter().map(|p| (number(p, "hertz"), number(p, "watts")));
    Processor::from_hertz_and_watts(points)
        .unwrap()
        .with_idle_watts(number(value, "idle_watts"))
        .unwrap()
}

fn mapping(case: &Value) -> Mapping {
    let index = |value: &Value, field| number(value, field) as usize;
    let edge = |e| {
        Edge::new(index(e, "source"), index(e, "target")).with_delay_seconds(number(e, "delay"))
    };
    let tasks = list(case, "tasks");
    let sizes = tasks.iter().map(|task| Task::new(number(task, "cycles")));
    let graph = TaskGraph::new(sizes, list(case, "edges").iter().map(edge)).unwrap();
    let processors: Vec<_> = list(case, "processors").iter().map(processor).collect();
    let order =
        |host| (0..tasks.len()).filter(move |&task| index(&tasks[task], "processor") == host);
    let orders = (0..processors.len()).map(|host| order(host).collect::<Vec<_>>());
    Mapping::new(&graph, &processors, orders).unwrap()
}

#[test]
fn tasks() {
    for_each_case("dvfs", "tasks", |case| {
        let processor = processor(&case["processor"]);
        let window = Window::of_seconds(number(case, "window")).with_cycles(number(case, "cycles"));
        let joules =
            |method: Method| method.plan_task(&processor, window).unwrap().energy().joules();
        let least = number(case, "least_joules");
        assert_close(min_task_energy(&processor, window).unwrap().energy().joules(), least);
        assert_close(joules(Method::Mfs), least);
        assert_close(joules(Method::Rdvfs), number(case, "round_up_joules"));
        Method::all().for_each(|method| assert_between(least, joules(method), f64::MAX));
    });
}

#[test]
fn graphs() {
    for_each_case("dvfs", "graphs", |case| {
        let (mapping, budget) = (mapping(case), Budget::default());
        let (graph, processors) = (mapping.graph(), mapping.processors());
        let (deadline, least) = (number(case, "deadline"), number(case, "least_joules"));
        assert_close(mapping.makespan(), number(case, "full_speed_makespan"));
        let best = min_energy(&mapping, deadline, &budget).unwrap();
        assert_close(check(graph, processors, deadline, best.plan()).unwrap().joules(), least);
        assert_close(best.bound(), least);
        assert_close(energy_curve(&mapping, &budget).unwrap().joules_at(deadline).unwrap(), least);
        for method in Method::all() {
            let plan = method.plan(&mapping, deadline).unwrap();
            assert_between(
                least,
                check(graph, processors, deadline, &plan).unwrap().joules(),
                f64::MAX,
            );
        }
        let free =
            map_and_scale(graph, processors, deadline, &budget.with_work_limit(2_000_000)).unwrap();
        assert_close(
            check(graph, processors, deadline, free.plan()).unwrap().joules(),
            free.objective(),
        );
        assert_between(0.0, free.bound(), least);
    });
}
