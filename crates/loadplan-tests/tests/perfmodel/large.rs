//! The shortcuts that large inputs need, against answers that are known or found the long way.

use perfmodel::generate::{random_walk, scaling_runs};
use perfmodel::published::{Polynomial, p_values, select_by_p_value};
use perfmodel::{
    Configuration, Database, Distance, Dtw, Ernest, GaussianProcess, MAX_PARAMETERS, Method, Runs,
    Trace, UncertainSeries,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::support::{assert_close, at, runs};

/// Parameters "p0", "p1" and so on from -1 to 1. `measure` takes them and a number for noise.
fn random_runs(
    count: usize,
    parameters: usize,
    measure: impl Fn(&[f64], f64) -> f64,
) -> impl Iterator<Item = (Configuration, f64)> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(3);
    (0..count).map(move |_| {
        let values: Vec<f64> = (0..parameters).map(|_| rng.random_range(-1.0..1.0)).collect();
        let named = values.iter().enumerate().map(|(place, &value)| (format!("p{place}"), value));
        (named.collect(), measure(&values, rng.random_range(-1.0..1.0)))
    })
}

/// Least squares leaves errors that no term can explain any part of.
#[test]
fn the_errors_of_a_large_fit_are_orthogonal_to_every_term() {
    for scale in [1e-50, 1.0, 1e50] {
        let measure = |x: &[f64], noise| scale * (9.0 + x[0] * x[1] + x[2].powi(3) + noise);
        let with_dependent_terms =
            |(index, (configuration, measured)): (usize, (Configuration, _))| {
                let twice = 2.0 * configuration.number("p0").unwrap();
                let kind = ["a", "b", "c"][index % 3];
                (configuration.with("twice", twice).with("fixed", 7).with("kind", kind), measured)
            };
        let given = random_runs(9_000, 20, measure).enumerate().map(with_dependent_terms);
        let runs = Runs::new("y", given).unwrap();
        let model = Polynomial::default().fit(&runs).unwrap();
        let accuracy = model.accuracy_on(&runs).unwrap();
        let configurations = runs.configurations();
        let assert_orthogonal = |term: &dyn Fn(&Configuration) -> f64| {
            let errors =
                accuracy.pairs().iter().map(|(seen, predicted)| (seen - predicted) / scale);
            let overlap: f64 =
                errors.zip(&configurations).map(|(error, at)| error * term(at)).sum();
            assert!(overlap.abs() < 1e-8, "{overlap} at a scale of {scale}");
        };
        for (place, power) in itertools::iproduct!(0..20, 0..4) {
            assert_orthogonal(&|at| at.number(&format!("p{place}")).unwrap().powi(power));
        }
        assert_orthogonal(&|at| f64::from(at.category("kind") == Some("b")));
        let unused = model.coefficients().into_iter().filter(|(term, _)| term.starts_with("twice"));
        assert!(unused.map(|(_, weight)| weight).eq([0.0; 3]));
    }
}

#[test]
fn p_values_agree_with_a_fit_without_each_parameter() {
    let measure = |x: &[f64], noise| 0.3 * x[0] + 0.3 * x[3] * x[3] + noise;
    let given = random_runs(200, 6, measure).enumerate().map(|(index, (configuration, y))| {
        let copy = configuration.number("p5").unwrap();
        (configuration.with("kind", ["a", "b", "c", "d"][index % 4]).with("copy", copy), y)
    });
    let (runs, quadratic) = (Runs::new("y", given).unwrap(), Polynomial::of_degree(2));
    let squared_error =
        |runs: &Runs| quadratic.fit(runs).unwrap().accuracy_on(runs).unwrap().rmse().powi(2);
    let (error, left) = (squared_error(&runs), 200.0 - (1.0 + 6.0 * 2.0 + 3.0));
    let found = p_values(&runs, &quadratic).unwrap();
    assert_eq!(found.len(), 8);
    for (name, p_value) in found {
        let gained = match name.as_str() {
            "copy" | "p5" => {
                assert_eq!(p_value, 1.0);
                continue;
            }
            "kind" => 3.0,
            _ => 2.0,
        };
        let without = runs.with_parameters(runs.parameters().filter(|other| *other != name));
        let ratio = (squared_error(&without.unwrap()) - error) / gained / (error / left);
        assert_close(p_value, FisherSnedecor::new(gained, left).unwrap().sf(ratio));
    }
}

#[test]
fn three_parameters_are_found_among_the_most() {
    let measure = |x: &[f64], noise| x[7] + x[50] * x[50] - x[99].powi(3) + 0.1 * noise;
    let runs = Runs::new("y", random_runs(2_000, MAX_PARAMETERS, measure)).unwrap();
    let kept = select_by_p_value(&runs, &Polynomial::default(), 1e-6).unwrap();
    assert!(kept.parameters().eq(["p50", "p7", "p99"]));
}

#[test]
fn accuracy_on_runs_is_that_of_predicting_each() {
    let (known, others) = (scaling_runs(2, 1).unwrap(), scaling_runs(3, 2).unwrap());
    let methods: [Method; 3] = [
        GaussianProcess::default().into(),
        Ernest::new("machines").into(),
        Polynomial::default().into(),
    ];
    for model in methods.map(|method| method.fit(&known).unwrap()) {
        let each = others.iter().map(|(at, y)| (y, model.predict(&at).unwrap().value()));
        assert_eq!(model.accuracy_on(&others).unwrap().pairs(), Vec::from_iter(each));
    }
    let cubic = Polynomial::default().fit(&runs((0..9).map(f64::from).map(|x| (x, x.powi(3)))));
    let (cubic, far) = (cubic.unwrap(), runs([(1.0, 1.0), (1e60, 1.0)]));
    assert_eq!(cubic.accuracy_on(&far).unwrap_err(), cubic.predict(&at(1e60)).unwrap_err());
}

#[test]
fn a_vote_averages_the_nearest_trace_to_each_query() {
    let trace = |seed: u64, x: u32| {
        // Below 0, so that no sample counts as idle.
        let walk: Vec<f64> =
            random_walk(seed).take(40 + 7 * seed as usize).map(|value| value - 50.0).collect();
        Trace::new(UncertainSeries::from_runs(&[walk]).unwrap()).with_configuration(at(x.into()))
    };
    let mut known = Database::new();
    for seed in 0..12 {
        known.insert(format!("job {}", seed % 3), trace(seed.into(), seed / 3)).unwrap();
    }
    // Every application has run on the first configuration, and none on the second.
    let queries = [trace(20, 2), trace(21, 9)];
    for distance in [Distance::Shape, Distance::Dtw(Dtw::default()), Distance::Uncertain(0.9)] {
        let found = known.vote(&queries, distance).unwrap();
        assert_eq!(found.ranking().len(), 3);
        for candidate in found.ranking() {
            let traces = || known.iter().filter(|(name, _)| *name == candidate.application());
            let from = |query: usize, known: &Trace| {
                distance.between(queries[query].series(), known.series()).unwrap()
            };
            let alike = from(0, traces().nth(2).unwrap().1);
            let any = traces().map(|(_, known)| from(1, known)).fold(f64::INFINITY, f64::min);
            assert_close(candidate.distance(), (alike + any) / 2.0);
        }
    }
}
