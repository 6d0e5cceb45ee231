//! Price lists, and the cheapest cluster for a deadline.

use loadplan_io::{Columns, ErrorKind, MachineTable, MachineType, SparkForecast, read_spark_log};
use serde_json::json;

use crate::support::*;

const GIB: f64 = (1 << 30) as f64;

fn types(table: &str) -> Vec<MachineType> {
    MachineTable::default().parse(table).unwrap()
}

/// The driver takes 20 s, and then 96 tasks of 10 s run on 4 cores that have 2 GiB each.
fn log() -> loadplan_io::SparkLog {
    let memory = json!({"spark.executor.memory": "7g", "spark.executor.memoryOverhead": "1024"});
    let settings = event("EnvironmentUpdate", json!({"Spark Properties": memory}));
    log_of([vec![settings, executor("0", 4)], waves(0, 96, 4, 20)].concat(), 260)
}

#[test]
fn the_choice_is_that_of_trying_every_cluster() {
    let offers = [(1, 0.06), (4, 0.2), (6, 0.29), (16, 0.74)];
    let types = offers.map(|(cores, price)| MachineType::new("any", cores, price).unwrap());
    let logs = [
        vec![log()],
        ["sort-x1.gz", "sort-x3.gz"]
            .map(|name| read_spark_log(written_by_spark(name)).unwrap())
            .into(),
    ];
    for forecast in logs.iter().map(|logs| SparkForecast::new(logs).unwrap()) {
        let mut clusters = Vec::new();
        for (cores, price) in offers {
            for machines in 1..=128 / cores {
                let time = forecast.on(machines * cores).unwrap();
                clusters.push((time.upper_bound, machines as f64 * price * time.seconds / 3_600.0));
            }
        }
        for deadline in [5.0, 20.0, 25.0, 45.0, 60.0, 100.0, 300.0, 5_000.0] {
            let in_time = clusters.iter().filter(|cluster| cluster.0 <= deadline);
            match (
                in_time.map(|cluster| cluster.1).reduce(f64::min),
                forecast.cheapest(&types, deadline),
            ) {
                (Some(least), Ok(cluster)) => assert_near(cluster.cost, least),
                (None, Err(error)) => assert_eq!(error.kind(), ErrorKind::Infeasible),
                differing => panic!("{deadline} s: {differing:?}"),
            }
        }
    }
}

#[test]
fn every_column_changes_the_choice() {
    let log = log();
    let forecast = SparkForecast::new([&log]).unwrap().with_confidence(0.5).unwrap();
    let choose = |column: &str, cheap: &str, dear: &str| {
        let table = format!("name,cores,$/h,{column}\ncheap,8,0.30,{cheap}\ndear,8,0.36,{dear}");
        let cluster = forecast.cheapest(&types(&table), 85.0).unwrap();
        (cluster.machines, cluster.machine_type.name().to_owned())
    };
    assert_eq!(choose("memory (GiB)", "16", "64"), (2, "cheap".into()));
    let columns = [
        ("memory (GiB)", "8", "16"),
        ("available", "1", ""),
        ("boot (s)", "60", "0"),
        ("billing_step", "3600", "1"),
    ];
    for (column, cheap, dear) in columns {
        assert_eq!(choose(column, cheap, dear), (2, "dear".into()), "{column}");
    }
    let cluster = forecast.cheapest(&types("cores,price\n8,0.36"), 85.0).unwrap();
    assert_eq!(cluster.to_string().split(" (").next(), Some("2 × type 1: 80 s on 16 cores"));
    assert_near(cluster.cost, 2.0 * 0.36 * 80.0 / 3_600.0);
}

#[test]
fn an_executor_takes_more_than_its_heap_only_in_a_container() {
    let usable_cores = |master: &str| {
        let settings = json!({"spark.executor.memory": "16g", "spark.master": master});
        let settings = event("EnvironmentUpdate", json!({"Spark Properties": settings}));
        let log = log_of([vec![settings, executor("0", 4)], waves(0, 12, 4, 0)].concat(), 30);
        let offers = types("cores,memory (GiB),available,price\n4,16,1,0.2");
        SparkForecast::new([&log]).unwrap().cheapest(&offers, 1e3).unwrap().time.cores
    };
    assert_eq!(["spark://master:7077", "yarn"].map(usable_cores), [4, 3]);
}

#[test]
fn a_job_with_gpus_gets_machines_with_gpus() {
    let log = read_spark_log(written_by_spark("gpu.zstd")).unwrap();
    let forecast = SparkForecast::new([&log]).unwrap();
    let offers = types("name,cores,gpus,$/h\nplain,16,0,0.5\ngraphic,16,1,1.2");
    assert_eq!(forecast.cheapest(&offers, 1e4).unwrap().machine_type.name(), "graphic");
    assert_refused(forecast.cheapest(&offers[..1], 1e4), "0.25 `gpus`");
}

#[test]
fn an_impossible_deadline_names_one_that_can_be_met() {
    let (log, offers) = (log(), types("name,cores,price\nsmall,8,0.3"));
    let forecast = SparkForecast::new([&log]).unwrap();
    let message = forecast.cheapest(&offers, 25.0).unwrap_err().to_string();
    let soonest: f64 = message.split(' ').nth_back(1).unwrap().parse().unwrap();
    assert!(
        message.contains("12 × small") && forecast.cheapest(&offers, soonest).is_ok(),
        "{message}"
    );
    assert_refused(forecast.cheapest(&offers, 0.0), "`deadline` is 0");
    assert_refused(forecast.cheapest(&[], 60.0), "`types.len()` is 0");
}

#[test]
fn price_lists_are_read_as_people_save_them() {
    let expected =
        MachineType::new("m5.xlarge", 4, 0.192).unwrap().with_memory(16.0 * GIB).unwrap();
    let expected = format!("{expected:.6?}");
    for table in [
        "name,cores,memory (GiB),price\nm5.xlarge,4,16,0.192",
        "machine_type,cores,memory_gib,price_per_hour\nm5.xlarge,4,16,0.192",
        "Prices in May\n\nTYPE;VCPUS;RAM (GiB);€/h\r\nm5.xlarge;4;16;0,192\r\n;;;\r\n",
        "Instance name\tOn-Demand hourly rate\tvCPU\tMemory\tStorage\tNetwork performance\n\
         m5.xlarge\t$0.192\t4\t16 GiB\tEBS Only\tUp to 10 Gigabit",
        "Name,API Name,Instance Memory,vCPUs,On Demand\nM5 Extra Large,m5.xlarge,16 GiB,4 vCPUs,$0.192 hourly",
        "type,cores,vCPUs,mem (MiB),cost ($/min)\nm5.xlarge,2,4,16384,0.0032",
        "Machine type,Virtual CPUs,Memory,Hourly price (USD)\nm5.xlarge,4,16GiB,0.192",
    ] {
        let read =
            MachineTable::default().parse(table).unwrap_or_else(|error| panic!("{table}: {error}"));
        assert_eq!(format!("{:.6?}", read[0]), expected, "{table}");
    }
}

#[test]
fn price_lists_keep_their_gpus_and_drop_what_is_unavailable() {
    let expected = types("name,cores,gpus,price\nplain,8,0,0.4\ngraphic,8,1,1.5");
    for table in [
        "InstanceType,AcceleratorName,AcceleratorCount,vCPUs,Price\nplain,,,8.0,0.4\ngraphic,T4,1.0,8.0,1.5",
        "name,cores,GPUs per node,price\nplain,8,N/A,0.4\nold,4,-,unavailable\ngraphic,8,1,1.5",
    ] {
        assert_eq!(types(table), expected, "{table}");
    }
    let unclear = "name,cores,price,available\nbig,64,1.0,N/A\nsmall,8,0.4,10";
    assert_refused(MachineTable::default().parse(unclear), "N/A");
    assert_refused(
        MachineTable::default().parse("name,cores,GPU,price\ngraphic,8,1,1.5"),
        "`GPU` may give a machine's GPUs",
    );
}

#[test]
fn an_unclear_price_list_is_refused_with_its_cause() {
    let two_prices = "type,cores,price ($/h),spot ($/h)\na,4,0.2,0.07";
    for (table, complaint) in [
        (two_prices, "`spot ($/h)` may give a machine's price"),
        ("type,cores,memory,price\na,4,16,0.2", "`memory` has no clear unit"),
        ("type,cores\na,4", "no column gives a machine's price"),
        ("type,cores,price\na,0,0.2", "line 2"),
        ("type,cores,price\na,4,0.2\nb,4,", "line 3"),
        ("type,cores,price\n", "no machine types"),
    ] {
        assert_refused(MachineTable::default().parse(table), complaint);
    }
    let spot = MachineTable::default().with_columns(Columns::default().with("spot ($/h)", "price"));
    assert_eq!(
        format!("{:.6?}", spot.parse(two_prices).unwrap()),
        format!("{:.6?}", types("type,cores,price\na,4,0.07"))
    );
}
