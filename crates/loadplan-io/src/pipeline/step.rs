//! A whole training step, from a table with a row for each stage.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use loadplan_pipeline::{Cluster, Gpu, MAX_STAGES, Stage, Step};

use super::stage_rows::{
    STAGE_ROLES, in_model_order, memory, optional, read_stage, require_one_memory_unit, time,
};
use crate::error::{Error, bad_option, invalid};
use crate::file;
use crate::table::{Columns, Layout, Role, Row, RowLimit, Several};

const STAGE: Role = Role::text("stage", "the stage", "stage stageindex stageid name")
    .several(Several::EarliestNameCounts);

const GPU: Role = Role::text("gpu", "the stage's GPU", "gpu gpuindex gpuid pprank rank device")
    .of(&[], "")
    .several(Several::EarliestNameCounts);

const LINK: Role = time(
    "link",
    "the delay to the next stage",
    "link linktonext linkdelay delay latency transfer comm",
);

const LIMIT: Role =
    memory("memory_limit", "the GPU's memory", "memorylimit gpumemory memorycapacity");

const SLOWDOWN: Role = Role::text("slowdown", "the GPU's slowdown", "slowdown").of(&[], "");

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
/// | `gpu` | The number of the stage's GPU. The lowest number is the first GPU | A GPU for each stage |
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
        let roles = [&[STAGE, GPU, LINK, LIMIT, SLOWDOWN, MICROBATCHES][..], &STAGE_ROLES].concat();
        let layout = Layout::new(text, self, &roles, RowLimit(4 * MAX_STAGES, "rows"))?;
        layout.confirm()?;
        require_one_memory_unit(&layout)?;
        let label = layout.get(&STAGE).map(|column| column.index);
        let mut rows = Vec::new();
        layout.for_each_row(|row| {
            row.refuse_total(label, false)?;
            row.refuse_total(None, false)?;
            rows.push((
                label.map_or("", |index| row.text(index)).into(),
                StageRow::read(&layout, row)?,
            ));
            Ok(())
        })?;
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
    gpu: Option<usize>,
    link_seconds: Option<f64>,
    memory_limit: Option<f64>,
    slowdown: Option<f64>,
    microbatches: Option<usize>,
}

impl StageRow {
    fn read(layout: &Layout<'_>, row: &Row<'_>) -> Result<Self, Error> {
        let microbatches =
            layout.get(&MICROBATCHES).filter(|column| !row.text(column.index).is_empty());
        Ok(Self {
            stage: read_stage(layout, row)?,
            gpu: layout.get(&GPU).map(|column| column.read_whole(row)).transpose()?,
            link_seconds: optional(layout, row, &LINK)?,
            memory_limit: optional(layout, row, &LIMIT)?,
            slowdown: optional(layout, row, &SLOWDOWN)?,
            microbatches: microbatches.map(|column| column.read_whole(row)).transpose()?,
        })
    }
}

fn cluster(rows: &[StageRow]) -> Result<Cluster, Error> {
    let numbers =
        rows.iter().enumerate().map(|(stage, row)| row.gpu.unwrap_or(stage)).collect_vec();
    let mut rows_by_gpu = BTreeMap::<usize, Vec<&StageRow>>::new();
    numbers
        .iter()
        .zip(rows)
        .for_each(|(&number, row)| rows_by_gpu.entry(number).or_default().push(row));
    let gpu = |(number, rows): (&usize, &Vec<&StageRow>)| {
        let limit = agreed(
            rows.iter().map(|row| row.memory_limit),
            &format!("the `memory_limit` of GPU {number}"),
        )?;
        let slowdown = agreed(
            rows.iter().map(|row| row.slowdown),
            &format!("the `slowdown` of GPU {number}"),
        )?;
        Ok(limit
            .into_iter()
            .fold(Gpu::default().with_slowdown(slowdown.unwrap_or(1.0)), Gpu::with_memory_limit))
    };
    let gpus: Vec<_> = rows_by_gpu.iter().map(gpu).try_collect::<_, _, Error>()?;
    let index_of = |number: &usize| rows_by_gpu.range(..number).count();
    let cluster = Cluster::new(gpus, numbers.iter().map(index_of)).map_err(invalid)?;
    // The last stage has no next one, so its delay means nothing.
    let mut links =
        rows[..rows.len() - 1].iter().map(|row| row.link_seconds.unwrap_or(0.0)).enumerate();
    links
        .try_fold(cluster, |cluster, (stage, seconds)| {
            cluster.with_link_seconds_after(stage, seconds)
        })
        .map_err(invalid)
}

/// The value that all the cells that are filled in have.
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
