//! The one reader of delimited tables. `rows` settles the separator, the header and the notation of
//! numbers. `layout` gives each column one of a reader's `role`s, by the user's `columns` or else by
//! its `heading`. `questions` asks about a column that would be lost.

#![cfg_attr(
    not(all(feature = "fleet", feature = "memory", feature = "dvfs", feature = "perfmodel")),
    allow(dead_code, unused_imports, reason = "no single domain uses all of it")
)]

mod cells;
mod column;
mod columns;
mod header;
mod heading;
mod layout;
mod number;
mod questions;
mod records;
mod role;
mod rows;
mod unit;

pub use columns::{Columns, UsedColumns};
pub(crate) use {
    cells::Amount,
    column::Column,
    heading::{Heading, REMARKS, lists},
    layout::Layout,
    records::check_line_lengths,
    role::{Ask, Called, Holds, Role, Several},
    rows::{MAX_ROWS, Row, RowLimit},
    unit::{Quantity, Unit},
};
