//! Plans one step of pipeline-parallel training: where to cut the model, the order of the passes, and their frequencies.
//!
//! A [`Step`] has [`Stage`]s on the GPUs of a [`Cluster`]. Each microbatch goes forward through the stages, and its gradient comes
//! back through them. A backward pass is whole, or is split into the input gradient, which the previous stage waits for, and the
//! weight gradient, which nothing waits for. A GPU runs one pass at a time, and holds a microbatch's memory from its forward
//! pass to its backward pass. Units are seconds, hertz, watts and joules.
//!
//! ```
//! use loadplan_pipeline::{Baseline, Budget, Cluster, Gpu, Stage, Step, min_makespan};
//!
//! let stage = Stage::of_forward(0.03).with_input_gradient(0.03).with_weight_gradient(0.02);
//! let cluster = Cluster::one_stage_each(vec![Gpu::default().with_memory_limit(8e9); 4])?;
//! let step = Step::new(vec![stage.with_memory_after_forward(2e9); 4], &cluster, 8)?.for_pytorch();
//! let best = min_makespan(&step, &Budget::default())?;
//! assert!(best.objective() < 0.9 * Baseline::OneForwardOneBackward.plan(&step)?.makespan());
//! print!("{}", best.plan().order().to_csv());
//! # Ok::<(), loadplan_pipeline::Error>(())
//! ```
//!
//! | Question | Call |
//! | --- | --- |
//! | The shortest step | [`min_makespan`] |
//! | The least energy by a deadline | [`min_energy`] |
//! | What a later deadline would save | [`energy_curve`] |
//! | The least energy in a given order | [`scale_frequencies`] |
//! | Where to cut the model | [`cut_layers`] |
//! | What GPipe, 1F1B or interleaved 1F1B gives | [`Baseline`] |
//! | Can this order run, and what does it take | [`check()`] |
//! | What to give the trainer | [`Order::to_csv`], [`Plan::frequency_table`] |
//!
//! # Symbols
//!
//! | Qi et al. 2024 | PyTorch | Name |
//! | --- | --- | --- |
//! | F | `F` | [`PassKind::Forward`] |
//! | B | `I` | [`PassKind::InputGradient`] |
//! | W | `W` | [`PassKind::WeightGradient`] |
//! | | `B` | [`PassKind::Backward`] |

mod baseline;
mod check;
mod cuts;
mod energy;
mod model;
mod phases;
#[cfg(feature = "serde")]
mod stored;
mod time;
mod tuning;

pub use baseline::Baseline;
pub use check::check;
pub use cuts::cut::Cut;
pub use cuts::cut_layers::cut_layers;
pub use dvfs::Profile;
pub use energy::curve::{Curve, energy_curve};
pub use energy::min_energy::min_energy;
pub use energy::scale_frequencies::scale_frequencies;
pub use loadplan_core::{Budget, Solution};
pub use model::cluster::Cluster;
pub use model::cost::Cost;
pub use model::error::{Error, Shortage};
pub use model::gpu::Gpu;
pub use model::layers::Layers;
pub use model::limits::{MAX_PASSES, MAX_STAGES};
pub use model::order::Order;
pub use model::pass::{Pass, PassKind};
pub use model::plan::Plan;
pub use model::stage::Stage;
pub use model::step::Step;
pub use model::violation::Violation;
pub use time::min_makespan::min_makespan;
