use dlt_memory::generate::thesis_job;
use dlt_memory::published::{Genetic, Heuristic, coupled};
use dlt_memory::{Budget, Error, Pattern, check, size_chunks};
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn every_heuristic_is_valid_in_any_units((all, load) in job(6, 0.3..8.0), seed: u64) {
        let (workers, scaled) = (workers(&all), in_units(&all, 1024.0, 2_f64.powi(40)));
        let bound = planned(&workers, load, &Budget::default()).bound();
        for heuristic in Heuristic::all() {
            let plan = match heuristic.plan(&workers, load, seed) {
                Err(Error::Infeasible { .. }) if heuristic == Heuristic::Rnd3 => continue,
                plan => plan?,
            };
            let makespan = check(&workers, load, plan)?;
            assert_at_most(bound, makespan);
            let large = load * 2_f64.powi(40);
            assert_close(check(&scaled, large, heuristic.plan(&scaled, large, seed)?)?, 1024.0 * makespan);
        }
    }

    #[test]
    fn best_sizes_never_lose_to_the_rough_ones((all, load) in job(6, 0.3..8.0), parts in 1..9_u32) {
        let makespan = |heuristic: Heuristic| heuristic.plan(&workers(&all), load, 5).unwrap().makespan();
        prop_assert!(makespan(Heuristic::BrLp(parts)) <= makespan(Heuristic::Br(parts)) * (1.0 + 1e-6));
        prop_assert!(makespan(Heuristic::Rnd4Lp) <= makespan(Heuristic::Rnd4) * (1.0 + 1e-6));
    }

    #[test]
    fn the_coupled_schedule_is_within_three_times_the_best((all, load) in job(1, 0.3..8.0)) {
        let workers = workers(&all);
        let makespan = check(&workers, load, coupled(&workers[0], load)?)?;
        assert_at_most(makespan, 3.0 * planned(&workers, load, &Budget::default()).objective());
    }
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn the_genetic_shortcuts_change_nothing((all, load) in job(5, 0.5..6.0), seed: u64) {
        let (workers, budget) = (workers(&all), Budget::default());
        let genetic = Genetic::default().with_seed(seed).with_generations(25);
        let fast = genetic.run(&workers, load, &budget)?;
        let plain = genetic.run_with(&workers, load, &budget, |pattern| {
            size_chunks(&workers, load, pattern).ok().map(|sizing| sizing.makespan())
        })?;
        prop_assert_eq!(fast.history().len(), plain.history().len());
        fast.history().iter().zip(plain.history()).for_each(|(&a, &b)| assert_close(a, b));
        prop_assert!(fast.history().is_sorted_by(|earlier, later| earlier >= later));
        let makespan = check(&workers, load, fast.plan())?;
        assert_at_most(makespan, *fast.history().last().unwrap());
        assert_at_most(planned(&workers, load, &budget).bound(), makespan);
    }
}

#[test]
fn heuristics_are_listed_and_found_by_name() {
    let names: Vec<_> = Heuristic::all().map(|heuristic| heuristic.to_string()).collect();
    assert_eq!((names.len(), &*names[13], &*names[25]), (26, "apSBCAr", "BR6LP"));
    assert!(
        names.iter().map(|name| name.to_lowercase().parse().ok()).eq(Heuristic::all().map(Some))
    );
    assert_eq!("BR40LP".parse(), Ok(Heuristic::BrLp(40)));
}

#[test]
fn first_free_worked_by_hand() {
    let workers = workers(&[(3.0, 0.0, 1.0, 2.0), (1.0, 0.0, 1.0, 1.0)]);
    let plan = Heuristic::Ff.plan(&workers, 5.5, 0).unwrap();
    let sent: Vec<_> =
        plan.chunks().iter().map(|c| (c.worker(), c.load(), c.send_time())).collect();
    // Both are free at 7, and the tie goes to the first.
    let expected = [(0, 2.0, 0.0), (1, 1.0, 1.0), (1, 1.0, 3.0), (1, 1.0, 5.0), (0, 0.5, 7.0)];
    assert_eq!(sent, expected.map(|(worker, load, time)| (worker, load, Some(time))));
}

#[test]
fn each_appender_sizes_the_order_that_its_key_gives() {
    type Key = fn(Parameters) -> f64;
    let keys: [(&str, Key); 8] = [
        ("apA", |(a, ..)| a),
        ("apC", |(_, c, ..)| c),
        ("apS", |(.., s, _)| s),
        ("apB", |(.., b)| -b),
        ("apSBC", |(_, c, s, b)| s + b * c),
        ("apSBCA", |(a, c, s, b)| s + b * (c + a)),
        ("apSBCr", |(_, c, s, b)| (s + b * c) / b),
        ("apSBCAr", |(a, c, s, b)| (s + b * (c + a)) / b),
    ];
    let all =
        [(3.1, 0.9, 0.1, 0.3), (7.3, 0.1, 0.7, 1.1), (2.3, 0.5, 0.4, 0.9), (1.3, 0.7, 0.3, 0.2)];
    for (name, key) in keys {
        let (mut clock, mut free_at, mut sent) = (0.0_f64, [0.0; 4], 0.0);
        let mut receivers = Vec::new();
        while sent < 3.0 * 4.05 {
            clock = clock.max(free_at.into_iter().fold(f64::MAX, f64::min));
            let free = (0..4).filter(|&worker| free_at[worker] <= clock);
            let worker = free.min_by(|&a, &b| key(all[a]).total_cmp(&key(all[b]))).unwrap();
            let (a, c, s, b) = all[worker];
            (clock, sent) = (clock + s + c * b, sent + b);
            free_at[worker] = clock + a * b;
            receivers.push(worker);
        }
        let pattern = Pattern::new(&receivers, vec![1; receivers.len()]).unwrap();
        let expected = size_chunks(&workers(&all), 4.05, &pattern).unwrap().into_plan();
        assert_eq!(name.parse::<Heuristic>().unwrap().plan(&workers(&all), 4.05, 0), Ok(expected));
    }
}

#[test]
fn seeds_are_stable() {
    let (workers, load) = thesis_job(3).unwrap();
    let random = Heuristic::Rnd4.plan(&workers, load, 1).unwrap();
    let genetic = Genetic::default().with_generations(5).run(&workers, load, &Budget::default());
    let found = format!("{random}; {:.4}", genetic.unwrap().history()[5]);
    assert_eq!(found, "makespan 6.53418 for load 2 in 8 messages to 4 of 8 workers; 2.1767");
}

#[test]
fn a_judge_that_gives_nonsense_cannot_set_the_record() {
    let ((workers, load), mut calls) = (thesis_job(3).unwrap(), 0);
    let evolution = Genetic::default().run_with(&workers, load, &Budget::default(), |pattern| {
        assert!(!pattern.is_empty());
        calls += 1;
        Some([0.0, 5.0, f64::NAN, -1.0][calls % 4])
    });
    assert!(evolution.unwrap().history().iter().all(|&record| record == 5.0));
}
