//! What charts call tasks, processors, nodes and transfers.

use loadplan_core::{Row, Span};

use super::instance::Instance;
use super::transfer::Payload;
use crate::{TaskGraph, Transfer};

pub(super) fn task_label(graph: &TaskGraph, task: usize) -> String {
    let settings = &graph.tasks()[task];
    settings.label().or(settings.name()).map_or_else(|| task.to_string(), String::from)
}

/// On a network the label starts with the node's, unless the processor is named after its node.
pub(super) fn processor_label(instance: &Instance, processor: usize) -> String {
    let name = instance.processors[processor].name().unwrap_or("processor");
    let node =
        instance.graph.network().map(|_| node_label(instance, instance.graph.node_of(processor)));
    match node.filter(|node| !name.starts_with(node)) {
        Some(node) => format!("{node}: {name} {processor}"),
        None => format!("{name} {processor}"),
    }
}

fn node_label(instance: &Instance, node: usize) -> String {
    match instance.graph.network().map(|network| network.nodes()[node].name()) {
        Some(Some(name)) => name.into(),
        Some(None) => format!("node {node}"),
        None => processor_label(instance, node),
    }
}

/// A row for each node that receives one of the transfers.
pub(super) fn transfer_rows(instance: &Instance, transfers: &[Transfer]) -> Vec<Row> {
    let (graph, mut spans) = (&instance.graph, vec![Vec::new(); instance.nodes()]);
    let output_of = |task| format!("from {}", task_label(graph, task));
    for transfer in transfers {
        let name = match transfer.payload {
            Payload::File(index) => {
                let file = &graph.files()[index];
                file.name().map_or_else(|| output_of(file.writer()), String::from)
            }
            Payload::Edge(index) => output_of(graph.edge(index).parent()),
        };
        let span = Span::new("transfer", transfer.start..transfer.end());
        spans[transfer.node].extend(span.map(|span| span.with_name(name)));
    }
    let row =
        |(node, spans)| Row::new(format!("into {}", node_label(instance, node))).with_spans(spans);
    spans.into_iter().enumerate().filter(|(_, spans)| !spans.is_empty()).map(row).collect()
}
