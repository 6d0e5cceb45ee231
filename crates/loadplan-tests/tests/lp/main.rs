//! Linear and integer programs, through every engine.

mod export;
mod loose_limits;
mod pitfalls;
mod planted;
mod random;
