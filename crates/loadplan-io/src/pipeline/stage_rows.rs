//! What the tables of stages and of layers share: a row with the times and the memory of one microbatch.

use itertools::Itertools;
use loadplan_pipeline::Stage;

use crate::error::{Error, ErrorKind, excerpt, invalid};
use crate::stages::PASS_NAMES;
use crate::table::Quantity::{Bytes, Time};
use crate::table::{Ask, Column, Layout, Role, Row, Unit};

/// An optional column of times. If a table lacks it, the reader asks about any unused column of times.
pub(super) const fn time(name: &'static str, gives: &'static str, names: &'static str) -> Role {
    Role::text(name, gives, names)
        .also("", "time duration latency pass mean avg")
        .of(&[Time], "s")
        .asked(Ask::IfAbsent, "time duration latency")
}

pub(super) const fn memory(name: &'static str, gives: &'static str, names: &'static str) -> Role {
    Role::text(name, gives, names)
        .also("", "memory mem size")
        .of(&[Bytes], "GB")
        .asked(Ask::IfAbsent, "memory mem")
}

const FORWARD: Role = time("forward", "the forward pass", PASS_NAMES[0]).required();
const BACKWARD: Role = time("backward", "the whole backward pass", PASS_NAMES[1]);
const INPUT_GRADIENT: Role = time("input_gradient", "the input gradient", PASS_NAMES[2]);
const WEIGHT_GRADIENT: Role = time("weight_gradient", "the weight gradient", PASS_NAMES[3]);
const LOAD: Role =
    time("load", "the time to load a microbatch", "load loading dataload dataloading");

const AFTER_FORWARD: Role = memory(
    "memory_after_forward",
    "the memory of a microbatch",
    "memoryafterforward activation activations",
);
const AFTER_INPUT_GRADIENT: Role = memory(
    "memory_after_input_gradient",
    "the memory after the input gradient",
    "memoryafterinputgradient",
);
const FIXED: Role = memory(
    "fixed_memory",
    "the fixed memory",
    "fixedmemory staticmemory weightmemory parametermemory",
);

pub(super) const STAGE_ROLES: [Role; 8] = [
    FORWARD,
    BACKWARD,
    INPUT_GRADIENT,
    WEIGHT_GRADIENT,
    LOAD,
    AFTER_FORWARD,
    AFTER_INPUT_GRADIENT,
    FIXED,
];

/// Checks the columns of a table of stages or layers. A column without a unit is read as seconds or bytes, so it is refused
/// beside a column such as `forward (ms)`, whose unit it may share.
pub(super) fn confirm(layout: &Layout<'_>) -> Result<(), Error> {
    layout.confirm()?;
    let is_seconds = |unit: &Unit| {
        unit.quantity == Time && unit.scale.is_some_and(|scale| scale.apply(1.0) == 1.0)
    };
    for bare in layout.columns.iter().filter(|column| column.unit.is_none()) {
        let Some(role) = bare.role.filter(|_| bare.cells.has_amount()) else { continue };
        let has_other_unit = |other: &&Column| {
            let unit = other.unit.as_ref();
            unit.is_some_and(|unit| role.accepts(unit) && !is_seconds(unit))
        };
        if let Some(other) = layout.columns.iter().find(has_other_unit) {
            let doubt = format!("has no unit, though {} has one", other.quoted());
            return Err(layout.ask(bare, &doubt, &[role.example()]));
        }
    }
    Ok(())
}

/// The number in a role's cell, unless the table has no such column or the cell is blank.
pub(super) fn optional(
    layout: &Layout<'_>,
    row: &Row<'_>,
    role: &Role,
) -> Result<Option<f64>, Error> {
    layout.filled(role, row).map(|column| column.read_non_negative(row, "number")).transpose()
}

/// The row's label, which is empty if the table has no column for `role`. A row of totals is refused.
pub(super) fn read_label(layout: &Layout<'_>, row: &Row<'_>, role: &Role) -> Result<String, Error> {
    let column = layout.get(role).map(|column| column.index);
    row.refuse_total(column, false)?;
    row.refuse_total(None, false)?;
    Ok(column.map_or("", |column| row.text(column)).into())
}

pub(super) fn read_stage(layout: &Layout<'_>, row: &Row<'_>) -> Result<Stage, Error> {
    let cell = |role: &Role| optional(layout, row, role);
    let stage = Stage::of_forward(layout.required(&FORWARD)?.read_non_negative(row, "time")?);
    let mut stage = match (cell(&BACKWARD)?, cell(&INPUT_GRADIENT)?, cell(&WEIGHT_GRADIENT)?) {
        (Some(backward), None, None) => stage.with_backward(backward),
        (None, Some(input), Some(weight)) => {
            stage.with_input_gradient(input).with_weight_gradient(weight)
        }
        _ => {
            let message = "give either `backward`, or both `input_gradient` and `weight_gradient`; \
                `Columns::with` renames a column, and `Columns::without` leaves one out";
            return Err(row.error(ErrorKind::Value, message));
        }
    };
    let settings: [(_, fn(_, _) -> _); 4] = [
        (LOAD, Stage::with_load_seconds),
        (FIXED, Stage::with_fixed_memory),
        (AFTER_FORWARD, Stage::with_memory_after_forward),
        (AFTER_INPUT_GRADIENT, Stage::with_memory_after_input_gradient),
    ];
    for (role, set) in settings {
        stage = cell(&role)?.into_iter().fold(stage, set);
    }
    Ok(stage)
}

/// Puts labelled rows in the order of the model. `noun` says what a row is, such as "layer".
///
/// If all labels are numbers, the numbers give the order. They may start anywhere, but may not repeat or have gaps. Labels
/// that differ only in consecutive numbers, such as `block_0` and `block_1`, are sorted by those numbers too.
/// With any other labels, the rows keep their order.
pub(super) fn in_model_order<T>(mut rows: Vec<(String, T)>, noun: &str) -> Result<Vec<T>, Error> {
    let numbered: Option<Vec<_>> = rows.iter().map(|(label, _)| split_number(label)).collect();
    match numbered.filter(|all| all.iter().map(|(stem, _)| stem).all_equal()) {
        Some(all) if all.iter().all(|(stem, _)| stem.is_empty()) => {
            require_consecutive(all.iter().map(|&(_, number)| number), noun)?;
            rows.sort_by_cached_key(|(label, _)| split_number(label));
        }
        Some(all) if require_consecutive(all.iter().map(|&(_, number)| number), noun).is_ok() => {
            if all.len() > 1 && all.iter().rev().is_sorted() {
                let first = excerpt(&rows[0].0);
                return Err(invalid(format!(
                    "the names count down from {first:?}, so it is unclear which {noun} runs first; number the rows in the model's order"
                )));
            }
            rows.sort_by_cached_key(|(label, _)| split_number(label));
        }
        _ => refuse_alphabetical_order(rows.iter().map(|(label, _)| label.as_str()))?,
    }
    Ok(rows.into_iter().map(|(_, row)| row).collect())
}

/// Splits `Layer 12` into `layer ` and 12. A plain number, which may be written `12.0`, has an empty stem.
fn split_number(label: &str) -> Option<(String, i64)> {
    if let Ok(number) = label.replace(',', ".").parse::<f64>() {
        return (number.fract() == 0.0).then(|| (String::new(), number as i64));
    }
    let stem = label.trim_end_matches(|letter: char| letter.is_ascii_digit());
    Some((stem.to_lowercase(), label[stem.len()..].parse().ok()?))
}

fn require_consecutive(numbers: impl Iterator<Item = i64>, noun: &str) -> Result<(), Error> {
    match numbers.sorted().tuple_windows().find(|&(number, next)| next.abs_diff(number) != 1) {
        None => Ok(()),
        Some((number, next)) if number == next => Err(invalid(format!(
            "{noun} {number} has several rows; keep one, or choose among the rows with `Columns::only_rows`"
        ))),
        Some((number, _)) => Err(invalid(format!("{noun} {} has no row; add one", number + 1))),
    }
}

/// A table that was sorted by name has `block_10` before `block_2`, and has lost the order of the model.
fn refuse_alphabetical_order<'a>(labels: impl Iterator<Item = &'a str>) -> Result<(), Error> {
    let labels = labels.collect_vec();
    if !labels.is_sorted_by_key(|label| label.to_lowercase()) {
        return Ok(());
    }
    let is_misplaced = |&(label, next): &(&str, &str)| {
        let numbered = split_number(label).zip(split_number(next));
        label < next && numbered.is_some_and(|(label, next)| label.0 == next.0 && label.1 > next.1)
    };
    labels.into_iter().tuple_windows().find(is_misplaced).map_or(Ok(()), |(label, next)| {
        let [label, next] = [label, next].map(excerpt);
        Err(invalid(format!(
            "{label:?} stands before {next:?}, so the rows seem to be sorted by name; put them in the model's order"
        )))
    })
}
