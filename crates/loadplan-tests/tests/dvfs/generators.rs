//! Each knob of `Generator`, measured on what it makes.

use dvfs::generate::{
    Generator, Shape, gauss_jordan_graph, lu_graph, random_graph, thesis_mapping,
};
use dvfs::{Costs, Error, Scheduler, TaskGraph, check_makespan};
use itertools::{Itertools, iproduct};

use crate::support::assert_close;

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

fn ratio(values: impl IntoIterator<Item = f64>) -> f64 {
    let (least, most) = values.into_iter().minmax().into_option().unwrap();
    most / least
}

fn times(costs: &Costs, task: usize) -> impl Iterator<Item = f64> {
    (0..costs.processors().len()).map(move |processor| costs.seconds(task, processor).unwrap())
}

fn pairs(graph: &TaskGraph) -> Vec<(usize, usize)> {
    graph.edges().map(|edge| (edge.parent(), edge.child())).collect()
}

/// For each task, the most edges on a path to it.
fn depths(graph: &TaskGraph) -> Vec<usize> {
    let mut depths = vec![0; graph.tasks().len()];
    for &task in graph.topological_order() {
        depths[task] =
            graph.edges_into(task).map(|edge| depths[edge.parent()] + 1).max().unwrap_or(0);
    }
    depths
}

fn layer_sizes(graph: &TaskGraph) -> Vec<usize> {
    depths(graph).into_iter().sorted().dedup_with_count().map(|(count, _)| count).collect()
}

fn graph_of(generator: Generator) -> TaskGraph {
    generator.generate(1).unwrap().graph().clone()
}

#[test]
fn the_ccr_is_met_in_every_instance() {
    let settings = [(0.0, 1.0, 1.0), (1.0, 1.0, 1.0), (0.0, 8.0, 5.0), (2.0, 3.0, 100.0)];
    for (seed, (shape, ccr, (beta, speeds, links))) in
        iproduct!(Shape::all(), [0.0, 0.1, 10.0], settings).enumerate()
    {
        let generator = Generator::new(shape, 40).with_ccr(ccr).with_heterogeneity(beta);
        let costs = generator
            .with_speed_ratio(speeds)
            .with_link_ratio(links)
            .generate(seed as u64)
            .unwrap();
        let tasks = 0..costs.graph().tasks().len();
        assert_close(mean(tasks.clone().flat_map(|task| times(&costs, task))), 1.0);
        let edges = tasks.flat_map(|task| costs.children(task).unwrap());
        let delays = edges.cartesian_product((0..4).permutations(2).collect_vec());
        assert_close(mean(delays.map(|(edge, ends)| edge.delay(ends[0], ends[1]).unwrap())), ccr);
        let heft = Scheduler::Heft.map_costs(&costs).unwrap();
        assert_close(
            check_makespan(costs.graph(), costs.processors(), heft.schedule(), 0.0).unwrap(),
            heft.makespan(),
        );
    }
}

#[test]
fn processors_and_links_differ_as_asked() {
    let generator = Generator::new(Shape::Layered, 50).with_processors(40);
    for beta in [0.0, 0.1, 1.0, 1.5] {
        let costs = generator.with_heterogeneity(beta).generate(1).unwrap();
        let widest = (0..50).map(|task| ratio(times(&costs, task))).fold(0.0, f64::max);
        let limit = (2.0 + beta) / (2.0 - beta);
        assert!((0.95 * limit..=limit).contains(&widest), "{widest} for {limit}");
    }
    let costs = generator
        .with_heterogeneity(0.0)
        .with_speed_ratio(7.0)
        .with_link_ratio(3.0)
        .generate(1)
        .unwrap();
    (0..50).for_each(|task| assert_close(ratio(times(&costs, task)), 7.0));
    assert_close(
        ratio(
            costs.graph().links().unwrap().concat().into_iter().filter(|speed| speed.is_finite()),
        ),
        3.0,
    );
}

#[test]
fn layers_have_their_width_and_regularity() {
    for (width, regularity) in iproduct!([1.0, 2.5, 20.0, 1000.0], [0.0, 0.5, 1.0]) {
        let sizes = layer_sizes(&graph_of(
            Generator::new(Shape::Layered, 1000).with_width(width).with_regularity(regularity),
        ));
        assert_eq!(mean(sizes.iter().map(|&size| size as f64)), width);
        let furthest = sizes.iter().map(|&size| (size as f64 - width).abs()).fold(0.0, f64::max);
        let allowed = (1.0 - regularity) * width;
        assert!(
            furthest <= allowed + 1.0 && (width != 20.0 || furthest >= 0.8 * allowed),
            "{sizes:?}"
        );
    }
}

#[test]
fn layers_have_their_density_degree_and_jump() {
    let even = Generator::new(Shape::Layered, 110).with_width(11.0).with_regularity(1.0);
    for (generator, parents) in [
        (even, 3.0),
        (even.with_density(0.0), 1.0),
        (even.with_density(0.3), 4.0),
        (even.with_density(1.0), 11.0),
        (even.with_degree(5.0).with_jump(3), 5.0),
        (even.with_degree(50.0), 11.0),
    ] {
        let edges = pairs(&graph_of(generator));
        assert!(edges.iter().all_unique());
        assert_eq!(edges.len() as f64 / 99.0, parents);
    }
    for jump in [1, 2, 5] {
        let graph = graph_of(even.with_jump(jump));
        let depths = depths(&graph);
        assert_eq!(
            pairs(&graph).iter().map(|&(parent, child)| depths[child] - depths[parent]).max(),
            Some(jump)
        );
    }
}

#[test]
fn the_regular_shapes_are_the_known_ones() {
    let of = |shape, tasks| pairs(&graph_of(Generator::new(shape, tasks)));
    assert_eq!(of(Shape::OutTree, 5), [(0, 1), (0, 2), (1, 3), (1, 4)]);
    assert_eq!(of(Shape::InTree, 5), [(0, 3), (1, 3), (2, 4), (3, 4)]);
    assert_eq!(
        layer_sizes(&graph_of(Generator::new(Shape::OutTree, 40).with_degree(3.0))),
        [1, 3, 9, 27]
    );
    assert_eq!(
        layer_sizes(&graph_of(Generator::new(Shape::ForkJoin, 13).with_width(5.0))),
        [1, 5, 1, 5, 1]
    );
    assert_eq!(of(Shape::Lu, 9), pairs(&lu_graph(3, 1).unwrap()));
    // POTRF, two TRSMs, SYRK, SYRK, GEMM; POTRF, TRSM, SYRK; POTRF.
    let three_tiles = [
        (0, 1),
        (0, 2),
        (1, 3),
        (2, 4),
        (2, 5),
        (1, 5),
        (3, 6),
        (6, 7),
        (5, 7),
        (7, 8),
        (4, 8),
        (8, 9),
    ];
    assert_eq!(of(Shape::Cholesky, 10), three_tiles);
    let six_tiles = graph_of(Generator::new(Shape::Cholesky, 83).with_heterogeneity(0.0));
    assert_eq!((six_tiles.tasks().len(), six_tiles.edges().len()), (56, 105));
    // The whole factorization takes t³ times the operations of one POTRF.
    assert_close(six_tiles.total_cycles() / six_tiles.tasks()[0].cycles(), 216.0);

    let fft = graph_of(Generator::new(Shape::Fft, 39));
    assert_eq!(layer_sizes(&fft), [1, 2, 4, 8, 8, 8, 8]);
    for output in 31..39 {
        let inputs = (0..3).fold(vec![output], |tasks, _| {
            tasks.iter().flat_map(|&task| fft.edges_into(task)).map(|edge| edge.parent()).collect()
        });
        assert_eq!(inputs.into_iter().sorted().collect_vec(), (7..15).collect_vec());
    }
}

#[test]
fn every_small_size_can_be_made() {
    for (shape, tasks) in iproduct!(Shape::all(), 1..=30) {
        let Ok(costs) = Generator::new(shape, tasks).with_processors(1 + tasks % 3).generate(7)
        else {
            assert!(shape == Shape::ForkJoin && tasks < 3, "{shape} {tasks}");
            continue;
        };
        let is_exact =
            matches!(shape, Shape::Layered | Shape::InTree | Shape::OutTree | Shape::ForkJoin);
        assert!((if is_exact { tasks } else { 1 }..=tasks).contains(&costs.graph().tasks().len()));
    }
}

#[test]
fn a_knob_changes_only_what_it_is_about() {
    let generator = Generator::new(Shape::Layered, 30);
    let (plain, chatty) = (graph_of(generator), graph_of(generator.with_ccr(4.0)));
    assert_eq!(plain.tasks(), chatty.tasks());
    assert!(plain.edges().map(|edge| edge.with_bytes(4.0 * edge.bytes())).eq(chatty.edges()));
    assert!(
        plain.edges().eq(graph_of(generator.with_processors(9).with_heterogeneity(0.0)).edges())
    );
    assert_ne!(generator.generate(1), generator.generate(2));
}

#[test]
fn a_knob_out_of_range_is_refused_by_name() {
    let layered = Generator::new(Shape::Layered, 100);
    for (generator, knob) in [
        (layered.with_tasks(0), "tasks"),
        (layered.with_tasks(usize::MAX), "tasks"),
        (layered.with_processors(0), "processors"),
        (layered.with_ccr(-1.0), "ccr"),
        (layered.with_ccr(f64::NAN), "ccr"),
        (layered.with_ccr(1e-300), "ccr"),
        (layered.with_heterogeneity(2.1), "heterogeneity"),
        (layered.with_tasks(1_000_000).with_processors(51), "heterogeneity"),
        (layered.with_speed_ratio(0.5), "speed_ratio"),
        (layered.with_processors(1).with_speed_ratio(2.0), "speed_ratio"),
        (layered.with_processors(2).with_link_ratio(2.0), "link_ratio"),
        (layered.with_width(0.5), "width"),
        (layered.with_width(101.0), "width"),
        (layered.with_density(1.5), "density"),
        (layered.with_tasks(100_000).with_density(1.0), "density"),
        (layered.with_density(0.5).with_degree(2.0), "degree"),
        (layered.with_regularity(f64::INFINITY), "regularity"),
        (layered.with_jump(0), "jump"),
        (Generator::new(Shape::InTree, 9).with_degree(2.5), "degree"),
        (Generator::new(Shape::Fft, 9).with_width(2.0), "width"),
        (Generator::new(Shape::ForkJoin, 9).with_density(0.5), "density"),
    ] {
        let Err(Error::Input(error)) = generator.generate(1) else { panic!("{generator:?}") };
        assert_eq!(error.field(), knob);
    }
}

fn digest(numbers: impl IntoIterator<Item = f64>) -> u32 {
    let mix = |sum: u64, number: f64| {
        (sum ^ number.to_bits()).wrapping_mul(0x100_0000_01b3).rotate_left(29)
    };
    numbers.into_iter().fold(0, mix) as u32
}

fn numbers(graph: &TaskGraph) -> Vec<f64> {
    let edges = graph.edges().flat_map(|edge| {
        [edge.parent() as f64, edge.child() as f64, graph.delay_seconds(&edge), edge.bytes()]
    });
    graph.tasks().iter().map(|task| task.cycles()).chain(edges).collect()
}

/// The digests are those of release 0b31d92.
#[test]
fn the_graphs_of_the_thesis_stay_as_released() {
    let over_seeds = |make: fn(usize, u64) -> Result<TaskGraph, Error>| {
        digest(
            iproduct!([1, 2, 9, 40], 0..5)
                .flat_map(|(size, seed)| numbers(&make(size, seed).unwrap())),
        )
    };
    let mappings = (0..5).map(|seed| thesis_mapping(random_graph, 4, seed).unwrap().makespan());
    assert_eq!(
        [
            over_seeds(random_graph),
            over_seeds(lu_graph),
            over_seeds(gauss_jordan_graph),
            digest(mappings)
        ],
        [2964538236, 3495356821, 3368700848, 2030094060]
    );
}

#[test]
fn a_generator_and_a_seed_name_an_instance_for_good() {
    let digests = Shape::all().map(|shape| {
        let costs = Generator::new(shape, 60)
            .with_speed_ratio(3.0)
            .with_link_ratio(2.0)
            .generate(5)
            .unwrap();
        let (graph, times) = (costs.graph(), (0..10).flat_map(|task| times(&costs, task)));
        digest(numbers(graph).into_iter().chain(times).chain(graph.links().unwrap().concat()))
    });
    assert_eq!(
        digests.collect_vec(),
        [
            1307378071, 157611606, 700596473, 3146710058, 2530390694, 3143307803, 1773385081,
            2152266816
        ]
    );
}
