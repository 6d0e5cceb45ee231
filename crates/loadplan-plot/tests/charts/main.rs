//! Reads charts back with an XML parser, and checks what a viewer would show.

mod format;
mod gantt;
mod heat_map;
mod labels;
mod line_chart;
mod picture;
mod point_labels;
mod ranges;
mod text;
