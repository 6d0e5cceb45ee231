use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::draws::Draws;
use super::layers::{Layers, Parents};
use super::shapes::{self, Pairs, Shape};
use crate::graph::limits::MAX_LINKED;
use crate::{Costs, Edge, Error, MAX_PROCESSORS, MAX_TASKS, MAX_TIMES, Processor, Task, TaskGraph};

/// The largest CCR, and the largest ratio of speeds. It keeps every time far from the limits of arithmetic.
const LARGEST_RATIO: f64 = 1e6;

/// Makes a graph and its processors from a seed, with the knobs that papers on scheduling turn.
///
/// A task's work is drawn uniformly from 0 to twice the mean, and so is an edge's data, unless the [`Shape`] says
/// otherwise. Both are then scaled, so that in every instance the mean task takes 1 s and the CCR is exact. An edge
/// carries bytes, and the mean link moves one byte in a second.
///
/// Under one seed, the knobs for times and links leave the graph's edges as they are, and the CCR only scales the data.
///
/// # Example
/// ```
/// # use dvfs::generate::{Generator, Shape};
/// let costs = Generator::new(Shape::Layered, 100).with_processors(8).with_ccr(5.0).generate(1)?;
/// let delays = costs.graph().edges().map(|edge| costs.graph().delay_seconds(&edge));
/// assert!((delays.sum::<f64>() / costs.graph().edges().len() as f64 - 5.0).abs() < 1e-9);
/// # Ok::<(), dvfs::Error>(())
/// ```
///
/// # References
/// The CCR and the heterogeneity are those of Topcuoglu, Hariri and Wu (2002). Regularity, density and jump follow
/// Suter's daggen.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Generator {
    shape: Shape,
    tasks: usize,
    processors: usize,
    ccr: f64,
    heterogeneity: f64,
    speed_ratio: f64,
    link_ratio: f64,
    width: Option<f64>,
    degree: Option<f64>,
    density: Option<f64>,
    regularity: Option<f64>,
    jump: Option<usize>,
}

/// A graph whose work and data are not scaled yet.
struct Skeleton {
    /// By task.
    work: Vec<f64>,
    /// By task, or empty.
    types: Vec<&'static str>,
    pairs: Pairs,
    /// By edge.
    data: Vec<f64>,
}

impl Generator {
    /// Graphs of this shape and size on 4 processors, with a CCR of 1 and a heterogeneity of 0.5.
    pub fn new(shape: Shape, tasks: usize) -> Self {
        Self {
            shape,
            tasks,
            processors: 4,
            ccr: 1.0,
            heterogeneity: 0.5,
            speed_ratio: 1.0,
            link_ratio: 1.0,
            width: None,
            degree: None,
            density: None,
            regularity: None,
            jump: None,
        }
    }

    /// Sets the number of tasks.
    pub fn with_tasks(self, tasks: usize) -> Self {
        Self { tasks, ..self }
    }

    /// Sets the number of processors.
    pub fn with_processors(self, processors: usize) -> Self {
        Self { processors, ..self }
    }

    /// Sets the communication-to-computation ratio: the mean delay of an edge between two processors, divided by the mean
    /// time of a task. It may be 0.
    pub fn with_ccr(self, ccr: f64) -> Self {
        Self { ccr, ..self }
    }

    /// Sets β, from 0 to 2. Each task's time on each processor gets a factor of its own, which is uniform from 1 − β/2 to
    /// 1 + β/2. Above 0 the tasks have times by kind, and the processors are of the kinds "p0", "p1" and so on.
    pub fn with_heterogeneity(self, heterogeneity: f64) -> Self {
        Self { heterogeneity, ..self }
    }

    /// Sets how many times as fast the fastest processor is as the slowest, for all tasks. The other speeds are uniform
    /// between those two. The default is 1.
    pub fn with_speed_ratio(self, speed_ratio: f64) -> Self {
        Self { speed_ratio, ..self }
    }

    /// Sets how many times as fast the fastest link is as the slowest. A link is equally fast in both directions. The
    /// default is 1.
    pub fn with_link_ratio(self, link_ratio: f64) -> Self {
        Self { link_ratio, ..self }
    }

    /// Sets the mean number of tasks in a layer, or in a stage of a fork-join graph. It is met as nearly as a whole number
    /// of layers allows. The default is √tasks. Topcuoglu's α stands for α·√tasks, and daggen's `fat` for tasks^fat.
    pub fn with_width(self, width: f64) -> Self {
        Self { width: Some(width), ..self }
    }

    /// In a layered graph, sets the mean number of parents of a task below the first layer, as far as the layers above
    /// have that many. The default is 3. In a tree, sets the number of branches at a task, which is 2 by default.
    pub fn with_degree(self, degree: f64) -> Self {
        Self { degree: Some(degree), ..self }
    }

    /// Sets the edges of a layered graph by a share, in place of a degree. At 0 a task has one parent, and at 1 it has every
    /// parent that the jump allows. The number of edges is linear in between.
    pub fn with_density(self, density: f64) -> Self {
        Self { density: Some(density), ..self }
    }

    /// Sets how alike the layers are, from 0 to 1. A layer's size differs from the width by up to 1 − `regularity` of the
    /// width. The default is 0.5.
    pub fn with_regularity(self, regularity: f64) -> Self {
        Self { regularity: Some(regularity), ..self }
    }

    /// Sets how many layers up a task's parents may be. The default is 1.
    pub fn with_jump(self, jump: usize) -> Self {
        Self { jump: Some(jump), ..self }
    }

    /// The shape.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Makes one instance. Its [`graph`](Costs::graph) and [`processors`](Costs::processors) suit any planner of time.
    ///
    /// # Errors
    /// If a knob is out of range, means nothing for the shape, or leads to a graph above the limits.
    pub fn generate(&self, seed: u64) -> Result<Costs, Error> {
        self.validate()?;
        let [mut shape, mut amounts, mut speeds, mut factors, mut links] = Draws::streams(seed);
        let skeleton = self.skeleton(&mut shape, &mut amounts)?;
        let speeds = speeds.spread(self.processors, self.speed_ratio);
        let (tasks, processors) = self.timed_tasks(&skeleton.work, &speeds, &mut factors)?;
        let typed = |(index, task): (usize, Task)| match skeleton.types.get(index) {
            Some(&name) => task.with_type(name),
            None => task,
        };
        let bytes_per_unit = self.ccr / mean(skeleton.data.iter().copied());
        let edges = (skeleton.pairs.iter().zip(&skeleton.data)).map(|(&(parent, child), data)| {
            Edge::new(parent, child).with_bytes(data * bytes_per_unit)
        });
        let graph = TaskGraph::new(tasks.into_iter().enumerate().map(typed), edges)?;
        let graph = match self.link_ratio {
            1.0 => graph.with_bytes_per_second(1.0)?,
            _ => graph.with_links(self.links(&mut links))?,
        };
        Costs::new(&graph, &processors)
    }

    fn validate(&self) -> Result<(), InputError> {
        let least_tasks = if self.shape == Shape::ForkJoin { 3 } else { 1 };
        guard::count("tasks", self.tasks, least_tasks..=MAX_TASKS)?;
        guard::count("processors", self.processors, 1..=MAX_PROCESSORS)?;
        guard::non_negative("ccr", within("ccr", self.ccr, 0.0..=LARGEST_RATIO)?, "number")?;
        within("heterogeneity", self.heterogeneity, 0.0..=2.0)?;
        if self.heterogeneity > 0.0 && self.tasks > MAX_TIMES / self.processors {
            let remedy = format!("give 0, or keep tasks times processors within {MAX_TIMES}");
            return Err(guard::refuse("heterogeneity", self.heterogeneity, remedy));
        }
        for (knob, ratio, processors) in [
            ("speed_ratio", self.speed_ratio, 2..=MAX_PROCESSORS),
            ("link_ratio", self.link_ratio, 3..=MAX_LINKED),
        ] {
            if within(knob, ratio, 1.0..=LARGEST_RATIO)? > 1.0
                && !processors.contains(&self.processors)
            {
                let (least, most) = processors.into_inner();
                return Err(guard::refuse(
                    knob,
                    ratio,
                    format!("give 1, or {least} to {most} processors"),
                ));
            }
        }

        let is_layered = self.shape == Shape::Layered;
        let is_tree = matches!(self.shape, Shape::InTree | Shape::OutTree);
        for (knob, value, applies, range) in [
            ("width", self.width, is_layered || self.shape == Shape::ForkJoin, 1.0..=self.widest()),
            ("degree", self.degree, is_layered || is_tree, 1.0..=MAX_TASKS as f64),
            ("density", self.density, is_layered, 0.0..=1.0),
            ("regularity", self.regularity, is_layered, 0.0..=1.0),
            ("jump", self.jump.map(|jump| jump as f64), is_layered, 1.0..=MAX_TASKS as f64),
        ] {
            let Some(value) = value else { continue };
            if !applies {
                return Err(guard::refuse(
                    knob,
                    value,
                    format!("the shape {} has no such knob", self.shape),
                ));
            }
            within(knob, value, range)?;
        }
        match self.degree {
            Some(degree) if self.density.is_some() => {
                Err(guard::refuse("degree", degree, "give a degree or a density, and not both"))
            }
            Some(degree) if is_tree && degree.fract() != 0.0 => {
                Err(guard::refuse("degree", degree, "give a whole number for a tree"))
            }
            _ => Ok(()),
        }
    }

    fn widest(&self) -> f64 {
        (if self.shape == Shape::ForkJoin { self.tasks - 2 } else { self.tasks }) as f64
    }

    fn skeleton(&self, shape: &mut Draws, amounts: &mut Draws) -> Result<Skeleton, InputError> {
        let (tasks, width) = (self.tasks, self.width.unwrap_or((self.tasks as f64).sqrt()));
        let branches = self.degree.map_or(2, |degree| degree as usize);
        let columns = shapes::largest_size(tasks, shapes::triangle_tasks);
        let mut drawn = |count: usize| (0..count).map(|_| amounts.fraction()).collect_vec();
        let (tasks, pairs) = match self.shape {
            Shape::Layered => {
                let by_degree = Parents::Degree(self.degree.unwrap_or(3.0));
                let layers = Layers {
                    width,
                    regularity: self.regularity.unwrap_or(0.5),
                    jump: self.jump.unwrap_or(1),
                    parents: self.density.map_or(by_degree, Parents::Density),
                };
                (tasks, layers.edges(tasks, shape)?)
            }
            Shape::InTree => (tasks, shapes::in_tree(tasks, branches)),
            Shape::OutTree => (tasks, shapes::out_tree(tasks, branches)),
            Shape::ForkJoin => (tasks, shapes::fork_join(tasks, width)),
            Shape::Lu => (shapes::triangle_tasks(columns), shapes::lu(columns)),
            Shape::GaussJordan => (shapes::triangle_tasks(columns), shapes::gauss_jordan(columns)),
            Shape::Fft => {
                let (levels, pairs) = shapes::fft(tasks);
                let [work, data] = [levels[levels.len() - 1] + 1; 2].map(drawn);
                return Ok(Skeleton {
                    work: levels.iter().map(|&level| work[level]).collect(),
                    types: Vec::new(),
                    data: pairs.iter().map(|&(_, child)| data[levels[child]]).collect(),
                    pairs,
                });
            }
            Shape::Cholesky => {
                let (kernels, pairs) = shapes::cholesky(tasks);
                let (types, work) = kernels.into_iter().unzip();
                return Ok(Skeleton { work, types, data: vec![1.0; pairs.len()], pairs });
            }
        };
        Ok(Skeleton { work: drawn(tasks), types: Vec::new(), data: drawn(pairs.len()), pairs })
    }

    /// Tasks and processors such that the mean time over all pairs of the two is 1 s.
    fn timed_tasks(
        &self,
        work: &[f64],
        speeds: &[f64],
        factors: &mut Draws,
    ) -> Result<(Vec<Task>, Vec<Processor>), Error> {
        let processors: Vec<_> = speeds.iter().copied().map(Processor::of_speed).try_collect()?;
        if self.heterogeneity == 0.0 {
            let scale = mean(work.iter().copied()) * mean(speeds.iter().map(|speed| 1.0 / speed));
            return Ok((
                work.iter().map(|work| Task::of_seconds(work / scale)).collect(),
                processors,
            ));
        }
        let varied = |(work, _)| work * (1.0 + self.heterogeneity * (factors.fraction() - 0.5));
        let table: Vec<f64> = work.iter().cartesian_product(speeds).map(varied).collect();
        let scale = mean(table.iter().zip(speeds.iter().cycle()).map(|(work, speed)| work / speed));
        let kinds =
            (0..speeds.len()).map(|index| Arc::<str>::from(format!("p{index}"))).collect_vec();
        let task = |row: &[f64]| {
            Task::of_seconds_on(kinds.iter().cloned().zip(row.iter().map(|work| work / scale)))
        };
        let of_kinds = processors
            .into_iter()
            .zip(&kinds)
            .map(|(processor, kind)| processor.with_kind(&**kind));
        Ok((table.chunks(speeds.len()).map(task).collect(), of_kinds.collect()))
    }

    /// A table of speeds at which a byte takes 1 s on average.
    fn links(&self, draws: &mut Draws) -> Vec<Vec<f64>> {
        let count = self.processors;
        let speeds = draws.spread(count * (count - 1) / 2, self.link_ratio);
        let scale = mean(speeds.iter().map(|speed| 1.0 / speed));
        let mut table = vec![vec![f64::INFINITY; count]; count];
        for ((from, to), speed) in (0..count).tuple_combinations().zip(speeds) {
            (table[from][to], table[to][from]) = (speed * scale, speed * scale);
        }
        table
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn within(knob: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64, InputError> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(guard::refuse(
        knob,
        value,
        format!("give a number from {} to {}", range.start(), range.end()),
    ))
}
