//! What users have stored must open in every later release, so the samples here never change.

mod star;
