//! The rows that run `Threads` and `Tasks` against services, a real model and long streams.

mod embedding;
mod nginx;
mod queue;
mod service;
mod services;
mod streams;

use crate::{Measure, Target};

pub(crate) const MEASURES: &[Measure] = &[
    ("dispatch.service_over_queue", Target::AtMost(1.0), services::over_queue),
    ("dispatch.embedding_over_queue", Target::AtMost(1.05), embedding::over_queue),
    ("dispatch.stream_over_known", Target::AtMost(1.05), streams::over_known),
    (streams::MEMORY_ROW, Target::AtMost(1.2), streams::memory),
];
