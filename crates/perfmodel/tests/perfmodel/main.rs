//! The models and the matching against brute force, known answers and their own laws.

mod bad_input;
mod default;
mod dtw;
mod matching;
mod published;
mod support;
