//! Run or simulate a task graph, and repair its plan as the run drifts.
