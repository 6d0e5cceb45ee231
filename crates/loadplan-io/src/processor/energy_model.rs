//! Linux's energy model, as debugfs shows it. The units are those of the kernel's `include/linux/energy_model.h`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dvfs::{MAX_PROCESSORS, Processor};

use crate::error::{Error, excerpt, invalid, malformed};
use crate::file;

/// Bits of `flags`.
const IN_MICROWATTS: u64 = 1;
const ARTIFICIAL: u64 = 1 << 2;

/// The largest power that a kernel which counts in milliwatts accepts.
const MOST_MILLIWATTS: f64 = 65_535.0;

/// Reads every CPU, by rising number, from a copy of `/sys/kernel/debug/energy_model`.
///
/// Each performance domain becomes a [clock domain](Processor::with_clock_domain) that is named as cpufreq names it: "policy4"
/// if its first CPU is 4. That is also its CPUs' kind. Other devices are passed over. The model has no idle power.
///
/// The work per cycle is 1 for the cores that do the most. It comes from the files `performance`, which Linux has
/// from 6.9. Before that, unlike domains each need their file `cpu_capacity`, copied into their folder.
///
/// # Errors
/// If the folder has no CPUs, a file is missing or invalid, the powers are on an abstract scale or in a unit
/// that is not clear, or a CPU is in two domains.
pub fn read_energy_model(folder: impl AsRef<Path>) -> Result<Vec<Processor>, Error> {
    let folder = folder.as_ref();
    let paths = file::entries(folder, MAX_PROCESSORS)?
        .into_iter()
        .filter(|path| path.join("cpus").exists());
    let domains = paths.map(Domain::read).collect::<Result<Vec<_>, _>>()?;
    if domains.is_empty() {
        let message =
            "no folder in it has a file `cpus`; give a copy of /sys/kernel/debug/energy_model";
        return Err(malformed(message).in_file(folder));
    }
    // Linux 5.19 has the same `flags` as later versions, but counts in milliwatts.
    let is_after_5_19 = domains.iter().any(|domain| {
        domain.has_performance || domain.states.iter().any(|&(_, power)| power > MOST_MILLIWATTS)
    });
    let are_alike = domains
        .iter()
        .all(|domain| domain.states == domains[0].states && domain.work_per_cycle.is_none());
    let most_work = domains.iter().filter_map(|domain| domain.work_per_cycle).fold(0.0, f64::max);
    let mut cpus = BTreeMap::new();
    for Domain { path, members, states, work_per_cycle, .. } in &domains {
        let refuse = |message: String| invalid(message).in_file(path);
        let first = members.iter().min().unwrap_or(&0);
        let work = work_per_cycle.map(|work| work / most_work).or(are_alike.then_some(1.0)).ok_or_else(|| {
            refuse(format!(
                "this domain has no `performance`, so nothing says how much its cores do in a cycle; \
                 copy /sys/devices/system/cpu/cpu{first}/cpu_capacity into it"
            ))
        })?;
        let (name, units_per_watt) =
            (format!("policy{first}"), units_per_watt(path, is_after_5_19)?);
        let core = Processor::from_hertz_and_watts(
            states.iter().map(|&(hertz, power)| (hertz, power / units_per_watt)),
        )
        .and_then(|core| core.with_name(&name).with_kind(&name).with_clock_domain(&name))
        .and_then(|core| core.with_work_per_cycle(work))
        .map_err(|error| refuse(error.to_string()))?;
        if let Some(twice) = members.iter().find(|&&cpu| cpus.insert(cpu, core.clone()).is_some()) {
            return Err(refuse(format!(
                "CPU {twice} is listed twice, but can be in only one domain"
            )));
        }
    }
    Ok(cpus.into_values().collect())
}

struct Domain {
    path: PathBuf,
    members: Vec<usize>,
    /// Hertz, and the power in the kernel's unit.
    states: Vec<(f64, f64)>,
    has_performance: bool,
    /// On the kernel's scale of capacity, on which the fastest core has 1,024 at its top frequency.
    work_per_cycle: Option<f64>,
}

impl Domain {
    fn read(path: PathBuf) -> Result<Self, Error> {
        let wanted = format!("numbers below {MAX_PROCESSORS} and rising ranges, as in 0-3,6");
        let members = value(&path.join("cpus"), cpu_list, &wanted)?;
        let whole = |file: &Path| {
            Ok::<_, Error>(value(file, |text| text.parse::<u64>().ok(), "a whole number")? as f64)
        };
        let (mut states, mut top_hertz, mut performance) = (Vec::new(), 0.0, PathBuf::new());
        // They are called `ps:300000`, or `cs:300000` in old kernels, and some copies change the colon.
        for state in
            file::entries(&path, MAX_PROCESSORS)?.into_iter().filter(|state| state.is_dir())
        {
            let hertz = 1e3 * whole(&state.join("frequency"))?;
            states.push((hertz, whole(&state.join("power"))?));
            if hertz > top_hertz {
                (top_hertz, performance) = (hertz, state.join("performance"));
            }
        }
        // The last is where the capacity is if the model is read in place, and not from a copy.
        let in_sysfs = format!("../../../../devices/system/cpu/cpu{}/cpu_capacity", members[0]);
        let has_performance = performance.exists();
        let capacity = [performance, path.join("cpu_capacity"), path.join(in_sysfs)]
            .into_iter()
            .find(|file| file.exists());
        let work_per_cycle =
            capacity.map(|file| whole(&file)).transpose()?.map(|capacity| capacity / top_hertz);
        Ok(Self { path, members, states, has_performance, work_per_cycle })
    }
}

/// Up to Linux 5.18 a domain has milliwatts, and may have a file `units`. Later ones have `flags` instead.
fn units_per_watt(domain: &Path, is_after_5_19: bool) -> Result<f64, Error> {
    let (units, flags) = (domain.join("units"), domain.join("flags"));
    let refuse = |file, message| Err(invalid(message).in_file(file));
    let is_abstract = "this says that the powers are on an abstract scale, not in watts; measure a table of powers instead";
    if units.exists() {
        return match value(&units, |text| Some(text.to_lowercase()), "")?.as_str() {
            "milliwatts" => Ok(1e3),
            "microwatts" => Ok(1e6),
            _ => refuse(&units, is_abstract),
        };
    }
    if !flags.exists() {
        return Ok(1e3);
    }
    let hexadecimal = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    match value(&flags, hexadecimal, "a number such as 0x1")? & (IN_MICROWATTS | ARTIFICIAL) {
        IN_MICROWATTS if is_after_5_19 => Ok(1e6),
        IN_MICROWATTS => refuse(
            &flags,
            "powers this small may be in either unit; beside this file, add one called `units` that holds \
             `milliWatts` for Linux 5.19, or `microWatts` for a later one",
        ),
        _ => refuse(&flags, is_abstract),
    }
}

fn cpu_list(text: &str) -> Option<Vec<usize>> {
    let mut cpus = Vec::new();
    for range in text.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (usize, usize) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        (first <= last && last < MAX_PROCESSORS && cpus.len() < MAX_PROCESSORS)
            .then(|| cpus.extend(first..=last))?;
    }
    Some(cpus)
}

fn value<T>(path: &Path, parse: impl Fn(&str) -> Option<T>, wanted: &str) -> Result<T, Error> {
    file::read(path, |text| {
        parse(text.trim())
            .ok_or_else(|| invalid(format!("it holds {:?}; give {wanted}", excerpt(text.trim()))))
    })
}
