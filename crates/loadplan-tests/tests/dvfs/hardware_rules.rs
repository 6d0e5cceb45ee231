//! Cases of real hardware that can be worked by hand.

use dvfs::published::{Method, continuous_joules};
use dvfs::*;

use crate::support::{assert_close, table};

type Outcome = Result<(), Error>;

fn core() -> Processor {
    table(&[(1e6, 1.0), (2e6, 4.0)])
}

fn best(
    graph: &TaskGraph,
    cores: &[Processor],
    orders: &[&[usize]],
    deadline: f64,
) -> Result<Plan, Error> {
    let plan = min_energy(
        &Mapping::new(graph, cores, orders.iter().copied())?,
        deadline,
        &Budget::default(),
    )?
    .into_plan();
    assert_close(check(graph, cores, deadline, &plan)?.joules(), plan.energy().joules());
    Ok(plan)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, complaint: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn racing_to_the_end_pays_once_the_platform_draws_enough() -> Outcome {
    // Slow is 2 J and 2 s; fast is 4 J and 1 s.
    for (watts, hertz, joules) in [(1.5, 1e6, 5.0), (2.5, 2e6, 6.5)] {
        let plan = best(
            &TaskGraph::new([Task::new(2e6)], [])?.with_platform_watts(watts)?,
            &[core()],
            &[&[0]],
            9.0,
        )?;
        assert_eq!(plan.start_frequencies(), [hertz]);
        assert_close(plan.energy().joules(), joules);
    }
    Ok(())
}

#[test]
fn a_processor_sleeps_only_through_gaps_that_pay() -> Outcome {
    let state = SleepState::of_watts(0.1).with_wake_seconds(2.0).with_entry_joules(0.5);
    let cores = vec![table(&[(1.0, 3.0)]).with_idle_watts(1.0)?.with_sleep_state(state)?; 2];
    let graph = TaskGraph::new([5.0, 1.0].map(Task::new), [Edge::new(0, 1)])?;
    let plan = best(&graph, &cores, &[&[0], &[1]], 6.5)?;
    // Core 0 sleeps for its last 1.5 s. Core 1 sleeps for 3 s, wakes for 2, and idles for its last 0.5.
    assert_close(plan.energy().idle_joules(), (0.5 + 0.15) + (0.5 + 0.3 + 2.0) + 0.5);
    let sleeps =
        Vec::from_iter(plan.sleeps().iter().map(|sleep| (sleep.processor, sleep.start, sleep.end)));
    assert_eq!(sleeps, [(0, 5.0, 6.5), (1, 0.0, 5.0)]);
    assert_eq!(cores[0].clone().with_baseline_watts(2.0)?.sleep_states()[0].watts(), 2.1);
    Ok(())
}

#[test]
fn sleep_is_raced_to_only_if_it_can_be_entered_cheaply() -> Outcome {
    let graph = TaskGraph::new([Task::new(2.0)], [])?;
    for (entry, joules) in [(0.1, 3.1), (9.0, 4.0)] {
        let core = table(&[(1.0, 2.0), (2.0, 3.0)]).with_idle_watts(1.5)?;
        let core = core.with_sleep_state(SleepState::of_watts(0.0).with_entry_joules(entry))?;
        assert_close(best(&graph, &[core], &[&[0]], 2.0)?.energy().joules(), joules);
    }
    Ok(())
}

#[test]
fn work_per_cycle_changes_times_and_keeps_the_frequencies() -> Outcome {
    let core = core().with_work_per_cycle(2.0)?;
    let plan =
        best(&TaskGraph::new([Task::new(4e6)], [])?, std::slice::from_ref(&core), &[&[0]], 2.0)?;
    assert_eq!((plan.mapping().makespan(), plan.start_frequencies()), (1.0, vec![1e6]));
    assert_close(
        min_task_energy(&core, Window::of_seconds(2.0).with_cycles(4e6))?.energy().joules(),
        2.0,
    );
    Ok(())
}

#[test]
fn a_shared_clock_runs_fast_while_fewest_cores_pay_for_it() -> Outcome {
    let cores = vec![core().with_clock_domain("policy0")?; 2];
    let plan = best(&TaskGraph::new([3e6, 1e6].map(Task::new), [])?, &cores, &[&[0], &[1]], 2.0)?;
    assert_close(plan.energy().joules(), 2.0 + 4.0);
    assert_eq!(
        plan.frequency_table(FrequencyUnit::Megahertz),
        "seconds,domain,mhz\n0.000000,policy0,1\n1.000000,policy0,2\n"
    );
    Ok(())
}

#[test]
fn a_change_is_asked_for_early_by_the_switching_time() -> Outcome {
    let (graph, cores) =
        (TaskGraph::new([Task::new(3e6)], [])?, [core(), core().with_switch_seconds(0.25)?]);
    let spell = |start, hertz| {
        Spell::of_task(0).on_processor(1).starting_at(start).lasting(1.0).at_hertz(hertz)
    };
    let plan = Plan::from_schedule(
        &graph,
        &cores,
        9.0,
        Schedule::new([spell(2.0, 2e6), spell(3.25, 1e6)]),
    )?;
    assert_eq!(
        plan.frequency_table(FrequencyUnit::Kilohertz),
        "seconds,domain,khz\n0.000000,1,2000\n3.000000,1,1000\n"
    );
    Ok(())
}

#[test]
fn the_checker_names_each_broken_rule() -> Outcome {
    let graph = TaskGraph::new([2e6, 1e6].map(Task::new), [])?;
    let fast = Spell::of_task(0).lasting(1.0).at_hertz(2e6);
    let slow_from =
        |start| Spell::of_task(1).on_processor(1).starting_at(start).lasting(1.0).at_hertz(1e6);
    let shared = vec![core().with_clock_domain("a")?.with_switch_seconds(0.5)?; 2];
    let verdict = |start| check(&graph, &shared, 9.0, Schedule::new([fast, slow_from(start)]));
    assert_refused(verdict(0.5), "tasks 1 and 0 share a clock");
    assert_refused(verdict(1.25), "no time to switch");
    assert_close(verdict(1.5)?.joules(), 5.0);
    let halves = [fast.lasting(0.5), fast.starting_at(0.5).at_hertz(1e6), slow_from(0.0)];
    let held = vec![core().with_one_frequency_per_task(); 2];
    assert_refused(
        check(&graph, &held, 9.0, Schedule::new(halves)),
        "changes frequency within task 0",
    );
    let profiled = TaskGraph::new(
        [Task::of_profile(&Profile::from_hertz_seconds_and_joules([(1e6, 1.0, 1.0)])?)],
        [],
    )?;
    assert_refused(check(&profiled, &held, 9.0, Schedule::new([fast])), "its task's profile lacks");
    Ok(())
}

#[test]
fn each_pipeline_has_its_order() -> Outcome {
    let pass = Profile::from_hertz_seconds_and_joules([(1.0, 1.0, 1.0)])?;
    let stages = vec![Stage { forward: pass.clone(), backward: pass }; 2];
    for (name, expected) in
        [("1f1b", ["f0 f1 b0 f2 b1 b2", "f0 b0 f1 b1 f2 b2"]), ("GPIPE", ["f0 f1 f2 b0 b1 b2"; 2])]
    {
        let step = name.parse::<Pipeline>()?.map(&stages, 3, &Processor::of_kind("GPU"))?;
        let short = |&task: &usize| {
            step.graph().tasks()[task]
                .name()
                .unwrap()
                .replace("orward ", "")
                .replace("ackward ", "")
        };
        assert_eq!(
            Vec::from_iter(
                step.orders().iter().map(|order| Vec::from_iter(order.iter().map(short)).join(" "))
            ),
            expected
        );
        assert_eq!(step.makespan(), 8.0);
    }
    assert_refused(Pipeline::GPipe.map(&stages, usize::MAX, &core()), "`microbatches`");
    assert_refused(Pipeline::GPipe.map(&[], 1, &core()), "`stages.len()` is 0");
    Ok(())
}

#[test]
fn bad_hardware_is_refused_by_name() -> Outcome {
    let profile = |options: &[_]| Profile::from_hertz_seconds_and_joules(options.iter().copied());
    assert_refused(profile(&[(1.0, 1.0, 1.0), (2.0, f64::NAN, 1.0)]), "option 1: `seconds` is NaN");
    assert_refused(profile(&[(1.0, 1.0, 1.0), (1.0, 2.0, 1.0)]), "`hertz` is 1 twice");
    assert_refused(profile(&[]), "options` is 0");
    assert_refused(core().with_clock_domain("a")?.with_clock_domain("b"), "is in \"a\" already");
    assert_refused(core().with_clock_domain("=1+1"), "give a letter");
    assert_refused(core().with_work_per_cycle(0.0), "`work_per_cycle` is 0");
    assert_refused(
        core().with_sleep_state(SleepState::of_watts(0.0).with_wake_seconds(-1.0)),
        "`wake_seconds` is -1",
    );
    assert_refused(
        TaskGraph::new([Task::new(1.0).with_fixed_share(1.5)], []),
        "`fixed_share` is 1.5",
    );

    let (graph, on_a) =
        (TaskGraph::new([Task::new(1.0)], [])?, |core: Processor| core.with_clock_domain("a"));
    let (shared, heft) =
        (vec![on_a(core())?; 2], |graph, cores: &[_]| Scheduler::Heft.map(graph, cores));
    assert_refused(
        heft(&graph, &[on_a(core())?, on_a(Processor::xscale())?]),
        "differs from processor 0 in its operating points",
    );
    assert_refused(Method::Mvfs.plan(&heft(&graph, &shared)?, 1.0), "`clock_domain` is \"a\"");
    let profiled = TaskGraph::new([Task::of_profile(&profile(&[(1e6, 1.0, 1.0)])?)], [])?;
    assert_refused(heft(&profiled, &shared), "task 0 has a profile");
    assert_refused(heft(&profiled, &[core().with_switch_seconds(0.1)?]), "`switch_seconds` is 0.1");
    assert_refused(continuous_joules(&heft(&profiled, &[core()])?, 1.0), "a profile");
    assert_refused(
        min_task_energy(
            &core().with_sleep_state(SleepState::of_watts(0.0))?,
            Window::of_seconds(1.0),
        ),
        "sleep states",
    );
    Ok(())
}
