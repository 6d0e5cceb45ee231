//! Charts as SVG: a [`Gantt`] chart of any [`Timeline`](loadplan_core::Timeline), a
//! [`LineChart`] of plain [`Series`], and a [`HeatMap`] of ratios.
//!
//! A chart fits a screen however much it shows, because detail below a pixel is merged. It has a
//! white background and needs no font, script or file beside it.
//!
//! ```
//! use loadplan_plot::{LineChart, Series};
//!
//! let svg = LineChart::new()
//!     .with_x_label("workers")
//!     .with_y_label("makespan (s)")
//!     .with_series(Series::line("planned", [(1.0, 80.0), (2.0, 44.0), (4.0, 27.0)]))
//!     .to_svg()?;
//! assert!(svg.contains("planned"));
//! # Ok::<(), loadplan_plot::Error>(())
//! ```

mod axis;
mod colour;
mod error;
mod format;
mod gantt;
mod heat_map;
mod legend;
mod line_chart;
mod page;
mod shape;
mod text;

pub use error::Error;
pub use format::{CM, POINT};
pub use gantt::Gantt;
pub use heat_map::HeatMap;
pub use line_chart::{LineChart, Series};
