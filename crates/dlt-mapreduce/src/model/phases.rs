use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

use crate::Plan;

/// How long the parts of a job last, as in Table 4.2 of Berlińska 2011. The first three overlap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Phases {
    pub(crate) startup: f64,
    pub(crate) mapping: f64,
    pub(crate) transfer: f64,
    pub(crate) reducing: f64,
}

impl Plan {
    /// How long the parts of the job last.
    pub fn phases(&self) -> Phases {
        let (mappers, shuffle_end) = (self.job().mappers(), self.layer_ends()[0]);
        let first_start = mappers.common_startup() + mappers.startup();
        let finishes = || self.shuffles[0].senders.iter().map(|mapper| mapper.ready);
        Phases {
            startup: mappers.common_startup()
                + self.mappers_used().max(1) as f64 * mappers.startup(),
            mapping: finishes().fold(first_start, f64::max) - first_start,
            transfer: shuffle_end - finishes().fold(shuffle_end, f64::min),
            reducing: self.makespan() - shuffle_end,
        }
    }
}

impl Phases {
    /// Until the last mapper has started.
    pub fn startup(&self) -> f64 {
        self.startup
    }

    /// From the first mapper's start to the last one's finish.
    pub fn mapping(&self) -> f64 {
        self.mapping
    }

    /// From the first mapper's finish to the end of the mappers' shuffle.
    pub fn transfer(&self) -> f64 {
        self.transfer
    }

    /// All the rest: every layer of reducers, with the later shuffles and the storing.
    pub fn reducing(&self) -> f64 {
        self.reducing
    }
}

impl Display for Phases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [startup, mapping, transfer, reducing] =
            [self.startup, self.mapping, self.transfer, self.reducing].map(Figure);
        write!(f, "start-up {startup}, mapping {mapping}, transfer {transfer}, reducing {reducing}")
    }
}
