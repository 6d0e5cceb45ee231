//! Tables of rented machines.

use loadplan_io::WorkerTable;

/// The first worker's boot, compute start-up, price and billing step.
fn terms(columns: &str, cells: &str) -> Result<[f64; 4], String> {
    let table = format!("name,throughput (MB/s),{columns}\nash,5,{cells}");
    let workers =
        WorkerTable::default().parse_fleet_workers(&table).map_err(|error| error.to_string())?;
    let worker = &workers[0];
    Ok([
        worker.available_at(),
        worker.compute_startup(),
        worker.price().unwrap_or(f64::NAN),
        worker.billing_step(),
    ])
}

#[test]
fn units_are_converted_to_seconds() {
    for (columns, cells) in [
        ("boot (min),compute_startup (s),$/h,billing step (h)", "2,30,1800,1"),
        (
            "AVAILABLE_AT,Warm-up (ms),Price (USD/hour),Billing increment (minutes)",
            "120,30000,1800,60",
        ),
        ("Boot time in s,model load,price_per_min,billing_step", "120,30,30,3600"),
        ("boot,compute startup,Hourly cost (€),billing period (s)", "120,30,1800,3600"),
        ("boot,warmup,price (W),billing_step", "120,30,0.5,3600"),
    ] {
        assert_eq!(terms(columns, cells), Ok([120.0, 30.0, 0.5, 3_600.0]), "{columns}");
    }
    let plain = WorkerTable::default().parse_fleet_workers("compute_rate,price\n1,2").unwrap();
    assert_eq!(plain[0].price(), Some(2.0));
}

#[test]
fn what_is_not_clear_is_named() {
    for (columns, cells, complaint) in [
        ("price", "1", "`price` has no clear unit"),
        ("$/month", "1", "`$/month` may give a price"),
        ("spot price", "1", "`spot price` may give a price"),
        ("boot (ticks)", "1", "Columns::with(\"boot (ticks)\", \"boot (s)\")"),
        ("billing", "hourly", "Columns::without(\"billing\")"),
        ("boot (s),available_at", "1,1", "both give"),
        ("boot (s)", "-1", "line 2, worker \"ash\": `boot (s)` is \"-1\""),
        ("$/h,notes", ",x", "`$/h` is empty"),
    ] {
        let message = terms(columns, cells).unwrap_err();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn the_other_readers_refuse_a_delay_and_pass_over_a_price() {
    let table = |columns: &str, cells: &str| format!("compute_rate,memory,{columns}\n1,1,{cells}");
    let read = WorkerTable::default();
    for delay in ["boot (min)", "compute_startup"] {
        let text = table(delay, "2");
        for error in [read.parse(&text).unwrap_err(), read.parse_with_memory(&text).unwrap_err()] {
            assert!(
                error.to_string().contains(&format!("`{delay}`; call `read_fleet_workers`")),
                "{error}"
            );
        }
    }
    assert_eq!(read.parse(&table("$/h,boot,warmup", "0.3,uefi,0")).unwrap().len(), 1);
}

#[test]
fn memory_limits_the_load_only_when_asked() {
    let table = "name,throughput (MB/s),RAM (GB),$/h\nash,5,12,1\nelm,5,unlimited,2";
    let largest = |reader: &WorkerTable| {
        let workers = reader.parse_fleet_workers(table).unwrap();
        Vec::from_iter(workers.iter().map(|worker| worker.largest_load()))
    };
    let asked = WorkerTable::default().with_memory_per_load(3.0);
    assert_eq!(largest(&WorkerTable::default()), [None, None]);
    assert_eq!(largest(&asked), [Some(4e9), None]);
    assert_eq!(asked.parse_with_memory(table).unwrap()[0].memory(), Some(4e9));
    for (error, complaint) in [
        (asked.parse(table).unwrap_err(), "`memory_per_load` is 3"),
        (asked.parse_fleet("name,throughput (MB/s)\nash,5").unwrap_err(), "memory"),
        (asked.clone().with_memory_per_load(0.0).parse_fleet(table).unwrap_err(), "is 0"),
    ] {
        assert!(error.to_string().contains(complaint), "{error}");
    }
}
