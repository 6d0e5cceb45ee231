//! File readers for loadplan.
