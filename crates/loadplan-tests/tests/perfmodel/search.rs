use perfmodel::{Configuration, Error, Scaling, Search, TrialResult};

fn candidates() -> Vec<(Configuration, f64)> {
    let cluster = |(machines, (cores, memory)): (u32, (u32, u32))| {
        let parameters = [("machines", machines), ("cores", cores), ("memory", memory)];
        (Configuration::from_iter(parameters), f64::from(machines * (8 * cores + memory)) / 200.0)
    };
    itertools::iproduct!(
        [2, 3, 4, 6, 8, 12, 16, 24, 32],
        [(2, 4), (2, 16), (4, 8), (4, 32), (8, 16), (8, 64)]
    )
    .map(cluster)
    .collect()
}

/// It spills below `needed` gigabytes, and crashes with a quarter of that.
fn seconds(cluster: &Configuration, needed: f64) -> Option<f64> {
    let [machines, cores, memory] =
        ["machines", "cores", "memory"].map(|name| cluster.number(name).unwrap());
    let fitting = (machines * memory / needed).min(1.0);
    (fitting > 0.25).then(|| 60.0 + 20_000.0 * (4.0 - 3.0 * fitting) / (machines * cores))
}

#[test]
fn it_ends_near_what_brute_force_finds_in_under_half_the_trials() -> Result<(), Error> {
    let (all, mut trials, mut searches) = (candidates(), 0, 0);
    for (seed, needed, deadline) in itertools::iproduct!(1..=5, [10.0, 100.0, 400.0], [1e9, 500.0])
    {
        let mut search = Search::new(all.clone())?.with_seed(seed).with_deadline(deadline)?;
        while let Some(trial) = search.ask().filter(perfmodel::Trial::is_worthwhile) {
            let limit = trial.stop_after().unwrap();
            let result = match seconds(trial.configuration(), needed) {
                Some(seconds) if seconds > limit => TrialResult::Stopped(limit),
                other => other.map_or(TrialResult::Failed, TrialResult::Completed),
            };
            search.tell(trial.index(), result)?;
        }
        let cost = |(cluster, price): &(Configuration, f64)| {
            Some(seconds(cluster, needed).filter(|&own| own <= deadline)? * price / 3_600.0)
        };
        let (best, least) =
            (search.best().unwrap(), all.iter().filter_map(cost).fold(f64::MAX, f64::min));
        assert!(
            best.seconds <= deadline && (0.999..1.1).contains(&(best.cost / least)),
            "{search} for {least}"
        );
        (trials, searches) = (trials + search.results().len(), searches + 1);
    }
    assert!(2 * trials < searches * all.len(), "{trials}");
    Ok(())
}

#[test]
fn only_a_completed_run_can_be_the_best() -> Result<(), Error> {
    let mut search = Search::new(candidates()[..3].to_vec())?;
    search.tell(0, TrialResult::Failed)?;
    search.tell(1, TrialResult::Stopped(1.0))?;
    let last = search.ask().unwrap();
    assert_eq!(
        (search.best(), last.index(), last.stop_after(), last.is_worthwhile()),
        (None, 2, None, true)
    );
    search.tell(2, TrialResult::Completed(3_000.0))?;
    search.tell(2, TrialResult::Completed(4_200.0))?;
    let best = search.best().unwrap();
    assert!((best.index, search.ask()) == (2, None) && (best.cost - 0.4).abs() < 1e-12);
    Ok(())
}

#[test]
fn the_seed_picks_the_first_trial_and_failures_do_not_end_the_search() -> Result<(), Error> {
    let first = |seed| Search::new(candidates()).unwrap().with_seed(seed).ask();
    assert!(first(1) == first(1) && first(1) != first(2));
    let mut search = Search::new((1..=5).map(|x| (Configuration::new().with("x", x), 1.0)))?;
    while let Some(trial) = search.ask() {
        search.tell(trial.index(), TrialResult::Failed)?;
    }
    assert_eq!(search.to_string(), "5 trials among 5 candidates; none has completed in time");
    Ok(())
}

#[test]
fn bad_input_is_refused_and_changes_nothing() -> Result<(), Error> {
    let mut search = Search::new(candidates())?;
    for (error, complaint) in [
        (Search::new([]).err(), "`candidates.len()` is 0"),
        (
            Search::new([(Configuration::new(), f64::NAN)]).err(),
            "candidate 0: `price_per_hour` is NaN",
        ),
        (search.clone().with_deadline(-1.0).err(), "`deadline` is -1"),
        (search.clone().with_scaling(Scaling::new("pods")).err(), "`pods` is not a parameter"),
        (search.tell(54, TrialResult::Failed).err(), "`index` is 54"),
        (search.tell(0, TrialResult::Completed(0.0)).err(), "`seconds` is 0"),
    ] {
        assert!(error.as_ref().unwrap().to_string().contains(complaint), "{error:?}");
    }
    assert_eq!(search, Search::new(candidates())?);
    Ok(())
}

#[test]
fn earlier_runs_count_as_trials() -> Result<(), Error> {
    let (all, earlier) = (candidates(), [(40, 90.0), (3, 700.0), (40, 94.0)]);
    let runs =
        perfmodel::Runs::new("seconds", earlier.map(|(index, time)| (all[index].0.clone(), time)))?;
    let search = Search::new(all.clone())?.with_runs(&runs)?;
    assert_eq!(
        search.results(),
        earlier.map(|(index, time)| (index, TrialResult::Completed(time)))
    );
    let error = Search::new(all[..20].to_vec())?.with_runs(&runs).unwrap_err().to_string();
    assert!(
        error.contains("machines = 16") && error.contains("add it to the candidates"),
        "{error}"
    );
    Ok(())
}

#[test]
fn earlier_runs_are_in_the_unit_that_their_target_names() -> Result<(), Error> {
    let told = |target: &str| {
        let runs = perfmodel::Runs::new(target, [(candidates()[0].0.clone(), 2.0)])?;
        Ok::<_, Error>(Search::new(candidates())?.with_runs(&runs)?.results()[0].1)
    };
    for (targets, seconds) in [
        (
            &["time (ms)", "runtime_ms", "elapsedMillis", "Time/ms", "min time [ms]", "ms_total"][..],
            2e-3,
        ),
        (&["latency (µs)"], 2e-6),
        (&["Dauer (min)", "runtime_min", "minutes"], 120.0),
        (&["wall time (h)"], 7_200.0),
        (&["runtime", "y", "min_time", "seconds_min", "seconds (mean)"], 2.0),
    ] {
        for target in targets {
            assert_eq!(told(target)?, TrialResult::Completed(seconds), "{target}");
        }
    }
    for target in ["shuffled (GB)", "rows/s", "time (ticks)", "ms per record"] {
        assert!(told(target).unwrap_err().to_string().starts_with("`target` is"), "{target}");
    }
    Ok(())
}

#[test]
fn prices_say_whether_cores_are_those_of_one_machine_or_of_all() -> Result<(), Error> {
    let clusters = |price: fn(u32, u32) -> u32| {
        itertools::iproduct!([1, 2, 4], [4, 8, 16]).map(move |(machines, cores)| {
            (
                Configuration::from_iter([("machines", machines), ("cores", cores)]),
                f64::from(price(machines, cores)),
            )
        })
    };
    let each = Search::new(clusters(|machines, cores| machines * cores))?;
    assert_eq!(
        each.clone().with_scaling(Scaling::new("machines").with_cores_per_machine("cores"))?,
        each
    );
    let all = Search::new(clusters(|_, cores| cores))?;
    assert_eq!(all.clone().with_scaling(Scaling::new("cores"))?, all);
    Ok(())
}

#[test]
fn a_match_lends_the_cheapest_configuration_of_its_job() -> Result<(), Error> {
    use perfmodel::{Database, Distance, Trace, UncertainSeries};

    let all = candidates();
    let trace = |cpu: [f64; 5]| UncertainSeries::from_runs(&[cpu]).map(Trace::new);
    let (sort, grep) = ([90.0, 85.0, 20.0, 25.0, 70.0], [10.0, 95.0, 95.0, 95.0, 5.0]);
    let mut known = Database::new();
    // The third is the fastest, and the second the cheapest.
    for (index, seconds) in [(0, 9_000.0), (7, 1_000.0), (53, 900.0)] {
        let run = trace(sort)?.with_configuration(all[index].0.clone());
        known.insert("sort", run.with_seconds(seconds))?;
    }
    known.insert("grep", trace(grep)?.with_input_size(1.0))?;
    let started = |cpu| {
        Search::new(all.clone())?
            .with_match(&known.identify(&trace(cpu)?, Distance::default())?, &known)
    };
    let mut search = started(sort)?;
    assert_eq!(search.ask().unwrap().index(), 7);
    search.tell(7, TrialResult::Completed(500.0))?;
    assert_ne!(search.ask().unwrap().index(), 7);
    assert!(started(grep).unwrap_err().to_string().contains("\"grep\""));
    assert_eq!(started([0.0; 5])?, Search::new(all.clone())?);
    Ok(())
}
