use perfmodel::generate::{random_walk, scaling_runs};
use perfmodel::published::Polynomial;
use perfmodel::{
    Configuration, Deadline, Ernest, Error, GaussianProcess, Method, Runs, fit, fit_among,
};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, LogNormal};

use crate::support::{assert_close, at, runs};

#[test]
fn intervals_hold_their_share_of_new_runs() {
    let mut noise =
        LogNormal::new(0.0, 0.1).unwrap().sample_iter(Xoshiro256PlusPlus::seed_from_u64(1));
    let mut run = |x: f64| (x, (30.0 + 500.0 / x + 9.0 * (x / 3.0).sin()) * noise.next().unwrap());
    let (mut inside, mut below) = ([0; 3], 0);
    for _ in 0..20 {
        let model = fit(&runs((2..=20).flat_map(|x| [f64::from(x); 2]).map(&mut run))).unwrap();
        for (x, measured) in (0..50).map(|step| run(2.0 + 0.36 * f64::from(step))) {
            let prediction = model.predict(&at(x)).unwrap();
            for (count, confidence) in inside.iter_mut().zip([0.5, 0.9, 0.99]) {
                *count += i32::from(prediction.interval(confidence).unwrap().contains(&measured));
            }
            below += i32::from(measured <= prediction.upper_bound(0.9).unwrap());
        }
    }
    assert!(
        (450..570).contains(&inside[0]) && (870..950).contains(&inside[1]) && inside[2] >= 980,
        "{inside:?}"
    );
    assert!((860..950).contains(&below), "{below}");
}

#[test]
fn each_kind_of_data_gets_its_model() {
    let method = |shape: fn(f64) -> f64| {
        fit(&runs((1..=12).map(|x| (f64::from(x), shape(f64::from(x)))))).unwrap().method().clone()
    };
    assert_eq!(method(|x| 9.0 + 90.0 / x + x), Ernest::new("x").into());
    assert_eq!(method(|x| (x - 5.0).powi(3)), Polynomial::default().into());
    assert_eq!(method(|x| 5.0 + (x / 2.0).sin()), GaussianProcess::default().into());
}

#[test]
fn the_order_of_the_runs_does_not_matter() {
    let given = scaling_runs(3, 1).unwrap();
    let reversed =
        Runs::new("seconds", given.iter().collect::<Vec<_>>().into_iter().rev()).unwrap();
    let query =
        Configuration::new().with("machines", 20).with("gigabytes", 40).with("type", "large");
    let [first, second] =
        [given, reversed].map(|runs| fit(&runs).unwrap().predict(&query).unwrap());
    assert_eq!(first, second);
    assert_eq!(first.parameters_outside_range(), ["machines"]);
}

#[test]
fn repeats_are_held_out_together() {
    // Pure noise, repeated exactly: a fit that saw a repeat would make no error.
    let noise: Vec<_> = random_walk(1).take(41).collect();
    let pure =
        runs((0..200).map(|i| {
            (f64::from(i % 40), 2.0 + noise[i as usize % 40 + 1] - noise[i as usize % 40])
        }));
    assert!(fit(&pure).unwrap().cross_validation().mape().unwrap() > 0.2);
    for (training, held) in pure.folds(5).unwrap() {
        assert_eq!((held.iter().len(), training.iter().len()), (40, 160));
        assert!(
            held.configurations()
                .iter()
                .all(|setting| !training.configurations().contains(setting))
        );
    }
}

#[test]
fn cross_validation_matches_refitting() {
    let all = runs((1..=9).map(|x| (f64::from(x), f64::from(x * x % 7 + 1))));
    let line = Polynomial::of_degree(1);
    for (index, &(_, predicted)) in
        line.fit(&all).unwrap().cross_validation().pairs().iter().enumerate()
    {
        let left_out = at(index as f64 + 1.0);
        assert_close(
            line.fit(&all.filter(|other| *other != left_out).unwrap())
                .unwrap()
                .predict(&left_out)
                .unwrap()
                .value(),
            predicted,
        );
    }
    assert_eq!(
        fit_among(&all, [8, 0].map(Polynomial::of_degree))
            .map(drop)
            .map_err(|e| e.to_string())
            .unwrap_err(),
        "a polynomial of degree 8 needs runs of at least 10 distinct configurations, and there are 9"
    );
    assert_eq!(
        fit_among(&all, [6, 0].map(Polynomial::of_degree)).unwrap().method(),
        &Method::from(Polynomial::of_degree(0))
    );
}

#[test]
fn constants_are_ordinary() {
    for level in [0.0, -3.0, 0.1] {
        let model =
            fit(&Runs::new("y", (1..=6).map(|x| (at(x.into()).with("fixed", 0), level))).unwrap())
                .unwrap();
        let range = model.predict(&at(2.5).with("fixed", 0)).unwrap().interval(0.99).unwrap();
        assert_close(*range.start(), level);
        assert_close(*range.end(), level);
    }
}

#[test]
fn more_confidence_costs_more() {
    let model = fit(&scaling_runs(4, 1).unwrap()).unwrap();
    let on = |machines: u32| {
        Configuration::new().with("machines", machines).with("gigabytes", 70).with("type", "large")
    };
    let machines = |deadline| {
        model
            .cheapest((2..=16).map(on), deadline, |setting, _| setting.number("machines").unwrap())
            .map(|choice| choice.cost())
    };
    // Without noise, 8 machines take 243 s.
    assert_eq!(machines(Deadline::new(250.0).with_confidence(0.5)), Ok(8.0));
    assert!(machines(Deadline::new(250.0).with_confidence(0.99)).unwrap() > 8.0);
    assert!(
        matches!(machines(Deadline::new(60.0)), Err(Error::Infeasible { configuration, .. }) if configuration == on(16))
    );
}

#[test]
fn a_seed_names_its_data_for_good() {
    assert_eq!(random_walk(1).nth(9), Some(0.5742697491832567));
    assert_eq!(scaling_runs(2, 1).unwrap().iter().last().map(|run| run.1), Some(63.1802717717629));
}

#[test]
fn a_handful_of_runs_gives_honest_intervals_and_no_polynomial() {
    let mut noise =
        LogNormal::new(0.0, 0.05).unwrap().sample_iter(Xoshiro256PlusPlus::seed_from_u64(1));
    let mut run = |x: f64| (x, (60.0 + 900.0 / x) * noise.next().unwrap());
    for machines in
        [&[2.0, 6.0, 12.0][..], &[2.0, 4.0, 6.0, 8.0, 12.0], &[2.0, 3.0, 4.0, 6.0, 8.0, 12.0]]
    {
        let mut inside = 0;
        for _ in 0..200 {
            let model = fit(&runs(machines.iter().map(|&x| run(x)))).unwrap();
            assert!(model.predict(&at(24.0)).unwrap().value() > 0.0, "{model}");
            let holds = |(x, measured)| {
                model.predict(&at(x)).unwrap().interval(0.9).unwrap().contains(&measured)
            };
            inside += [2.5, 5.0, 7.0, 9.0, 11.0]
                .map(&mut run)
                .into_iter()
                .filter(|&run| holds(run))
                .count();
        }
        assert!((850..980).contains(&inside), "{inside} for {machines:?}");
    }
}

#[test]
fn a_choice_rests_on_predictions_that_can_be_trusted() {
    let line = Polynomial::of_degree(1)
        .fit(&runs([(4.0, 300.0), (6.0, 262.0), (8.0, 221.0), (10.0, 183.0)]))
        .unwrap();
    let most = |deadline| {
        line.cheapest((2..=40).map(|x| at(x.into())), deadline, |_, time| time.value())
            .unwrap()
            .index()
            + 2
    };
    assert_eq!(
        [Deadline::new(400.0), Deadline::new(400.0).with_extrapolation()].map(most),
        [10, 19]
    );
    let spilled = fit(&runs([
        (1.0, 900.0),
        (2.0, 400.0),
        (3.0, 150.0),
        (4.0, 40.0),
        (6.0, 0.0),
        (8.0, 0.0),
        (12.0, 0.0),
    ]))
    .unwrap();
    assert_eq!(*spilled.predict(&at(7.0)).unwrap().interval(0.9).unwrap().start(), 0.0);
}
