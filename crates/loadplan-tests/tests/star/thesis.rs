//! Figures from Berlińska 2011, chapter 2.

use dlt_star::generate::UniformWorkers;
use dlt_star::{Budget, Worker, in_order, max_load, published};

use crate::support::*;

fn table_2_1() -> [Worker; 4] {
    [
        (0.051, 0.129, 137.084),
        (2.146, 0.050, 34.487),
        (0.654, 0.458, 31.565),
        (1.838, 0.152, 32.747),
    ]
    .map(worker)
}

#[test]
fn table_2_2() {
    // Order 3124 is printed as 2040.9951, which is a misprint.
    #[rustfmt::skip]
    let table = [
        ("1234", 3276.0243), ("1243", 3275.0461), ("1324", 3264.4671), ("1342", 3265.8734),
        ("1423", 3272.7902), ("1432", 3275.0848), ("2134", 3274.1818), ("2143", 3276.4212),
        ("2314", 2135.6348), ("2341", 1963.7528), ("2413", 3102.9726), ("2431", 2097.1445),
        ("3124", 2043.1324), ("3142", 2044.6016), ("3214", 1963.8495), ("3241", 1792.8317),
        ("3412", 1879.3648), ("3421", 1776.3430), ("4123", 3104.2910), ("4132", 3103.4595),
        ("4213", 3078.8408), ("4231", 2076.1120), ("4312", 2021.0451), ("4321", 1920.2297),
    ];
    for (digits, printed) in table {
        let order: Vec<usize> = digits.bytes().map(|digit| usize::from(digit - b'1')).collect();
        let load = in_order::size_for_deadline(&table_2_1(), &order, 700.0).unwrap().load();
        assert!((load - printed).abs() < 1e-4, "{digits}: {load}");
        assert_close(
            in_order::size_for_load(&table_2_1(), &order, load).unwrap().makespan(),
            700.0,
        );
    }
}

#[test]
fn the_planner_finds_the_order_that_no_sorting_or_single_move_finds() {
    let best = max_load(&table_2_1(), 700.0, &Budget::default()).unwrap();
    let order: Vec<_> = best.plan().chunks().iter().map(|chunk| chunk.worker() + 1).collect();
    assert_eq!(order, [2, 1, 4, 3]);
    assert!(best.is_optimal() && (best.objective() - 3276.4212).abs() < 1e-4);
}

#[test]
fn greedy_loses_a_factor_near_the_number_of_workers() {
    let (deadline, small) = (1e6, 0.01);
    let mut workers = vec![worker((deadline, 0.0, 0.0)); 10];
    workers[0] = worker((1.0 - small, deadline - 1.0, 0.0));
    let greedy = published::greedy_max_load(&workers, deadline).unwrap().load();
    assert_close(greedy, (deadline + 9.0 * (1.0 - small)) / (deadline - small));
    let best = max_load(&workers, deadline, &Budget::default()).unwrap().objective();
    assert_close(best, 9.0 + deadline / (deadline - small));
}

#[test]
fn table_2_3_in_rough_size() {
    let (mut single, mut greedy) = (0.0, 0.0);
    for seed in 0..200 {
        let workers = UniformWorkers::fast_links().draw(100, seed).unwrap();
        let alone = |w: &Worker| (1e4 - w.startup()) / (w.compute_rate() + w.transfer_rate());
        let ceiling = 200.0 * workers.iter().map(alone).sum::<f64>();
        single += published::single_worker_max_load(&workers, 1e4).unwrap().load() / ceiling;
        greedy += published::greedy_max_load(&workers, 1e4).unwrap().load() / ceiling;
    }
    assert!((single - 0.271).abs() < 0.04 && (greedy - 0.855).abs() < 0.02, "{single} {greedy}");
}

#[test]
fn the_fptas_sorts_the_workers_and_leaves_out_those_that_do_not_fit() {
    // All start-ups fall into the printed algorithm's first bucket, [0, 1).
    let workers = [(4.0, 0.0, 0.002), (1.0, 0.0, 0.5), (1.0, 0.0, 0.001)].map(worker);
    let plan = published::fptas_max_load(&workers, 0.011, 0.01).unwrap();
    assert_eq!(plan.chunks().iter().map(|chunk| chunk.worker()).collect::<Vec<_>>(), [2, 0]);
    assert_close(plan.load(), 0.010 + 0.008 / 4.0);
}

#[test]
fn the_fptas_for_time_sizes_the_exact_load_without_negative_chunks() {
    let workers = [(1.0, 0.0, 1.0), (1.0, 0.0, 2.5)].map(worker);
    let plan = published::fptas_min_makespan(&workers, 2.0, 0.9).unwrap();
    assert_eq!((plan.chunks(), plan.makespan()), (&[(0, 2.0).into()][..], 3.0));
}
