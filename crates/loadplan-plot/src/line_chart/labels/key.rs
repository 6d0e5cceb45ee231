//! The list of names that stands above a chart whose points carry numbers.

use itertools::Itertools;
use loadplan_core::InputError;
use svg::node::element::Group;

use crate::page::Page;
use crate::shape::Area;
use crate::text::{Label, SMALL_FONT_SIZE};

const ROW_HEIGHT: f64 = SMALL_FONT_SIZE + 1.0;
/// The pixels after a number, and after a name.
const GAPS: (f64, f64) = (3.0, 6.0);
/// No name is cut to fewer pixels than this.
const NARROWEST_NAME: f64 = 4.0 * SMALL_FONT_SIZE;

pub(crate) struct Key {
    area: Area,
    rows: usize,
    column_width: f64,
    number_width: f64,
}

impl Key {
    /// Claims room on the page. If the page's height is given and whole names would take more than
    /// half of what is left, the names are cut to fit more columns, for as long as they stay distinct.
    pub fn reserve(page: &mut Page, names: &[&str]) -> Result<Self, InputError> {
        let label = |text: &str, room| Label::sized(text, room, SMALL_FONT_SIZE);
        let number_width = label(&names.len().to_string(), f64::INFINITY).width();
        let (frame, width) = (number_width + GAPS.0 + GAPS.1, page.room());
        let name_room = |columns: usize| width / columns as f64 - frame;
        let distinct =
            |room| names.iter().map(|name| label(name, room).into_text()).unique().count();
        let widest = names.iter().map(|name| label(name, width).width()).fold(0.0, f64::max);
        let most_height = page.plot_height()?.map_or(f64::INFINITY, |height| height / 2.0);

        let mut columns = ((width / (widest + frame)) as usize).max(1);
        while names.len().div_ceil(columns) as f64 * ROW_HEIGHT > most_height
            && name_room(columns + 1) >= NARROWEST_NAME
            && distinct(name_room(columns + 1)) == distinct(width)
        {
            columns += 1;
        }
        let rows = names.len().div_ceil(columns);
        let height = rows as f64 * ROW_HEIGHT;
        let area = Area { left: page.margin(), top: page.take(height), width, height };
        Ok(Self { area, rows, column_width: width / columns as f64, number_width })
    }

    /// Lists the names down the columns, numbered from 1.
    pub(super) fn draw<'a>(&self, names: impl Iterator<Item = &'a str>) -> Group {
        let room = self.column_width - self.number_width - GAPS.0 - GAPS.1;
        names.enumerate().fold(Group::new(), |key, (index, name)| {
            let (column, row) = ((index / self.rows) as f64, (index % self.rows) as f64);
            let x = self.area.left + column * self.column_width + self.number_width;
            let y = self.area.top + (row + 0.5) * ROW_HEIGHT;
            let number = Label::sized(&(index + 1).to_string(), f64::INFINITY, SMALL_FONT_SIZE);
            let name = Label::sized(name, room, SMALL_FONT_SIZE);
            key.add(number.at(x, y, "end").set("font-weight", "bold"))
                .add(name.at(x + GAPS.0, y, "start").set("class", "key"))
        })
    }
}
