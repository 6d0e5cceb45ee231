//! What the tables of stages and of layers share: a row with the times and the memory of one microbatch.

use itertools::Itertools;
use loadplan_pipeline::Stage;

use crate::error::{Error, ErrorKind, excerpt, invalid};
use crate::stages::PASS_NAMES;
use crate::table::Quantity::{Bytes, Time};
use crate::table::{Ask, Column, Layout, Role, Row};

/// An optional column of seconds. An unused column of times is asked about, since it may be this one.
pub(super) const fn time(name: &'static str, gives: &'static str, names: &'static str) -> Role {
    Role::text(name, gives, names)
        .also("", "time pass mean avg")
        .of(&[Time], "s")
        .asked(Ask::IfAbsent, "")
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

/// Refuses a table in which some columns of memory have a unit and others have none. The others would be taken as bytes.
pub(super) fn require_one_memory_unit(layout: &Layout<'_>) -> Result<(), Error> {
    let is_memory =
        |column: &&Column| column.role.is_some_and(|role| role.usual_unit == FIXED.usual_unit);
    let (with_unit, bare): (Vec<_>, Vec<_>) =
        layout.columns.iter().filter(is_memory).partition(|column| column.unit.is_some());
    match (with_unit.first(), bare.first()) {
        (Some(other), Some(bare)) => {
            let doubt = format!("has no unit, though {} has one", other.quoted());
            Err(layout.ask(bare, &doubt, &Vec::from_iter(bare.role.map(|role| role.example()))))
        }
        _ => Ok(()),
    }
}

/// The number in a role's cell, unless the table has no such column or the cell is empty.
pub(super) fn optional(
    layout: &Layout<'_>,
    row: &Row<'_>,
    role: &Role,
) -> Result<Option<f64>, Error> {
    let column = layout.get(role).filter(|column| !["", "-"].contains(&row.text(column.index)));
    column.map(|column| column.read_non_negative(row, "number")).transpose()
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

/// Puts labelled rows in the order of the model. Labels that are all numbers give that order, and may start anywhere but
/// have no gaps. Otherwise the rows stay as they are. `noun` says what a row is, such as "layer".
pub(super) fn in_model_order<T>(mut rows: Vec<(String, T)>, noun: &str) -> Result<Vec<T>, Error> {
    let number = |label: &str| {
        label.replace(',', ".").parse().ok().filter(|number: &f64| number.fract() == 0.0)
    };
    let numbers: Option<Vec<f64>> = rows.iter().map(|(label, _)| number(label)).collect();
    if let Some(numbers) = numbers {
        let sorted =
            numbers.into_iter().zip(rows).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[1].0 > pair[0].0 + 1.0) {
            return Err(invalid(format!("{noun} {} has no row; add one", pair[0].0 + 1.0)));
        }
        rows = sorted.into_iter().map(|(number, (_, row))| (number.to_string(), row)).collect();
        // Names such as "attention" may repeat, but numbers may not.
        if let Some(label) = rows.iter().map(|(label, _)| label).duplicates().next() {
            let remedy = "keep one, or choose among the rows with `Columns::only_rows`";
            return Err(invalid(format!("{noun} {} has several rows; {remedy}", excerpt(label))));
        }
    }
    Ok(rows.into_iter().map(|(_, row)| row).collect())
}
