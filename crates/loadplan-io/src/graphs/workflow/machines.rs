//! The clocks of the machines on which a workflow was recorded.

use std::collections::HashMap;

use serde::Deserialize;

use super::amount::shown;
use super::model::fault_in;
use crate::error::Error;
use crate::json::{Document, Name, Unparsed};
use crate::table::LIKELY_MEGAHERTZ;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a machine", bound = "'de: 'a")]
struct Machine<'a> {
    node_name: Option<Name<'a>>,
    cpu: Option<Cpu<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `speedInMHz`", bound = "'de: 'a")]
struct Cpu<'a> {
    #[serde(rename = "speedInMHz")]
    speed_in_mhz: Option<Unparsed<'a>>,
    /// The same field before version 1.5.
    speed: Option<Unparsed<'a>>,
}

pub(super) struct Clocks {
    hertz_by_name: HashMap<String, f64>,
    mean_hertz: Option<f64>,
}

impl Clocks {
    pub fn read<'a>(document: Document<'a>, machines: Option<Unparsed<'a>>) -> Result<Self, Error> {
        let (mut hertz_by_name, mut all) = (HashMap::new(), Vec::new());
        document.for_each(machines, |Machine { node_name, cpu }: Machine<'a>| {
            let Some(speed) = cpu.and_then(|cpu| cpu.speed_in_mhz.or(cpu.speed)) else {
                return Ok(());
            };
            let name = node_name.map(|name| name.0.into_owned()).unwrap_or_default();
            match speed.get().trim_matches('"').parse() {
                // A recorder that cannot read the clock writes 0.
                Ok(0.0) => {}
                Ok(megahertz) if LIKELY_MEGAHERTZ.contains(&megahertz) => {
                    hertz_by_name.insert(name, megahertz * 1e6);
                    all.push(megahertz * 1e6);
                }
                _ => {
                    let message = format!(
                        "its speed is {}; give it in MHz, such as 2400 for 2.4 GHz",
                        shown(Some(speed))
                    );
                    return Err(fault_in("machine", &name, message));
                }
            }
            Ok(())
        })?;
        Ok(Self { hertz_by_name, mean_hertz: mean(&all) })
    }

    /// The clock of a task that ran on `machines`, which is one name or a list of names.
    pub fn of(&self, machines: Option<Unparsed<'_>>) -> Option<f64> {
        let text = machines.map_or("[]", |machines| machines.get());
        let names: Vec<Name<'_>> = match text.starts_with('[') {
            true => serde_json::from_str(text).unwrap_or_default(),
            false => serde_json::from_str(text).into_iter().collect(),
        };
        let known = Vec::from_iter(
            names.iter().filter_map(|name| self.hertz_by_name.get(&*name.0).copied()),
        );
        mean(&known).or(self.mean_hertz)
    }
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}
