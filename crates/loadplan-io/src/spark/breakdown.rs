//! Where an application's time went: its stages, and the driver between them.

use std::fmt::{self, Display};
use std::ops::Range;

use itertools::Itertools;
use loadplan_core::solver::Figure;
use loadplan_core::{Row, Span, Timeline};

use super::traffic::Traffic;
use super::tuning::SKEWED;

/// The table shows this many stages, those with the most time.
const STAGES_IN_TABLE: usize = 20;

/// One run of a stage as the log has it. Times are in milliseconds.
pub(super) struct StageRecord {
    pub id: i64,
    pub attempt: i64,
    pub name: String,
    /// Its submission, the launches of its first and its last task, and its end.
    pub times: [u64; 4],
    pub slots: usize,
    /// There is at least one task.
    pub task_lengths: Vec<u64>,
    pub traffic: Traffic,
}

/// One run of a stage. Times are seconds from the application's start, and bytes are those of the
/// attempts that succeeded.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SparkStage {
    /// Spark's number for the stage.
    pub id: i64,
    /// Spark's number for this run of the stage, from 0.
    pub attempt: i64,
    /// The call that started it, such as `count at Words.scala:12`. A stage that Spark started on its own
    /// has its operators instead, such as `Scan csv, Exchange`.
    pub name: String,
    /// From its submission to its end.
    pub time: Range<f64>,
    /// How much of the application's time it took. Stages that run side by side share that time, in
    /// proportion to the slots that they keep busy on average.
    pub seconds: f64,
    /// Its tasks. All attempts at a task count as one.
    pub tasks: usize,
    /// The time for which its tasks held their slots.
    pub task_seconds: f64,
    /// The time of its longest task.
    pub longest_task_seconds: f64,
    /// The time of its longest task over that of the median one.
    pub skew: f64,
    /// What it read from outside and from Spark's cache.
    pub input_bytes: u64,
    /// What it read from shuffles, from other machines and from its own.
    pub shuffle_read_bytes: u64,
    /// What it wrote for a shuffle.
    pub shuffle_write_bytes: u64,
    /// What it wrote to disk for lack of memory.
    pub spill_bytes: u64,
    /// What kept it from ending sooner.
    pub limit: StageLimit,
    /// From the launch of its first task to that of its last.
    launches: Range<f64>,
}

/// What kept a stage from ending sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StageLimit {
    /// Its tasks filled the slots, so more cores would help.
    Cores,
    /// One task took far longer than the median one, and the stage spent most of its time
    /// waiting for its last tasks.
    Skew,
    /// It had fewer tasks than there were slots.
    FewTasks,
}

/// Where an application's time went. It prints as a table of the stages.
///
/// The seconds of the stages, the driver and the waiting add up to the application's time, or for an
/// unfinished log to the time so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SparkBreakdown {
    stages: Vec<SparkStage>,
    /// The spans in which no stage was submitted or running.
    driver: Vec<Range<f64>>,
    end: f64,
}

impl SparkStage {
    fn new(mut record: StageRecord, started: u64, end: f64) -> Self {
        // The executors' and the driver's events can be a little out of order.
        let mut latest = 0.0_f64;
        let [submitted, first_launch, last_launch, completed] = record.times.map(|time| {
            latest = latest.max(time.saturating_sub(started) as f64 / 1e3).min(end);
            latest
        });
        record.task_lengths.sort_unstable();
        let (lengths, tasks) = (&record.task_lengths, record.task_lengths.len());
        let longest_task_seconds = lengths[tasks - 1] as f64 / 1e3;
        let median = (lengths[(tasks - 1) / 2] as f64).midpoint(lengths[tasks / 2] as f64);
        let skew = (lengths[tasks - 1] as f64 / median.max(1.0)).max(1.0);
        let has_long_tail = completed - last_launch > last_launch - first_launch;
        let limit = if skew > SKEWED && has_long_tail {
            StageLimit::Skew
        } else if tasks < record.slots {
            StageLimit::FewTasks
        } else {
            StageLimit::Cores
        };
        Self {
            id: record.id,
            attempt: record.attempt,
            name: record.name,
            time: submitted..completed,
            seconds: 0.0,
            tasks,
            task_seconds: lengths.iter().map(|&length| length as f64).sum::<f64>() / 1e3,
            longest_task_seconds,
            skew,
            input_bytes: record.traffic.input,
            shuffle_read_bytes: record.traffic.shuffle_read,
            shuffle_write_bytes: record.traffic.shuffle_written,
            spill_bytes: record.traffic.spilled,
            limit,
            launches: first_launch..last_launch,
        }
    }

    /// The stage's number as Spark's pages show it, such as `3` or `3.1`.
    fn label(&self) -> String {
        if self.attempt == 0 {
            self.id.to_string()
        } else {
            format!("{}.{}", self.id, self.attempt)
        }
    }

    /// The slots that it kept busy on average, in millionths so that sums are exact.
    fn busy_slots(&self) -> i128 {
        let slots = self.task_seconds / (self.time.end - self.launches.start).max(1e-3);
        i128::from((1e6 * slots) as u64) + 1
    }
}

impl SparkBreakdown {
    /// `seconds` is the application's time, if it is known.
    pub(super) fn new(started: u64, seconds: Option<f64>, records: Vec<StageRecord>) -> Self {
        let stage = |record| SparkStage::new(record, started, seconds.unwrap_or(f64::MAX));
        let mut stages = records.into_iter().map(stage).collect_vec();
        stages.sort_by(|a, b| a.time.start.total_cmp(&b.time.start));
        share_out_time(&mut stages);
        let (mut driver, mut busy_until) = (Vec::new(), 0.0_f64);
        for stage in &stages {
            driver.push(busy_until..stage.time.start);
            busy_until = busy_until.max(stage.time.end);
        }
        let end = seconds.unwrap_or(busy_until);
        driver.push(busy_until..end);
        driver.retain(|span| !span.is_empty());
        Self { stages, driver, end }
    }

    /// The runs of stages that had tasks, in the order of their submission.
    pub fn stages(&self) -> &[SparkStage] {
        &self.stages
    }

    /// The stage that took the most of the application's time.
    pub fn limiting_stage(&self) -> Option<&SparkStage> {
        self.stages.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    /// The time in which there was no stage: the driver started up, planned, ran the user's code or stood idle.
    pub fn driver_seconds(&self) -> f64 {
        self.driver.iter().fold(0.0, |sum, span| sum + (span.end - span.start))
    }

    /// The time in which a stage was submitted but none had begun, mostly for lack of executors.
    pub fn waiting_seconds(&self) -> f64 {
        let in_stages: f64 = self.stages.iter().map(|stage| stage.seconds).sum();
        // Spark's clock counts milliseconds, so anything finer is left over from rounding.
        (1e3 * (self.end - self.driver_seconds() - in_stages)).round().abs() / 1e3
    }

    /// A row for the driver and one for each stage, in seconds. A stage is first `waiting` for a slot, then
    /// `running` with more tasks in its queue, and at last `finishing` those that have begun.
    pub fn timeline(&self) -> Timeline {
        let span = |kind: &'static str, time: Range<f64>| {
            Some(time).filter(|time| !time.is_empty()).and_then(|time| Span::new(kind, time).ok())
        };
        let driver = self.driver.iter().filter_map(|time| span("driver alone", time.clone()));
        let stages = self.stages.iter().map(|stage| {
            let spans = [
                span("waiting", stage.time.start..stage.launches.start),
                span("running", stage.launches.clone()),
                span("finishing", stage.launches.end..stage.time.end),
            ];
            Row::new(format!("stage {}", stage.label())).with_spans(spans.into_iter().flatten())
        });
        Timeline::new([Row::new("driver").with_spans(driver)].into_iter().chain(stages))
    }

    fn write_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by_time =
            self.stages.iter().enumerate().sorted_by(|a, b| b.1.seconds.total_cmp(&a.1.seconds));
        let (shown, others) = by_time.as_slice().split_at(STAGES_IN_TABLE.min(self.stages.len()));
        let time_cells = |label: String, seconds: f64| {
            vec![
                label,
                format!("{seconds:.1}"),
                format!("{:.0}%", 100.0 * seconds / self.end.max(1e-3)),
            ]
        };
        let header = "stage,seconds,share,tasks,skew,input,shuffle in,shuffle out,spill";
        let mut rows = vec![(header.split(',').map(String::from).collect_vec(), "name")];
        for (_, stage) in shown.iter().sorted_by_key(|(position, _)| position) {
            let mut cells = time_cells(stage.label(), stage.seconds);
            cells.extend([stage.tasks.to_string(), format!("{:.1}", stage.skew)]);
            let sizes = [
                stage.input_bytes,
                stage.shuffle_read_bytes,
                stage.shuffle_write_bytes,
                stage.spill_bytes,
            ];
            cells.extend(sizes.map(readable_size));
            rows.push((cells, &stage.name));
        }
        if !others.is_empty() {
            let seconds = others.iter().map(|(_, stage)| stage.seconds).sum();
            rows.push((time_cells(format!("{} more", others.len()), seconds), ""));
        }
        rows.push((time_cells("waiting".into(), self.waiting_seconds()), ""));
        rows.push((time_cells("driver".into(), self.driver_seconds()), ""));

        let width_of =
            |column| rows.iter().filter_map(|row| row.0.get(column).map(String::len)).max();
        let widths = (0..).map_while(|column: usize| width_of(column)).collect_vec();
        for (cells, name) in &rows {
            let cells = cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}"));
            writeln!(f, "{}", format!("{}  {name}", cells.format("  ")).trim_end())?;
        }
        Ok(())
    }
}

/// Sets the `seconds` of each stage, from the launch of its first task to its end.
fn share_out_time(stages: &mut [SparkStage]) {
    let changes = stages
        .iter()
        .enumerate()
        .flat_map(|(index, stage)| [(stage.launches.start, index, 1), (stage.time.end, index, -1)]);
    // `time_per_slot` adds up each moment divided by the slots that were busy in it.
    let (mut since, mut busy_slots, mut time_per_slot) = (0.0, 0, 0.0);
    let mut at_start = vec![0.0; stages.len()];
    for (time, index, sign) in changes.sorted_by(|a, b| a.0.total_cmp(&b.0)) {
        time_per_slot =
            if busy_slots > 0 { time_per_slot + (time - since) / busy_slots as f64 } else { 0.0 };
        let stage = &mut stages[index];
        (since, busy_slots) = (time, busy_slots + sign * stage.busy_slots());
        if sign > 0 {
            at_start[index] = time_per_slot;
        } else {
            stage.seconds = stage.busy_slots() as f64 * (time_per_slot - at_start[index]);
        }
    }
}

fn readable_size(bytes: u64) -> String {
    let Some(digits) = bytes.checked_ilog10() else { return "-".into() };
    let unit = ["B", "kB", "MB", "GB", "TB", "PB", "EB"][digits as usize / 3];
    format!("{:.3} {unit}", Figure(bytes as f64 / 1e3_f64.powi(digits as i32 / 3)))
}

impl Display for SparkBreakdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_table(f)?;
        let Some(stage) = self.limiting_stage() else { return f.write_str("No stage ran a task.") };
        let (label, tasks) = (stage.label(), stage.tasks);
        if self.driver_seconds() > stage.seconds {
            f.write_str("The driver takes longer than any stage. ")?;
        }
        write!(f, "Stage {label} limits the job most: ")?;
        match stage.limit {
            StageLimit::Cores => write!(f, "its tasks fill the cores."),
            StageLimit::Skew => write!(
                f,
                "one task takes {:.1} s, {:.1} times the median.",
                stage.longest_task_seconds, stage.skew
            ),
            StageLimit::FewTasks => write!(f, "it has too few tasks ({tasks}) to fill the cores."),
        }
    }
}
