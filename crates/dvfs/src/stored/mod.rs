//! The forms in which values are stored. Reading goes through the validating constructors.
//!
//! Only the newest version of each form is written. `migration` has all that is needed to read the older ones.

mod forms;
mod migration;
mod plans;
mod versions;
