//! Nodes, shared links, files and release times: against brute force, the checker's own replay, and times worked out by hand.

use std::time::Duration;

use dvfs::flat::Flat;
use dvfs::*;
use itertools::Itertools;
use proptest::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{any_problem, assert_at_most, assert_close, cases, every_mapping};

/// Any problem, to which each new setting is added or not by chance.
fn problem(tasks: usize, processors: usize) -> impl Strategy<Value = (TaskGraph, Vec<Processor>)> {
    (any_problem(tasks, processors), any::<u64>()).prop_map(|((graph, processors), seed)| {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let [has_starts, has_free_times, has_files] =
            [0.4, 0.4, 0.7].map(|chance| rng.random_bool(chance));
        let tasks = graph
            .tasks()
            .iter()
            .map(|task| task.clone().with_earliest_start(amount_if(has_starts, rng)))
            .collect_vec();
        let late = |processor: Processor| {
            processor.with_free_from(amount_if(has_free_times, rng)).unwrap()
        };
        let processors = processors.into_iter().map(late).collect_vec();
        if rng.random_bool(0.15) {
            return (graph.with_tasks(tasks).unwrap(), processors);
        }
        let (mut edges, mut files) =
            (graph.edges().map(|edge| edge.with_bytes(0.0)).collect_vec(), Vec::new());
        for writer in (0..tasks.len()).flat_map(|task| [task; 2]).filter(|_| has_files) {
            let children = edges.iter().filter(|edge| edge.parent() == writer).map(Edge::child);
            let readers = children.filter(|_| rng.random_bool(0.6)).collect_vec();
            files.push(File::new(writer, readers).with_bytes(amount_if(true, rng)));
        }
        for edge in &mut edges {
            let carries = |file: &File| {
                file.writer() == edge.parent() && file.readers().contains(&edge.child())
            };
            *edge = edge.with_bytes(amount_if(!files.iter().any(carries), rng));
        }
        let graph = TaskGraph::new(tasks, edges).unwrap().with_files(files).unwrap();
        (graph.with_network(network(processors.len(), rng)), processors)
    })
}

/// Often 0 or a whole number, so that events coincide.
fn amount_if(is_wanted: bool, rng: &mut Xoshiro256PlusPlus) -> f64 {
    let amounts = [0.0, 1.0, 2.0, rng.random_range(0.0..6.0), rng.random_range(0.0..1.0)];
    if is_wanted { amounts[rng.random_range(0..5)] } else { 0.0 }
}

fn speed(rng: &mut Xoshiro256PlusPlus) -> f64 {
    [1.0, 1.0, 2.0, rng.random_range(0.3..5.0), rng.random_range(0.3..5.0), f64::INFINITY]
        [rng.random_range(0..6)]
}

fn network(processors: usize, rng: &mut Xoshiro256PlusPlus) -> Network {
    let count = rng.random_range(processors.div_ceil(2)..=processors);
    let node = |index| {
        let node = Node::of_processors((index..processors).step_by(count));
        match rng.random_bool(0.5) {
            true => node.with_bytes_per_second_in(speed(rng)).with_bytes_per_second_out(speed(rng)),
            false => node,
        }
    };
    let nodes = (0..count).map(node).collect_vec();
    let network = match rng.random_range(0..3) {
        0 => Network::of_speed(nodes, speed(rng)),
        1 => Network::of_links(
            nodes,
            (0..count).map(|_| (0..count).map(|_| speed(rng)).collect_vec()),
        ),
        _ => Network::of_routes(nodes, [speed(rng), speed(rng)], |_, _| {
            let route = Route::through((0..2).filter(|_| rng.random_bool(0.6)));
            route.with_bytes_per_second(speed(rng)).with_latency_seconds(amount_if(true, rng) / 4.0)
        }),
    };
    if rng.random_bool(0.7) { network.unwrap() } else { network.unwrap().without_sharing() }
}

/// The plan, once the checker and a mapping of the same orders have confirmed its makespan.
#[track_caller]
fn confirmed(best: Result<Solution<Mapping>, Error>) -> Solution<Mapping> {
    let best = best.unwrap();
    let (graph, processors) = (best.plan().graph(), best.plan().processors());
    assert_close(
        check_makespan(graph, processors, best.plan().schedule(), 0.0).unwrap(),
        best.objective(),
    );
    let again = Mapping::new(graph, processors, best.plan().orders().to_vec()).unwrap();
    assert_eq!((again.makespan(), again.transfers()), (best.objective(), best.plan().transfers()));
    best
}

/// The mapping with one transfer at a time, each just before the first task that needs it. That can beat sending at once.
fn with_one_transfer_at_a_time(mapping: &Mapping) -> Schedule {
    let (flat, eager) =
        (Flat::new(mapping.graph(), mapping.processors()).unwrap(), mapping.schedule());
    let (mut spells, mut transfers) = (eager.spells().to_vec(), Vec::<Transfer>::new());
    let mut turns =
        mapping.orders().iter().map(|order| order.iter().copied().peekable()).collect_vec();
    let (mut ends, mut free) = (
        vec![None; flat.tasks()],
        (0..flat.processors()).map(|index| flat.free_from(index)).collect_vec(),
    );
    for processor in (0..flat.processors()).cycle().take(flat.tasks() * flat.processors()) {
        let is_ready = |&task: &usize| {
            flat.inputs(task).iter().all(|input| ends[flat.writer(input.file as usize)].is_some())
        };
        let Some(task) = turns[processor].next_if(is_ready) else { continue };
        let (to, mut start) =
            (flat.node_of(processor), free[processor].max(flat.earliest_start(task)));
        for input in flat.inputs(task) {
            let (file, writer) = (input.file as usize, flat.writer(input.file as usize));
            let (from, written): (_, f64) =
                (flat.node_of(mapping.assignment()[writer]), ends[writer].unwrap());
            let wanted = flat.transfer(file).to_node(to);
            let is_wanted = |other: &&Transfer| other.starting_at(0.0).lasting(0.0) == wanted;
            if from != to
                && flat.bytes(file) > 0.0
                && !transfers.iter().any(|other| is_wanted(&other))
            {
                let seconds =
                    flat.latency(from, to) + flat.bytes(file) / flat.bytes_per_second(from, to);
                transfers.push(
                    wanted
                        .starting_at(transfers.last().map_or(0.0, Transfer::end).max(written))
                        .lasting(seconds),
                );
            }
            let arrival = transfers.iter().find(is_wanted).map_or(written, Transfer::end);
            start = start.max(arrival + if from == to { 0.0 } else { input.delay });
        }
        spells[task] = spells[task].starting_at(start);
        (ends[task], free[processor]) = (Some(spells[task].end()), spells[task].end());
    }
    Schedule::new(spells).with_transfers(transfers)
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn tiny_graphs_agree_with_brute_force((graph, processors) in problem(5, 3)) {
        let mappings = every_mapping(&graph, &processors);
        let optimum = mappings.iter().map(Mapping::makespan).fold(f64::INFINITY, f64::min);
        let staggered = |mapping| check_makespan(&graph, &processors, with_one_transfer_at_a_time(mapping), 0.0).unwrap();
        let least = mappings.iter().map(staggered).fold(optimum, f64::min);
        assert_at_most(makespan_bound(&graph, &processors)?, least);
        for work in [0, 30_000, 1_000_000] {
            assert_at_most(confirmed(min_makespan(&graph, &processors, &Budget::default().with_work_limit(work))).bound(), least);
        }
        let best = confirmed(min_makespan(&graph, &processors, &Budget::default()));
        assert_at_most(best.bound(), least);
        assert_close(best.objective(), optimum);
    }

    #[test]
    fn the_checker_finds_the_same_arrivals_as_a_mapping((graph, processors) in problem(40, 7), drawn in any::<prop::sample::Index>()) {
        let mapping = Scheduler::List.map(&graph, &processors)?;
        let (spells, mut transfers) = (Schedule::new(mapping.schedule().spells().to_vec()), mapping.transfers());
        for schedule in [spells.clone(), spells.clone().with_transfers(transfers.clone())] {
            assert_close(check_makespan(&graph, &processors, schedule, 0.0)?, mapping.makespan());
        }
        let index = drawn.index(transfers.len().max(1));
        if let Some(transfer) = transfers.get_mut(index).filter(|transfer| transfer.seconds() > 1e-3) {
            *transfer = transfer.lasting(transfer.seconds() - 1e-5);
            let verdict = check_makespan(&graph, &processors, spells.with_transfers(transfers), 0.0);
            prop_assert!(verdict.unwrap_err().to_string().contains("but the links need until"));
        }
    }

    #[test]
    fn a_rounded_schedule_passes_within_its_tolerance((graph, processors) in problem(30, 5), unit in prop_oneof![Just(1e-6), Just(0.01)]) {
        let (schedule, round) = (Scheduler::List.map(&graph, &processors)?.schedule(), |time: f64| (time / unit).round() * unit);
        let spells = schedule.spells().iter().map(|spell| spell.starting_at(round(spell.start())).lasting(round(spell.seconds())));
        let transfers = schedule.transfers().iter().map(|sent| sent.starting_at(round(sent.start())).lasting(round(sent.seconds())));
        check_makespan(&graph, &processors, Schedule::new(spells.clone()), unit)?;
        check_makespan(&graph, &processors, Schedule::new(spells).with_transfers(transfers), unit)?;
    }

    #[test]
    fn more_work_never_loses_and_no_work_beats_the_schedulers((graph, processors) in problem(25, 5)) {
        let with_work = |work| confirmed(min_makespan(&graph, &processors, &Budget::default().with_work_limit(work)));
        let (quick, longer) = (with_work(0), with_work(300_000));
        for scheduler in Scheduler::all() {
            let mapping = scheduler.map(&graph, &processors)?;
            assert_close(check_makespan(&graph, &processors, mapping.schedule(), 0.0)?, mapping.makespan());
            assert_at_most(quick.objective(), mapping.makespan());
        }
        assert_at_most(longer.objective(), with_work(100_000).objective().min(quick.objective()));
        let resumed = confirmed(min_makespan_from(longer.plan(), &Budget::default().with_work_limit(0)));
        assert_at_most(resumed.objective(), longer.objective());
    }

    #[test]
    fn numbers_of_any_scale_give_a_plan_that_holds(powers in prop::collection::vec(prop_oneof![-2.0..2.0, -45.0..45.0], 24), spread in prop_oneof![Just(0.1), Just(1.0)]) {
        let n = powers.iter().map(|power: &f64| 10_f64.powf(spread * power)).collect_vec();
        let tasks = (0..6).map(|task| Task::of_seconds(n[task]).with_earliest_start(n[6] * (task % 2) as f64).pinned_to([task % 3, task / 2]));
        let files = (0..8).map(|file| File::new(file / 2, [file / 2 + 1, 5]).with_bytes(n[7 + file]));
        let nodes = single_nodes(3).zip(&n[15..]).map(|(node, &speed)| node.with_bytes_per_second_in(speed));
        let route = |from: usize, to| Route::through(0..to % 2).with_bytes_per_second(n[18 + from]).with_latency_seconds(n[21]);
        let graph = TaskGraph::new(tasks, [])?.with_files(files)?.with_network(Network::of_routes(nodes, [n[22]], route)?);
        let processors = [Processor::of_speed(n[23])?, Processor::of_speed(1.0)?, Processor::of_speed(1.0)?.with_free_from(n[0])?];
        let best = confirmed(min_makespan(&graph, &processors, &Budget::default().with_work_limit(200_000)));
        prop_assert!(best.objective().is_finite());
    }
}

#[test]
fn a_time_limit_of_zero_still_gives_a_true_plan_of_a_large_graph() -> Result<(), Error> {
    let network =
        Network::of_speed((0..64).map(|node| Node::of_processors([2 * node, 2 * node + 1])), 1.0)?;
    let (graph, budget) = (
        gather(5_000, 0.01)?.with_network(network),
        Budget::default().with_time_limit(Duration::ZERO),
    );
    let pin = |(index, task): (usize, &Task)| task.clone().pinned_to([index % 128]);
    for graph in [graph.with_tasks(graph.tasks().iter().enumerate().map(pin))?, graph] {
        confirmed(min_makespan(&graph, &cores(128), &budget));
    }
    Ok(())
}

#[test]
fn a_stencil_is_cut_into_strips() -> Result<(), Error> {
    // Each of 10 steps on 32 cells reads the cell and its two neighbours from the step before.
    let readers = |task: usize| (task % 32).saturating_sub(1)..32.min(task % 32 + 2);
    let file = |task: usize| {
        File::new(task, readers(task).map(|cell| task / 32 * 32 + 32 + cell)).with_bytes(1.0)
    };
    let network =
        Network::of_speed((0..4).map(|node| Node::of_processors([2 * node, 2 * node + 1])), 1.0)?;
    let graph = TaskGraph::new(vec![Task::of_seconds(1.0); 320], [])?
        .with_files((0..288).map(file))?
        .with_network(network);
    let best =
        confirmed(min_makespan(&graph, &cores(8), &Budget::default().with_work_limit(5_000_000)));
    assert!(best.gap() <= 0.1, "{best}");
    Ok(())
}

fn cores(count: usize) -> Vec<Processor> {
    vec![Processor::of_speed(1.0).unwrap(); count]
}

fn single_nodes(count: usize) -> impl Iterator<Item = Node> {
    (0..count).map(|index| Node::of_processors([index]))
}

/// The arrival of each (source, target, bytes), which all start at time 0.
fn arrivals(network: Network, flows: &[(usize, usize, f64)]) -> Result<Vec<f64>, Error> {
    let edges = flows
        .iter()
        .enumerate()
        .map(|(index, flow)| Edge::new(index, flows.len() + index).with_bytes(flow.2));
    let nodes =
        flows.iter().map(|flow| flow.0).chain(flows.iter().map(|flow| flow.1)).collect_vec();
    let processors = cores(network.nodes().len());
    let graph =
        TaskGraph::new(vec![Task::of_seconds(0.0); nodes.len()], edges)?.with_network(network);
    let transfers = Mapping::from_assignment(&graph, &processors, &nodes)?.transfers();
    Ok(transfers.iter().sorted_by_key(|transfer| transfer.edge()).map(Transfer::end).collect())
}

#[test]
fn a_transfer_takes_what_slower_ones_leave() -> Result<(), Error> {
    // Node 3's way in gives its three transfers 2 each, so the other transfer from node 0 gets 4.
    let flows = [(0, 3, 8.0), (1, 3, 8.0), (2, 3, 8.0), (0, 1, 22.0)];
    assert_eq!(arrivals(Network::of_speed(single_nodes(4), 6.0)?, &flows)?, [4.0, 4.0, 4.0, 5.0]);
    // The pair's own link holds two transfers to 0.5 each, and the third gets the other 3 of the way out.
    let table = [[0.0, 1.0, 4.0], [4.0; 3], [4.0; 3]];
    assert_eq!(
        arrivals(
            Network::of_links(single_nodes(3), table)?,
            &[(0, 1, 1.0), (0, 1, 2.0), (0, 2, 3.0)]
        )?,
        [2.0, 3.0, 1.0]
    );
    // The first transfer has the backbone to itself during the second's latency.
    let route = |from, _| Route::through([0]).with_latency_seconds(from as f64);
    assert_eq!(
        arrivals(Network::of_routes(single_nodes(4), [2.0], route)?, &[(0, 1, 6.0), (2, 3, 4.0)])?,
        [4.0, 5.0]
    );
    Ok(())
}

#[test]
fn a_dropped_transfer_leaves_its_share_to_the_others() -> Result<(), Error> {
    let graph = TaskGraph::new([], [])?.with_network(Network::of_speed(single_nodes(3), 2.0)?);
    let mut links = Flat::new(&graph, &cores(3))?.links();
    links.send(0.0, 7, 0, 2, 10.0);
    links.send(0.0, 8, 1, 2, 10.0);
    assert_eq!(links.arrival_by(4.0), None);
    links.cancel(4.0, 7);
    assert_eq!(links.under_way(5.0), [(8, 4.0)]);
    assert_eq!([(); 2].map(|()| links.arrival_by(f64::INFINITY)), [Some((7.0, 8)), None]);
    Ok(())
}

/// Many tasks of a second, each of which sends `bytes` to a last one.
fn gather(senders: usize, bytes: f64) -> Result<TaskGraph, Error> {
    let edges = (0..senders).map(|sender| Edge::new(sender, senders).with_bytes(bytes));
    TaskGraph::new(vec![Task::of_seconds(1.0); senders + 1], edges)
}

#[test]
fn a_gather_is_planned_and_bounded_by_the_way_in() -> Result<(), Error> {
    let graph = gather(60, 2.0)?.with_network(Network::of_speed(single_nodes(8), 1.0)?);
    let best =
        confirmed(min_makespan(&graph, &cores(8), &Budget::default().with_work_limit(5_000_000)));
    // The last task's node runs 41 senders itself, while the other 19 send for 38 s. Without sharing, 11 s would do.
    assert_close(best.objective(), 42.0);
    assert!(best.bound() > 41.0, "{best}");
    assert!(Scheduler::Heft.map(&graph, &cores(8))?.makespan() > 100.0);
    Ok(())
}

#[test]
fn heavy_data_stays_on_the_fastest_node_without_any_search() -> Result<(), Error> {
    let nodes = [0..1, 1..4, 4..6].map(Node::of_processors);
    let graph = gather(30, 100.0)?.with_network(Network::of_speed(nodes, 1.0)?);
    let best = confirmed(min_makespan(&graph, &cores(6), &Budget::default().with_work_limit(0)));
    assert_eq!((best.objective(), best.plan().transfers().len()), (11.0, 0));
    Ok(())
}

#[test]
fn pinned_tasks_are_bounded_by_their_backbone() -> Result<(), Error> {
    let tasks = (0..8).map(|processor| Task::of_seconds(1.0).pinned_to([processor]));
    let graph =
        TaskGraph::new(tasks, (0..4).map(|sender| Edge::new(sender, sender + 4).with_bytes(3.0)))?;
    let graph =
        graph.with_network(Network::of_routes(single_nodes(8), [1.0], |_, _| Route::through([0]))?);
    let best = confirmed(min_makespan(&graph, &cores(8), &Budget::default()));
    assert!(best.is_optimal() && best.objective() == 14.0, "{best}");
    Ok(())
}

#[test]
fn the_checker_names_each_broken_rule() -> Result<(), Error> {
    let tasks = [1.0, 0.0, 0.0].map(|start| Task::of_seconds(1.0).with_earliest_start(start));
    let graph = TaskGraph::new(tasks, [])?
        .with_files([1, 2].map(|reader| File::new(0, [reader]).with_bytes(2.0)))?;
    let graph = graph.with_network(Network::of_speed(single_nodes(3), 1.0)?);
    let mut processors = cores(3);
    processors[2] = processors[2].clone().with_free_from(5.0)?;
    let verdict = |starts: [f64; 3], transfers: &[Transfer]| {
        let spells = (0..3).map(|task| {
            Spell::of_task(task).on_processor(task).starting_at(starts[task]).lasting(1.0)
        });
        check_makespan(
            &graph,
            &processors,
            Schedule::new(spells).with_transfers(transfers.to_vec()),
            0.0,
        )
    };
    let sent =
        |file, start| Transfer::of_file(file).to_node(file + 1).starting_at(start).lasting(2.0);
    assert_eq!(verdict([1.0, 6.0, 6.0], &[]), Ok(7.0));
    assert_eq!(verdict([1.0, 4.0, 6.0], &[sent(0, 2.0), sent(1, 4.0)]), Ok(7.0));
    for (starts, transfers, complaint) in [
        ([0.5, 6.0, 6.0], vec![], "task 0 starts at 0.5, before its earliest start of 1"),
        ([1.0, 6.0, 4.5], vec![], "task 2 starts at 4.5, but processor 2 is free only from 5"),
        ([1.0, 4.0, 6.0], vec![], "task 1 starts at 4, but waits for task 0 until 6"),
        (
            [1.0, 9.0, 9.0],
            vec![sent(0, 2.0)],
            "the transfer of file 0 to node 1 ends at 4, but the links need until 6",
        ),
        ([1.0, 9.0, 9.0], vec![sent(0, 0.0)], "starts at 0, but its data is written at 2"),
        ([1.0, 9.0, 9.0], vec![sent(0, 8.0)], "task 1 starts at 9, but waits for task 0 until 10"),
        ([1.0, 9.0, 9.0], vec![sent(0, 4.0), sent(0, 6.0)], "repeats an earlier transfer"),
        ([1.0, 9.0, 9.0], vec![sent(0, 4.0).to_node(0)], "goes to the node that has the data"),
        ([1.0, 9.0, 9.0], vec![sent(0, 4.0).to_node(3)], "names a node that does not exist"),
        ([1.0, 9.0, 9.0], vec![sent(0, f64::NAN)], "needs a finite start"),
        ([1.0, 9.0, 9.0], vec![sent(2, 4.0)], "file 2 to node 3 names data"),
        ([1.0, 9.0, 9.0], vec![Transfer::of_edge(0)], "edge 0 to node 0 names data"),
    ] {
        let message = verdict(starts, &transfers).unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
    Ok(())
}

#[test]
fn files_become_edges_and_survive_other_tasks() -> Result<(), Error> {
    let files = [File::new(0, [2, 1, 2]).with_bytes(3.0), File::new(0, [1]).with_bytes(4.0)];
    let graph =
        TaskGraph::new([1.0; 3].map(Task::of_seconds), [Edge::new(0, 1).with_delay_seconds(0.5)])?
            .with_files(files)?;
    let edges =
        [Edge::new(0, 1).with_delay_seconds(0.5).with_bytes(7.0), Edge::new(0, 2).with_bytes(3.0)];
    assert_eq!(
        (graph.edges().collect_vec(), graph.files()[0].readers()),
        (edges.to_vec(), &[1, 2][..])
    );
    assert_eq!(graph.with_tasks(graph.tasks().to_vec())?, graph);
    assert!(graph.clone().with_files([])?.edges().all(|edge| edge.bytes() == 0.0));
    let start_of_reader = |graph: TaskGraph| {
        Ok::<_, Error>(Mapping::new(&graph, &cores(3), [[0], [1], [2]])?.full_speed_starts()[1])
    };
    let network = Network::of_speed(single_nodes(3), 1.0)?;
    assert_eq!(start_of_reader(graph.clone().with_bytes_per_second(1.0)?)?, 1.0 + 7.0 + 0.5);
    assert_eq!(start_of_reader(graph.clone().with_network(network.clone()))?, 1.0 + 10.0 + 0.5);
    assert_eq!(start_of_reader(graph.with_network(network.without_sharing()))?, 1.0 + 4.0 + 0.5);
    Ok(())
}

#[test]
fn a_timeline_shows_types_and_transfers() -> Result<(), Error> {
    let graph =
        TaskGraph::new([Task::of_seconds(1.0).with_type("align"), Task::of_seconds(1.0)], [])?;
    let nodes = [Node::of_processors([0]), Node::of_processors([1]).with_name("store")];
    let graph = graph
        .with_files([File::new(0, [1]).with_bytes(2.0).with_name("a.bam")])?
        .with_network(Network::of_speed(nodes, 1.0)?);
    let timeline = Mapping::new(&graph, &cores(2), [[0], [1]])?.timeline_with_transfers();
    let rows = timeline.rows().iter().map(|row| {
        (row.label(), row.spans()[0].kind(), row.spans()[0].name().unwrap(), row.spans()[0].end())
    });
    let expected = [
        ("node 0: processor 0", "align", "0", 1.0),
        ("store: processor 1", "compute", "1", 4.0),
        ("into store", "transfer", "a.bam", 3.0),
    ];
    assert_eq!(rows.collect_vec(), expected);
    Ok(())
}

#[test]
fn bad_input_is_named() -> Result<(), Error> {
    let of_nodes = |lists: &[&[usize]]| {
        Network::of_speed(lists.iter().map(|list| Node::of_processors(list.to_vec())), 1.0)
            .map(drop)
    };
    let routed =
        |route: Route| Network::of_routes(single_nodes(2), [1.0], |_, _| route.clone()).map(drop);
    let graph = gather(2, 5.0)?;
    let with_file = |file| graph.clone().with_files([file]).map(drop);
    let on_two = graph.clone().with_network(Network::of_speed(single_nodes(2), 1.0)?);
    for (outcome, complaint) in [
        (of_nodes(&[&[0, 1], &[1]]), "node 1: `processor` is 1; it is in node 0 already"),
        (of_nodes(&[&[0], &[2]]), "`nodes` is a list without processor 1"),
        (of_nodes(&[&[0], &[]]), "node 1: `the number of its processors` is 0"),
        (of_nodes(&[&[usize::MAX]]), "node 0: `processor` is"),
        (of_nodes(&[]), "`nodes.len()` is 0"),
        (Network::of_speed(single_nodes(usize::MAX), 1.0).map(drop), "`nodes.len()` is 2001"),
        (
            Network::of_speed([Node::of_processors(0..)], 1.0).map(drop),
            "`the number of its processors` is 10001",
        ),
        (Network::of_speed(single_nodes(2), 0.0).map(drop), "`bytes_per_second` is 0"),
        (
            Network::of_speed([Node::of_processors([0]).with_bytes_per_second_in(f64::NAN)], 1.0)
                .map(drop),
            "node 0: `bytes_per_second_in` is NaN",
        ),
        (Network::of_links(single_nodes(3), [[1.0; 2]; 2]).map(drop), "`links.len()` is 2"),
        (routed(Route::through(0..)), "the route from node 0 to node 1: `link` is 1"),
        (routed(Route::through([]).with_latency_seconds(-1.0)), "`latency_seconds` is -1"),
        (
            Network::of_routes(single_nodes(2), [-1.0], |_, _| Route::through([])).map(drop),
            "`shared_links[0]` is -1",
        ),
        (
            min_makespan(&on_two, &cores(3), &Budget::default()).map(drop),
            "`processors.len()` is 3; the nodes of the graph's network hold 2",
        ),
        (with_file(File::new(3, [])), "file 0: `writer` is 3"),
        (with_file(File::new(0, 1..)), "file 0: `reader` is 3"),
        (with_file(File::new(0, [1]).with_bytes(-1.0)), "file 0: `bytes` is -1"),
        (
            with_file(File::new(0, [2]).with_bytes(4.0)),
            "edge 0: `bytes` is 5; its files have 4 bytes",
        ),
        (with_file(File::new(2, [0])), "form a cycle"),
        (
            graph
                .clone()
                .with_files([File::new(2, [])])?
                .with_tasks(vec![Task::new(1.0); 2])
                .map(drop),
            "is 2; there are 2 tasks",
        ),
        (
            TaskGraph::new([Task::new(1.0).with_earliest_start(f64::INFINITY)], []).map(drop),
            "task 0: `earliest_start` is inf",
        ),
        (Processor::xscale().with_free_from(-1.0).map(drop), "`free_from` is -1"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
    Ok(())
}
