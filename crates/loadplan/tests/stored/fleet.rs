use loadplan::Solution;
use loadplan::fleet::{Assignment, Plan, Ranges, Source};

use crate::{assert_refused, open};

const SAMPLE: &str = include_str!("fleet_v1.json");

#[test]
fn version_1_opens_and_survives_a_round_trip() {
    let best: Solution<Plan> = open(SAMPLE, "solution");
    assert_eq!(best.plan().fleet().source(), Source::Shared { transfer_rate: 1.0 });
    assert_eq!((best.plan().makespan(), best.plan().cost()), (12.0, 30.0));
    let items: Solution<Assignment> = open(SAMPLE, "items");
    assert_eq!(items.plan().items_by_worker(), [vec![0, 1]]);
    assert_eq!(open::<Ranges>(SAMPLE, "ranges").as_slice(), [(0, 0..10)]);
    assert_eq!(open::<loadplan::lab::Fleet>(SAMPLE, "problem").load(), 2.0);
}

#[test]
fn stored_values_are_validated() {
    let changed = |good: &str, bad: &str| SAMPLE.replace(good, bad);
    for (good, bad, complaint) in [
        ("\"version\":1", "\"version\":2", "`version` is 2"),
        ("\"available_at\":3.0", "\"available_at\":4.0", "is not ready until 4"),
        ("\"price\":2.0", "\"price\":-2.0", "`price` is -2"),
        ("\"objective\":12.0", "\"objective\":11.0", "does not fit the plan"),
    ] {
        assert_refused::<Solution<Plan>>(&changed(good, bad), "solution", complaint);
    }
    assert_refused::<Solution<Assignment>>(
        &changed("[0,0]", "[0,1]"),
        "items",
        "not those of the plan",
    );
    assert_refused::<Ranges>(
        &changed("\"start\":0,", "\"start\":1,"),
        "ranges",
        "cover each record once",
    );
}
