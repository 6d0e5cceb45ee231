//! File readers for loadplan. Each domain has a feature: `star` reads workers from a table or a
//! SimGrid platform, `memory` reads their memory too, `dvfs` reads task graphs, power tables and profiles,
//! `pipeline` reads training steps, their layers and their orders,
//! and `perfmodel` reads runs, series, Spark logs and reports of sysstat, and stores models.
//!
//! A file is read as people save it, or refused with an [`Error`] that says where and why.

// A shared part has no caller unless its domain is on.
#![cfg_attr(not(all(feature = "star", feature = "perfmodel")), allow(dead_code, unused_imports))]

#[cfg(feature = "perfmodel")]
mod date;
mod error;
mod file;
#[cfg(feature = "dvfs")]
mod graphs;
#[cfg(any(feature = "dvfs", feature = "perfmodel"))]
mod json;
#[cfg(feature = "perfmodel")]
mod measured;
#[cfg(feature = "pipeline")]
mod pipeline;
#[cfg(any(feature = "star", feature = "dvfs"))]
mod platform;
#[cfg(feature = "dvfs")]
mod processor;
#[cfg(feature = "perfmodel")]
mod spark;
#[cfg(feature = "dvfs")]
mod stages;
#[cfg(feature = "perfmodel")]
mod stored;
#[cfg(feature = "perfmodel")]
mod sysstat;
mod table;
#[cfg(feature = "star")]
mod workers;

pub use error::{Error, ErrorKind};
pub use file::MAX_FILE_BYTES;
#[cfg(feature = "pipeline")]
pub use pipeline::{
    layers::{parse_layers, read_layers},
    order::{parse_order, read_order},
    profile::{parse_profiled_stages, read_profiled_stages},
    step::{parse_step, read_step},
};
pub use table::{Columns, UsedColumns};
#[cfg(feature = "fleet")]
pub use workers::read_fleet_workers;
#[cfg(feature = "memory")]
pub use workers::read_workers_with_memory;
#[cfg(feature = "star")]
pub use workers::{WorkerTable, read_workers};
#[cfg(feature = "dvfs")]
pub use {
    graphs::{
        WORKFLOW_HERTZ, parse_dot, parse_stg, parse_task_times, parse_workflow, read_dot, read_stg,
        read_task_times, read_workflow,
    },
    platform::{Platform, parse_platform, read_platform},
    processor::{parse_processor, read_energy_model, read_processor},
    stages::{parse_stages, read_stages},
};
#[cfg(feature = "perfmodel")]
pub use {
    measured::{RunTable, SeriesTable, read_runs, read_series},
    spark::{
        MachineTable, MachineType, SparkBreakdown, SparkCluster, SparkForecast, SparkLog,
        SparkStage, SparkTime, StageLimit, read_machine_types, read_spark_log, spark_runs,
        spark_shuffle_runs,
    },
    stored::{read_database, read_model, read_search, save_database, save_model, save_search},
    sysstat::{CpuSample, NetworkSample, Sysstat, parse_sysstat, read_sysstat},
};
