use loadplan::Budget;
use loadplan::mapreduce::{Job, Mappers, Network, Reducers, check, min_makespan, published};
use serde_json::Value;

use crate::{assert_between, assert_close, for_each_case, list, number};

fn numbers(case: &Value, field: &str) -> Vec<f64> {
    list(case, field).iter().map(|value| value.as_f64().unwrap()).collect()
}

fn network(case: &Value) -> Network {
    Network::new(number(case, "transfer_rate")).with_channels(number(case, "channels") as usize)
}

#[test]
fn jobs() {
    for_each_case("mapreduce", "jobs", |case| {
        let mappers = Mappers::unequal(numbers(case, "mapper_rates"))
            .with_startup(number(case, "startup"))
            .with_output_ratio(number(case, "output_ratio"));
        let reducers = number(case, "reducers") as usize;
        // Reducers that take no time make the end of the shuffle the makespan.
        let on = |network| {
            let layer = Reducers::new(reducers, 0.0).with_equal_shares();
            Job::new(number(case, "load"), mappers.clone(), [layer], network).unwrap()
        };
        let (job, unlimited) = (on(network(case)), on(Network::new(number(case, "transfer_rate"))));

        let first = published::first_method(&job).unwrap();
        assert_close(check(&unlimited, first.plan()).unwrap(), number(case, "pipelined_end"));
        assert_eq!(first.breaks_channel_limit(), check(&job, first.plan()).is_err());
        let second = published::second_method(&job).unwrap();
        assert_close(check(&job, &second).unwrap(), number(case, "slotted_end"));

        let in_order = number(case, "free_form_end");
        let shares = vec![1.0 / reducers as f64; reducers];
        assert_close(published::mapper_layer_in_order(&job, &shares).unwrap().end(), in_order);
        let best = min_makespan(&job, &Budget::default()).unwrap();
        assert_close(check(&job, best.plan()).unwrap(), best.objective());
        let by_layer = check(&job, &published::layer_by_layer(&job).unwrap()).unwrap();
        assert_between(best.objective(), by_layer, in_order);
        assert_between(best.bound(), best.objective(), second.makespan());
    });
}

#[test]
fn reducer_layers() {
    for_each_case("mapreduce", "reducer_layers", |case| {
        let next_shares = numbers(case, "next_shares");
        let layer = Reducers::new(number(case, "reducers") as usize, number(case, "compute_rate"))
            .with_startup(number(case, "startup"))
            .with_output_ratio(number(case, "output_ratio"));
        let next = Reducers::new(next_shares.len(), 0.0).with_shares(next_shares.clone());
        let mappers = Mappers::equal(1, 1e-9);
        let job = Job::new(number(case, "load"), mappers, [layer, next], network(case)).unwrap();

        let end = number(case, "end");
        let split = published::reducer_layer(&job, 1, &next_shares).unwrap();
        assert_close(split.end(), end);
        assert_between(0.0, split.duration(), end);
        let by_layer = check(&job, &published::layer_by_layer(&job).unwrap()).unwrap();
        let best = min_makespan(&job, &Budget::default()).unwrap();
        assert_between(best.bound(), check(&job, best.plan()).unwrap(), by_layer);
    });
}
