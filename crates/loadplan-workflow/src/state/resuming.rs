//! From a state to a checkpoint, and back.

use itertools::Itertools;
use loadplan_core::InputError;

use super::ledger::Stage;
use super::view::State;
use crate::checkpoint::{Checkpoint, DoneTask, graph_hash};

impl State {
    pub(crate) fn checkpoint(&self) -> Checkpoint {
        let done = self.ledger.tasks_at(Stage::Done);
        Checkpoint {
            tasks: self.flat().tasks(),
            graph_hash: graph_hash(&self.estimates.graph),
            done: done
                .map(|task| DoneTask { task, measured: self.ledger.measured[task] })
                .collect(),
            nodes: self.node_of_each_processor(),
            lost_nodes: (0..self.flat().nodes()).filter(|&node| self.is_node_lost(node)).collect(),
        }
    }

    /// Takes over the tasks that are done. Each file is taken to be on the node that made it, unless that node was lost.
    pub(crate) fn resume(&mut self, checkpoint: &Checkpoint) -> Result<(), InputError> {
        let (flat, graph) = (self.flat().clone(), &self.estimates.graph);
        if (checkpoint.tasks, checkpoint.graph_hash) != (flat.tasks(), graph_hash(graph)) {
            let remedy = "resume with the same tasks in the same order, and the same edges";
            return Err(InputError::new("checkpoint", "that of another graph", remedy));
        }
        if flat.nodes() > 1 && checkpoint.nodes != self.node_of_each_processor() {
            let remedy = "it does not say where the files are on these nodes, so resume on the same processors and nodes, or `with_shared_storage`";
            return Err(InputError::new("checkpoint", "not from these nodes", remedy));
        }
        let has_same_processors = checkpoint.nodes.len() == flat.processors();
        for &DoneTask { task, measured } in &checkpoint.done {
            let writer_node = measured.map(|(processor, _)| checkpoint.nodes[processor]);
            let node = match writer_node {
                Some(node) if checkpoint.lost_nodes.contains(&node) => None,
                _ if flat.nodes() == 1 => Some(0),
                node => node,
            };
            self.complete(task, node);
            if let Some((processor, seconds)) = measured
                && has_same_processors
                && self.can_run(task, processor)
            {
                // The next checkpoint takes a measured task's files to be on its processor's node.
                self.ledger.measured[task] = node.and(measured);
                self.learner.observe(task, processor, flat.seconds(task, processor), seconds);
            }
        }
        self.reopen_writers_of_lost_files();
        Ok(())
    }

    fn node_of_each_processor(&self) -> Vec<usize> {
        (0..self.flat().processors()).map(|processor| self.flat().node_of(processor)).collect_vec()
    }
}
