//! The chosen numbers of the search.

/// How many of the family's instances the search starts from. A walk seldom leaves the first weak spot that it finds.
pub(super) const STARTS: usize = 16;

/// Enough for small task graphs, at under a second.
pub(super) const DEFAULT_STEPS: usize = 20_000;

/// A person can still follow an instance with this many numbers, and a search can still cover it.
pub(super) const DEFAULT_MOST_NUMBERS: usize = 30;

/// A default range spans at least this factor, so that a number which is constant in the family can move.
pub(super) const LEAST_SPAN: f64 = 10.0;

/// A default range spans at most this factor. Wider ranges give large ratios that say little about a scheduler.
pub(super) const WIDEST_SPAN: f64 = 100.0;

/// The share of the steps that change the structure, and not the numbers.
pub(super) const REWIRING_SHARE: f64 = 0.2;

/// At the start of a round, a climber accepts a step that lowers its ratio by up to this share.
pub(super) const FIRST_SETBACK: f64 = 0.1;

/// Making the result smaller and rounder may cost this share of the loss that was found.
pub(super) const PRICE_OF_SIMPLICITY: f64 = 0.02;

/// How many cuts of a large start are compared at a time. For a graph, the first six halve its tasks, its processors or
/// its edges.
pub(super) const CUTS_COMPARED: usize = 6;

/// A start stays as it is if none of this many cuts will do. Later cuts drop too little to be worth their runs.
pub(super) const MOST_CUTS_TRIED: usize = 30;

/// The most instances that are tried in each stage of simplifying the result.
pub(super) const MOST_TRIES: usize = 1_000;
