//! Shares a heat map's room between its names and its cells.

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::format::Format;
use crate::page::Page;
use crate::shape::Area;
use crate::text::{FONT_SIZE, LINE_HEIGHT, Label, SMALL_FONT_SIZE};

/// The greatest width and height of a cell. The least is the font size.
pub(super) const LARGEST_CELL: (f64, f64) = (64.0, 28.0);
/// Names may be cut to this share of the width.
const NAMES_SHARE: f64 = 0.45;
/// No name is cut to fewer font sizes than this.
const SHORTEST_NAME: f64 = 4.0;
/// The pixels between names and cells.
pub(super) const NAME_GAP: f64 = 4.0;
pub(super) const SCALE_HEIGHT: f64 = 8.0;

/// The names as they are shown, and the room that they leave.
struct Layout {
    row_labels: Vec<Label>,
    column_labels: Vec<Label>,
    /// Whether the columns' names are wider than the columns, and so stand upright.
    is_upright: bool,
    /// The area for the cells. Its top is measured from the top of the columns' names.
    grid: Area,
}

/// Writes the names of rows and columns, and returns the area for the cells. If rows and columns have the
/// same names and those do not fit whole, the rows get numbers, and the columns show only the numbers.
pub(super) fn draw_names(
    page: &mut Page,
    format: Format,
    rows: &[String],
    columns: &[String],
) -> Result<Area, InputError> {
    let mut layout = lay_out(page, format, rows, columns)?;
    if rows == columns && layout.column_labels.iter().any(Label::is_cut) {
        let numbers = Vec::from_iter((1..=rows.len()).map(|number| number.to_string()));
        let numbered = rows.iter().zip(&numbers).map(|(name, n)| format!("{name} ({n})"));
        layout = lay_out(page, format, &Vec::from_iter(numbered), &numbers)?;
    }
    let Layout { row_labels, column_labels, is_upright, mut grid } = layout;
    grid.top += page.take(grid.bottom());
    let Area { left, top, .. } = grid;
    let (cell_width, cell_height) =
        (grid.width / columns.len() as f64, grid.height / rows.len() as f64);
    for (row, label) in row_labels.iter().enumerate() {
        let y = top + (row as f64 + 0.5) * cell_height;
        page.add(label.at(left - NAME_GAP, y, "end").set("class", "row"));
    }
    for (column, label) in column_labels.iter().enumerate() {
        let (x, y) = (left + (column as f64 + 0.5) * cell_width, top - NAME_GAP);
        let text = if is_upright {
            label.at(x, y, "start").set("transform", format!("rotate(-90 {x} {y})"))
        } else {
            label.at(x, y - LINE_HEIGHT / 2.0, "middle")
        };
        page.add(text.set("class", "column"));
    }
    Ok(grid)
}

fn lay_out(
    page: &Page,
    format: Format,
    rows: &[String],
    columns: &[String],
) -> Result<Layout, InputError> {
    let (row_count, column_count) = (rows.len() as f64, columns.len() as f64);
    let is_crowded = row_count.max(column_count) * 3.0 * FONT_SIZE > page.room();
    let size = if page.is_narrow() && is_crowded { SMALL_FONT_SIZE } else { FONT_SIZE };
    let labels = |names: &[String], room: f64| {
        let labels = Vec::from_iter(names.iter().map(|name| Label::sized(name, room, size)));
        (labels.iter().map(Label::width).fold(0.0, f64::max).ceil(), labels)
    };
    let name_room = (NAMES_SHARE * page.room()).min(page.room() - column_count * size - 8.0);
    if name_room < SHORTEST_NAME * size {
        let least = (column_count + SHORTEST_NAME) * FONT_SIZE + 50.0;
        let least = (least * format.scale()).ceil();
        let remedy = format!("{column_count} columns need {least} pixels, or a smaller font");
        return Err(guard::refuse("width", format.width, remedy));
    }
    let (names_width, row_labels) = labels(rows, name_room);
    let cell_width = ((page.room() - names_width - NAME_GAP) / column_count).min(LARGEST_CELL.0);
    let (cell_width, least_height) =
        (cell_width.floor(), row_count * size + NAME_GAP + SCALE_HEIGHT);
    let width = column_count * cell_width;

    let height = page.plot_height_of_at_least(least_height + 2.0 * size)?;
    let room_above = height.map_or(f64::INFINITY, |height| height - least_height - 1.0);
    let (widest, column_labels) =
        labels(columns, name_room.min(room_above.max(cell_width - NAME_GAP)));
    let is_upright = widest + NAME_GAP > cell_width;
    let top = if is_upright { widest } else { LINE_HEIGHT } + NAME_GAP;
    let cell_height = height.map_or(cell_width, |height| (height - top - SCALE_HEIGHT) / row_count);
    let grid = Area {
        left: (page.margin() + (page.room() + names_width + NAME_GAP - width) / 2.0).floor(),
        top,
        width,
        height: row_count * cell_height.min(LARGEST_CELL.1).floor(),
    };
    Ok(Layout { row_labels, column_labels, is_upright, grid })
}
