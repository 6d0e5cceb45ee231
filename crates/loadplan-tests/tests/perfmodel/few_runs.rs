//! The model with a prior, and the flags on its predictions.

use perfmodel::{Configuration, Deadline, Error, Method, Runs, Scaling, Side, fit};

fn on(machines: u32, gigabytes: u32) -> Configuration {
    Configuration::new().with("machines", machines).with("gigabytes", gigabytes)
}

fn seconds(machines: u32, gigabytes: u32) -> f64 {
    20.0 + 30.0 * f64::from(gigabytes) / f64::from(machines)
}

fn measured(settings: impl IntoIterator<Item = (u32, u32)>) -> Result<Runs, Error> {
    let noise = [1.0, 1.04, 0.97, 1.02, 0.96].into_iter().cycle();
    Runs::new(
        "seconds",
        settings
            .into_iter()
            .zip(noise)
            .map(|((machines, size), noise)| (on(machines, size), noise * seconds(machines, size))),
    )
}

#[test]
fn three_runs_on_one_input_say_something_of_another() -> Result<(), Error> {
    let model = fit(&measured([(4, 50), (6, 50), (8, 50)])?)?;
    for (machines, gigabytes) in [(2, 50), (16, 50), (8, 200), (32, 400)] {
        let (prediction, truth) =
            (model.predict(&on(machines, gigabytes))?, seconds(machines, gigabytes));
        let interval = prediction.interval(0.9)?;
        assert!((prediction.value() / truth - 1.0).abs() < 0.25, "{prediction} for {truth}");
        assert!(
            interval.contains(&truth) && interval.end() / interval.start() < 6.0,
            "{prediction}"
        );
    }
    Ok(())
}

#[test]
fn enough_runs_overrule_the_prior() -> Result<(), Error> {
    let runs = Runs::new(
        "seconds",
        (1..=12).map(|machines| (on(machines, 1), 10.0 * f64::from(machines))),
    )?;
    assert!(
        (Scaling::new("machines").fit(&runs)?.predict(&on(15, 1))?.value() / 150.0 - 1.0).abs()
            < 0.1
    );
    Ok(())
}

#[test]
fn intervals_are_wider_below_the_runs_than_above() -> Result<(), Error> {
    let model = fit(&measured(itertools::iproduct!([4, 6, 8, 12, 16], [20, 50, 100]))?)?;
    let width = |machines| {
        model
            .predict(&on(machines, 50))?
            .interval(0.9)
            .map(|range| (range.end() / range.start()).ln())
    };
    assert!(width(2)? > 2.0 * width(32)? && width(32)? > width(8)?);
    Ok(())
}

#[test]
fn roles_are_known_by_name() {
    let method = |target: &str, columns: &[(&str, [u32; 3])]| {
        let run = |run: usize| {
            (
                columns.iter().map(|(name, values)| (*name, values[run])).collect(),
                [9.0, 6.0, 3.0][run],
            )
        };
        fit(&Runs::new(target, (0..3).map(run)).unwrap()).unwrap().method().clone()
    };
    let (nodes, size) = (("numNodes", [2, 3, 5]), ("Input size (GB)", [1, 1, 2]));
    let per_machine = Scaling::new("numNodes")
        .with_cores_per_machine("cores")
        .with_memory_per_machine("memory_gb");
    assert_eq!(
        method("Runtime", &[nodes, ("cores", [4, 4, 8]), ("memory_gb", [8; 3]), size]),
        per_machine.with_size(size.0).into()
    );
    assert_eq!(
        method("time_ms", &[nodes, ("cores", [8, 12, 40]), ("batch_size", [1, 2, 3])]),
        Scaling::new("cores").into()
    );
    for target in ["bytes shuffled", "rows/s", "cpu_seconds"] {
        assert!(matches!(method(target, &[nodes]), Method::GaussianProcess(_)), "{target}");
    }
}

#[test]
fn unsuitable_roles_are_refused() -> Result<(), Error> {
    let runs = measured([(1, 0), (2, 1), (3, 1)])?;
    for (scaling, complaint) in [
        (Scaling::new("nodes"), "`nodes` is not a parameter"),
        (Scaling::new("machines").with_size("gigabytes"), "`gigabytes` is 0"),
        (Scaling::new("machines").with_size("machines"), "named twice"),
    ] {
        let message = scaling.fit(&runs).unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
    Ok(())
}

#[test]
fn extrapolation_is_allowed_for_one_side_of_one_parameter() -> Result<(), Error> {
    let model = fit(&measured(itertools::iproduct!([4, 6, 8], [20, 50]))?)?
        .with_extrapolation("machines", Side::Above)?;
    let is_taken = |candidate| model.cheapest([candidate], Deadline::new(1e9), |_, _| 1.0).is_ok();
    assert_eq!([on(16, 50), on(2, 50), on(16, 90)].map(is_taken), [true, false, false]);
    assert!(model.with_extrapolation("nodes", Side::Below).is_err());
    Ok(())
}

#[test]
fn a_stale_parameter_is_flagged_and_passed_over() -> Result<(), Error> {
    let cluster = |kind: &str, machines: u32, mappers: u32| {
        let slots = machines * if kind == "large" { 8 } else { 2 };
        let counts = [
            ("machines", machines),
            ("slots", slots),
            ("mappers", mappers),
            ("tasks", mappers + machines),
        ];
        (Configuration::from_iter(counts).with("type", kind), 50.0 + 4_000.0 / f64::from(slots))
    };
    let all = itertools::iproduct!(["large", "small"], [2, 4, 8, 12], [10, 25, 40]);
    let model = fit(&Runs::new(
        "seconds",
        all.map(|(kind, machines, mappers)| cluster(kind, machines, mappers)),
    )?)?;
    let at_odds = |candidate: &Configuration| {
        model.predict(candidate).unwrap().parameters_at_odds().join(" ")
    };
    let sound = cluster("large", 5, 33).0;
    assert_eq!(at_odds(&sound), "");
    assert_eq!(at_odds(&sound.clone().with("type", "small")), "machines slots type");
    assert_eq!(at_odds(&sound.clone().with("tasks", 45)), "machines mappers tasks");
    let cheapest = |candidates| {
        model.cheapest(candidates, Deadline::new(1e9).with_extrapolation(), |own, _| {
            own.number("machines").unwrap()
        })
    };
    assert_eq!(cheapest(vec![sound.clone().with("machines", 2), sound.clone()])?.index(), 1);
    assert!(
        cheapest(vec![sound.with("slots", 9)])
            .unwrap_err()
            .to_string()
            .contains("machines, slots, type go together")
    );
    // Three runs can be made to fit any tie.
    assert!(
        fit(&measured([(2, 20), (4, 40), (8, 80)])?)?
            .predict(&on(2, 80))?
            .parameters_at_odds()
            .is_empty()
    );
    Ok(())
}

#[test]
fn encodings_of_one_text_are_one_category() -> Result<(), Error> {
    let run = |(zone, machines)| (on(machines, 1).with("zone", zone), 9.0 / f64::from(machines));
    let given = [("Zürich", 1), ("Zu\u{308}rich", 1), ("Zürich", 2), ("Bern", 3)].map(run);
    let model = fit(&Runs::new("seconds", given.clone())?)?;
    assert_eq!(model.runs().configurations().len(), 3);
    assert_eq!(model.predict(&given[0].0)?, model.predict(&given[1].0)?);
    Ok(())
}

#[test]
fn categories_that_differ_in_case_or_in_form_stay_apart() -> Result<(), Error> {
    for (slow, fast) in [("100Mb/s", "100MB/s"), ("mW", "MW"), ("10²", "102")] {
        let run = |(machines, (link, factor)): (u32, (&str, f64))| {
            (on(machines, 1).with("link", link), factor * (20.0 + 800.0 / f64::from(machines)))
        };
        let all = itertools::iproduct!([2, 4, 8, 16], [(slow, 8.0), (fast, 1.0)]).map(run);
        let runs = Runs::new("seconds", all)?;
        let model = fit(&runs)?;
        for (link, expected) in [(slow, 1_760.0), (fast, 220.0)] {
            let found = model.predict(&on(4, 1).with("link", link))?.value();
            assert!((found / expected - 1.0).abs() < 0.05, "{found} for {link}");
        }
        let only_slow = fit(&runs.filter(|run| run.category("link") == Some(slow))?)?;
        let refusal = only_slow.predict(&on(4, 1).with("link", fast)).unwrap_err();
        assert!(refusal.to_string().ends_with(&format!("the runs have: {slow}")), "{refusal}");
    }
    Ok(())
}

/// Fits `time` at some values of two parameters, and requires a prediction within a fifth of it at `query`.
#[track_caller]
fn assert_predicts(
    names: [&str; 2],
    tried: &[[u32; 2]],
    query: [u32; 2],
    time: fn([f64; 2]) -> f64,
) {
    let run = |values: [u32; 2]| {
        (Configuration::from_iter(names.into_iter().zip(values)), time(values.map(f64::from)))
    };
    let model = fit(&Runs::new("seconds", tried.iter().copied().map(run)).unwrap()).unwrap();
    let (found, expected) = (model.predict(&run(query).0).unwrap().value(), run(query).1);
    assert!((found / expected - 1.0).abs() < 0.2, "{found} is not {expected}: {model}");
}

#[test]
fn the_runs_say_whether_cores_are_those_of_one_machine_or_of_all() {
    let tried = [[2, 4], [4, 4], [4, 8]];
    for cores in ["cores_per_machine", "spark.executor.cores", "cores", "threads", "vCPUs", "c"] {
        assert_predicts(["machines", cores], &tried, [16, 8], |[machines, cores]| {
            20.0 + 6_400.0 / (machines * cores)
        });
    }
    for cores in ["total_cores", "cores", "slots"] {
        assert_predicts(["machines", cores], &tried, [8, 16], |[_, cores]| 50.0 + 6_400.0 / cores);
    }
    // With one number of machines, only the name can tell.
    let tried = [[2, 4], [2, 8], [2, 16]];
    assert_predicts(["nodes", "cpus_per_node"], &tried, [4, 8], |[nodes, cpus]| {
        50.0 + 6_400.0 / (nodes * cpus)
    });
    assert_predicts(["nodes", "total_cpus"], &tried, [4, 8], |[_, cpus]| 50.0 + 6_400.0 / cpus);
}

#[test]
fn the_runs_overrule_misleading_names_and_find_unknown_ones() {
    let tried = [[2, 1_000], [8, 1_000], [4, 4_000], [8, 8_000]];
    for names in
        [["threads", "nodes"], ["workers", "instances"], ["Knoten", "Zeilen"], ["size", "rows"]]
    {
        assert_predicts(names, &tried, [16, 8_000], |[parallel, input]| {
            10.0 + 0.5 * input / parallel
        });
    }
}

#[test]
fn stale_totals_are_flagged_in_few_runs_on_wide_ranges_and_where_the_tie_is_loose() {
    for (total, tried) in [
        ("slots", &[[2, 16], [6, 48], [12, 96]][..]),
        ("memory_gb", &[[2, 16], [6, 48], [12, 96]]),
        ("ranks", &[[1, 8], [6, 48], [30, 240], [200, 1_600], [1_000, 8_000]]),
        ("total_cores", &[[2, 16], [4, 16], [6, 48], [12, 48]]),
        ("cores", &[[2, 12], [4, 28], [6, 44], [8, 64], [10, 76], [12, 96]]),
    ] {
        let on = |values: [u32; 2]| {
            Configuration::from_iter(["machines", total].into_iter().zip(values))
        };
        let runs = tried.iter().map(|&values| (on(values), 20.0 + 4_000.0 / f64::from(values[1])));
        let model = fit(&Runs::new("seconds", runs).unwrap()).unwrap();
        let (stale, sound) =
            (model.predict(&on([2, 48])).unwrap(), model.predict(&on([5, 40])).unwrap());
        assert!(
            stale.is_outside_range() && stale.parameters_at_odds().len() == 2,
            "{total}: {stale}"
        );
        assert!(!sound.is_outside_range(), "{total}: {sound}");
    }
}
