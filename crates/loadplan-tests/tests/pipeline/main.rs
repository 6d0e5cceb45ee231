//! The planners against brute force, against the baselines and against the checker of `dvfs`.

mod bad_input;
mod baselines;
mod brute_force;
mod checker;
mod cuts;
mod energy;
mod makespan;
mod stored;
mod support;
