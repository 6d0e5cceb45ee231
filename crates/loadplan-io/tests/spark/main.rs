//! Spark's event logs: made-up ones, and those in `logs` that Spark wrote.

mod events;
mod files;
mod slots;
mod support;
