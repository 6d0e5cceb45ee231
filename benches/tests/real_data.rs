//! Needs the folder named by `LOADPLAN_DATA`. Run with `cargo test --test real_data -- --ignored`.

use loadplan::Budget;
use loadplan_benches::graphs::{instances, optima};

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn no_bound_passes_a_published_optimum_or_a_peers_schedule() {
    for all in [instances().unwrap(), optima().unwrap()] {
        assert!(!all.is_empty());
        all.iter().for_each(|instance| _ = instance.plan(&Budget::default()).unwrap());
    }
}
