//! The stages of a training pipeline, from a profile as Perseus writes it (Chung et al. 2024).

use std::collections::BTreeMap;
use std::path::Path;

use dvfs::{MAX_POINTS, MAX_PROCESSORS, Profile, Stage};

use crate::error::{Error, invalid};
use crate::file;
use crate::table::Quantity::{Energy, Frequency, Time};
use crate::table::{
    Ask, Column, Columns, LIKELY_MEGAHERTZ, Layout, MAX_ROWS, Role, Row, Several, lists,
};

const STAGE: Role = Role::text("stage", "the stage", "stage pprank rank")
    .of(&[], "")
    .several(Several::EarliestNameCounts)
    .required();

const RANK: Role =
    Role::text("rank", "a GPU of the stage", "rank dprank tprank").several(Several::AllCount);

const PASS: Role = Role::text("instruction", "the pass", "instruction pass").required();

const FREQUENCY: Role = Role::text("frequency", "the frequency", "frequency freq clock")
    .also("_", "")
    .of(&[Frequency], "MHz")
    .asked(Ask::IfAbsent, "frequency freq clock")
    .required();

const TIME: Role = Role::text("time", "the time", "time duration")
    .also("_", "")
    .of(&[Time], "s")
    .asked(Ask::UntilDeclared, "time")
    .required();

const ENERGY: Role = Role::text("energy", "the energy", "energy")
    .also("_", "")
    .of(&[Energy], "J")
    .asked(Ask::UntilDeclared, "energy")
    .required();

const ROLES: [Role; 6] = [STAGE, RANK, PASS, FREQUENCY, TIME, ENERGY];

/// The names of each pass, without spaces or punctuation: forward, backward, and the two gradients of a split backward pass.
/// The names of the gradients include PyTorch's.
pub(crate) const PASS_NAMES: [&str; 4] = [
    "forward fwd f",
    "backward bwd b fullbackward",
    "inputgradient inputgrad backwardinput bwdinput dgrad i",
    "weightgradient weightgrad backwardweight bwdweight wgrad w",
];

/// One stage of a profile: the number that the table gives it, and its passes in the order of [`PASS_NAMES`].
pub(crate) type ProfiledStage = (usize, [Option<Profile>; 4]);

/// The seconds and joules of one pass, by frequency and then by GPU. The key is the frequency's bits, which sort like the number.
type Measurements = BTreeMap<u64, BTreeMap<Vec<String>, (f64, f64)>>;

/// Reads a pipeline's profile, as [`parse_stages`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_stages`].
pub fn read_stages(path: impl AsRef<Path>) -> Result<Vec<Stage>, Error> {
    Columns::default().read_stages(path)
}

/// Reads a pipeline's stages from a table with the columns `stage`, `instruction`, `frequency`, `time` and `energy`.
///
/// Stages count from 0 or 1, and an instruction is `forward` or `backward`. The units are MHz, seconds and joules unless a
/// column names another, as in `time (ms)`. Rows come in any order. Where `rank`, `dp_rank` or `tp_rank` tells
/// several GPUs of a stage apart, a pass takes the time of the slowest, and their mean energy.
///
/// # Errors
/// If a column, a stage or one of its passes is missing, a number is invalid, another column may hold a time or an
/// energy, or a GPU has two rows for one pass and frequency.
///
/// # Example
/// ```
/// let table = "stage,instruction,frequency,time (ms),energy\n0,forward,1410,125,40\n0,backward,1410,250,75";
/// assert_eq!(loadplan_io::parse_stages(table)?[0].forward.options(), [(1.41e9, 0.125, 40.0)]);
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_stages(text: &str) -> Result<Vec<Stage>, Error> {
    Columns::default().parse_stages(text)
}

impl Columns {
    /// [`read_stages`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn read_stages(&self, path: impl AsRef<Path>) -> Result<Vec<Stage>, Error> {
        file::read(path.as_ref(), |text| self.parse_stages(text))
    }

    /// [`parse_stages`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn parse_stages(&self, text: &str) -> Result<Vec<Stage>, Error> {
        let stage = |(number, passes): ProfiledStage| match passes {
            [Some(forward), Some(backward), None, None] => Ok(Stage { forward, backward }),
            [None, ..] => Err(missing_pass(number, "forward pass")),
            [_, None, None, None] => Err(missing_pass(number, "backward pass")),
            _ => Err(invalid(format!(
                "stage {number} has a split backward pass, so read the table with `read_profiled_stages`"
            ))),
        };
        profiled_stages(self, text)?.into_iter().map(stage).collect()
    }
}

pub(crate) fn missing_pass(stage: usize, pass: &str) -> Error {
    invalid(format!("stage {stage} has no row for its {pass}; add one"))
}

/// At least one stage, without gaps in their numbers. A stage that the table lacks has no passes.
pub(crate) fn profiled_stages(columns: &Columns, text: &str) -> Result<Vec<ProfiledStage>, Error> {
    let layout = Layout::new(text, columns, &ROLES, MAX_ROWS)?;
    layout.confirm()?;
    let mut stages = measurements(&layout)?;
    layout.require_rows(stages.len(), "passes")?;
    let (first, count) = (usize::from(!stages.contains_key(&0)), stages.len());
    let stage = |number: usize| {
        let [forward, backward, input, weight] =
            stages.remove(&number).unwrap_or_default().map(profile);
        Ok((number, [forward?, backward?, input?, weight?]))
    };
    (first..first + count).map(stage).collect()
}

fn profile(measured: Measurements) -> Result<Option<Profile>, Error> {
    let options = measured.iter().map(|(&hertz, gpus)| {
        let seconds = gpus.values().map(|&(seconds, _)| seconds).fold(0.0, f64::max);
        let joules: f64 = gpus.values().map(|&(_, joules)| joules).sum();
        (f64::from_bits(hertz), seconds, joules / gpus.len() as f64)
    });
    (!measured.is_empty())
        .then(|| Profile::from_hertz_seconds_and_joules(options).map_err(invalid))
        .transpose()
}

/// The passes of each stage, in the order of [`PASS_NAMES`].
fn measurements(layout: &Layout<'_>) -> Result<BTreeMap<usize, [Measurements; 4]>, Error> {
    let [stage, pass, frequency, time, energy] =
        [STAGE, PASS, FREQUENCY, TIME, ENERGY].map(|role| layout.required(&role));
    let ([stage, pass, frequency, time, energy], ranks) =
        ([stage?, pass?, frequency?, time?, energy?], layout.all(&RANK));
    let mut stages = BTreeMap::<usize, [Measurements; 4]>::new();
    layout.for_each_row(|row| {
        let number = stage.read_whole(row)?;
        if number > MAX_PROCESSORS {
            return Err(row.refuse(stage.index, &format!("give at most {MAX_PROCESSORS}")));
        }
        let name = row.text(pass.index).replace(|letter: char| !letter.is_alphanumeric(), "");
        let kind = PASS_NAMES.iter().position(|names| lists(names, &name)).ok_or_else(|| {
            let remedy = "give `forward` or `backward`, or `input_gradient` or `weight_gradient` for a split pass";
            row.refuse(pass.index, remedy)
        })?;
        let hertz = hertz(row, frequency)?;
        let measured = (time.read_positive(row, "time")?, energy.read_positive(row, "energy")?);
        let gpu = ranks.iter().map(|rank| row.text(rank.index).into()).collect();
        let options = &mut stages.entry(number).or_default()[kind];
        if *options.entry(hertz.to_bits()).or_default().entry(gpu).or_insert(measured) != measured {
            let remedy = "an earlier row has this pass at that frequency too, so keep one of them";
            return Err(row.refuse(frequency.index, remedy));
        }
        row.check_limit(options.len(), MAX_POINTS, "frequencies")
    })?;
    Ok(stages)
}

fn hertz(row: &Row<'_>, frequency: &Column) -> Result<f64, Error> {
    match frequency.read_positive(row, "frequency")? {
        hertz if frequency.unit.is_some() => Ok(hertz),
        megahertz if LIKELY_MEGAHERTZ.contains(&megahertz) => Ok(megahertz * 1e6),
        _ => Err(row.refuse(
            frequency.index,
            "that is unlikely in MHz, so name the unit, as in `frequency (GHz)`",
        )),
    }
}
