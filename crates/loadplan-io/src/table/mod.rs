//! The one reader of delimited tables. `rows` settles the separator, the header and the notation of
//! numbers. `layout` gives each column one of a reader's `role`s, by the user's `columns` or else by
//! its `heading`. `questions` asks about a column that would be lost.

#![cfg_attr(
    not(all(feature = "fleet", feature = "memory", feature = "dvfs", feature = "perfmodel")),
    allow(dead_code, reason = "no single domain uses all of it")
)]

pub(crate) mod cells;
pub(crate) mod column;
pub(crate) mod columns;
mod header;
pub(crate) mod heading;
pub(crate) mod layout;
mod number;
mod questions;
pub(crate) mod records;
pub(crate) mod role;
pub(crate) mod rows;
pub(crate) mod unit;

pub use columns::{Columns, UsedColumns};
