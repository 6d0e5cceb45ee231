//! The files of a training step.

use loadplan_io::{
    Columns, parse_layers, parse_order, parse_profiled_stages, parse_stages, parse_step,
};
use loadplan_pipeline::{Cluster, Gpu, Layers, PassKind, Profile, Stage, Step};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, loadplan_io::Error>, complaint: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

const STEP: &str = "\
stage,gpu,forward (ms),backward (ms),input_gradient_ms,weight_gradient_ms,load (ms),link_to_next_us,activation memory (GB),memory_limit (GB),slowdown,microbatches
2,7,30,,20,10,,0,2,16,,8
1,5,40,80,,,5,500,3,24,1.5,8
3,7,30,,25,15,,500,2,,,8
";

#[test]
fn a_step_is_read_with_its_placement_links_and_limits() {
    let split = |input, weight| {
        Stage::of_forward(0.03).with_input_gradient(input).with_weight_gradient(weight)
    };
    let stages = [
        Stage::of_forward(0.04)
            .with_backward(0.08)
            .with_load_seconds(0.005)
            .with_memory_after_forward(3e9),
        split(0.02, 0.01).with_memory_after_forward(2e9),
        split(0.025, 0.015).with_memory_after_forward(2e9),
    ];
    let gpus = [
        Gpu::default().with_memory_limit(24e9).with_slowdown(1.5),
        Gpu::default().with_memory_limit(16e9),
    ];
    let cluster = Cluster::new(gpus, [0, 1, 1]).unwrap().with_link_seconds(0.0005).unwrap();
    let expected = Step::new(stages, &cluster, 8).unwrap();
    assert_eq!(parse_step(STEP, None).unwrap(), expected);
    let from_a_spreadsheet = format!(
        "Our model\r\n\r\n{}",
        STEP.replace(',', ";").replace('.', ",").replace('\n', "\r\n")
    );
    assert_eq!(parse_step(&from_a_spreadsheet, None).unwrap(), expected);
    assert_eq!(parse_step(STEP, Some(3)).unwrap().microbatches(), 3);
}

#[test]
fn a_step_that_would_be_misread_is_refused() {
    for (good, bad, complaint) in [
        (
            "2,,,8",
            "2,32,,8",
            "the `memory_limit` of GPU 7 is 16000000000 on one row and 32000000000 on another",
        ),
        ("2,,,8", "2,,,9", "`microbatches` is 8 on one row and 9 on another"),
        ("3,7,30", "4,7,30", "stage 3 has no row"),
        ("3,7,30", "2,7,30", "stage 2 has several rows"),
        ("3,7,30", "Total,7,30", "a row of totals"),
        ("40,80,,", "40,80,50,30", "line 3: give either `backward`, or both"),
        ("memory_limit (GB)", "memory_limit", "`memory_limit` has no unit"),
        ("link_to_next_us", "p2p (us)", "`p2p (us)` may give the delay to the next stage"),
        ("load (ms)", "load", "`load` has no unit, though `forward (ms)` has one"),
        ("link_to_next_us", "latency (us)", "`latency (us)` may give the delay to the next stage"),
        ("link_to_next_us", "send_time", "`send_time` may give the delay to the next stage"),
        ("slowdown", "relative speed", "`relative speed` may give the GPU's slowdown"),
        ("5,500,3", "5,,3", "the last stage has a `link` and the first has none"),
        ("10,,0,2", "10,,9,2", "stages 1 and 2 share a GPU"),
    ] {
        assert_refused(parse_step(&STEP.replace(good, bad), None), complaint);
    }
    assert_refused(
        parse_step("forward,backward\n1,2", None),
        "the number of microbatches is not known",
    );
    assert_refused(parse_step("gpu,forward,backward\nA100,1,2", Some(1)), "`gpu` is \"A100\"");
    assert_refused(parse_step("forward,backward", Some(1)), "the table has no stages");
}

#[test]
fn a_step_is_read_as_people_and_scripts_write_it() {
    let clean = parse_step("forward,backward,link\n1,2,0.5\n3,4,0.5\n5,6,", Some(4)).unwrap();
    for table in [
        "stage,device,F,B,link,bs,ws\nStage 2,cuda:2,5,6,N/A,8,3\nStage 0,cuda:0,1,2,0.5,8,3\nStage 1,cuda:1,3,4,0.5,8,3",
        "node,local_rank,forward_latency_s,backward,link_latency,memory_limit\nb,0,1,2,0.5,inf\nb,1,3,4,0.5,–\na,0,5,6,NA,unlimited",
    ] {
        assert_eq!(parse_step(table, Some(4)).as_ref(), Ok(&clean), "{table}");
    }
}

#[test]
fn layers_keep_the_order_of_the_model_or_are_refused() {
    let of_times = |times: &[f64]| {
        Layers::new(times.iter().map(|&time| Stage::of_forward(time).with_backward(time))).unwrap()
    };
    let sorted_by_name = "layer,forward,backward\nh.10,3,3\nh.8,1,1\nh.9,2,2";
    assert_eq!(parse_layers(sorted_by_name).unwrap(), of_times(&[1.0, 2.0, 3.0]));
    assert_refused(parse_layers(&format!("{sorted_by_name}\nhead,4,4")), "sorted by name");
    let named = |[a, b, c]: [&str; 3]| {
        parse_layers(&format!("layer,forward,backward\n{a},1,1\n{b},2,2\n{c},3,3"))
    };
    for widths in [["fc1024", "fc512", "fc256"], ["input", "dense_128", "dense_64"]] {
        assert_eq!(named(widths).unwrap(), of_times(&[1.0, 2.0, 3.0]));
    }
    assert_refused(named(["dec3", "dec2", "dec1"]), "count down");
    let repeating = "layer,forward,backward\nfc1,1,1\nfc2,2,2\nfc1,3,3";
    assert_eq!(parse_layers(repeating).unwrap(), of_times(&[1.0, 2.0, 3.0]));

    let grouped = "layer,copies,forward,backward,parameter_count\nembedding,,1,1,9\nblock,3,2,2,9\nhead,1,4,4,9";
    assert_eq!(parse_layers(grouped).unwrap(), of_times(&[1.0, 2.0, 2.0, 2.0, 4.0]));
    for name in ["count", "repeats", "num_layers"] {
        assert_refused(
            parse_layers(&grouped.replace("copies", name)),
            "the number of equal layers",
        );
    }
    assert_refused(parse_layers(&grouped.replace("block,3", "block,1023")), "1024");
}

#[test]
fn layers_are_read_by_kind_in_the_order_of_their_numbers() {
    let table = "model,gpu,layer,fwd_ms,bwd_ms\nbig,A100,1,2,4\nbig,a100,0,1,3\nbig,V100,0,5,6\nbig,V100,1,7,8\nsmall,V100,0,1,1";
    let layer = |forward: f64, backward: f64| {
        Stage::of_forward(forward / 1e3).with_backward(backward / 1e3)
    };
    let kinds = [
        ("A100", [layer(1.0, 3.0), layer(2.0, 4.0)]),
        ("V100", [layer(5.0, 6.0), layer(7.0, 8.0)]),
    ];
    let big = Columns::default().only_rows("model", "big");
    assert_eq!(big.parse_layers(table).unwrap(), Layers::by_kind(kinds).unwrap());
    assert_refused(parse_layers(table), "V100: layer 0 has several rows");
    assert_refused(
        big.parse_layers(&table.replace("big,V100,1,7,8\n", "")),
        "the first kind has 2",
    );

    let named =
        parse_layers("layer,forward (ms),backward (ms)\nmlp,2,4\nattention,1,3\nmlp,2,4").unwrap();
    assert_eq!(named, Layers::new([layer(2.0, 4.0), layer(1.0, 3.0), layer(2.0, 4.0)]).unwrap());
}

#[test]
fn a_profile_may_mix_whole_and_split_backward_passes() {
    let table = "stage,instruction,frequency,time,energy\n0,F,1000,1,10\n0,W,1000,2,20\n\
        1,forward,1000,1,10\n1,Backward Input,1000,3,30\n1,backward_weight,1000,2,20\n2,forward,1000,1,10\n2,backward,1000,4,40";
    let pass = |seconds: f64| {
        Profile::from_hertz_seconds_and_joules([(1e9, seconds, 10.0 * seconds)]).unwrap()
    };
    let forward = Stage::of_forward(pass(1.0));
    let stages = parse_profiled_stages(table).unwrap();
    assert_eq!(stages[0], forward.clone().with_input_gradient(0.0).with_weight_gradient(pass(2.0)));
    assert_eq!(stages[1].cost(PassKind::Backward), Some(pass(5.0).into()));
    assert_eq!(stages[2], forward.with_backward(pass(4.0)));
    assert_refused(parse_stages(table), "read_profiled_stages");
    assert_refused(
        parse_profiled_stages(&table.replace("Backward Input", "B")),
        "stage 1 has both",
    );
    assert_refused(
        parse_profiled_stages(&table.replace("1,backward_weight,1000,2,20\n", "")),
        "its weight gradient",
    );
}

#[test]
fn an_order_is_read_as_pytorch_dumps_it_and_as_spreadsheets_save_it() {
    let clean = "0F0,0F1,0I0,0W0,0B1\n1F0,1B0,1F1,1B1\n";
    for text in [
        clean,
        "0UNSHARD,0F0,0SEND_F0,,(0F1;0I0)OVERLAP_F_B,0W0,0RECV_B1,0B1,0REDUCE_GRAD,0RESHARD\r\n,1F0,1B0,1F1,1B1\r\n",
        "\u{feff}sep=;\nOur order;;\n\"0f0\"; 0F1;0I0;0W0;0B1\n;;;;\n1F0\t1B0\t1F1\t1B1",
        ",0,1,2,3,4\n0,0F0,0F1,0I0,0W0,0B1\n1,1F0,1B0,1F1,1B1,",
        "```\nRank 0: [0F0, 0F1, None, 0I0, 0W0, 0B1]\nRank 1: [None, 1F0, 1B0, 1F1, 1B1]\n```",
        "| GPU | steps |\n|---|---|\n| gpu0 | 0F0 0F1 0I0 0W0 0B1 |\n| gpu1 | - 1F0 1B0 1F1 1B1 |",
    ] {
        assert_eq!(parse_order(text).unwrap().to_csv(), clean);
    }
    assert_refused(parse_order("0F0,0B0\r\n1F0,1X0"), "line 2: `pass` is \"1X0\"");
    assert_refused(parse_order("0F0,0B"), "`pass` is \"0B\"");
    assert_refused(parse_order("rank,passes\n"), "no pass was found");
}
