//! Curves, reports and the other results that are not plans.

use std::fmt::{Debug, Display};

use loadplan::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{open, read};

const SAMPLE: &str = include_str!("results_v1.json");

/// A result that prints, and survives JSON and a format without names.
fn assert_stored<T>(key: &str, fresh: T)
where
    T: Serialize + DeserializeOwned + PartialEq + Debug + Display,
{
    assert_eq!(serde_json::from_value::<T>(json!(fresh)).unwrap(), fresh, "{key}");
    assert_eq!(postcard::from_bytes::<T>(&postcard::to_stdvec(&fresh).unwrap()).unwrap(), fresh);
    for text in [fresh.to_string(), open::<T>(SAMPLE, key).to_string()] {
        assert!((10..250).contains(&text.len()) && !text.contains(['{', '\n']), "{key}: {text}");
    }

    let mut sample: Value = read(SAMPLE, key).unwrap();
    for damaged in damaged_copies(&sample) {
        if let Ok(accepted) = serde_json::from_value::<T>(damaged) {
            assert!(!accepted.to_string().contains("NaN"), "{key}: {accepted:?}");
        }
    }
    sample["version"] = json!(99);
    assert!(
        serde_json::from_value::<T>(sample).unwrap_err().to_string().starts_with("`version` is 99")
    );
}

/// The value with each of its parts changed in turn; of a list, only the first two items.
fn damaged_copies(value: &Value) -> Vec<Value> {
    let with = |index: &dyn serde_json::value::Index, part: &Value| {
        let copies = damaged_copies(part).into_iter().map(|damaged| {
            let mut copy = value.clone();
            copy[index] = damaged;
            copy
        });
        Vec::from_iter(copies)
    };
    match value {
        Value::Array(items) => (items.iter().take(2).enumerate())
            .flat_map(|(index, item)| with(&index, item))
            .chain([json!([])])
            .collect(),
        Value::Object(fields) => fields.iter().flat_map(|(key, field)| with(key, field)).collect(),
        _ => vec![json!(0), json!(-1), json!(1e300), json!(u64::MAX), Value::Null],
    }
}

#[test]
fn of_divisible_loads() -> Result<(), Error> {
    let (budget, workers) = (Budget::default(), star::generate::data_centre(3, 1)?);
    let plan = star::min_makespan(&workers, 1e9, &budget)?.into_plan();
    assert_stored("ranges", plan.ranges(1_000)?);
    assert_stored("load_curve", star::load_curve(&workers, 10.0, &budget)?);
    assert_stored(
        "spread",
        star::sensitivity(&workers, &plan, &star::Noise::new(0.1).with_trials(5))?,
    );
    let timings = star::Timings::default().with_computations([(1.0, 2.0), (5.0, 7.0), (9.0, 11.0)]);
    assert_stored("calibration", timings.calibrate()?);

    let workers = memory::generate::data_centre(2, 1)?;
    let capped = memory::exact_min_makespan(&workers, 1e9, 3, &budget)?;
    assert!(memory::Measures::of(capped.plan()).to_string().starts_with("3 messages"));
    assert_stored("sizing", memory::size_chunks(&workers, 1e9, &capped.plan().pattern())?);
    assert_stored("capped", capped);

    let job = mapreduce::generate::reference_system_with(3, 2)?;
    assert_stored("sizes", mapreduce::time_curve(&job, &[2, 4], &budget)?);
    assert_stored("phases", mapreduce::min_makespan(&job, &budget)?.plan().phases());
    Ok(())
}

#[test]
fn of_fleets_and_runs() -> Result<(), Error> {
    let (budget, rented) =
        (Budget::default(), fleet::Fleet::new(fleet::generate::mixed_workers(3, 1)?)?);
    assert_stored("frontier", fleet::cost_frontier(&rented, 100.0, &budget)?);
    assert_stored(
        "totals",
        fleet::check(&rented, 100.0, fleet::min_makespan(&rented, 100.0, &budget)?.plan())?,
    );
    let scenario = dispatch::Scenario::new(rented, 20).with_loss(1, 5.0)?;
    assert_stored("report", scenario.run(scenario.job())?);
    Ok(())
}

#[test]
fn of_energy() -> Result<(), Error> {
    let (budget, processor) = (Budget::default(), dvfs::Processor::xscale());
    let window = dvfs::Window::of_seconds(1.0).with_cycles(5e8);
    assert_stored("task_plan", dvfs::min_task_energy(&processor, window)?);
    let mapping = dvfs::Scheduler::Heft.map(&dvfs::generate::lu_graph(3, 1)?, &[processor])?;
    assert_stored("energy_curve", dvfs::energy_curve(&mapping, &budget)?);
    assert_stored("energy", dvfs::min_energy(&mapping, 1.0, &budget)?.plan().energy());
    Ok(())
}

#[test]
fn of_prediction() -> Result<(), Error> {
    use perfmodel::{
        Configuration, Database, Deadline, Distance, Runs, Search, Trace, TrialResult,
        UncertainSeries,
    };

    let on = |machines: u32| Configuration::new().with("machines", machines);
    let measured = [(2, 540.0), (4, 302.0), (6, 221.0), (8, 188.0)];
    let model =
        perfmodel::fit(&Runs::new("seconds", measured.map(|(count, time)| (on(count), time)))?)?;
    assert_stored("prediction", model.predict(&on(5))?);
    assert_stored("accuracy", model.cross_validation());
    assert_stored(
        "choice",
        model.cheapest((2..=8).map(on), Deadline::new(900.0), |_, time| time.value())?,
    );

    let mut search = Search::new([(on(2), 1.0), (on(4), 2.0)])?;
    search.tell(0, TrialResult::Completed(540.0))?;
    assert_stored("cheapest", search.best().unwrap());

    let trace = |cpu: &[f64]| UncertainSeries::from_runs(&[cpu]).map(Trace::new);
    let mut known = Database::new();
    known.insert("sort", trace(&[90.0, 20.0, 70.0])?)?;
    known.insert("grep", trace(&[10.0, 95.0, 5.0])?)?;
    assert_stored("match", known.identify(&trace(&[60.0, 15.0, 45.0])?, Distance::default())?);
    Ok(())
}
