//! A model's layers, with their times on each kind of GPU.

use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::path::Path;

use itertools::Itertools;
use loadplan_pipeline::{Layers, MAX_STAGES};

use super::stage_rows::{STAGE_ROLES, confirm, in_model_order, read_label, read_stage};
use crate::error::{Error, excerpt, invalid};
use crate::file;
use crate::table::{Ask, Columns, Layout, Role, RowLimit, Several};

const LAYER: Role =
    Role::text("layer", "the layer", "layer layerindex layerid layername index name")
        .several(Several::EarliestNameCounts);

const KIND: Role =
    Role::text("gpu", "the kind of GPU", "gputype gpukind gpumodel gpu device accelerator kind")
        .several(Several::EarliestNameCounts);

/// A column `count` or `repeats` may also count measurements, so the reader asks about it.
const COPIES: Role = Role::text("copies", "the number of equal layers", "copies")
    .of(&[], "")
    .asked(Ask::IfAbsentAndNamed, "repeat numlayers nlayers quantity");

const MOST_ROWS: RowLimit = RowLimit(MAX_STAGES * MAX_STAGES, "rows");

/// Reads a model's layers, as [`parse_layers`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for
/// [`parse_layers`].
pub fn read_layers(path: impl AsRef<Path>) -> Result<Layers, Error> {
    Columns::default().read_layers(path)
}

/// Reads a model's layers from a table with a row for each layer, or for each layer and kind of `gpu`.
///
/// The columns of times and memory are those of [`parse_step`](crate::parse_step). Numbers under `layer` give the order of the
/// layers. With names there, or without that column, the rows give it. The optional column `copies` makes a row stand for that
/// many equal layers.
///
/// # Errors
/// If a layer is missing or has two rows, a number is invalid, or an unused column may hold a time or a size.
///
/// # Example
/// ```
/// let table = "gpu,layer,forward (ms),backward (ms)\nA100,0,2,4\nA100,1,3,6\nV100,0,5,10\nV100,1,7,14";
/// assert_eq!(loadplan_io::parse_layers(table)?.count(), 2);
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_layers(text: &str) -> Result<Layers, Error> {
    Columns::default().parse_layers(text)
}

impl Columns {
    /// [`read_layers`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn read_layers(&self, path: impl AsRef<Path>) -> Result<Layers, Error> {
        file::read(path.as_ref(), |text| self.parse_layers(text))
    }

    /// [`parse_layers`] with these columns.
    ///
    /// # Errors
    /// As for that function.
    pub fn parse_layers(&self, text: &str) -> Result<Layers, Error> {
        let roles = [&[LAYER, KIND, COPIES][..], &STAGE_ROLES].concat();
        let layout = Layout::new(text, self, &roles, MOST_ROWS)?;
        confirm(&layout)?;
        // As a hint, the word `count` would also catch `parameter_count`.
        let count = layout.unused().find(|column| column.heading.is("count n"));
        if let Some(count) = count.filter(|_| layout.get(&COPIES).is_none()) {
            return Err(layout.ask(
                count,
                &format!("may give {}", COPIES.gives),
                &[COPIES.example()],
            ));
        }
        let kind = layout.get(&KIND).map(|column| column.index);
        // The key is the kind in lower case. The value has the kind as it was first written, and its rows.
        let mut by_kind = BTreeMap::<String, (String, Vec<_>)>::new();
        layout.for_each_row(|row| {
            let label = read_label(&layout, row, &LAYER)?;
            let kind_text = kind.map_or("", |column| row.text(column));
            if let Some(kind) = kind.filter(|_| kind_text.is_empty()) {
                return Err(row.refuse(kind, "name the kind of GPU on every row"));
            }
            let copies =
                layout.filled(&COPIES, row).map_or(Ok(1), |column| column.read_whole(row))?;
            row.check_limit(copies, MAX_STAGES, "layers")?;
            let (_, rows) = by_kind
                .entry(kind_text.to_lowercase())
                .or_insert_with(|| (kind_text.into(), Vec::new()));
            rows.push((label, repeat_n(read_stage(&layout, row)?, copies)));
            row.check_limit(rows.len(), MAX_STAGES, "layers")
        })?;
        layout.require_rows(by_kind.len(), "layers")?;
        let in_order = |(kind, rows): (String, _)| {
            let layers = in_model_order(rows, "layer");
            let about =
                |error: Error| if kind.is_empty() { error } else { error.about(excerpt(&kind)) };
            layers.map_err(about).map(|layers| (kind, layers.into_iter().flatten()))
        };
        let lists: Vec<_> = by_kind.into_values().map(in_order).try_collect()?;
        match kind {
            Some(_) => Layers::by_kind(lists),
            None => Layers::new(lists.into_iter().flat_map(|(_, layers)| layers)),
        }
        .map_err(invalid)
    }
}
