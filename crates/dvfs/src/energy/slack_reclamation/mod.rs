//! Slack reclamation: each task slows down within its own window, and moves no other. These are the
//! baselines in `published`, and the planners' first plans.

pub(crate) mod method;
mod program;
