//! A model's layers, with their times on each kind of GPU.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use loadplan_pipeline::{Layers, MAX_STAGES};

use super::stage_rows::{STAGE_ROLES, in_model_order, read_stage, require_one_memory_unit};
use crate::error::{Error, excerpt, invalid};
use crate::file;
use crate::table::{Columns, Layout, Role, RowLimit, Several};

const LAYER: Role =
    Role::text("layer", "the layer", "layer layerindex layerid layername index name")
        .several(Several::EarliestNameCounts);

const KIND: Role =
    Role::text("gpu", "the kind of GPU", "gputype gpukind gpumodel gpu device accelerator kind")
        .several(Several::EarliestNameCounts);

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
/// layers. With names there, or without that column, the rows give it.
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
        let roles = [&[LAYER, KIND][..], &STAGE_ROLES].concat();
        let layout = Layout::new(text, self, &roles, MOST_ROWS)?;
        layout.confirm()?;
        require_one_memory_unit(&layout)?;
        let [label, kind] = [LAYER, KIND].map(|role| layout.get(&role).map(|column| column.index));
        // By the kind in lower case: the kind as it is first written, and its rows.
        let mut by_kind = BTreeMap::<String, (String, Vec<_>)>::new();
        layout.for_each_row(|row| {
            row.refuse_total(label, false)?;
            row.refuse_total(None, false)?;
            let [label_text, kind_text] =
                [label, kind].map(|index| index.map_or("", |index| row.text(index)));
            if let Some(kind) = kind.filter(|_| kind_text.is_empty()) {
                return Err(row.refuse(kind, "name the kind of GPU on every row"));
            }
            let (_, rows) = by_kind
                .entry(kind_text.to_lowercase())
                .or_insert_with(|| (kind_text.into(), Vec::new()));
            rows.push((label_text.into(), read_stage(&layout, row)?));
            row.check_limit(rows.len(), MAX_STAGES, "layers")
        })?;
        let in_order = |(kind, rows): (String, _)| {
            let layers = in_model_order(rows, "layer");
            let about =
                |error: Error| if kind.is_empty() { error } else { error.about(excerpt(&kind)) };
            layers.map_err(about).map(|layers| (kind, layers))
        };
        let lists: Vec<_> = by_kind.into_values().map(in_order).try_collect()?;
        match kind {
            Some(_) if !lists.is_empty() => Layers::by_kind(lists),
            _ => Layers::new(lists.into_iter().flat_map(|(_, layers)| layers)),
        }
        .map_err(invalid)
    }
}
