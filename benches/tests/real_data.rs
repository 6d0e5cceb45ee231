//! Needs the folder named by `LOADPLAN_DATA`. Run with `cargo test --test real_data -- --ignored`.

use loadplan::Budget;
use loadplan::dvfs::{Pipeline, Plan, Processor, check_mapping, energy_curve, min_energy};
use loadplan_benches::graphs::{instances, optima};
use loadplan_benches::hardware::{Case, Step};

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn no_bound_passes_a_published_optimum_or_a_peers_schedule() {
    for all in [instances().unwrap(), optima().unwrap()] {
        assert!(!all.is_empty());
        all.iter().for_each(|instance| _ = instance.plan(&Budget::default()).unwrap());
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn pipelines_have_the_energies_that_highs_found() {
    let cases = Case::all().unwrap();
    assert!(!cases.is_empty());
    for Case { file, deadline, full_speed_joules, lp_joules, milp_bound, .. } in cases {
        let step = Step::read(&file).unwrap();
        let [mixed, held] = [true, false].map(|may_mix| step.mapping(may_mix).unwrap());
        let joules = |plan: &Plan| check_mapping(plan.mapping(), deadline, plan).unwrap().joules();
        let best = min_energy(&mixed, deadline, &Budget::default()).unwrap();
        assert!(
            best.is_optimal() && (joules(best.plan()) - lp_joules).abs() <= 6e-4,
            "{file}: {best}"
        );
        assert!(
            (joules(&Plan::at_full_speed(&held, deadline).unwrap()) - full_speed_joules).abs()
                <= 6e-4,
            "{file}"
        );
        let brief = Budget::default().with_work_limit(20_000_000);
        let single = min_energy(&held, deadline, &brief).unwrap();
        assert!(
            joules(single.plan()) >= milp_bound.unwrap_or(lp_joules) - 6e-4,
            "{file}: {single}"
        );
        let curve = energy_curve(&held, &brief).unwrap();
        let above = curve.joules_at(deadline).unwrap() / lp_joules - 1.0;
        assert!((-1e-6..=curve.gap() + 1e-6).contains(&above), "{file}: {curve}");
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn a_profile_gives_the_step_that_the_data_lists() {
    let folder = std::path::Path::new("..").join(std::env::var_os("LOADPLAN_DATA").unwrap());
    let stages = loadplan::io::read_stages(folder.join("pipelines/bloom+a40_bf16.csv")).unwrap();
    let gpu = Processor::of_kind("A40").with_idle_watts(70.38).unwrap();
    let built = Pipeline::OneForwardOneBackward.map(&stages, 32, &gpu).unwrap();
    let listed = Step::read("instances/bloom-a40-8x32.json").unwrap().mapping(true).unwrap();
    let [built, listed] = [built, listed]
        .map(|step| min_energy(&step, 16.0, &Budget::default()).unwrap().objective());
    // The listed times are rounded to microseconds.
    assert!((built / listed - 1.0).abs() < 1e-5, "{built} is not {listed}");
}
