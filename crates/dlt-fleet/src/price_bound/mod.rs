//! Bounds for a source that workers must wait for, by Lagrangian relaxation.
//!
//! The source's time gets a price at each moment, counted in load. Each worker then chooses alone, and
//! *gains* its load less the price of the time that it uses. At any prices, no plan does more load than the
//! price of all the time plus each worker's best gain. To bound the cost, each worker also pays its bill,
//! converted to load. The workers' choices at good prices suggest an order for a plan, too.

mod best_choice;
mod bound;
mod prices;
mod tuning;

pub(crate) use bound::{PriceBound, Target};
pub(crate) use tuning::tune;
