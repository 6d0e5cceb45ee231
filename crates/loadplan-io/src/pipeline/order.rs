//! An order in the CSV of `torch.distributed.pipelining`.

use std::path::Path;

use itertools::Itertools;
use loadplan_pipeline::{MAX_PASSES, MAX_STAGES, Order, Pass};

use crate::error::{Error, check_limit, invalid, malformed};
use crate::file;
use crate::table::lists;

/// PyTorch's actions that compute nothing. `OVERLAP_F_B` follows two passes in brackets, which PyTorch runs in turn. `None` is an
/// idle step.
const OTHER_ACTIONS: &str =
    "SEND_F RECV_F SEND_B RECV_B UNSHARD RESHARD REDUCE_GRAD OVERLAP_F_B None";

/// Reads an order of passes, as [`parse_order`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for
/// [`parse_order`].
pub fn read_order(path: impl AsRef<Path>) -> Result<Order, Error> {
    file::read(path.as_ref(), parse_order)
}

/// Reads the CSV that PyTorch's pipeline schedules load and dump: a row for each rank, with cells such as `0F0`.
///
/// Empty cells, empty rows, titles above the first row, a label such as `Rank 0` at the start of a row, and actions such as
/// `SEND_F` and `UNSHARD` are passed over.
/// [`check`](loadplan_pipeline::check()) says whether the order can run.
///
/// # Errors
/// If a cell is no action of PyTorch's, or there are no passes or more than [`MAX_PASSES`].
///
/// # Example
/// ```
/// let order = loadplan_io::parse_order("0F0,0SEND_F0,,0B0\n,1F0,1B0,")?;
/// assert_eq!(order.to_csv(), "0F0,0B0\n1F0,1B0\n");
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_order(text: &str) -> Result<Order, Error> {
    let (mut rows, mut count) = (Vec::<Vec<Pass>>::new(), 0);
    for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let is_title = rows.is_empty() && !cells(line).any(|cell| cell.parse::<Pass>().is_ok());
        if is_title || line.trim_start().starts_with('#') {
            continue;
        }
        let passes = cells(line)
            .skip_while(|cell| is_part_of_label(cell))
            .filter(|cell| !is_other_action(cell))
            .take(MAX_PASSES + 1)
            .map(str::parse::<Pass>);
        let passes: Vec<_> =
            passes.try_collect().map_err(|error| invalid(error).on_line(number))?;
        count += passes.len();
        rows.extend((!passes.is_empty()).then_some(passes));
        check_limit("the order", count, MAX_PASSES, "passes")?;
        check_limit("the order", rows.len(), MAX_STAGES, "rows")?;
    }
    if rows.is_empty() {
        return Err(malformed(
            "no pass was found; give a row for each rank, with cells such as 0F0",
        ));
    }
    Ok(Order::new(rows))
}

/// Splits a line at every space, quote, bracket and separator, since no action contains one. Cells such as `-` are dropped.
fn cells(line: &str) -> impl Iterator<Item = &str> {
    let is_separator =
        |letter: char| letter.is_whitespace() || ",;:|\"'()[]\0\u{feff}".contains(letter);
    line.split(is_separator).filter(|cell| cell.contains(char::is_alphanumeric))
}

/// A row may start with `Rank 0`, `gpu0`, or the bare index that a data frame writes.
fn is_part_of_label(cell: &str) -> bool {
    let word = cell.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_');
    word.is_empty() || lists("rank gpu", word)
}

fn is_other_action(cell: &str) -> bool {
    lists(OTHER_ACTIONS, cell.trim_matches(|letter: char| letter.is_ascii_digit()))
}
