//! The stored form of a checkpoint.

use loadplan_core::InputError;
use loadplan_core::solver::guard;
use loadplan_core::solver::versions::{self, Versioned};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::checkpoint::{Checkpoint, DoneTask};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Checkpoint", deny_unknown_fields)]
struct StoredCheckpoint {
    /// The version is only written here. `versions::deserialize` reads it before the other fields.
    #[serde(skip_deserializing)]
    version: u32,
    tasks: usize,
    graph_hash: u32,
    done: Vec<DoneTask>,
    nodes: Vec<usize>,
    lost_nodes: Vec<usize>,
}

impl StoredCheckpoint {
    fn validate(&self) -> Result<(), InputError> {
        let mut least_task = 0;
        for &DoneTask { task, measured } in &self.done {
            if !(least_task..self.tasks).contains(&task) {
                let remedy = format!("list tasks below {} in rising order", self.tasks);
                return Err(InputError::new("done", format_args!("a list with {task}"), remedy));
            }
            least_task = task + 1;
            let Some((processor, seconds)) = measured else { continue };
            if processor >= self.nodes.len() {
                let remedy = format!("`nodes` lists {} processors", self.nodes.len());
                return Err(InputError::new("processor", processor, remedy));
            }
            if guard::bounded("seconds", seconds)? < 0.0 {
                return Err(guard::refuse("seconds", seconds, "give a time of 0 or more"));
            }
        }
        Ok(())
    }
}

impl Versioned for Checkpoint {
    const NAME: &'static str = "Checkpoint";
    const NEWEST: u32 = 1;
    const FIELDS: &'static [&'static str] =
        &["version", "tasks", "graph_hash", "done", "nodes", "lost_nodes"];

    fn read<'de, D: Deserializer<'de>>(_version: u32, fields: D) -> Result<Self, D::Error> {
        let stored = StoredCheckpoint::deserialize(fields)?;
        stored.validate().map_err(Error::custom)?;
        let StoredCheckpoint { tasks, graph_hash, done, nodes, lost_nodes, .. } = stored;
        Ok(Self { tasks, graph_hash, done, nodes, lost_nodes })
    }
}

impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { tasks, graph_hash, done, nodes, lost_nodes } = self.clone();
        StoredCheckpoint { version: Self::NEWEST, tasks, graph_hash, done, nodes, lost_nodes }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Checkpoint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        versions::deserialize(deserializer)
    }
}
