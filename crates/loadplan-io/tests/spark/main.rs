//! Spark's event logs: made-up ones, and those in `logs` that Spark wrote.

mod breakdown;
mod cheapest;
mod events;
mod files;
mod forecast;
mod slots;
mod support;
