//! A measured profile whose backward passes may be split.

use std::path::Path;

use loadplan_pipeline::Stage;

use crate::error::{Error, invalid};
use crate::file;
use crate::stages::{ProfiledStage, missing_pass, profiled_stages};
use crate::table::Columns;

/// Reads a pipeline's profile, as [`parse_profiled_stages`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for
/// [`parse_profiled_stages`].
pub fn read_profiled_stages(path: impl AsRef<Path>) -> Result<Vec<Stage>, Error> {
    Columns::default().read_profiled_stages(path)
}

/// Reads the table of [`parse_stages`](crate::parse_stages), in which a stage may have the instructions `input_gradient` and
/// `weight_gradient` in place of `backward`. PyTorch's `I` and `W` will do too.
///
/// The first stage needs no input gradient, since no stage waits for it.
///
/// # Errors
/// As for `parse_stages`, and if a stage has both a whole backward pass and a gradient.
///
/// # Example
/// ```
/// use loadplan_pipeline::PassKind;
///
/// let table = "stage,instruction,frequency,time,energy\n0,F,1410,0.1,40\n0,I,1410,0.12,45\n0,W,1410,0.08,30";
/// let stages = loadplan_io::parse_profiled_stages(table)?;
/// assert_eq!(stages[0].cost(PassKind::WeightGradient).map(|cost| cost.seconds()), Some(0.08));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_profiled_stages(text: &str) -> Result<Vec<Stage>, Error> {
    Columns::default().parse_profiled_stages(text)
}

impl Columns {
    /// [`read_profiled_stages`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn read_profiled_stages(&self, path: impl AsRef<Path>) -> Result<Vec<Stage>, Error> {
        file::read(path.as_ref(), |text| self.parse_profiled_stages(text))
    }

    /// [`parse_profiled_stages`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn parse_profiled_stages(&self, text: &str) -> Result<Vec<Stage>, Error> {
        profiled_stages(self, text)?
            .into_iter()
            .enumerate()
            .map(|(index, passes)| stage(passes, index == 0))
            .collect()
    }
}

fn stage(
    (number, [forward, backward, input, weight]): ProfiledStage,
    is_first: bool,
) -> Result<Stage, Error> {
    let stage = Stage::of_forward(forward.ok_or_else(|| missing_pass(number, "forward pass"))?);
    match (backward, input, weight) {
        (Some(backward), None, None) => Ok(stage.with_backward(backward)),
        (None, Some(input), Some(weight)) => {
            Ok(stage.with_input_gradient(input).with_weight_gradient(weight))
        }
        (None, None, Some(weight)) if is_first => {
            Ok(stage.with_input_gradient(0.0).with_weight_gradient(weight))
        }
        (None, None, None) => Err(missing_pass(number, "backward pass")),
        (None, None, _) => Err(missing_pass(number, "input gradient")),
        (None, _, None) => Err(missing_pass(number, "weight gradient")),
        (Some(_), ..) => Err(invalid(format!(
            "stage {number} has both a whole backward pass and a gradient; keep one of the two, or write \
            `input_gradient` if that is what `backward` or `B` stands for"
        ))),
    }
}
