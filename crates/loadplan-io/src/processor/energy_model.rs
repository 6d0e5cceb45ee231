//! Linux's energy model, as debugfs shows it. The units are those of the kernel's `include/linux/energy_model.h`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dvfs::{MAX_PROCESSORS, Processor};

use crate::error::excerpt;
use crate::{Error, ErrorKind, file};

/// Bits of `flags`.
const IN_MICROWATTS: u64 = 1;
const ARTIFICIAL: u64 = 1 << 2;

/// Reads every CPU, by rising number, from a copy of `/sys/kernel/debug/energy_model`.
///
/// Each performance domain becomes a [clock domain](Processor::with_clock_domain) that is named as cpufreq names it: "policy4"
/// if its first CPU is 4. That is also its CPUs' kind. Other devices are passed over. The model has no idle power.
///
/// Powers are in µW where there is a file `flags` (Linux 6.0 and later), and otherwise in mW. Linux 5.19 alone has `flags`
/// and mW: add a file `units` that holds `milliWatts`. From Linux 6.9 the files `performance` give the work per cycle,
/// which is 1 for the cores that do the most. Without them it is 1 for all.
///
/// # Errors
/// If the folder has no CPUs, a file is missing or invalid, the powers are on an abstract scale, or a CPU is in two domains.
pub fn read_energy_model(folder: impl AsRef<Path>) -> Result<Vec<Processor>, Error> {
    let folder = folder.as_ref();
    let paths = entries(folder)?.into_iter().filter(|path| path.join("cpus").exists());
    let domains = paths.map(Domain::read).collect::<Result<Vec<_>, _>>()?;
    let most_work = domains.iter().filter_map(|domain| domain.work_per_cycle).reduce(f64::max);
    let mut cpus = BTreeMap::new();
    for Domain { path, members, core, work_per_cycle } in &domains {
        let refuse = |message: String| Error::new(ErrorKind::Value, message).in_file(path);
        let work = match (work_per_cycle, most_work) {
            (Some(own), Some(most)) => own / most,
            (None, Some(_)) => {
                return Err(refuse(
                    "this domain has no `performance`, but another has; copy it again".into(),
                ));
            }
            _ => 1.0,
        };
        let name = format!("policy{}", members.iter().min().unwrap_or(&0));
        let core = core
            .clone()
            .with_name(&name)
            .with_clock_domain(&name)
            .and_then(|core| core.with_work_per_cycle(work));
        let core = core.map_err(|error| refuse(error.to_string()))?;
        if let Some(twice) = members.iter().find(|&&cpu| cpus.insert(cpu, core.clone()).is_some()) {
            return Err(refuse(format!(
                "CPU {twice} is listed twice, but can be in only one domain"
            )));
        }
    }
    if cpus.is_empty() {
        let message =
            "no folder in it has a file `cpus`; give a copy of /sys/kernel/debug/energy_model";
        return Err(Error::new(ErrorKind::Format, message).in_file(folder));
    }
    Ok(cpus.into_values().collect())
}

struct Domain {
    path: PathBuf,
    members: Vec<usize>,
    core: Processor,
    /// On the kernel's scale of performance.
    work_per_cycle: Option<f64>,
}

impl Domain {
    fn read(path: PathBuf) -> Result<Self, Error> {
        let members = value(
            &path.join("cpus"),
            cpu_list,
            &format!("numbers below {MAX_PROCESSORS} and rising ranges, as in 0-3,6"),
        )?;
        let units_per_watt = units_per_watt(&path)?;
        let whole = |file: PathBuf| {
            value(&file, |text| text.parse::<u64>().ok(), "a whole number")
                .map(|number| number as f64)
        };
        let mut states = Vec::new();
        // They are called `ps:300000`, or `cs:300000` in old kernels, and some copies change the colon.
        for state in entries(&path)?.into_iter().filter(|state| state.is_dir()) {
            let (hertz, watts) = (
                1e3 * whole(state.join("frequency"))?,
                whole(state.join("power"))? / units_per_watt,
            );
            states.push((hertz, watts, state.join("performance")));
        }
        let core = Processor::from_hertz_and_watts(states.iter().map(|state| (state.0, state.1)))
            .map_err(|error| Error::new(ErrorKind::Value, error).in_file(&path))?;
        let fastest =
            states.into_iter().find(|state| state.0 == core.fastest().hertz() && state.2.exists());
        let work_per_cycle =
            fastest.map(|(hertz, _, file)| Ok(whole(file)? / hertz)).transpose()?;
        Ok(Self { path, members, core, work_per_cycle })
    }
}

fn units_per_watt(domain: &Path) -> Result<f64, Error> {
    let (units, flags) = (domain.join("units"), domain.join("flags"));
    let hexadecimal = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    let (file, scale) = match (units.exists(), flags.exists()) {
        (true, _) => (
            &units,
            value(&units, |text| Some(text.eq_ignore_ascii_case("milliWatts")), "")?.then_some(1e3),
        ),
        (_, true) => {
            let bits = value(&flags, hexadecimal, "a number such as 0x1")?;
            (&flags, (bits & (IN_MICROWATTS | ARTIFICIAL) == IN_MICROWATTS).then_some(1e6))
        }
        _ => return Ok(1e3),
    };
    let message = "this says that the powers are on an abstract scale, not in watts; measure a table of powers instead";
    scale.ok_or_else(|| Error::new(ErrorKind::Value, message).in_file(file))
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
        parse(text.trim()).ok_or_else(|| {
            Error::new(
                ErrorKind::Value,
                format!("it holds {:?}; give {wanted}", excerpt(text.trim())),
            )
        })
    })
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let listed = folder.read_dir().and_then(|entries| {
        entries
            .take(MAX_PROCESSORS + 1)
            .map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<_>, _>>()
    });
    let mut paths =
        listed.map_err(|error| Error::new(ErrorKind::Io(error.kind()), error).in_file(folder))?;
    if paths.len() > MAX_PROCESSORS {
        return Err(Error::new(
            ErrorKind::TooLarge,
            format!("it is past the limit of {MAX_PROCESSORS} entries"),
        )
        .in_file(folder));
    }
    paths.sort();
    Ok(paths)
}
