use std::fmt::{self, Display};

use dlt_mapreduce::generate::{random_job, reference_chain, reference_system_with};
use dlt_mapreduce::{
    Job, Mappers, Network, Plan, Reducers, Schedule, Split, check, min_makespan, published,
    whole_transfers,
};
use itertools::Itertools;
use loadplan_core::{Budget, Solution};

use super::{list, no_search, shorter};
use crate::problem::Change;
use crate::{Family, Problem, Scheduler};

/// End a MapReduce job, or a chain, soonest.
#[derive(Clone, Debug, PartialEq)]
pub struct MapReduce(Job);

impl MapReduce {
    /// An instance.
    pub fn new(job: Job) -> Self {
        Self(job)
    }

    /// The job.
    pub fn job(&self) -> &Job {
        &self.0
    }

    /// Jobs of [`random_job`], in bytes and seconds.
    pub fn random(most_machines: usize) -> Family<Self> {
        Family::new("random", move |seed| Ok(Self(random_job(most_machines, seed)?)))
    }

    /// The reference system of Berlińska 2011, section 4.5, with each of these numbers of mappers.
    pub fn reference_system(mappers: &[usize], reducers: usize) -> Family<Self> {
        let make =
            move |mappers: f64, _| Ok(Self(reference_system_with(mappers as usize, reducers)?));
        Family::sweep("mappers", mappers.iter().map(|&count| count as f64), make).with_limit(1)
    }

    /// The chain of section 5.3, with each of these numbers of machines in every layer.
    pub fn reference_chain(machines: &[usize]) -> Family<Self> {
        let network = Network::new(1e-8).with_channels(5);
        let make = move |machines: f64, _| Ok(Self(reference_chain(machines as usize, network)?));
        Family::sweep("machines", machines.iter().map(|&count| count as f64), make).with_limit(1)
    }

    fn rebuilt(
        &self,
        load: f64,
        mappers: Mappers,
        layers: Vec<Reducers>,
        network: Network,
    ) -> Option<Self> {
        Some(Self(Job::new(load, mappers, layers, network).ok()?.with_storage(self.0.storage())))
    }

    fn has_equal_mappers(&self) -> bool {
        let mappers = self.0.mappers();
        let equal = Mappers::equal(mappers.count(), mappers.rates().next().unwrap_or(0.0));
        *mappers
            == equal
                .with_common_startup(mappers.common_startup())
                .with_startup(mappers.startup())
                .with_output_ratio(mappers.output_ratio())
    }
}

/// The layer's machines alone, with each rate changed.
fn with_rates(layer: &Reducers, mut change: impl FnMut(f64) -> f64) -> Reducers {
    match layer.rates().all_equal() {
        true => Reducers::new(layer.count(), change(layer.rate())),
        false => Reducers::unequal(layer.rates().map(change)),
    }
}

/// Whether the shares are equal by rule, so that the layer can be resized, and not as a list.
fn has_equal_shares(layer: &Reducers) -> bool {
    *layer == layer.clone().with_equal_shares()
}

answers!(MapReduce: Plan, Schedule => |problem: &MapReduce, answer| check(&problem.0, answer));

impl Display for MapReduce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Problem for MapReduce {
    fn to_rust(&self) -> String {
        let (job, network, given) = (&self.0, self.0.network(), self.0.mappers());
        let rest = |startup: f64, ratio: f64| {
            format!(".with_startup({startup:?}).with_output_ratio({ratio:?})")
        };
        let mappers = match (self.has_equal_mappers(), given.rates().collect_vec()) {
            (true, rates) => format!("equal({}, {:?})", rates.len(), rates[0]),
            (false, rates) => format!("unequal({rates:?})"),
        } + &rest(given.startup(), given.output_ratio());
        let mappers = match given.common_startup() {
            0.0 => mappers,
            time => format!("{mappers}.with_common_startup({time:?})"),
        };
        let layers = list(job.reducers().iter().map(|layer| {
            let shares = match layer.shares() {
                Some(_) if has_equal_shares(layer) => ".with_equal_shares()".into(),
                shares => {
                    shares.map_or(String::new(), |shares| format!(".with_shares({shares:?})"))
                }
            };
            let machines = match layer.rates().all_equal() {
                true => format!("new({}, {:?})", layer.count(), layer.rate()),
                false => format!("unequal({:?})", layer.rates().collect_vec()),
            };
            format!(
                "mapreduce::Reducers::{machines}{}{shares}",
                rest(layer.startup(), layer.output_ratio())
            )
        }));
        let channels =
            network.channels().map_or(String::new(), |count| format!(".with_channels({count})"));
        format!(
            "lab::MapReduce::new(mapreduce::Job::new({:?},\nmapreduce::Mappers::{mappers}, {layers},\n\
             mapreduce::Network::new({:?}){channels})?.with_storage(mapreduce::Storage::{:?}))",
            job.load(),
            network.transfer_rate(),
            job.storage()
        )
    }

    fn bound(&self) -> Option<f64> {
        self.bound_within(&no_search())
    }

    fn bound_within(&self, budget: &Budget) -> Option<f64> {
        min_makespan(&self.0, budget).as_ref().map(Solution::bound).ok()
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        vec![
            Scheduler::proving("min_makespan", |p: &Self| {
                Ok(min_makespan(&p.0, &Budget::default())?)
            }),
            Scheduler::new("whole transfers", |p: &Self| {
                Ok(whole_transfers::min_makespan(&p.0, &Budget::default())?)
            }),
            Scheduler::new("single reducer", |p: &Self| Ok(published::single_reducer(&p.0)?))
                .only_where(|p| p.0.reducers()[0].count() == 1),
            Scheduler::new("first method", |p: &Self| {
                Ok(published::first_method(&p.0)?.into_plan())
            }),
            Scheduler::new("second method", |p: &Self| Ok(published::second_method(&p.0)?)),
            Scheduler::new("layer by layer", |p: &Self| Ok(published::layer_by_layer(&p.0)?)),
            Scheduler::new("equal split", |p: &Self| Ok(Plan::new(&p.0, &Split::equal(&p.0))?)),
        ]
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        let (job, mappers) = (&self.0, self.0.mappers().count());
        let reducers = job.reducers().iter().map(Reducers::count).max().unwrap_or(1);
        let sizes = [
            (mappers / 2, reducers),
            (mappers, reducers / 2),
            (mappers - 1, reducers),
            (mappers, reducers - 1),
        ];
        let fewer_machines = sizes
            .into_iter()
            .flat_map(|(mappers, reducers)| job.limited_to(mappers, reducers))
            .map(Self);
        let fewer_layers = shorter(job.reducers()).filter_map(|layers| {
            self.rebuilt(job.load(), job.mappers().clone(), layers, *job.network())
        });
        fewer_layers.chain(fewer_machines).filter(move |smaller| smaller != self)
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        let (job, given) = (&self.0, self.0.mappers());
        let mappers = match self.has_equal_mappers() {
            true => Mappers::equal(given.count(), change("mapper_rate", given.rates().next()?)),
            false => Mappers::unequal(given.rates().map(|rate| change("mapper_rate", rate))),
        };
        let mappers = mappers
            .with_startup(change("mapper_startup", given.startup()))
            .with_output_ratio(change("output_ratio", given.output_ratio()));
        let mappers = match given.common_startup() {
            0.0 => mappers,
            time => mappers.with_common_startup(change("common_startup", time)),
        };
        let layers = job.reducers().iter().map(|given| {
            let layer = with_rates(given, |rate| change("reducer_rate", rate))
                .with_startup(change("reducer_startup", given.startup()));
            let layer = layer.with_output_ratio(change("output_ratio", given.output_ratio()));
            match has_equal_shares(given) {
                true => layer.with_equal_shares(),
                false => given.shares().into_iter().fold(layer, Reducers::with_shares),
            }
        });
        let (layers, network) = (
            layers.collect(),
            Network::new(change("transfer_rate", job.network().transfer_rate())),
        );
        self.rebuilt(
            change("load", job.load()),
            mappers,
            layers,
            job.network().channels().into_iter().fold(network, Network::with_channels),
        )
    }
}
