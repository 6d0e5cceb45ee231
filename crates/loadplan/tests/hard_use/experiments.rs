//! The lab's statistics, charts and generated graphs, under extreme numbers and at ten times their usual size.

use loadplan::Error;
use loadplan::dvfs::generate::{Generator, Shape};
use loadplan::lab::{Experiment, Makespan, Scheduler};
use proptest::prelude::*;

use crate::extreme_numbers::numbers;

/// Compares HEFT with CPOP at two levels of noise, and checks that every table and chart can be made.
fn compare_under_noise(generator: Generator, noise: f64, count: usize) -> Result<(), Error> {
    let schedulers = [Scheduler::built_in("HEFT")?, Scheduler::built_in("CPOP")?];
    let planned = Experiment::new(Makespan::drawn(generator)).with_schedulers(schedulers);
    let report = planned.with_count(count).with_repeats(1).under_noise([0.0, noise]).run()?;
    let comparison = report.compare("HEFT", "CPOP")?;
    assert!((0.0..=1.0).contains(&comparison.p_value()) && comparison.left_out() == 0, "{report}");
    let texts = [
        format!("{report} {comparison} {}", report.sweep_table()?),
        report.pairwise().table().to_latex(),
        report.sweep_chart().to_svg()?,
        report.pairwise_chart().to_svg()?,
    ];
    assert!(texts.iter().all(|text| !text.contains("NaN")), "{report}");
    Ok(())
}

proptest! {
    #![proptest_config(crate::cases(60))]

    #[test]
    fn extreme_settings_of_a_generator_are_refused_or_give_a_sound_experiment(n in numbers(), shape: prop::sample::Index) {
        let shapes = Vec::from_iter(Shape::all());
        let generator = Generator::new(*shape.get(&shapes), 12).with_ccr(n[0]).with_heterogeneity(n[1].min(2.0));
        let generator = generator.with_speed_ratio(1.0 + n[2]).with_link_ratio(1.0 + n[3]);
        let outcome = generator.generate(1).map_err(Error::from).and_then(|_| compare_under_noise(generator, n[4].clamp(1e-9, 5.0), 3));
        if let Err(error) = outcome {
            let message = error.to_string();
            prop_assert!(["choose units", "`ccr`", "_ratio`", "`heterogeneity`"].iter().any(|cause| message.contains(cause)), "{message}");
        }
    }
}

#[test]
#[ignore = "takes seconds"]
fn a_thousand_instances() -> Result<(), Error> {
    compare_under_noise(Generator::new(Shape::Layered, 50), 0.3, 500)
}
