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
            (columns.iter().map(|(name, values)| (*name, values[run])).collect(), 9.0 - run as f64)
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
fn spellings_of_one_category_are_one() -> Result<(), Error> {
    let run = |(zone, machines)| (on(machines, 1).with("zone", zone), 9.0 / f64::from(machines));
    let runs = Runs::new(
        "seconds",
        [("Zürich", 1), ("zu\u{308}rich", 1), ("ＺÜＲＩＣＨ", 2), ("Bern", 3)].map(run),
    )?;
    assert_eq!(
        runs.configurations(),
        [("Zürich", 1), ("Zürich", 2), ("Bern", 3)].map(|own| run(own).0)
    );
    let model = fit(&runs)?;
    assert_eq!(model.predict(&run(("BERN", 2)).0)?, model.predict(&run(("Bern", 2)).0)?);
    Ok(())
}
