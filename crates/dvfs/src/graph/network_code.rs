//! A network as Rust code, for the lab to print an instance with. It is here since only this crate sees the routes.

use std::fmt::Debug;

use itertools::Itertools;

use super::route::Routes;
use crate::{Network, Node, Route};

impl Network {
    /// Code that makes an equal network, with paths from `dvfs` and with `?`.
    #[doc(hidden)]
    pub fn to_rust(&self) -> String {
        let nodes = self.nodes().iter().map(node_in_rust).join(", ");
        let call = match &self.routes {
            Routes::Equal(speed) => format!("of_speed([{nodes}], {})", in_rust(speed)),
            Routes::ByPair(speeds) => format!("of_links([{nodes}], {})", in_rust(speeds)),
            Routes::General(table) => {
                let routes =
                    table.distinct.iter().map(|(route, _)| route_in_rust(route)).join(", ");
                let (links, by_pair) = (in_rust(&table.shared_speeds), &table.by_pair);
                let route = format!("[{routes}][{by_pair:?}[from][to]].clone()");
                format!("of_routes([{nodes}], {links}, |from, to| {route})")
            }
        };
        format!(
            "dvfs::Network::{call}?{}",
            if self.is_shared() { "" } else { ".without_sharing()" }
        )
    }
}

fn node_in_rust(node: &Node) -> String {
    let mut text = format!("dvfs::Node::of_processors({:?})", node.processors());
    for (way, speed) in [("in", node.bytes_per_second_in()), ("out", node.bytes_per_second_out())] {
        text.extend(speed.map(|speed| format!(".with_bytes_per_second_{way}({})", in_rust(speed))));
    }
    text.extend(node.name().map(|name| format!(".with_name({name:?})")));
    text
}

fn route_in_rust(Route { shared_links, own_speed, latency }: &Route) -> String {
    let speed = in_rust(own_speed);
    format!(
        "dvfs::Route::through({shared_links:?}).with_bytes_per_second({speed}).with_latency_seconds({latency:?})"
    )
}

fn in_rust(speeds: impl Debug) -> String {
    format!("{speeds:?}").replace("inf", "f64::INFINITY")
}
