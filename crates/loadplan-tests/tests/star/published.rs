use dlt_star::generate::UniformWorkers;
use dlt_star::published::*;
use dlt_star::{Budget, Worker, check, check_by_deadline, max_load};
use proptest::prelude::*;

use crate::support::*;

/// Algorithm 2.6 as printed, with the erratum applied.
fn plain_greedy(workers: &[Worker], mut left: f64) -> f64 {
    let mut unused = workers.to_vec();
    let mut load = 0.0;
    loop {
        let size =
            |w: &Worker| (left - w.startup()) * (1.0 / (w.transfer_rate() + w.compute_rate()));
        let by_size = |&a: &usize, &b: &usize| size(&unused[b]).total_cmp(&size(&unused[a]));
        let Some(best) = (0..unused.len()).min_by(by_size).filter(|&i| size(&unused[i]) > 0.0)
        else {
            return load;
        };
        let chunk = size(&unused[best]);
        load += chunk;
        left = chunk * unused.remove(best).compute_rate();
    }
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn approximation_schemes_keep_their_guarantees_in_any_unit(
        workers in free_workers(11),
        amount in magnitude(-1.0, 2.0),
        unit in magnitude(-9.0, 9.0),
        epsilon in prop_oneof![Just(0.99), Just(0.3), Just(1e-3), Just(1e-300)],
    ) {
        let scale = |w: &Worker| worker((w.compute_rate() * unit, 0.0, w.startup() * unit));
        let (most, least) = with_free_oracle(&workers, |o| (o.max_load(amount), o.min_makespan(amount) * unit));
        let (workers, deadline): (Vec<_>, _) = (workers.iter().map(scale).collect(), amount * unit);
        let load = check_by_deadline(&workers, deadline, fptas_max_load(&workers, deadline, epsilon)?)?;
        assert_at_most(most * (1.0 - epsilon), load);
        let dual = dual_max_load(&workers, deadline, epsilon)?;
        assert_at_most(most, check_by_deadline(&workers, deadline * (1.0 + epsilon), dual)?);
        let makespan = check(&workers, amount, fptas_min_makespan(&workers, amount, epsilon)?)?;
        assert_at_most(makespan, least * (1.0 + epsilon));
    }

    #[test]
    fn half_product_is_near_the_minimum(
        items in prop::collection::vec((or_zero(rate()), or_zero(rate()), or_zero(rate())), 0..=12),
        epsilon in prop_oneof![Just(0.5), Just(1e-6)],
    ) {
        let value = |chosen: &dyn Fn(usize) -> bool| -> f64 {
            let each = |j: usize| {
                let earlier: f64 = (0..j).filter(|&i| chosen(i)).map(|i| items[i].1).sum();
                earlier * items[j].2 - items[j].0
            };
            (0..items.len()).filter(|&j| chosen(j)).map(each).sum()
        };
        let least = (0..1_u32 << items.len()).map(|set| value(&|i| set >> i & 1 == 1)).fold(0.0, f64::min);
        let column = |pick: fn(&(f64, f64, f64)) -> f64| items.iter().map(pick).collect::<Vec<_>>();
        let found = HalfProduct::default()
            .with_rewards(column(|item| item.0))
            .with_burdens(column(|item| item.1))
            .with_sensitivities(column(|item| item.2))
            .minimize(epsilon)?;
        assert_close(found.value(), value(&|i| found.chosen()[i]));
        assert_at_most(found.value(), least * (1.0 - epsilon));
    }

    #[test]
    fn short_sequences_match_brute_force(workers in any_workers(8), deadline in magnitude(-1.0, 2.0), length in 1..=8_usize) {
        let allowed = |head: &[usize], _| head.len() < length;
        let optimum = Oracle { workers: &workers, allowed: &allowed }.max_load(deadline);
        let best = short_sequence_max_load(&workers, deadline, length, &Budget::default())?;
        prop_assert!(best.is_optimal() && best.plan().workers_used() <= length);
        assert_close(check_by_deadline(&workers, deadline, best.plan())?, optimum);
    }

    #[test]
    fn one_worker_is_the_best_one(workers in any_workers(8), amount in magnitude(-1.0, 2.0)) {
        let alone = Oracle { workers: &workers, allowed: &|head, _| head.is_empty() };
        assert_close(single_worker_max_load(&workers, amount)?.load(), alone.max_load(amount));
        assert_close(single_worker_min_makespan(&workers, amount)?.makespan(), alone.min_makespan(amount));
    }

    #[test]
    fn greedy_matches_the_printed_loop(workers in any_workers(60), deadline in magnitude(-1.0, 4.0)) {
        let plan = greedy_max_load(&workers, deadline)?;
        assert_close(check_by_deadline(&workers, deadline, plan)?, plain_greedy(&workers, deadline));
    }
}

#[test]
fn guarantees_hold_where_pruning_is_heavy() {
    let workers = UniformWorkers::free_transfers().draw(800, 5).unwrap();
    let optimum = max_load(&workers, 110.0, &Budget::default()).unwrap();
    assert!(optimum.is_optimal());
    for epsilon in [0.9, 0.05, 1e-4, 1e-7] {
        let load = fptas_max_load(&workers, 110.0, epsilon).unwrap().load();
        assert_at_most(optimum.objective() * (1.0 - epsilon), load);
        let makespan =
            fptas_min_makespan(&workers, optimum.objective(), epsilon).unwrap().makespan();
        assert_at_most(makespan, 110.0 * (1.0 + epsilon));
    }
}

#[test]
fn greedy_takes_many_workers() {
    let workers = UniformWorkers::free_transfers().with_max_startup(1e-5).draw(100_000, 1).unwrap();
    assert_eq!(greedy_max_load(&workers, 1.0).unwrap().workers_used(), 100_000);
}
