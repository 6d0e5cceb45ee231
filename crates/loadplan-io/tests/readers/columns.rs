//! Saying what columns are, and being asked, on tables laid out as clouds and cluster tools write them.

use std::sync::mpsc;

use loadplan_io::{Columns, Error, ErrorKind, WorkerTable};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn table(columns: Columns) -> WorkerTable {
    WorkerTable::default().with_flop_per_byte(1e3).with_columns(columns)
}

fn one_machine(header: &str, cells: &str, columns: Columns) -> Result<dlt_fleet::Worker, Error> {
    let text = format!("name;throughput (MB/s);{header}\nash;5;{cells}");
    Ok(table(columns).parse_fleet_workers(&text)?.remove(0))
}

#[track_caller]
fn assert_asks<T: std::fmt::Debug>(outcome: Result<T, Error>, column: &str) {
    let error = outcome.expect_err(column);
    let call = format!("Columns::with({column:?}, ");
    assert!(error.column() == Some(column) && error.to_string().contains(&call), "{error}");
}

#[track_caller]
fn assert_per_hour(worker: &dlt_fleet::Worker, expected: f64) {
    let found = worker.price().unwrap() * 3600.0;
    assert!((found - expected).abs() < 1e-12 * expected, "{found}");
}

#[test]
fn a_column_that_measures_a_time_is_asked_about_in_any_language() {
    for (column, cell, meaning) in [
        ("cold start (s)", "90", "boot"),
        ("Anlaufzeit [min]", "1,5", "boot"),
        ("spinUpMs", "90000", "boot"),
        ("起動", "90 s", "boot"),
        ("queue", "0:01:30", "boot"),
        ("GB image pull", "90 s", "boot"),
        ("seconds to launch", "90", "boot (s)"),
        ("lead time", "1,5", "boot (min)"),
    ] {
        assert_asks(one_machine(column, cell, Columns::default()), column);
        assert_asks(
            WorkerTable::default().parse(&format!("throughput;{column}\n1;{cell}")),
            column,
        );
        let said = Columns::default().with(column, meaning);
        assert_eq!(one_machine(column, cell, said).expect(column).available_at(), 90.0, "{column}");
        assert_eq!(
            one_machine(column, cell, Columns::default().without(column)).unwrap().available_at(),
            0.0
        );
    }
}

#[test]
fn a_column_that_measures_money_or_power_is_asked_about() {
    for (column, cell, meaning) in [
        ("hourly", "0,25", "price"),
        ("retailPrice", "0,25", "price ($/h)"),
        ("PricePerUnit", "0,25", "price ($/h)"),
        ("on_demand", "0,25", "price ($/h)"),
        ("Miete", "0,25 €", "price (€/h)"),
        ("On Demand", "$0,25 hourly", "price"),
        ("tarif (EUR/h)", "0,25", "price"),
        ("watts", "250", "price (0.001 $/h)"),
    ] {
        assert_asks(one_machine(column, cell, Columns::default()), column);
        assert_per_hour(
            &one_machine(column, cell, Columns::default().with(column, meaning)).expect(column),
            0.25,
        );
        // No makespan depends on a price.
        assert!(
            WorkerTable::default().parse(&format!("throughput;{column}\n1;{cell}")).is_ok(),
            "{column}"
        );
    }
    assert_asks(one_machine("$/h;license ($/h)", "1;1", Columns::default()), "license ($/h)");
    assert_asks(
        table(Columns::default()).parse("Rechner;Durchsatz (MB/s)\na;2"),
        "Durchsatz (MB/s)",
    );
    assert_asks(
        table(Columns::default()).parse_fleet_workers("throughput,MemoryGiB,Price\n1,8,2"),
        "Price",
    );
}

#[test]
fn a_time_may_be_written_in_several_units() {
    for (cell, seconds) in
        [("2m30s", 150.0), ("0m1.5s", 1.5), ("1h 5m", 3900.0), ("1d 2 h 500ms", 93_600.5)]
    {
        let worker = one_machine("boot", cell, Columns::default()).expect(cell);
        assert_eq!(worker.available_at(), seconds);
        assert_asks(one_machine("Anlauf", cell, Columns::default()), "Anlauf");
    }
    for cell in ["5m", "30s 2m", "1m 30", "1m 2x"] {
        assert!(one_machine("boot", cell, Columns::default()).is_err(), "{cell}");
    }
}

#[test]
fn a_column_that_is_written_as_a_count_is_asked_about() {
    for (column, cell) in [("n", "4"), ("Num", "4"), ("Anzahl", "4x"), ("台数", "× 4")] {
        let text = format!("throughput,{column}\n1,{cell}");
        assert_asks(WorkerTable::default().parse(&text), column);
        assert_eq!(table(Columns::default().with(column, "count")).parse(&text).unwrap().len(), 4);
    }
    let counted = WorkerTable::default().parse("throughput,count,gpus\n1,2x,8x");
    assert_eq!(counted.unwrap().len(), 2);
    assert!(one_machine("arch;n cores", "x86;8", Columns::default()).is_ok());
}

#[test]
fn other_columns_are_passed_over() {
    let header = "$/h;vCPUs;GPUs;MemoryGiB;Clock Speed;year;uptime (h);TDP (W);watts;load;arch;boot disk (GB);wait (s)";
    let cells = "0,25;8;1;32;2,5 GHz;2019;900;250;180;0,35;64-bit;80;0";
    assert_per_hour(&one_machine(header, cells, Columns::default()).unwrap(), 0.25);
    let unpriced =
        one_machine("cores;GHz;version;cpu load", "8,00;2,45;22,04;0,35", Columns::default());
    assert_eq!(unpriced.unwrap().price(), None);
}

#[test]
fn cells_may_carry_their_unit() {
    for (header, cell) in [
        ("price ($/h)", "$0.34"),
        ("priceUSDPerHour", "0.34"),
        ("price_per_hour", "USD 0.34"),
        ("price", "0.34 €/h"),
    ] {
        let workers = table(Columns::default())
            .parse_fleet_workers(&format!("throughput,{header}\n1,{cell}"));
        assert_per_hour(&workers.expect(header)[0], 0.34);
    }
    let workers = WorkerTable::default()
        .parse("throughput,latency,bandwidth\n2 MB/s,250 ms,8 Gbit/s\n1 GB/s,0,10GbE")
        .unwrap();
    let rates = workers
        .iter()
        .map(|worker| [worker.compute_rate(), worker.startup(), worker.transfer_rate()]);
    assert_eq!(Vec::from_iter(rates), [[5e-7, 0.25, 1e-9], [1e-9, 0.0, 8e-10]]);
    for (text, words) in [
        ("throughput,$/h\n1,€1", "the column is in $"),
        ("throughput,price/h\n1,€1\n1,£1", "the column is in €"),
        ("throughput,$/h\n1,$200/month", "with a unit such as $/h"),
        ("throughput,price\n1,$1", "`price` has no clear unit"),
        ("throughput,boot\n1,2 min\n1,30", "give its unit, as other cells do"),
        ("throughput,bandwidth\n1,Up to 10 Gigabit", "`bandwidth` is \"Up to 10 Gigabit\""),
        ("throughput (records/s),bandwidth (MB/s)\n1,1", "does not count the load in bytes"),
    ] {
        let message = WorkerTable::default().parse_fleet_workers(text).expect_err(text).to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_price_list_of_aws_is_read_once_its_columns_are_explained() {
    let text = "\"FormatVersion\",\"v1.0\"\n\"Publication Date\",\"2025-01-01T00:00:00Z\"\n\"Version\",\"20250101000000\"\n\
        SKU,TermType,PriceDescription,EffectiveDate,StartingRange,EndingRange,Unit,PricePerUnit,Currency,\
        Instance Type,vCPU,Clock Speed,Memory,Network Performance,Processor Architecture\n\
        A1,OnDemand,$0.25 per hour of a.big,2025-01-01,0,Inf,Hrs,0.2500000000,USD,a.big,4,3.1 GHz,16 GiB,Up to 10 Gigabit,64-bit\n\
        A1,Reserved,Upfront Fee,2025-01-01,,,Quantity,900,USD,a.big,4,3.1 GHz,16 GiB,Up to 10 Gigabit,64-bit";
    let columns =
        Columns::default().with("vCPU", "flops (10 GFLOP/s)").only_rows("TermType", "OnDemand");
    assert_asks(table(columns.clone()).parse(text), "Network Performance");
    let columns = columns.with("Network Performance", "bandwidth");
    let worker = &table(columns.clone()).parse_with_memory(text).unwrap()[0];
    let machine = worker.machine();
    assert_eq!(
        (machine.name(), machine.compute_rate(), machine.transfer_rate()),
        (Some("a.big"), 2.5e-8, 8e-10)
    );
    assert_eq!(worker.memory(), Some(16.0 * 1024_f64.powi(3)));
    assert_asks(table(columns.clone()).parse_fleet(text), "PricePerUnit");
    let fleet = table(columns.with("PricePerUnit", "price ($/h)")).parse_fleet(text).unwrap();
    assert_eq!(fleet.workers().len(), 1);
    assert_per_hour(&fleet.workers()[0], 0.25);
}

#[test]
fn a_declared_column_takes_the_place_of_one_that_is_called_so() {
    let text =
        "InstanceType,AcceleratorCount,vCPUs,MemoryGiB,Price,SpotPrice\nbig,1.0,8.0,52.0,0.5,0.125";
    let (sender, receiver) = mpsc::channel();
    let columns =
        Columns::default().with("vcpus", "throughput (2 MB/s)").with("SpotPrice", "price ($/h)");
    let columns = columns.inspect(move |used| sender.send(used.clone()).unwrap());
    assert_per_hour(&table(columns).parse_fleet_workers(text).unwrap()[0], 0.125);
    assert_eq!(
        receiver.try_recv().unwrap().to_string(),
        "read `InstanceType` as name; `vCPUs` as throughput (2 MB/s); `SpotPrice` as price ($/h). \
         Passed over `AcceleratorCount`; `MemoryGiB`; `Price`"
    );
}

#[test]
fn inventories_of_slurm_and_kubernetes_need_only_a_speed() {
    let slurm = "NODELIST   NODES PARTITION  STATE CPUS  S:C:T  MEMORY TIMELIMIT\n\
                 n[01-02]       2    batch*   idle   32 2:16:1  128000  12:00:00\n\
                 n03            1    batch*   down   32 2:16:1  128000  12:00:00";
    let message = WorkerTable::default().parse(slurm).unwrap_err().to_string();
    assert!(message.contains("no column gives how fast a worker computes"), "{message}");
    let columns = Columns::default().with("CPUS", "flops (1 GFLOP/s)").only_rows("STATE", "idle");
    assert_eq!(table(columns.clone()).parse(slurm).unwrap().len(), 2);
    assert_asks(table(columns.clone()).parse_with_memory(slurm), "MEMORY");
    let workers = table(columns.with("MEMORY", "memory (MiB)")).parse_with_memory(slurm).unwrap();
    assert_eq!(workers[1].memory(), Some(128_000.0 * 1024.0 * 1024.0));

    let all_rows = Columns::default().with("CPUS", "flops (1 GFLOP/s)");
    let message = table(all_rows.clone()).parse(slurm).unwrap_err().to_string();
    assert!(message.contains("`STATE` is \"down\"; choose the workers"), "{message}");
    assert_eq!(table(all_rows.without("STATE")).parse(slurm).unwrap().len(), 3);

    let kubernetes = "NAME     STATUS   AGE   VERSION   CPU   MEMORY\nnode-1   Ready    17h   v1.30.2   4     16Gi";
    let columns = Columns::default().with("CPU", "throughput (MB/s)");
    assert_eq!(
        table(columns).parse_with_memory(kubernetes).unwrap()[0].memory(),
        Some(2_f64.powi(34))
    );
}

#[test]
fn a_slip_in_what_the_user_says_is_refused() {
    let none = Columns::default;
    for (columns, words) in [
        (none().with("wait", "boot"), "no column is `wait`; the table has `name`"),
        (none().without("wait"), "no column is `wait`"),
        (none().with("x", "bot"), "\"bot\" is given as the meaning of `x`; give one such as"),
        (none().with("x", "boot (W)"), "is given as the meaning"),
        (none().with("x", "boot (ticks)"), "is given as the meaning"),
        (none().with("x", "boot (0 s)"), "is given as the meaning"),
        (
            none().only_rows("name", "ash").only_rows("name", "elm"),
            "no row has \"elm\" under `name`",
        ),
    ] {
        let error = one_machine("x", "1", columns).expect_err(words);
        assert!(error.kind() == ErrorKind::Options && error.to_string().contains(words), "{error}");
    }
    let error = one_machine("x", "1 s", none().with("x", "boot (2 s)")).unwrap_err();
    assert!(error.to_string().ends_with("give a number alone"), "{error}");
    // The column's own unit counts, and a meaning without one does not overrule it.
    assert_asks(one_machine("x (W)", "1", none().with("x (W)", "boot")), "x (W)");
    let workers = table(none().with("peak (TFLOPS)", "flops")).parse("peak (TFLOPS)\n2").unwrap();
    assert_eq!(workers[0].compute_rate(), 5e-10);
    let error = table(none().without("x")).parse("<platform version=\"4.1\"/>").unwrap_err();
    assert!(error.to_string().contains("a SimGrid platform has none"), "{error}");
}

const ANY_TEXT: &str =
    "(boot|price|hourly|per|in|min|MB|ps|s|W|up to|[/()\\[\\]（$€µİß_ :.0-2e-]){0,7}";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_column_that_is_left_out_changes_nothing(name in ANY_TEXT, cell in ANY_TEXT, meaning in ANY_TEXT) {
        let name = format!("x{name}x");
        let expected = one_machine("rack", "7", Columns::default());
        prop_assert_eq!(one_machine(&name, &cell, Columns::default().without(&name)), expected);
        // Whatever else is said about it gives a worker or a message.
        for columns in [Columns::default(), Columns::default().with(&name, meaning)] {
            if let Err(error) = one_machine(&name, &cell, columns) {
                prop_assert!(error.to_string().contains(&name), "{}", error);
            }
        }
    }

    #[test]
    fn a_time_is_never_lost_whatever_its_name(name in "[a-zA-Zäß語]{1,9}( [a-z]{5,9})?", unit in "s|ms|h", is_in_cell: bool) {
        let [name, cell] = match is_in_cell {
            true => [format!("x{name}x"), format!("3 {unit}")],
            false => [format!("x{name}x ({unit})"), "3".into()],
        };
        assert_asks(one_machine(&name, &cell, Columns::default()), &name);
    }
}
