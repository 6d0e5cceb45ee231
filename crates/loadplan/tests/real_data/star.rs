use loadplan::Budget;
use loadplan::io::WorkerTable;
use loadplan::star::{self, baseline};

use crate::{Expected, data_folder, files_in};

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn platforms_are_read_and_planned() {
    const FLOP_PER_BYTE: f64 = 1e5;
    let folder = data_folder().join("platforms");
    for file in files_in(&folder, &["csv", "xml"]) {
        let table =
            WorkerTable::default().with_flop_per_byte(FLOP_PER_BYTE).with_extra_startup(0.05);
        // The expected speeds are those of one core.
        let single_cores = table.parse(&without_cores(&std::fs::read_to_string(&file).unwrap()));
        let mut flops: Vec<f64> =
            single_cores.unwrap().iter().map(|core| FLOP_PER_BYTE / core.compute_rate()).collect();
        flops.sort_by(f64::total_cmp);
        let workers = table.read(&file).unwrap();
        let expected = Expected::of(&folder, &file);
        expected.assert_close("hosts", workers.len() as f64);
        expected.assert_close("min_flops", flops[0]);
        expected.assert_close("max_flops", flops[flops.len() - 1]);
        expected.assert_close("total_flops", flops.iter().sum());
        expected.assert_close("distinct_speeds", flops.chunk_by(PartialEq::eq).count() as f64);

        let best = star::min_makespan(&workers, 1e10, &Budget::default()).unwrap();
        let plans = [
            Ok(best.plan().clone()),
            baseline::equal_split(&workers, 1e10),
            baseline::proportional_split(&workers, 1e10),
        ];
        let [ours, equal, proportional] =
            plans.map(|plan| star::check(&workers, 1e10, plan.unwrap()).unwrap());
        assert!(
            best.gap() < 0.005 && ours <= equal.min(proportional) * (1.0 + 1e-9),
            "{file:?}: {best}"
        );
        let ranges = best.plan().ranges(10_000_000_000).unwrap();
        assert!(ranges.makespan() < ours * (1.0 + 1e-3));
    }
}

/// The text with the value of each attribute `core` taken out, which leaves the default of 1.
fn without_cores(text: &str) -> String {
    let mut parts = text.split("core=");
    let start = parts.next().unwrap_or_default().to_owned();
    let after_value = |part| str::splitn(part, 3, ['"', '\'']).last().unwrap_or_default();
    parts.fold(start, |text, part| text + "core=''" + after_value(part))
}
