//! Plan a pipelined training step: its layers, its order and its frequencies.
