//! Linear and integer programs over three pure-Rust engines. A [`Program`] is scaled, handed to an
//! [`Engine`], and the answer is checked before it comes back as an [`Optimum`].
//!
//! ```
//! use loadplan_lp::Program;
//!
//! let mut program = Program::maximize();
//! let x = program.variable(3.0, 0.0..=2.0);
//! let y = program.variable(1.0, 0.0..);
//! program.at_most([(x, 1.0), (y, 1.0)], 5.0);
//!
//! let optimum = program.solve()?;
//! assert!((optimum.objective() - 9.0).abs() < 1e-6);
//! assert!((optimum.value(y) - 3.0).abs() < 1e-6);
//! # Ok::<(), loadplan_lp::Error>(())
//! ```

#![cfg_attr(
    not(feature = "clarabel"),
    allow(dead_code, unused_mut, unused_variables, reason = "some checks serve only Clarabel")
)]

mod effort;
mod engine;
mod error;
mod evidence;
mod export;
mod implied;
mod integer;
mod limits;
mod linear;
mod loose;
mod optimum;
mod options;
mod program;
mod scale;
mod slack;
mod solve;
mod sum;
mod tolerance;
mod verdict;

pub use error::Error;
pub use optimum::Optimum;
pub use options::{Engine, Options};
pub use program::{Program, Variable};
