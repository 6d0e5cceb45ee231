//! A scheduler that cheats, fails or panics is recorded, and the others go on.

use dlt_star::Schedule;
use dvfs::{Mapping, Plan, Processor, min_energy};
use loadplan_core::Budget;
use loadplan_lab::{
    Energy, Experiment, FailureKind, Family, GraphShape, ManyRounds, MapReduce, OneRound,
    OneRoundByDeadline, Problem, Scaling, Scheduler,
};

#[track_caller]
fn assert_caught<P: Problem>(
    family: Family<P>,
    cheat: Scheduler<P>,
    kind: FailureKind,
    words: &str,
) {
    let honest = Scheduler::all_built_in().remove(0);
    let report =
        Experiment::new(family).with_schedulers([cheat, honest]).with_count(2).run().unwrap();
    for pair in report.records().chunks(2) {
        let failure = pair[0].failure().unwrap();
        assert!(failure.kind() == kind && failure.message().contains(words), "{failure}");
        assert!(pair[0].gap().is_none() && pair[1].gap().is_some());
    }
    let [first, last] = report.summaries() else { panic!("{report}") };
    assert_eq!((first.wins(), last.failures(), last.wins()), (first.runs(), first.runs(), 0));
}

#[test]
fn in_one_round() {
    let family = || OneRound::slow_links(3, 10.0);
    let with = |chunks: &'static [(usize, f64)]| {
        Scheduler::new("cheat", move |_: &OneRound| Ok(Schedule::new(chunks.to_vec())))
    };
    assert_caught(family(), with(&[(0, 9.0)]), FailureKind::Invalid, "9");
    assert_caught(
        family(),
        with(&[(0, 4.0), (1, 3.0), (0, 3.0)]),
        FailureKind::Invalid,
        "second chunk",
    );
    assert_caught(family(), with(&[(7, 10.0)]), FailureKind::Invalid, "7");
    assert_caught(
        family(),
        Scheduler::new::<Schedule>("cheat", |_| Err("gave up".into())),
        FailureKind::Error,
        "gave up",
    );
    assert_caught(
        family(),
        Scheduler::new::<Schedule>("cheat", |p: &OneRound| panic!("at {}", p.load())),
        FailureKind::Panic,
        "at 10",
    );
    let late = Scheduler::new("cheat", |_: &OneRoundByDeadline| Ok(Schedule::new([(0, 1e6)])));
    assert_caught(OneRoundByDeadline::slow_links(3, 5.0), late, FailureKind::Invalid, "deadline");
}

#[test]
fn by_overfilling_memory() {
    let all_at_once = Scheduler::new("cheat", |p: &ManyRounds| Ok(Schedule::new([(0, p.load())])));
    assert_caught(ManyRounds::thesis(Some(2.0)), all_at_once, FailureKind::Invalid, "memory");
}

#[test]
fn by_planning_a_smaller_job() {
    let halved = Scheduler::new("cheat", |p: &MapReduce| {
        let job = p.job();
        let half = dlt_mapreduce::Job::new(
            job.load() / 2.0,
            job.mappers().clone(),
            job.reducers().to_vec(),
            *job.network(),
        )?;
        Ok(dlt_mapreduce::min_makespan(&half, &Budget::default())?)
    });
    assert_caught(MapReduce::random(4), halved, FailureKind::Invalid, "make it sum to");
}

#[test]
fn by_missing_the_deadline_or_leaving_the_mapping() {
    let late = Scheduler::new("cheat", |p: &Energy| {
        Ok(min_energy(
            &dvfs::Scheduler::Heft.map(p.graph(), p.processors())?,
            2.0 * p.deadline(),
            &Budget::default(),
        )?)
    });
    assert_caught(
        Energy::generated(GraphShape::Lu, 3, &[Processor::xscale()], 1.1),
        late,
        FailureKind::Invalid,
        "after the deadline",
    );
    let mirrored = Scheduler::new("cheat", |p: &Scaling| {
        let mapping = p.mapping();
        Ok(Plan::at_full_speed(
            &Mapping::new(
                mapping.graph(),
                mapping.processors(),
                mapping.orders().iter().rev().cloned(),
            )?,
            p.deadline(),
        )?)
    });
    assert_caught(
        Scaling::thesis(GraphShape::Random),
        mirrored,
        FailureKind::Invalid,
        "not on the processor",
    );
}
