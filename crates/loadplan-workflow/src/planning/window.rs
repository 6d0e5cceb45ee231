//! The near tasks of a plan, as a small problem of their own.
//!
//! The live state gives the window's start: what runs, where the files are, and what is under way. The far tasks give
//! its end, through their paths to the end of the run. Times count from now, and a task's number is its position
//! among the near tasks.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::plan::Plan;
use super::topology::Topology;
use crate::state::ledger::Stage;
use crate::state::view::State;
use crate::tuning::*;

/// Stands for the free time of a processor that is running a task of the window. That task can go on only if a draft puts
/// it first on that processor.
pub(super) const OCCUPIED: f64 = -1.0;

/// The most entries in a window's tables, which then take about 200 MB.
const MOST_ENTRIES: usize = 24_000_000;

/// An arrangement of a window: the order of its tasks, and each task's processor.
#[derive(Clone)]
pub(crate) struct Draft {
    pub sequence: Vec<usize>,
    pub processors: Vec<usize>,
}

/// What a planner takes into account, beyond the expected times.
#[derive(Default)]
pub(crate) struct Assumptions {
    /// By (file, node): the bytes that each transfer still has to move. With `None`, transfers never meet.
    pub shared_links: Option<BTreeMap<(usize, usize), f64>>,
    pub allows_restarts: bool,
    /// The share of its time by which a task may be late.
    pub lateness: f64,
}

/// A file that some task of the window reads or writes.
#[derive(Clone, Copy)]
pub(super) struct File {
    pub origin: Origin,
    pub bytes: f64,
    pub delay: f64,
    /// Its index in the tables by file.
    pub index: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// This task of the window will write the file.
    Task(usize),
    /// The file exists, and is fetched from this node.
    Node(usize),
}

/// What is left of a transfer: first its latency, and then its bytes.
#[derive(Clone, Copy)]
pub(super) struct Remainder {
    /// The time that the transfer has been under way, which counts against its latency.
    elapsed: f64,
    pub bytes: f64,
}

impl Remainder {
    /// The time until the bytes flow.
    #[inline]
    pub fn latency(self, topology: &Topology, from: usize, to: usize) -> f64 {
        if self.bytes > 0.0 { (topology.latency(from, to) - self.elapsed).max(0.0) } else { 0.0 }
    }
}

pub(crate) struct Window<'a> {
    pub(super) topology: &'a Topology,
    pub(super) is_shared: bool,
    pub(super) lateness: f64,
    /// By task: its index in the graph, and the processor on which it is running.
    tasks: &'a [usize],
    pub(super) running_on: Vec<Option<usize>>,
    /// By task and then by processor.
    seconds: Vec<f64>,
    /// By task and then by node: its earliest start there, apart from the other tasks of the window.
    releases: Vec<f64>,
    /// By task and then by node: the longest path from its end through far tasks.
    tails: Vec<f64>,
    /// By task. Unless the links are shared, inputs that exist count in `releases` instead.
    pub(super) inputs: Vec<Vec<File>>,
    pub(super) parents: Vec<Vec<usize>>,
    pub(super) children: Vec<Vec<usize>>,
    /// By task: the cost of ending it one second later, apart from any change to the makespan.
    pub(super) delay_costs: Vec<f64>,
    /// By processor: when it is free, the tail of its first far task, and its share of the speed of all.
    pub(super) free: Vec<f64>,
    pub(super) far_tails: Vec<f64>,
    pub(super) speed_shares: Vec<f64>,
    /// On shared links, by file and then by node: what is left of the transfer, or `None` if the file is there.
    pub(super) transfers: Vec<Option<Remainder>>,
    /// On shared links: each (file, node, tail) of a file that far tasks read, the longest tail first.
    pub(super) exports: Vec<(File, usize, f64)>,
    /// By shared channel: the time that it needs for transfers to far tasks that are under way, and the tail of its first
    /// transfer from a far task.
    pub(super) backlogs: Vec<f64>,
    pub(super) channel_tails: Vec<f64>,
    pub present: Draft,
    /// The steps of making the window.
    pub steps: usize,
}

impl<'a> Window<'a> {
    /// The plan must have been [advanced](Plan::advance) in this state.
    pub fn new(state: &State, plan: &'a Plan, assumptions: &Assumptions) -> Self {
        let (tasks, topology) = (plan.near(), &plan.topology);
        let running_on = |&task: &usize| match state.stage(task) {
            Stage::Running(processor) => Some(processor),
            _ => None,
        };
        let mut window = Self {
            topology,
            is_shared: assumptions.shared_links.is_some(),
            lateness: assumptions.lateness,
            tasks,
            running_on: tasks.iter().map(running_on).collect(),
            seconds: Vec::new(),
            releases: Vec::with_capacity(tasks.len() * topology.nodes),
            tails: vec![0.0; tasks.len() * topology.nodes],
            inputs: vec![Vec::new(); tasks.len()],
            parents: vec![Vec::new(); tasks.len()],
            children: vec![Vec::new(); tasks.len()],
            delay_costs: Vec::new(),
            free: Vec::new(),
            far_tails: Vec::new(),
            speed_shares: Vec::new(),
            transfers: Vec::new(),
            exports: Vec::new(),
            backlogs: Vec::new(),
            channel_tails: Vec::new(),
            present: Draft {
                sequence: (0..tasks.len()).collect(),
                processors: tasks.iter().map(|&task| plan.processors[task]).collect(),
            },
            steps: 0,
        };
        let mut files = HashMap::new();
        window.add_times(state, assumptions.allows_restarts);
        window.add_delay_costs(state);
        window.add_inputs(state, plan, assumptions, &mut files);
        window.add_far_tasks(state, plan, assumptions, &mut files);
        window
    }

    /// The most waiting tasks for which a window's tables fit in memory.
    pub fn most_tasks(state: &State, plan: &Plan) -> usize {
        let flat = state.flat();
        // On shared links, the window and its timetables have five entries for each file on each node.
        let files = if plan.topology.is_shared { flat.files() } else { 0 };
        let by_files = 5 * files * flat.nodes() / flat.tasks();
        (MOST_ENTRIES / (flat.processors() + 2 * flat.nodes() + 20 + by_files)).max(1)
    }

    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    pub(super) fn processors(&self) -> usize {
        self.topology.node_of.len()
    }

    /// For a running task on its own processor, this is the time that it still needs.
    #[inline]
    pub(super) fn seconds(&self, task: usize, processor: usize) -> f64 {
        self.seconds[task * self.processors() + processor]
    }

    #[inline]
    pub(super) fn release(&self, task: usize, node: usize) -> f64 {
        self.releases[task * self.topology.nodes + node]
    }

    #[inline]
    pub(super) fn tail(&self, task: usize, node: usize) -> f64 {
        self.tails[task * self.topology.nodes + node]
    }

    /// The draft's (task, processor) in order, with the graph's indices.
    pub fn placements(&self, draft: &Draft) -> Vec<(usize, usize)> {
        draft.sequence.iter().map(|&task| (self.tasks[task], draft.processors[task])).collect()
    }

    fn add_times(&mut self, state: &State, allows_restarts: bool) {
        let count = self.processors();
        let outlooks = (0..count).map(|processor| state.outlook(processor)).collect_vec();
        let slowdown =
            |processor: usize| outlooks[processor].map_or(1.0, |outlook| outlook.slowdown);
        let free = |processor: usize| match outlooks[processor] {
            Some(outlook) => outlook.seconds_left,
            None => (state.flat().free_from(processor) - state.now()).max(0.0),
        };
        self.free = (0..count).map(free).collect();
        // By processor: the number of waiting tasks that it can run, and their seconds.
        let mut work = vec![(0.0, 0.0); count];
        for (&task, &running_on) in self.tasks.iter().zip(&self.running_on) {
            let own_outlook = running_on.and_then(|processor| outlooks[processor]);
            // Moving tasks that are on time wastes more work than it gains.
            let may_restart =
                allows_restarts && own_outlook.is_some_and(|outlook| outlook.is_overdue);
            for (processor, (able, sum)) in work.iter_mut().enumerate() {
                let anew = state.expected_seconds(task, processor) * slowdown(processor);
                self.seconds.push(match own_outlook {
                    None => anew,
                    Some(outlook) if running_on == Some(processor) => outlook.seconds_left,
                    Some(outlook) => {
                        let seconds = anew * outlook.task_factor;
                        let is_worthwhile = seconds > 0.0 && seconds < outlook.seconds_left;
                        if may_restart && is_worthwhile { seconds } else { f64::INFINITY }
                    }
                });
                if anew.is_finite() {
                    (*able, *sum) = (*able + 1.0, *sum + anew);
                }
            }
            running_on.into_iter().for_each(|processor| self.free[processor] = OCCUPIED);
        }
        let speeds = work.iter().map(|&(able, sum)| if sum > 0.0 { able / sum } else { 0.0 });
        let total = speeds.clone().sum::<f64>().max(f64::MIN_POSITIVE);
        self.speed_shares = speeds.map(|speed| speed / total).collect();
        self.steps += 100 * count + 4 * self.seconds.len();
    }

    /// With many far tasks the makespan says little, since their plan will change before they run. It then matters more
    /// that the near tasks run without gaps. Each task is weighted by its work, so that no order of the tasks is favoured.
    fn add_delay_costs(&mut self, state: &State) {
        let work = |task| {
            let processor = self.present.processors[task];
            self.seconds(task, processor) * self.speed_shares[processor]
        };
        let works = (0..self.len()).map(work).collect_vec();
        let far_share = 1.0 - self.len() as f64 / state.open_tasks() as f64;
        let weight = FLOW_WEIGHT + FAR_FLOW_WEIGHT * far_share;
        let total = works.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        self.delay_costs = works.iter().map(|work| work / total * weight).collect();
    }

    fn add_inputs(
        &mut self,
        state: &State,
        plan: &Plan,
        assumptions: &Assumptions,
        files: &mut HashMap<usize, File>,
    ) {
        let (flat, nodes) = (state.flat(), self.topology.nodes);
        for (turn, &task) in self.tasks.iter().enumerate() {
            let earliest = (flat.earliest_start(task) - state.now()).max(0.0);
            self.releases.extend(std::iter::repeat_n(earliest, nodes));
            self.steps += 150;
            for input in flat.inputs(task) {
                let index = input.file as usize;
                self.steps += 10;
                if let Some(source) = state.source(index).filter(|_| !self.is_shared) {
                    for node in (0..nodes).filter(|&node| !state.holds(index, node)) {
                        let seconds = self.topology.lone_seconds(
                            flat.bytes(index),
                            input.delay,
                            source,
                            node,
                        );
                        let release = &mut self.releases[turn * nodes + node];
                        *release = release.max(seconds - seconds_under_way(state, index, node));
                    }
                    self.steps += 3 * nodes;
                    continue;
                }
                let file = self.file(state, plan, assumptions, files, index);
                self.inputs[turn].push(File { delay: input.delay, ..file });
                if let Origin::Task(writer) = file.origin
                    && self.children[writer].last() != Some(&turn)
                {
                    self.parents[turn].push(writer);
                    self.children[writer].push(turn);
                }
            }
        }
    }

    /// The far tasks' tails date from the last plan of all tasks. They are scaled by how the times have drifted since.
    fn add_far_tasks(
        &mut self,
        state: &State,
        plan: &Plan,
        assumptions: &Assumptions,
        files: &mut HashMap<usize, File>,
    ) {
        let (flat, topology) = (state.flat(), self.topology);
        let drift = plan.typical_drift(state);
        let far_tail =
            |processor| plan.first_far_task(processor).map_or(0.0, |task| drift * plan.tails[task]);
        self.far_tails = (0..self.processors()).map(far_tail).collect();
        for (turn, &task) in self.tasks.iter().enumerate() {
            for index in flat.outputs(task).iter().map(|&file| file as usize) {
                let tails = plan.far_reader_tails(state, index);
                let (bytes, delay) = (flat.bytes(index), topology.delays[index]);
                self.steps += 2 * flat.readers(index).len() + tails.len() * (10 + topology.nodes);
                for (target, tail) in tails {
                    let by_node = &mut self.tails[turn * topology.nodes..][..topology.nodes];
                    for (node, longest) in by_node.iter_mut().enumerate() {
                        let transfer = topology.lone_seconds(bytes, delay, node, target);
                        *longest = longest.max(transfer + drift * tail);
                    }
                    if self.is_shared {
                        let file = self.file(state, plan, assumptions, files, index);
                        self.exports.push((file, target, drift * tail));
                    }
                }
            }
        }
        self.exports.sort_by(|a, b| b.2.total_cmp(&a.2));
        let Some(bytes_left) = &assumptions.shared_links else { return };
        self.steps += 20 * bytes_left.len();
        self.channel_tails = plan.channel_tails().collect();
        self.backlogs = vec![0.0; topology.channels()];
        for (&(file, node), bytes) in
            bytes_left.iter().filter(|((file, _), _)| !files.contains_key(file))
        {
            for (channel, per_byte) in
                state.source(file).into_iter().flat_map(|source| topology.route(source, node))
            {
                self.backlogs[channel] += bytes * per_byte;
            }
        }
    }

    /// The window's view of the graph's file `index`. `files` has the files that were seen before.
    fn file(
        &mut self,
        state: &State,
        plan: &Plan,
        assumptions: &Assumptions,
        files: &mut HashMap<usize, File>,
        index: usize,
    ) -> File {
        let flat = state.flat();
        // The plan has every writer before its readers, so the writer of a missing file is near.
        let writer = || Origin::Task(plan.turn(flat.writer(index)).unwrap_or(0));
        let origin = state.source(index).map_or_else(writer, Origin::Node);
        let file = File {
            origin,
            bytes: flat.bytes(index),
            delay: self.topology.delays[index],
            index: files.len(),
        };
        let Some(bytes_left) = &assumptions.shared_links else { return file };
        *files.entry(index).or_insert_with(|| {
            let remainder = |node| {
                (!state.holds(index, node)).then(|| Remainder {
                    elapsed: seconds_under_way(state, index, node),
                    bytes: *bytes_left.get(&(index, node)).unwrap_or(&file.bytes),
                })
            };
            self.transfers.extend((0..self.topology.nodes).map(remainder));
            self.steps += 10 + 3 * self.topology.nodes;
            file
        })
    }
}

/// How long the file has been on its way to the node, or 0.
fn seconds_under_way(state: &State, file: usize, node: usize) -> f64 {
    state.transit(file, node).map_or(0.0, |transit| state.now() - transit.start)
}
