//! Workers and fleets from a platform file of SimGrid.

#[cfg(feature = "fleet")]
use dlt_fleet::{Fleet, Source};
use dlt_star::Worker;

use super::delivery::{Delivery, deliveries};
use super::document;
use super::network::Network;
#[cfg(feature = "fleet")]
use super::sharing::Sharing;
use crate::error::{Error, ErrorKind, bad_option};
#[cfg(feature = "fleet")]
use crate::error::{invalid, too_large};

/// The options of `WorkerTable` that apply to a platform.
pub(crate) struct Reader<'a> {
    pub flop_per_byte: Option<f64>,
    pub extra_startup: f64,
    pub sender: Option<&'a str>,
}

impl Reader<'_> {
    /// Workers that are served one at a time, so that each has the whole bandwidth of its path.
    pub fn workers(&self, text: &str) -> Result<Vec<Worker>, Error> {
        self.read(text, |network, deliveries| {
            let worker =
                |to: &Delivery| self.worker(network, to, network.links.bytes_per_second(&to.path));
            deliveries.iter().map(worker).collect()
        })
    }

    #[cfg(feature = "fleet")]
    pub fn fleet(&self, text: &str) -> Result<Fleet, Error> {
        self.read(text, |network, deliveries| {
            let sharing = Sharing::of(deliveries, &network.links, self.flop_per_byte()?);
            let rates = deliveries.iter().zip(sharing.bytes_per_second);
            let workers: Result<Vec<_>, _> =
                rates.map(|(to, rate)| self.worker(network, to, rate)).collect();
            let fleet = Fleet::new(workers?).map_err(too_large)?;
            let source = sharing.source.map_or(Source::Unlimited, Source::shared_bytes_per_second);
            fleet.with_source(source).map_err(invalid)
        })
    }

    #[cfg(feature = "fleet")]
    pub fn fleet_workers(&self, text: &str) -> Result<Vec<dlt_fleet::Worker>, Error> {
        let fleet = self.fleet(text)?;
        if fleet.source() != Source::Unlimited {
            let message = "all hosts of this platform share a link, which a list of workers would \
                           lose; call `read_fleet`, which makes that link the fleet's source";
            return Err(bad_option(message));
        }
        Ok(fleet.workers().to_vec())
    }

    fn read<T>(
        &self,
        text: &str,
        finish: impl FnOnce(&Network<'_>, &[Delivery]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        document::read(text, |network| finish(network, &deliveries(network, self.sender)?))
    }

    fn flop_per_byte(&self) -> Result<f64, Error> {
        let message = "a platform gives flops, which need the job's operations per byte; \
                       call `WorkerTable::default().with_flop_per_byte(..).read(path)`";
        self.flop_per_byte.ok_or_else(|| bad_option(message))
    }

    fn worker(
        &self,
        network: &Network<'_>,
        to: &Delivery,
        bytes_per_second: f64,
    ) -> Result<Worker, Error> {
        let host = &network.points[to.host];
        let mut builder =
            Worker::builder().name(&host.name).flops(to.flops).flop_per_byte(self.flop_per_byte()?);
        if bytes_per_second.is_finite() {
            builder = builder.bytes_per_second(bytes_per_second);
        }
        let builder = builder.startup(self.extra_startup).latency(network.links.latency(&to.path));
        builder.build().map_err(|error| host.element.error(ErrorKind::Value, error))
    }
}
