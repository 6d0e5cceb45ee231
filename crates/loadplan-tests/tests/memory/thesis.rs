//! The worked examples of chapter 3, and those that show where it errs.

use dlt_memory::published::{Heuristic, branch_and_bound, coupled, lower_bound};
use dlt_memory::{Budget, Measures, Plan, Schedule, check, exact_min_makespan};

use crate::support::{assert_at_most, assert_close, planned, workers};

#[test]
fn a_best_sequence_shorter_than_the_cap_is_not_thereby_optimal() {
    let workers = workers(&[(1.0, 0.0, 1.0, 1.0), (0.1, 0.0, 100.0, 10.0)]);
    for search in [exact_min_makespan, branch_and_bound] {
        let nine = search(&workers, 10.0, 9, &Budget::default()).unwrap();
        assert_eq!((nine.plan().chunks().len(), nine.plan().makespan()), (1, 101.0));
        assert!(nine.is_optimal_under_cap() && !nine.is_optimal_outright());
        let ten = search(&workers, 10.0, 10, &Budget::default()).unwrap();
        assert_close(ten.plan().makespan(), 20.0);
    }
    assert_at_most(planned(&workers, 10.0, &Budget::default()).objective(), 20.0);
}

#[test]
fn two_workers_by_every_method() {
    let workers = workers(&[(1.0, 0.5, 0.25, 2.0), (2.0, 0.25, 0.5, 3.0)]);
    assert_close(Heuristic::Br(1).plan(&workers, 10.0, 0).unwrap().makespan(), 11.5);
    assert_close(Heuristic::Br(2).plan(&workers, 10.0, 0).unwrap().makespan(), 10.75);
    assert_close(lower_bound(&workers, 10.0).unwrap(), 6.916_667);
    let exact = exact_min_makespan(&workers, 10.0, 30, &Budget::default()).unwrap();
    assert_close(exact.plan().makespan(), 8.023_886_5);
    assert!(exact.is_optimal_outright(), "{exact}");
    let best = planned(&workers, 10.0, &Budget::default());
    assert!(best.bound() <= 8.023_887 && best.objective() < 8.023_886 * 1.02, "{best}");
}

#[test]
fn proposition_3_1_full_chunks_win_when_startups_are_long() {
    let workers = workers(&[(1.0, 0.0, 100.0, 5.0)]);
    let exact = exact_min_makespan(&workers, 10.0, 5, &Budget::default()).unwrap();
    assert!(exact.is_optimal_outright() && exact.plan().makespan() == 210.0);
    assert_at_most(coupled(&workers[0], 10.0).unwrap().makespan(), 3.0 * 210.0);
}

#[test]
fn measures_of_a_schedule_worked_by_hand() {
    let workers = workers(&[(4.0, 1.0, 0.0, 2.0), (1.0, 0.0, 0.0, 4.0), (1.0, 1.0, 1.0, 1.0)]);
    let chunks = [(0, 1.0), (0, 1.0), (1, 1.0), (0, 2.0), (0, 2.0)];
    let plan = Plan::from_schedule(&workers, Schedule::new(chunks)).unwrap();
    // The full chunks are sent at 9 and 19.
    assert_eq!(check(&workers, 7.0, &plan), Ok(29.0));
    let measures = Measures::of(&plan);
    assert_eq!((measures.overlap_counts(), measures.overlap_depth()), (&[4, 1][..], 1));
    assert_eq!((measures.message_ratio(), measures.workers_used()), (2.5, 2));
    // Loads 6, 1 and 0 differ by 5, 6 and 1; counts 4, 1 and 0 by 3, 4 and 1.
    assert_close(measures.load_gini(), 12.0 / 21.0);
    assert_close(measures.message_gini(), 8.0 / 15.0);
    assert_eq!((measures.frequent_workers(), measures.frequent_share()), (vec![0], 6.0 / 7.0));
    assert_eq!(measures.full_share(), 0.4);
}
