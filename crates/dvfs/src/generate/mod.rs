//! Seeded task graphs. A seed gives the same graph on every platform and in every release.
//!
//! [`Generator`] has the shapes and the knobs that papers on scheduling use. The functions make the graphs of Rizvandi
//! 2013, section 3.4.1, whose tasks have 5 to 10 million cycles. The thesis gives neither shapes nor delays, so here each
//! edge has a delay of up to 2 ms.

mod draws;
mod generator;
mod layers;
mod shapes;
mod thesis;

pub use generator::Generator;
pub use shapes::Shape;
pub use thesis::{gauss_jordan_graph, lu_graph, random_graph, thesis_mapping};
