//! Compiles and runs the code in the README and the manual. It stands in this unpublished crate
//! because a published one cannot reach files outside its own folder.

#[doc = include_str!("../../README.md")]
struct Readme;

#[doc = include_str!("../../docs/one-round.md")]
struct OneRound;

#[doc = include_str!("../../docs/files.md")]
struct Files;

#[doc = include_str!("../../docs/dot.md")]
struct Dot;

#[doc = include_str!("../../docs/platforms.md")]
struct Platforms;

#[doc = include_str!("../../docs/spark.md")]
struct Spark;

#[doc = include_str!("../../docs/charts.md")]
struct Charts;

#[doc = include_str!("../../docs/many-rounds.md")]
struct ManyRounds;

#[doc = include_str!("../../docs/fleets.md")]
struct Fleets;

#[doc = include_str!("../../docs/linear-programs.md")]
struct LinearPrograms;

#[doc = include_str!("../../docs/mapreduce.md")]
struct MapReduce;

#[doc = include_str!("../../docs/task-graphs.md")]
struct TaskGraphs;

#[doc = include_str!("../../docs/schedulers.md")]
struct Schedulers;

#[doc = include_str!("../../docs/workflows.md")]
struct Workflows;

#[doc = include_str!("../../docs/energy.md")]
struct Energy;

#[doc = include_str!("../../docs/hardware.md")]
struct Hardware;

#[doc = include_str!("../../docs/pipelines.md")]
struct Pipelines;

#[doc = include_str!("../../docs/prediction.md")]
struct Prediction;

#[doc = include_str!("../../docs/lab.md")]
struct Lab;

#[doc = include_str!("../../docs/calibration.md")]
struct Calibration;

#[doc = include_str!("../../docs/dispatch.md")]
struct Dispatch;

#[doc = include_str!("../../docs/dispatcher.md")]
struct Dispatcher;

#[doc = include_str!("../../docs/scaling-up.md")]
struct ScalingUp;

#[doc = include_str!("../../docs/storing.md")]
struct Storing;

#[doc = include_str!("../released-manual.md")]
struct ReleasedManual;
