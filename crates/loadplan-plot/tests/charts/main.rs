//! Reads charts back with an XML parser, and checks what a viewer would show.

mod format;
mod gantt;
mod labels;
mod line_chart;
mod picture;
mod ranges;
mod text;
