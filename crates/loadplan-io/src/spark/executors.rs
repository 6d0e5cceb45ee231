//! How many tasks the executors could run at once.
//!
//! A task takes some cores, and perhaps GPUs or other devices, as its stage's resource profile
//! says. Whichever runs out first on an executor limits its slots.

use std::collections::{BTreeMap, HashMap};

use super::events::{ExecutorChange, ExecutorInfo, Profile, ProfileId, Request};
use crate::error::{Error, excerpt, invalid};

const DEFAULT_PROFILE: ProfileId = 0;

/// The name under which a profile lists a task's cores.
const CORES: &str = "cpus";

const GPUS: &str = "gpu";

/// The amount of each resource, by name.
type Amounts = BTreeMap<String, f64>;

#[derive(Default)]
struct Requests {
    executor: Amounts,
    task: Amounts,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hardware {
    cores: u32,
    devices: BTreeMap<String, usize>,
}

struct Executor {
    hardware: Hardware,
    profile: ProfileId,
    /// How many executors had been added when this one was removed.
    removed_at: Option<usize>,
}

/// A count of cores that rises and falls.
#[derive(Default)]
struct Held {
    cores: u64,
    peak: u64,
    /// How many executors had been added at the peak.
    peak_at: usize,
}

/// The slots that a stage had.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slots {
    /// The profile of the executors that it ran on. Stages compete only within one pool.
    pub pool: ProfileId,
    /// At least 1.
    pub count: usize,
}

/// For how many milliseconds each number of cores was held while tasks waited.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Supply(BTreeMap<u64, u64>);

impl Supply {
    /// The seconds that were lost against having `cores` all along.
    pub fn seconds_short_of(&self, cores: usize) -> f64 {
        let short = self.0.range(..cores as u64);
        short.map(|(&held, &time)| (1.0 - held as f64 / cores as f64) * time as f64 / 1e3).sum()
    }
}

#[derive(Default)]
pub(super) struct Executors {
    /// In the order in which they were added.
    added: Vec<Executor>,
    index_by_name: HashMap<String, usize>,
    profiles: HashMap<ProfileId, Requests>,
    all: Held,
    pools: BTreeMap<ProfileId, Held>,
    /// The cores held from each time on.
    history: BTreeMap<u64, u64>,
}

impl Executors {
    pub fn distinct(&self) -> usize {
        self.index_by_name.len()
    }

    pub fn additions(&self) -> usize {
        self.added.len()
    }

    pub fn profile_count(&self) -> usize {
        self.profiles.len()
    }

    pub fn peak_cores(&self) -> usize {
        self.all.peak as usize
    }

    /// The cores of the first executor, which has the default profile unless no executor has it.
    pub fn cores_of_one(&self) -> usize {
        let first = self.added.iter().min_by_key(|executor| executor.profile);
        first.map_or(0, |executor| executor.hardware.cores as usize)
    }

    /// Whether the tasks ran in the driver's own process.
    pub fn is_local(&self) -> bool {
        self.index_by_name.keys().all(|name| name == "driver")
    }

    /// The most GPUs that an executor had for each of its cores.
    pub fn gpus_per_core(&self) -> f64 {
        let per_core = |executor: &Executor| {
            let gpus = self.devices(&executor.hardware, executor.profile, GPUS)?;
            Some(gpus / f64::from(executor.hardware.cores.max(1)))
        };
        self.added.iter().filter_map(per_core).fold(0.0, f64::max)
    }

    /// How many devices of one kind an executor of `pool` has: as it reported, or else as requested.
    fn devices(&self, hardware: &Hardware, pool: ProfileId, name: &str) -> Option<f64> {
        let requested = || self.profiles.get(&pool)?.executor.get(name).copied();
        hardware.devices.get(name).map(|&count| count as f64).or_else(requested)
    }

    pub fn add_profile(&mut self, profile: Profile) {
        let amount = |(name, request): (String, Request)| (name, request.amount);
        let requests = self.profiles.entry(profile.id).or_default();
        requests.executor.extend(profile.executor.into_iter().map(amount));
        requests.task.extend(profile.task.into_iter().map(amount));
    }

    /// Before Spark 3.1, only the properties tell of the default profile.
    pub fn add_property(&mut self, key: &str, value: &str) -> Result<(), Error> {
        let requests = self.profiles.entry(DEFAULT_PROFILE).or_default();
        let (amounts, name) = match key.splitn(5, '.').collect::<Vec<_>>()[..] {
            ["spark", "task", CORES] => (&mut requests.task, CORES),
            ["spark", "task", "resource", name, "amount"] => (&mut requests.task, name),
            ["spark", "executor", "resource", name, "amount"] => (&mut requests.executor, name),
            _ => return Ok(()),
        };
        let amount = value.trim().parse().ok().filter(|amount| (0.0..f64::MAX).contains(amount));
        let amount = amount.ok_or_else(|| {
            let (key, value) = (excerpt(key), excerpt(value));
            invalid(format!("`{key}` is {value:?}, which is not an amount"))
        })?;
        amounts.insert(name.into(), amount);
        Ok(())
    }

    pub fn change(&mut self, ExecutorChange { time, name, added }: ExecutorChange) {
        let before = self.all.cores;
        self.remove(&name);
        if let Some(info) = added {
            self.add(name, info);
        }
        if self.all.cores != before {
            self.history.insert(time.unwrap_or(0), self.all.cores);
        }
    }

    fn remove(&mut self, name: &str) {
        let count = self.added.len();
        let known = self.index_by_name.get(name).map(|&index| &mut self.added[index]);
        if let Some(executor) = known.filter(|executor| executor.removed_at.is_none()) {
            executor.removed_at = Some(count);
            for held in [&mut self.all, self.pools.entry(executor.profile).or_default()] {
                held.cores -= u64::from(executor.hardware.cores);
            }
        }
    }

    fn add(&mut self, name: String, info: ExecutorInfo) {
        let count = self.added.len();
        for held in [&mut self.all, self.pools.entry(info.profile).or_default()] {
            held.cores += u64::from(info.cores);
            if held.cores > held.peak {
                (held.peak, held.peak_at) = (held.cores, count + 1);
            }
        }
        let devices = info.resources.into_iter().map(|(name, all)| (name, all.addresses.len()));
        let hardware = Hardware { cores: info.cores, devices: devices.collect() };
        self.added.push(Executor { hardware, profile: info.profile, removed_at: None });
        self.index_by_name.insert(name, count);
    }

    /// The cores that were held during `backlogs`, the spans in which tasks waited for a slot.
    pub fn supply(&self, backlogs: impl Iterator<Item = (u64, u64)>) -> Supply {
        // How the number of open spans changes at each time.
        let mut changes: BTreeMap<u64, i64> = self.history.keys().map(|&time| (time, 0)).collect();
        for (start, end) in backlogs.filter(|(start, end)| start < end) {
            *changes.entry(start).or_default() += 1;
            *changes.entry(end).or_default() -= 1;
        }
        let (mut supply, mut since, mut cores, mut open) = (Supply::default(), 0, 0, 0);
        for (time, change) in changes {
            if open > 0 {
                *supply.0.entry(cores).or_default() += time - since;
            }
            (since, cores, open) =
                (time, *self.history.get(&time).unwrap_or(&cores), open + change);
        }
        supply
    }

    /// Returns a function that gives the slots of a profile's tasks, when their pool had the most
    /// cores.
    pub fn slots_by_profile(&self) -> impl FnMut(ProfileId) -> Slots {
        let mut at_peak: HashMap<ProfileId, BTreeMap<&Hardware, usize>> = HashMap::new();
        for (index, executor) in self.added.iter().enumerate() {
            let peak_at = self.pools[&executor.profile].peak_at;
            if index < peak_at && executor.removed_at.is_none_or(|removed| removed >= peak_at) {
                let pool = at_peak.entry(executor.profile).or_default();
                *pool.entry(&executor.hardware).or_default() += 1;
            }
        }
        let first_pool = self.pools.keys().next().copied().unwrap_or(DEFAULT_PROFILE);
        let mut known = HashMap::new();
        move |profile| {
            *known.entry(profile).or_insert_with(|| {
                // A profile that asks only for a task's resources runs on the default executors.
                let pool = if at_peak.contains_key(&profile) { profile } else { first_pool };
                let slots = (at_peak.get(&pool).into_iter().flatten()).map(|(hardware, &count)| {
                    count as f64 * self.slots_on(hardware, pool, profile)
                });
                Slots { pool, count: (slots.sum::<f64>() as usize).max(1) }
            })
        }
    }

    /// The tasks of `profile` that fit on one executor of `pool`.
    fn slots_on(&self, hardware: &Hardware, pool: ProfileId, profile: ProfileId) -> f64 {
        let needs = |profile| {
            let amounts = self.profiles.get(&profile).into_iter().flat_map(|all| &all.task);
            amounts.map(|(name, &amount)| (name.as_str(), amount)).filter(|need| need.1 > 0.0)
        };
        let cores = needs(profile).chain(needs(DEFAULT_PROFILE)).find(|need| need.0 == CORES);
        let by_cores = (f64::from(hardware.cores) / cores.map_or(1.0, |need| need.1)).floor();
        let by_devices = needs(profile).filter_map(|(name, amount)| {
            let devices = self.devices(hardware, pool, name)?;
            // A fraction of a device must come from a single one.
            Some(if amount < 1.0 {
                devices * amount.recip().floor()
            } else {
                (devices / amount).floor()
            })
        });
        by_devices.fold(by_cores, f64::min)
    }
}
