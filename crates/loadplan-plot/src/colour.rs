//! Colours that readers with a colour vision deficiency can tell apart.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Colour(pub [u8; 3]);

pub(crate) const WHITE: Colour = Colour::hex(0xffffff);
pub(crate) const TEXT: Colour = Colour::hex(0x24292f);
pub(crate) const AXIS: Colour = Colour::hex(0x656d76);
pub(crate) const GRID: Colour = Colour::hex(0xe6e8eb);
/// The grey for whatever is left when the colours run out.
pub(crate) const OTHER: Colour = Colour::hex(0xbbbbbb);

// The palette of Okabe and Ito.
pub(crate) const BLUE: Colour = Colour::hex(0x0072b2);
pub(crate) const ORANGE: Colour = Colour::hex(0xe69f00);
pub(crate) const GREEN: Colour = Colour::hex(0x009e73);
pub(crate) const VERMILION: Colour = Colour::hex(0xd55e00);
pub(crate) const SKY: Colour = Colour::hex(0x56b4e9);
pub(crate) const PINK: Colour = Colour::hex(0xcc79a7);
pub(crate) const YELLOW: Colour = Colour::hex(0xf0e442);
pub(crate) const BLACK: Colour = Colour::hex(0x000000);

/// Even samples of viridis, from yellow to violet. Lightness falls all the way.
const VIRIDIS: [u32; 9] =
    [0xfde725, 0xaddc30, 0x5ec962, 0x28ae80, 0x21918c, 0x2c728e, 0x3b528b, 0x472d7b, 0x440154];

impl Colour {
    pub const fn hex(rgb: u32) -> Self {
        let [_, red, green, blue] = rgb.to_be_bytes();
        Self([red, green, blue])
    }

    /// The colour at `share` (0 to 1) of the sequential scale, from light to dark.
    pub fn sequential(share: f64) -> Self {
        let position = share * (VIRIDIS.len() - 1) as f64;
        let below = (position as usize).min(VIRIDIS.len() - 2);
        Self::hex(VIRIDIS[below]).towards(Self::hex(VIRIDIS[below + 1]), position - below as f64)
    }

    /// Whether white text is easier to read on it than black.
    pub fn is_dark(self) -> bool {
        // At a relative luminance (WCAG) of 0.179, black and white text have equal contrast.
        let linear = self.0.map(|channel| (f64::from(channel) / 255.0).powf(2.2));
        0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] < 0.179
    }

    pub fn towards(self, other: Self, share: f64) -> Self {
        Self(std::array::from_fn(|channel| {
            let (from, to) = (f64::from(self.0[channel]), f64::from(other.0[channel]));
            (from + (to - from) * share).round() as u8
        }))
    }
}

impl Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}

impl From<Colour> for svg::node::Value {
    fn from(colour: Colour) -> Self {
        colour.to_string().into()
    }
}
