//! The models and the matching against brute force, known answers and their own laws.

mod bad_input;
mod default;
mod dtw;
mod few_runs;
mod large;
mod matching;
mod published;
mod runs;
mod search;
mod support;
mod unfinished;
