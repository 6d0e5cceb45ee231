//! The memory column of a table of workers.

use std::path::Path;

use dlt_memory::Worker;
use loadplan_io::{Error, ErrorKind, WorkerTable, read_workers, read_workers_with_memory};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn options() -> WorkerTable {
    WorkerTable::default().with_flop_per_byte(100.0)
}

fn limits(text: &str) -> Result<Vec<Option<f64>>, Error> {
    Ok(options().parse_with_memory(text)?.iter().map(Worker::memory).collect())
}

#[track_caller]
fn assert_refused(text: &str, line: usize, words: &str) {
    let error = limits(text).expect_err(text);
    assert!(error.line() == Some(line) && error.to_string().contains(words), "{text}: {error}");
}

#[test]
fn sizes_become_bytes() {
    for (column, bytes) in [
        ("memory_bytes", 2.0),
        ("Memory (B)", 2.0),
        ("memoryInBytes", 2.0),
        ("memory (units)", 2.0),
        ("buffer size [kB]", 2e3),
        ("mem_kib", 2048.0),
        ("MEM_MB", 2e6),
        ("Max memory in megabytes", 2e6),
        ("memory_limit_MiB", 2_097_152.0),
        ("ram_gb", 2e9),
        ("RAM/node (GB)", 2e9),
        ("Memory per host, GiB", 2_147_483_648.0),
        ("available memory (TB)", 2e12),
        ("memory (TiB)", 2_199_023_255_552.0),
    ] {
        assert_eq!(limits(&format!("gflops;{column}\n1;2")), Ok(vec![Some(bytes)]), "{column}");
    }
}

#[test]
fn memory_and_rates_agree_on_the_unit_of_load() {
    for (rate, other) in [
        ("gflops", "rack"),
        ("throughput (MB/s)", "rack"),
        ("compute_rate (ns/byte)", "rack"),
        ("transfer_rate (s/B)", "compute_rate"),
        ("bandwidth (Gbit/s)", "throughput"),
        ("bytes_per_second", "compute_rate (ms/unit)"),
    ] {
        let table = |memory| format!("{other},{rate},{memory}\n1,1,16");
        assert_eq!(limits(&table("memory_gb")), Ok(vec![Some(16e9)]), "{rate}");
        assert_refused(&table("memory"), 1, &format!("`memory` needs a unit, since `{rate}`"));
    }
    for rate in ["compute_rate", "throughput", "compute_rate_ms", "compute_rate (ms/unit)"] {
        let table = |memory| format!("latency_ms,transfer_rate,{rate},{memory}\n1,1,1,16");
        for memory in ["memory", "RAM", "Buffer", "memory (units of load)"] {
            assert_eq!(limits(&table(memory)), Ok(vec![Some(16.0)]), "{rate}, {memory}");
        }
        for memory in ["memory_gb", "memory_bytes"] {
            assert_refused(&table(memory), 1, "no rate says that the load is in bytes");
        }
    }
}

#[test]
fn a_missing_or_unclear_column_is_named() {
    for column in [
        "memroy",
        "memry_gb",
        "bufer",
        "memory (Gb)",
        "memory (G)",
        "memory (pages)",
        "memory %",
        "total_memory_gb",
        "mem_used_mb",
    ] {
        assert_refused(&format!("gflops,{column}\n1,2"), 1, &format!("Columns::with({column:?}, "));
    }
    assert_refused("throughput,frame\n1,2", 1, "add `memory`");
    assert_refused("throughput,ram,buffer\n1,2,3", 1, "`ram` and `buffer` both give");
    assert_refused("memory\n1", 1, "add `throughput`");
    assert_eq!(limits("gflops,mem_used_mb,mem_mb\n1,2,3"), Ok(vec![Some(3e6)]));
}

#[test]
fn a_cell_is_a_size_or_unlimited() {
    let table = |cell| format!("name,gflops,RAM (GB)\nash,1,{cell}");
    for cell in ["unlimited", " Unlimited ", "inf", "INF", "Infinity", "∞", "No limit"] {
        assert_eq!(limits(&table(cell)), Ok(vec![None]), "{cell}");
    }
    for cell in ["0", "-1", "NaN", "-inf", "1e999", "1e305", "none", "-", "16 s", "unlimted"] {
        assert_refused(&table(cell), 2, &format!("worker \"ash\": `RAM (GB)` is {cell:?}; give"));
    }
    assert_refused(&table(""), 2, "`RAM (GB)` is empty; give a number, or write `unlimited`");
    assert_refused("throughput,memory\n1,inf\n2", 3, "`memory` is empty");
}

#[test]
fn memory_takes_part_in_the_tables_notation_and_totals() {
    let expected = vec![Some(1234.0), None, Some(2500.5)];
    assert_eq!(limits("throughput;memory\n1;1.234\n1;inf\n1;2.500,5"), Ok(expected));
    assert_refused("throughput;memory\n1;1,234", 2, "write 1,2340 or 1234");
    assert_refused("name,throughput,memory\na,1,8\nb,2,inf\nc,4,8\nRazem,7,16", 5, "row of totals");
}

#[test]
fn a_file_reads_with_or_without_its_memory() {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("memory.csv");
    std::fs::write(&path, "name,throughput,memory\nash,4,0\n").unwrap();
    assert_eq!(read_workers(&path).unwrap()[0].compute_rate(), 0.25);
    let error = read_workers_with_memory(&path).unwrap_err();
    let message = "line 2, worker \"ash\": `memory` is \"0\"; \
                   give a finite size above 0, or write `unlimited` for no limit";
    assert_eq!(error.to_string(), format!("{}, {message}", path.display()));
    assert_eq!(error.kind(), ErrorKind::Value);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_worker_of_a_row_gets_the_rows_memory(
        rows in prop::collection::vec(
            (1..4_usize, 1e-3..1e3_f64, prop::option::of(1e-3..1e12_f64)),
            1..8,
        ),
        is_named: bool,
    ) {
        let mut text = String::from("name,count,memory,compute_rate");
        let mut expected = Vec::new();
        for &(count, rate, memory) in &rows {
            let name = if is_named { "w" } else { "" };
            text += &format!("\n{name},{count},{},{rate}", memory.unwrap_or(f64::INFINITY));
            expected.extend(std::iter::repeat_n(memory, count));
        }
        let options = options().with_extra_startup(0.5);
        let workers = options.parse_with_memory(&text).unwrap();
        prop_assert_eq!(workers.iter().map(Worker::memory).collect::<Vec<_>>(), expected);
        let machines = workers.iter().map(|worker| worker.machine().clone()).collect();
        prop_assert_eq!(options.parse(&text), Ok(machines));
    }
}
