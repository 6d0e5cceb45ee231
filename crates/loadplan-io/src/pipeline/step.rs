//! A whole training step, from a table with a row for each stage.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use loadplan_pipeline::{Cluster, Gpu, MAX_STAGES, Stage, Step};

use super::stage_rows::{
    STAGE_ROLES, confirm, in_model_order, memory, optional, read_label, read_stage, time,
};
use crate::error::{Error, bad_option, invalid};
use crate::file;
use crate::table::{Ask, Column, Columns, Layout, Role, Row, RowLimit, Several, lists};

const STAGE: Role = Role::text("stage", "the stage", "stage stageindex stageid name")
    .several(Several::EarliestNameCounts);

const GPU: Role =
    Role::text("gpu", "the stage's GPU", "gpu gpuindex gpuid pprank rank localrank device")
        .of(&[], "")
        .several(Several::EarliestNameCounts);

/// Each host numbers its GPUs from 0.
const HOST: Role =
    Role::text("host", "the GPU's host", "host hostname node nodeid noderank machine server")
        .several(Several::EarliestNameCounts);

/// A column `latency` may be the time of the stage itself, so the reader asks about it.
const LINK: Role =
    time("link", "the delay to the next stage", "link linktonext linkdelay delay transfer comm")
        .asked(Ask::IfAbsent, "time duration latency p2p send recv communication");

const LIMIT: Role =
    memory("memory_limit", "the GPU's memory", "memorylimit gpumemory memorycapacity");

const SLOWDOWN: Role = Role::text("slowdown", "the GPU's slowdown", "slowdown")
    .of(&[], "")
    .asked(Ask::IfAbsentAndNamed, "slowdown speed");

const MICROBATCHES: Role = Role::text(
    "microbatches",
    "the number of microbatches",
    "microbatches nummicrobatches nmicrobatches",
)
.of(&[], "");

/// Reads a training step, as [`parse_step`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for
/// [`parse_step`].
pub fn read_step(path: impl AsRef<Path>, microbatches: Option<usize>) -> Result<Step, Error> {
    Columns::default().read_step(path, microbatches)
}

/// Reads a training step from a table with a row for each stage. `microbatches` replaces the column of that name.
///
/// | Column | Meaning | If it is absent or empty |
/// | --- | --- | --- |
/// | `stage` | Numbers give the order of the stages | The order of the rows |
/// | `forward` | The time of the forward pass | An error |
/// | `backward`, or `input_gradient` and `weight_gradient` | The time of the whole backward pass, or of its parts | An error |
/// | `load`, `link` | The time to load a microbatch, and the delay to the next stage | 0 |
/// | `memory_after_forward`, `memory_after_input_gradient`, `fixed_memory` | As for [`Stage`] | As for [`Stage`] |
/// | `gpu` | The number of the stage's GPU. The lowest number is the first GPU | A GPU for each stage, if the column is absent |
/// | `host` | The GPU's host, if each host numbers its own GPUs | One host |
/// | `memory_limit`, `slowdown` | Of that GPU, and the same on all its rows | No limit, and 1 |
///
/// Times are in seconds unless a column names a unit, as in `forward (ms)`. Sizes with a unit become bytes.
///
/// # Errors
/// If a stage is missing or has two rows, a number is invalid, rows disagree about a GPU or the microbatches, or an unused
/// column may hold a time or a size.
///
/// # Example
/// ```
/// let table = "stage,forward (ms),backward (ms),link (ms)\n0,30,60,1\n1,35,70,";
/// assert_eq!(loadplan_io::parse_step(table, Some(8))?.cluster().link_seconds(), [0.001]);
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_step(text: &str, microbatches: Option<usize>) -> Result<Step, Error> {
    Columns::default().parse_step(text, microbatches)
}

impl Columns {
    /// [`read_step`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn read_step(
        &self,
        path: impl AsRef<Path>,
        microbatches: Option<usize>,
    ) -> Result<Step, Error> {
        file::read(path.as_ref(), |text| self.parse_step(text, microbatches))
    }

    /// [`parse_step`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn parse_step(&self, text: &str, microbatches: Option<usize>) -> Result<Step, Error> {
        let own_roles = [STAGE, GPU, HOST, LINK, LIMIT, SLOWDOWN, MICROBATCHES];
        let roles = [&own_roles[..], &STAGE_ROLES].concat();
        let layout = Layout::new(text, self, &roles, RowLimit(4 * MAX_STAGES, "rows"))?;
        confirm(&layout)?;
        let mut rows = Vec::new();
        layout.for_each_row(|row| {
            rows.push((read_label(&layout, row, &STAGE)?, StageRow::read(&layout, row)?));
            Ok(())
        })?;
        layout.require_rows(rows.len(), "stages")?;
        let rows = in_model_order(rows, "stage")?;
        let cluster = cluster(&rows)?;
        let microbatches = match microbatches {
            Some(given) => given,
            None => agreed(rows.iter().map(|row| row.microbatches), "`microbatches`")?.ok_or_else(|| {
                bad_option("the number of microbatches is not known; give it, or add a column `microbatches`")
            })?,
        };
        Step::new(rows.into_iter().map(|row| row.stage), &cluster, microbatches).map_err(invalid)
    }
}

struct StageRow {
    stage: Stage,
    /// Empty if the table names no hosts.
    host: String,
    gpu: Option<usize>,
    link_seconds: Option<f64>,
    memory_limit: Option<f64>,
    slowdown: Option<f64>,
    microbatches: Option<usize>,
}

impl StageRow {
    fn read(layout: &Layout<'_>, row: &Row<'_>) -> Result<Self, Error> {
        let is_unlimited = layout.get(&LIMIT).is_some_and(|column| row.is_infinite(column.index));
        let host = layout.get(&HOST).map(|column| match row.text(column.index) {
            "" => Err(row.refuse(column.index, "name the host on every row")),
            host => Ok(host.to_lowercase()),
        });
        Ok(Self {
            stage: read_stage(layout, row)?,
            host: host.transpose()?.unwrap_or_default(),
            gpu: layout.get(&GPU).map(|column| gpu_number(column, row)).transpose()?,
            link_seconds: optional(layout, row, &LINK)?,
            memory_limit: if is_unlimited { None } else { optional(layout, row, &LIMIT)? },
            slowdown: optional(layout, row, &SLOWDOWN)?,
            microbatches: layout
                .filled(&MICROBATCHES, row)
                .map(|column| column.read_whole(row))
                .transpose()?,
        })
    }
}

/// Reads `3`, `cuda:3` or `GPU 3`. A kind of GPU, such as `A100`, is refused.
fn gpu_number(column: &Column, row: &Row<'_>) -> Result<usize, Error> {
    let cell = row.text(column.index);
    let (word, number) =
        cell.split_at(cell.find(|letter: char| letter.is_ascii_digit()).unwrap_or(0));
    let is_prefixed = lists("cuda gpu rank", word.trim_end_matches([':', ' ', '_', '-']));
    number.parse().ok().filter(|_| is_prefixed).map_or_else(|| column.read_whole(row), Ok)
}

/// The index of each stage's GPU. GPUs are in the order in which their hosts first appear, and then of their numbers.
fn gpu_of_each_stage(rows: &[StageRow]) -> Vec<usize> {
    let hosts = rows.iter().map(|row| &row.host).unique().collect_vec();
    let place = |(stage, row): (usize, &StageRow)| match row.gpu {
        Some(number) => (hosts.iter().position(|&host| *host == row.host), number),
        None => (None, stage),
    };
    let places = rows.iter().enumerate().map(place).collect_vec();
    let distinct = places.iter().sorted().dedup().collect_vec();
    places.iter().map(|place| distinct.partition_point(|&other| other < place)).collect()
}

/// The GPU that these rows share.
fn gpu(rows: &[&StageRow]) -> Result<Gpu, Error> {
    let subject = |column| format!("the `{column}` of GPU {}", rows[0].gpu.unwrap_or_default());
    let limit = agreed(rows.iter().map(|row| row.memory_limit), &subject(LIMIT.name))?;
    let slowdown = agreed(rows.iter().map(|row| row.slowdown), &subject(SLOWDOWN.name))?;
    let gpu = Gpu::default().with_slowdown(slowdown.unwrap_or(1.0));
    Ok(limit.into_iter().fold(gpu, Gpu::with_memory_limit))
}

/// `rows` is not empty.
fn cluster(rows: &[StageRow]) -> Result<Cluster, Error> {
    let gpu_of_stage = gpu_of_each_stage(rows);
    let mut rows_by_gpu = BTreeMap::<usize, Vec<&StageRow>>::new();
    for (&index, row) in gpu_of_stage.iter().zip(rows) {
        rows_by_gpu.entry(index).or_default().push(row);
    }
    let gpus: Vec<_> = rows_by_gpu.values().map(|rows| gpu(rows)).try_collect()?;

    // The last stage has no next stage, so its delay is ignored. But a table with a delay for the last stage and none for the
    // first probably gives each stage the delay from the stage before it.
    let mut links = rows.iter().map(|row| row.link_seconds.unwrap_or(0.0)).collect_vec();
    let last_link = links.pop().unwrap_or(0.0);
    if links.first() == Some(&0.0) && last_link > 0.0 && gpu_of_stage[0] != gpu_of_stage[1] {
        return Err(invalid(
            "the last stage has a `link` and the first has none; give each stage the delay to the next stage",
        ));
    }
    let mut cluster = Cluster::new(gpus, gpu_of_stage).map_err(invalid)?;
    for (stage, seconds) in links.into_iter().enumerate() {
        cluster = cluster.with_link_seconds_after(stage, seconds).map_err(invalid)?;
    }
    Ok(cluster)
}

/// The value on which all filled cells agree, or `None` if no cell is filled.
fn agreed<T: PartialEq + std::fmt::Display>(
    cells: impl Iterator<Item = Option<T>>,
    subject: &str,
) -> Result<Option<T>, Error> {
    match cells.flatten().all_equal_value() {
        Ok(value) => Ok(Some(value)),
        Err(None) => Ok(None),
        Err(Some((one, other))) => Err(invalid(format!(
            "{subject} is {one} on one row and {other} on another; make them agree"
        ))),
    }
}
