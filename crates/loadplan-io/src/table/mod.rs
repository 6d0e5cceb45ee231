//! The one reader of delimited tables. The module `rows` settles the separator, the header and the notation of numbers.
//! `layout` gives each column a role, from the user's `Columns` or else from the column's heading. `questions` refuses a
//! table in which a column that matters would be ignored.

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
    unit::{LIKELY_MEGAHERTZ, Quantity, Unit},
};
