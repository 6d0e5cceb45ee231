//! The size of a chart and of its text.
//!
//! A chart is laid out with text of [`FONT_SIZE`] pixels and then scaled as a whole, so that lines,
//! markers and gaps keep their proportion to the text.

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use crate::text::FONT_SIZE;

/// The pixels in a centimetre, as SVG counts them.
pub const CM: f64 = 96.0 / 2.54;
/// The pixels in a typographic point, as SVG counts them.
pub const POINT: f64 = 96.0 / 72.0;

pub(crate) const USUAL_WIDTH: f64 = 1000.0;
/// The least width, in font sizes. A narrower chart has no room for data beside its labels.
const NARROWEST: f64 = 15.0;
/// The greatest width or height, in font sizes. It bounds the memory, which grows with the area.
const LONGEST_SIDE: f64 = 500.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Format {
    pub width: f64,
    /// `None` if the chart is as high as its data needs.
    pub height: Option<f64>,
    pub font_size: f64,
}

impl Default for Format {
    fn default() -> Self {
        Self { width: USUAL_WIDTH, height: None, font_size: FONT_SIZE }
    }
}

impl Format {
    /// The pixels of the document for each pixel of the layout.
    pub fn scale(self) -> f64 {
        self.font_size / FONT_SIZE
    }

    pub fn check(self) -> Result<(), InputError> {
        if !(1.0..=1000.0).contains(&self.font_size) {
            return Err(guard::refuse("font_size", self.font_size, "give 1 to 1000 pixels"));
        }
        self.check_side("width", self.width, NARROWEST)?;
        self.height.map_or(Ok(()), |height| self.check_side("height", height, 1.0))
    }

    fn check_side(self, field: &str, pixels: f64, least_ems: f64) -> Result<(), InputError> {
        let (least, most) = (least_ems * self.font_size, LONGEST_SIDE * self.font_size);
        if (least..=most).contains(&pixels) {
            return Ok(());
        }
        let (least, most, font) = (least.ceil(), most.floor(), Figure(self.font_size));
        let remedy =
            format!("give {least} to {most} pixels for a font of {font:.3}; a centimetre is `CM`");
        Err(guard::refuse(field, pixels, remedy))
    }
}
