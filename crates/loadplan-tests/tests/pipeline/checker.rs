use loadplan_pipeline::{Cluster, Error, Gpu, Order, Pass, Plan, Profile, Stage, Step, check};

use crate::support::{assert_close, assert_refused};

/// Stage 0 is split and has profiles. Stage 1 is whole, on a GPU that is half as fast.
fn step() -> Step {
    let pass =
        Profile::from_hertz_seconds_and_joules([(2e9, 1.0, 100.0), (1e9, 2.0, 80.0)]).unwrap();
    let first = Stage::of_forward(pass.clone())
        .with_input_gradient(pass.clone())
        .with_weight_gradient(pass.clone());
    let first = first
        .with_load_seconds(0.25)
        .with_fixed_memory(10.0)
        .with_memory_after_forward(4.0)
        .with_memory_after_input_gradient(1.0);
    let gpu = Gpu::default().with_idle_watts(10.0);
    let cluster =
        Cluster::one_stage_each([gpu.clone().with_memory_limit(15.0), gpu.with_slowdown(2.0)])
            .unwrap();
    Step::new(
        [first, Stage::of_forward(pass.clone()).with_backward(pass)],
        &cluster.with_link_seconds(0.5).unwrap(),
        2,
    )
    .unwrap()
}

/// A pass that ends in `s` is slow, and one that ends in `x` has a frequency that no profile has.
fn replay(rows: &str) -> Result<Plan, Error> {
    let pass = |cell: &str| match cell.split_at(cell.len() - 1) {
        (pass, "s") => pass.parse::<Pass>().unwrap().at_hertz(1e9),
        (pass, "x") => pass.parse::<Pass>().unwrap().at_hertz(1.5e9),
        _ => cell.parse().unwrap(),
    };
    check(&step(), Order::new(rows.split('/').map(|row| row.split_whitespace().map(pass))))
}

const VALID: &str = "0F0 0I0 0F1 0W0s 0B1 / 1F0 1B0 1F1 1B1";

#[test]
fn times_memory_and_energy_are_those_worked_by_hand() {
    let plan = replay(VALID).unwrap();
    assert_eq!(plan.times()[0], [0.0..1.25, 6.25..7.25, 7.25..8.5, 8.5..10.5, 13.5..15.5]);
    assert_eq!(plan.times()[1], [1.75..3.75, 3.75..5.75, 9.0..11.0, 11.0..13.0]);
    assert_eq!(plan.peak_memory(), [15.0, 0.0]);
    let joules = 580.0 + 800.0 + 10.0 * (2.0 * 15.5 - 7.0 - 8.0);
    assert_close(plan.joules().unwrap(), joules);
    assert_close(plan.clone().with_deadline(20.5).unwrap().joules().unwrap(), joules + 100.0);
    assert_refused(
        plan.with_deadline(15.0),
        "the deadline is 15 s, but at full speed the step takes 15.5 s",
    );
}

#[test]
fn a_plan_is_written_for_the_trainer_and_for_a_chart() {
    let plan = replay(VALID).unwrap();
    assert_eq!(plan.order().to_csv(), "0F0,0I0,0F1,0W0,0B1\n1F0,1B0,1F1,1B1\n");
    assert!(plan.frequency_table().starts_with("gpu,pass,start_seconds,mhz\n0,0F0,0,2000\n0,0I0,6.25,2000\n0,0F1,7.25,2000\n0,0W0,8.5,1000\n"));
    let timeline = plan.timeline();
    let spans = timeline.rows()[0].spans();
    let kinds: Vec<_> = spans.iter().map(|span| span.kind()).collect();
    assert_eq!(
        kinds,
        ["load", "forward", "input gradient", "load", "forward", "weight gradient", "backward"]
    );
    assert_eq!(spans[5].shade(), Some((1000.0, "MHz")));
    assert_eq!(
        timeline.rows()[0].level().unwrap().steps()[..4],
        [(0.0, 10.0), (0.0, 14.0), (7.25, 11.0), (7.25, 15.0)]
    );
}

#[test]
fn each_broken_rule_is_named() {
    for (good, bad, complaint) in [
        ("0I0 0F1", "0F1 0I0", "GPU 0 goes over its memory limit of 15 at 0F1, and needs 18"),
        (
            "1B0 1F1",
            "1F1 1B0",
            "there is a deadlock (GPU 0 at 0I0 waits for 1B0; GPU 1 at 1F1 waits for 0F1)",
        ),
        ("0I0 0F1 0W0s", "0W0 0F1 0I0", "there is a deadlock (GPU 0 at 0W0 waits for 0I0)"),
        ("1F0 1B0 1F1", "1F1 1F0 1B0", "1F0 comes after the forward pass of a later microbatch"),
        ("0W0s", "", "0W0 is missing"),
        ("0W0s", "0B0", "0B0 repeats the work of an earlier pass"),
        ("0W0s", "0W0x", "0W0 has no profile with 1.5e9 Hz"),
        ("1B1", "1I1 1W1", "1I1 is part of a backward pass, but stage 1 is not split"),
        ("1B1", "1B2", "1B2 is of a stage or microbatch that the step lacks"),
        ("0B1 /", "/ 0B1", "0B1 is listed for GPU 1, but its stage is on GPU 0"),
        ("/", "", "it has 1 rows, but the step has 2 GPUs"),
    ] {
        assert_refused(replay(&VALID.replace(good, bad)), complaint);
    }
}
