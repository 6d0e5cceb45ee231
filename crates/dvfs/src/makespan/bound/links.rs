//! Floors from the bytes that must cross a node's way in or out, when transfers share it.
//!
//! Each input of a task is either made on the task's node, which takes that node's time, or crosses its way in. However the
//! inputs are divided, one of the two takes long, and that raises the task's head. Its outputs raise its tail in the same way.

use itertools::Itertools;

use super::paths::Paths;
use crate::graph::flat::Flat;
use crate::graph::limits::ROUNDING;
use crate::makespan::neighbours::{Direction, Neighbours};
use crate::makespan::platform::Platform;

/// An input or an output of a task. Its *partners* are the writer of the input, or the readers of the output.
#[derive(Clone, Copy)]
struct Exchange {
    /// The partners' time on the fastest node, and the file's time through the fastest way.
    local_seconds: f64,
    crossing_seconds: f64,
    /// The least head of the partners, and their least end. For an output, time runs backwards.
    start: f64,
    end: f64,
}

/// A floor on the makespan, and the paths that it comes from.
pub(crate) fn floor_with_sharing(neighbours: &Neighbours, flat: &Flat) -> (f64, Paths) {
    let (platform, paths) = (neighbours.platform, paths_with_sharing(neighbours, flat));
    let [heads, tails] = &paths.margins;
    let through = |task: usize| heads[task] + paths.seconds[task] + tails[task];
    let floor = paths.floor(platform).max(forced_crossings(platform, flat, &paths));
    ((0..flat.tasks()).map(through).fold(floor, f64::max), paths)
}

/// The longest paths, with heads and tails that allow for the sharing of the ways.
fn paths_with_sharing(neighbours: &Neighbours, flat: &Flat) -> Paths {
    let (mut paths, node_seconds) =
        (Paths::new(neighbours), least_node_seconds(neighbours.platform));
    // By partner: how many of the present task's files it has. The partner's time is divided among those files.
    let mut file_counts = vec![0.0; flat.tasks()];
    for (side, direction) in [Direction::Forwards, Direction::Backwards].into_iter().enumerate() {
        let is_input = direction == Direction::Forwards;
        let way = |node| if is_input { flat.way_in(node) } else { flat.way_out(node) };
        let fastest_way = (0..flat.nodes()).map(way).fold(0.0, f64::max);
        let partners = |file: usize| {
            let readers = if is_input { &[] } else { flat.readers(file) };
            readers.iter().map(|&reader| reader as usize).chain(is_input.then(|| flat.writer(file)))
        };
        let (margins, seconds) = (&mut paths.margins[side], &paths.seconds);
        for task in neighbours.tasks(direction) {
            let mut files = match is_input {
                true => flat.inputs(task).iter().map(|input| input.file as usize).collect_vec(),
                false => flat.outputs(task).iter().map(|&file| file as usize).collect_vec(),
            };
            files.retain(|&file| !flat.readers(file).is_empty());
            files
                .iter()
                .flat_map(|&file| partners(file))
                .for_each(|other| file_counts[other] += 1.0);
            let exchange = |&file: &usize| Exchange {
                local_seconds: partners(file)
                    .map(|other| node_seconds[other] / file_counts[other])
                    .sum(),
                crossing_seconds: flat.bytes(file) / fastest_way,
                start: partners(file).map(|other| margins[other]).fold(f64::INFINITY, f64::min),
                end: partners(file)
                    .map(|other| margins[other] + seconds[other])
                    .fold(f64::INFINITY, f64::min),
            };
            let mut margin = least_margin(files.iter().map(exchange).collect());
            for other in files.iter().flat_map(|&file| partners(file)) {
                (file_counts[other], margin) = (0.0, margin.max(margins[other] + seconds[other]));
            }
            margins[task] = margins[task].max(margin);
        }
    }
    paths
}

/// By task: its least time if it could use all the hosts of a node at once.
fn least_node_seconds(platform: &Platform) -> Vec<f64> {
    let mut capacities = vec![0.0; platform.instance.nodes()];
    for host in 0..platform.hosts() {
        capacities[platform.node(host)] +=
            platform.uniform_cycles().map_or(1.0, |_| platform.cycles_per_second(host));
    }
    let largest = capacities.into_iter().fold(0.0, f64::max);
    let work = platform.uniform_cycles().map_or_else(|| platform.least_seconds(), Vec::from);
    work.into_iter().map(|work| work / largest).collect()
}

/// The least head or tail that these files allow. One file that can start early weakens the floor for all, so the half
/// that starts later is tried on its own too, then the later quarter, and so on.
fn least_margin(mut exchanges: Vec<Exchange>) -> f64 {
    let mut margin = 0.0_f64;
    while exchanges.len() > 1 {
        margin = margin.max(best_division(&mut exchanges));
        exchanges.sort_by(|a, b| b.start.total_cmp(&a.start));
        exchanges.truncate(exchanges.len() / 2);
    }
    margin * (1.0 - ROUNDING)
}

/// The least time by which every file is either made locally or has crossed, if a file could be split between the two.
fn best_division(exchanges: &mut [Exchange]) -> f64 {
    // A file that takes no time either way gives NaN, which sorts to one end and does no harm there.
    let gain = |exchange: &Exchange| exchange.crossing_seconds / exchange.local_seconds;
    exchanges.sort_by(|a, b| gain(a).total_cmp(&gain(b)));
    let least =
        |time: fn(&Exchange) -> f64| exchanges.iter().map(time).fold(f64::INFINITY, f64::min);
    // All files start out local, and those that gain least from that cross instead, until the way is done last.
    let mut node_done = least(|exchange| exchange.start)
        + exchanges.iter().map(|exchange| exchange.local_seconds).sum::<f64>();
    let mut way_done = least(|exchange| exchange.end);
    for &Exchange { local_seconds, crossing_seconds, .. } in &*exchanges {
        if way_done >= node_done {
            break;
        }
        let share = ((node_done - way_done) / (local_seconds + crossing_seconds)).min(1.0);
        (node_done, way_done) =
            (node_done - share * local_seconds, way_done + share * crossing_seconds);
    }
    way_done
}

/// The floor from tasks that can run on only one node: the files between such tasks must cross every channel on their way.
fn forced_crossings(platform: &Platform, flat: &Flat, paths: &Paths) -> f64 {
    let Some(network) = flat.graph().network() else { return 0.0 };
    let nodes = only_nodes(platform);
    // By channel: the least start of such a transfer, the time of all of them, and the least time that follows one.
    let mut loads =
        network.channel_speeds().map(|_| (f64::INFINITY, 0.0, f64::INFINITY)).collect_vec();
    let speeds = network.channel_speeds().collect_vec();
    for file in 0..flat.files() {
        let (writer, Some(from)) = (flat.writer(file), nodes[flat.writer(file)]) else { continue };
        let readers = flat.readers(file).iter().map(|&reader| reader as usize);
        let remote =
            readers.filter_map(|reader| Some((nodes[reader].filter(|&to| to != from)?, reader)));
        for (to, reader) in remote.sorted_unstable().dedup_by(|a, b| a.0 == b.0) {
            for channel in network.channels(from, to) {
                let (start, seconds, after) = &mut loads[channel];
                *start = start.min(paths.margins[0][writer] + paths.seconds[writer]);
                *seconds += flat.bytes(file) / speeds[channel];
                *after = after.min(paths.seconds[reader] + paths.margins[1][reader]);
            }
        }
    }
    let ends = loads.into_iter().map(|(start, seconds, after)| start + seconds + after);
    ends.filter(|end| end.is_finite()).fold(0.0, f64::max) * (1.0 - ROUNDING)
}

/// By task: its node, if it can run on only one.
fn only_nodes(platform: &Platform) -> Vec<Option<usize>> {
    if platform.uniform_cycles().is_some() {
        return vec![None; platform.tasks()];
    }
    let mut class_nodes =
        platform.classes.iter().map(|class| Some(platform.node(class.first_host))).collect_vec();
    for (host, &class) in platform.class_of.iter().enumerate() {
        class_nodes[class].take_if(|node| *node != platform.node(host));
    }
    let only_node = |task| {
        let classes = platform.classes.iter().zip(&class_nodes);
        let usable =
            classes.filter(|(class, _)| platform.seconds(task, class.first_host).is_finite());
        usable.map(|(_, &node)| node).all_equal_value().ok().flatten()
    };
    (0..platform.tasks()).map(only_node).collect()
}
