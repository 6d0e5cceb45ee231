//! Reads charts back with an XML parser, and checks what a viewer would show.

mod gantt;
mod line_chart;
mod picture;
mod text;
