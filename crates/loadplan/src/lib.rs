//! Plans for cluster jobs.
