//! Runs that were stopped or failed.

use perfmodel::TrialResult::{Completed, Failed, Stopped};
use perfmodel::{Configuration, Deadline, Error, Model, Runs, Search, TrialResult, fit};

fn on(machines: u32) -> Configuration {
    Configuration::new().with("machines", machines)
}

fn machines(cluster: &Configuration) -> f64 {
    cluster.number("machines").unwrap()
}

/// Runs the search to its end, and returns the number of failed trials.
fn failures(search: &mut Search, run: impl Fn(&Configuration) -> TrialResult) -> usize {
    while let Some(trial) = search.ask().filter(|trial| trial.is_worthwhile()) {
        search.tell(trial.index(), run(trial.configuration())).unwrap();
    }
    search.results().iter().filter(|result| result.1 == Failed).count()
}

#[test]
fn a_search_finds_the_edge_of_the_crashes_without_trying_them_all() -> Result<(), Error> {
    for seed in 1..=20 {
        let mut search =
            Search::new((1..=40).map(|count| (on(count), f64::from(count))))?.with_seed(seed);
        let run = |cluster: &_| match machines(cluster) {
            ..20.0 => Failed,
            count => Completed(200.0 + 6_000.0 / count),
        };
        assert!(failures(&mut search, run) <= 10, "{:?}", search.results());
        assert!(search.best().unwrap().cost <= 1.05 * 20.0 * 500.0 / 3_600.0, "{search}");
    }
    Ok(())
}

#[test]
fn a_search_learns_any_one_cause_of_crashes() -> Result<(), Error> {
    let types = [("a", 2, 4), ("a", 2, 16), ("b", 4, 8), ("b", 4, 32), ("c", 8, 16), ("c", 8, 64)];
    let candidates = itertools::iproduct!(1..=12, types).map(|(count, (vendor, cores, memory))| {
        let cluster =
            on(2 * count).with("cores", cores).with("memory", memory).with("vendor", vendor);
        (cluster, f64::from(count * (8 * cores + memory)))
    });
    let candidates = Vec::from_iter(candidates);
    let number = |cluster: &Configuration, name| cluster.number(name).unwrap();
    let causes: [&dyn Fn(&Configuration) -> bool; 3] = [
        &|cluster| machines(cluster) * number(cluster, "memory") < 250.0,
        &|cluster| number(cluster, "memory") < 4.0 * number(cluster, "cores"),
        &|cluster| cluster.category("vendor") == Some("a"),
    ];
    for (index, crashes) in causes.into_iter().enumerate() {
        let seconds =
            |cluster: &_| 100.0 + 20_000.0 / (machines(cluster) * number(cluster, "cores"));
        let run = |cluster: &_| if crashes(cluster) { Failed } else { Completed(seconds(cluster)) };
        let sound = candidates.iter().filter(|candidate| !crashes(&candidate.0));
        let least = sound
            .map(|(cluster, price)| price * seconds(cluster) / 3_600.0)
            .fold(f64::MAX, f64::min);
        let crashing = candidates.iter().filter(|candidate| crashes(&candidate.0)).count();
        for seed in 1..=5 {
            let mut search = Search::new(candidates.clone())?.with_seed(seed);
            let failed = failures(&mut search, run);
            assert!(2 * failed <= crashing, "cause {index}: {failed} of {crashing}");
            assert!(search.best().unwrap().cost <= 1.1 * least, "cause {index}: {search}");
        }
    }
    Ok(())
}

#[test]
fn a_crash_by_chance_hides_no_region() -> Result<(), Error> {
    for seed in 1..=10 {
        let mut search =
            Search::new((1..=40).map(|count| (on(count), f64::from(count))))?.with_seed(seed);
        let run = |cluster: &_| match machines(cluster) {
            count if count % 4.0 == 1.0 => Failed,
            count => Completed(200.0 + 6_000.0 / count),
        };
        failures(&mut search, run);
        assert!(machines(&search.best().unwrap().configuration) <= 3.0, "{search}");
    }
    Ok(())
}

fn cheapest(model: &Model, counts: impl Iterator<Item = u32>) -> Result<f64, Error> {
    let deadline = Deadline::new(1e6).with_extrapolation();
    let choice = model.cheapest(counts.map(on), deadline, |cluster, _| machines(cluster))?;
    Ok(machines(choice.configuration()))
}

fn with_others(others: &[(u32, TrialResult)]) -> Result<Runs, Error> {
    let completed =
        [8, 10, 12, 16, 24, 32].map(|count| (count, Completed(100.0 + 8_000.0 / f64::from(count))));
    Runs::from_results(
        "seconds",
        others.iter().chain(&completed).map(|&(count, result)| (on(count), result)),
    )
}

#[test]
fn a_run_that_timed_out_raises_the_forecast_and_is_not_chosen() -> Result<(), Error> {
    let (plain, stopped) =
        (fit(&with_others(&[])?)?, fit(&with_others(&[(4, Stopped(7_200.0))])?)?);
    assert!(plain.predict(&on(4))?.value() < 2_500.0 && stopped.predict(&on(4))?.value() > 6_000.0);
    assert_eq!(cheapest(&plain, [4, 8].into_iter())?, 4.0);
    assert_eq!(cheapest(&stopped, [4, 8].into_iter())?, 8.0);
    assert_eq!(stopped.runs().iter().len(), 6);
    assert_eq!(fit(stopped.runs())?, stopped);

    // A run that was stopped long before it could have ended changes no forecast.
    let early = fit(&with_others(&[(4, Stopped(60.0))])?)?;
    assert_eq!(early.predict(&on(4))?, plain.predict(&on(4))?);
    Ok(())
}

#[test]
fn clusters_like_those_that_crashed_are_not_chosen() -> Result<(), Error> {
    let model = fit(&with_others(&[(5, Failed), (7, Failed)])?)?;
    assert_eq!(cheapest(&model, 1..=32)?, 8.0);
    let message = cheapest(&model, 1..=7).unwrap_err().to_string();
    assert!(message.contains("stopped or failed"), "{message}");
    // One crash among completed neighbours rules out only itself.
    assert_eq!(cheapest(&fit(&with_others(&[(14, Failed)])?)?, 14..=32)?, 15.0);
    Ok(())
}

#[test]
fn unfinished_runs_stay_with_the_others() -> Result<(), Error> {
    let runs = with_others(&[(4, Stopped(7_200.0)), (2, Failed)])?;
    assert_eq!(
        runs.to_string(),
        "6 runs of 6 configurations: seconds by machines; and 2 that did not complete"
    );
    assert_eq!(runs.filter(|cluster| machines(cluster) > 2.0)?.results().count(), 7);
    assert_eq!(runs.with_parameters(["machines"])?, runs);
    let search = Search::new((1..=32).map(|count| (on(count), 1.0)))?.with_runs(&runs)?;
    assert_eq!(search.results()[6..], [(3, Stopped(7_200.0)), (1, Failed)]);

    let error =
        Runs::from_results("seconds", [(on(1), Failed), (on(2), Stopped(5.0))]).unwrap_err();
    assert!(error.to_string().contains("at least one that completed"), "{error}");
    let error = with_others(&[(4, Stopped(f64::NAN))]).unwrap_err();
    assert!(error.to_string().starts_with("run 0: `seconds` is NaN"), "{error}");
    Ok(())
}

#[test]
fn a_query_may_leave_out_what_was_constant() -> Result<(), Error> {
    let whole = |count| on(count).with("gigabytes", 50).with("type", "m4");
    let model = fit(&Runs::new(
        "seconds",
        [2, 4, 8, 16].map(|count| (whole(count), 900.0 / f64::from(count))),
    )?)?;
    assert_eq!(model.predict(&on(6))?, model.predict(&whole(6))?);
    assert!(model.predict(&on(6).with("gigabytes", 80))?.is_outside_range());
    let error = model.predict(&Configuration::new().with("type", "m4")).unwrap_err();
    assert!(error.to_string().contains("`machines` is missing"), "{error}");
    Ok(())
}
