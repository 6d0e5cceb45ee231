//! Tables that were measured above idle.

use dvfs::published::{Method, continuous_joules};
use dvfs::{
    Plan, Processor, Scheduler, SleepState, Task, TaskGraph, Window, check, energy_curve,
    map_and_scale, min_energy, min_task_energy,
};
use loadplan_core::Budget;

fn above_idle() -> Processor {
    Processor::from_hertz_and_watts([(1e9, 0.5), (2e9, 3.0)]).unwrap()
}

/// One second's work at 2 GHz, due in four.
fn full_speed(processors: &[Processor]) -> Plan {
    let graph = TaskGraph::new([Task::new(2e9)], []).unwrap();
    Plan::at_full_speed(&Scheduler::Heft.map(&graph, processors).unwrap(), 4.0).unwrap()
}

#[test]
fn a_baseline_lies_under_every_power() {
    let dress = |cpu: Processor| cpu.with_name("big").with_switch_seconds(0.1).unwrap();
    let raised = dress(above_idle()).with_idle_watts(0.25).unwrap().with_baseline_watts(2.0);
    let whole = Processor::from_hertz_and_watts([(1e9, 2.5), (2e9, 5.0)]).unwrap();
    assert_eq!(raised.unwrap(), dress(whole).with_idle_watts(2.25).unwrap());
    assert_eq!(above_idle().with_baseline_watts(0.0).unwrap(), above_idle());
}

#[test]
fn a_baseline_costs_every_plan_the_same() {
    let joules = |cpu: Processor| {
        let full = full_speed(&[cpu]);
        let best = min_energy(full.mapping(), 4.0, &Budget::default()).unwrap();
        [full.energy().joules(), best.objective()].map(|joules| format!("{joules:.6}"))
    };
    assert_eq!(joules(above_idle()), ["3.000000", "1.000000"]);
    assert_eq!(joules(above_idle().with_baseline_watts(2.0).unwrap()), ["11.000000", "9.000000"]);
}

#[test]
fn a_bad_baseline_is_named() {
    for watts in [-1.0, f64::NAN, f64::INFINITY, 1e61] {
        let error = above_idle().with_baseline_watts(watts).unwrap_err();
        assert!(error.to_string().contains("`baseline_watts` is"), "{error}");
    }
}

#[test]
fn idling_above_a_busy_power_is_pointed_out() {
    const WARNING: &str = "idles at 2 W, above its 0.5 W at 1000 MHz; if its table was measured \
                           above idle, give the idle power to `with_baseline_watts` instead)";
    let mistaken = above_idle().with_idle_watts(2.0).unwrap();
    assert!(mistaken.to_string().ends_with(&format!("2000 MHz (it {WARNING}")), "{mistaken}");
    let plan = full_speed(&[above_idle(), mistaken]);
    assert!(plan.to_string().ends_with(&format!("(processor 1 {WARNING}")), "{plan}");

    for sound in [above_idle().with_baseline_watts(2.0), above_idle().with_idle_watts(0.5)] {
        let sound = sound.unwrap();
        assert!(sound.to_string().ends_with("to 2000 MHz"), "{sound}");
        assert!(full_speed(&[sound]).to_string().ends_with("1 of 1 processors"));
    }
}

#[test]
fn energy_is_refused_where_idling_draws_more_than_running() -> Result<(), dvfs::Error> {
    let (graph, budget) = (TaskGraph::new([Task::new(2e9)], [])?, Budget::default());
    let awake = above_idle().with_idle_watts(2.0)?;
    let window = Window::of_seconds(4.0).with_cycles(2e9);
    let mut errors = vec![min_task_energy(&awake, window).err()];
    for cpu in [awake.clone(), awake.with_sleep_state(SleepState::of_watts(0.0))?] {
        let mapping = Scheduler::Heft.map(&graph, std::slice::from_ref(&cpu))?;
        errors.extend([
            min_energy(&mapping, 4.0, &budget).err(),
            energy_curve(&mapping, &budget).err(),
            Plan::at_full_speed(&mapping, 4.0).err(),
            Method::Mvfs.plan(&mapping, 4.0).err(),
            continuous_joules(&mapping, 4.0).err(),
            check(&graph, mapping.processors(), 4.0, mapping.schedule()).err(),
            map_and_scale(&graph, &[above_idle(), cpu], 4.0, &budget).err(),
        ]);
    }
    for error in errors {
        let message = error.expect("a refusal").to_string();
        assert!(message.contains("`idle_watts` is 2"), "{message}");
        assert!(message.contains("`with_baseline_watts`"), "{message}");
    }
    Ok(())
}

#[test]
fn a_stored_plan_opens_though_idling_draws_more_than_running() {
    let sound = full_speed(&[above_idle().with_idle_watts(0.25).unwrap()]);
    let stored = serde_json::to_string(&sound).unwrap();
    let stored = stored.replace(r#""idle_watts":0.25"#, r#""idle_watts":2.0"#);
    let plan: Plan = serde_json::from_str(&stored).unwrap();
    assert_eq!(plan.energy().joules(), 3.0 + 3.0 * 2.0);
    assert!(plan.to_string().contains("`with_baseline_watts`"), "{plan}");
}
