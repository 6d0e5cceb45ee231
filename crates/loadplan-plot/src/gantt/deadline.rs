//! The line at a deadline. The legend names it, so no label stands among the bars.

use svg::node::element::path::Data;
use svg::node::element::{Group, Path};

use crate::colour::{BLACK, WHITE};
use crate::legend::{Entry, SYMBOL};
use crate::shape::{Area, Point, polyline};

pub(super) fn legend() -> Entry {
    Entry { symbol: dashes([(0.0, 0.0), (SYMBOL.right(), 0.0)]), name: "deadline".to_owned() }
}

/// The line `offset` pixels from the left edge of `panel`.
pub(super) fn line(panel: Area, offset: f64) -> Group {
    let x = panel.left + offset;
    dashes([(x, panel.top - 6.0), (x, panel.bottom())]).set("class", "deadline")
}

/// Black dashes on a white line, which show on any colour.
fn dashes(ends: [Point; 2]) -> Group {
    let path = Path::new().set("d", polyline(Data::new(), ends)).set("stroke-width", 1.5);
    Group::new()
        .add(path.clone().set("stroke", WHITE))
        .add(path.set("stroke", BLACK).set("stroke-dasharray", "5 3"))
}
