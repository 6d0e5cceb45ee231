use std::ops::Range;

/// Data that flows at a steady speed for a stretch of time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Transfer {
    pub(crate) start: f64,
    pub(crate) end: f64,
    pub(crate) amount: f64,
}

impl Transfer {
    /// `amount` is in the unit of the load.
    pub fn new(time: Range<f64>, amount: f64) -> Self {
        Self { start: time.start, end: time.end, amount }
    }

    /// When the data begins to flow. A message's start-up lies just before its first transfer.
    pub fn start(&self) -> f64 {
        self.start
    }

    /// When the last of the data has arrived.
    pub fn end(&self) -> f64 {
        self.end
    }

    /// How much flows.
    pub fn amount(&self) -> f64 {
        self.amount
    }
}

/// One worker's load, and when its input and its results flow.
///
/// The input is one message, and the results are another. A message is one transfer, or several in a
/// row if its share of a shared source changes on the way.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[must_use]
pub struct Chunk {
    pub(crate) worker: usize,
    pub(crate) load: f64,
    pub(crate) download: Vec<Transfer>,
    pub(crate) upload: Vec<Transfer>,
}

impl Chunk {
    /// A chunk whose load is the sum of its download.
    pub fn new(worker: usize, download: impl Into<Vec<Transfer>>) -> Self {
        let download = download.into();
        let load = download.iter().map(Transfer::amount).sum();
        Self { worker, load, download, upload: Vec::new() }
    }

    /// Sets when its results flow back.
    pub fn with_upload(self, upload: impl Into<Vec<Transfer>>) -> Self {
        Self { upload: upload.into(), ..self }
    }

    /// The worker's index in the fleet.
    pub fn worker(&self) -> usize {
        self.worker
    }

    /// Its load.
    pub fn load(&self) -> f64 {
        self.load
    }

    /// The transfers of its input.
    pub fn download(&self) -> &[Transfer] {
        &self.download
    }

    /// The transfers of its results.
    pub fn upload(&self) -> &[Transfer] {
        &self.upload
    }

    /// When the input begins to flow.
    pub(crate) fn first_data(&self) -> f64 {
        self.download.first().map_or(0.0, Transfer::start)
    }

    /// When all of the input has arrived.
    pub(crate) fn arrival(&self) -> f64 {
        self.download.last().map_or(0.0, Transfer::end)
    }

    /// When the results begin to flow. It is infinite if there are none.
    pub(crate) fn first_result(&self) -> f64 {
        self.upload.first().map_or(f64::INFINITY, Transfer::start)
    }

    fn transfers_mut(&mut self) -> impl Iterator<Item = &mut Transfer> {
        self.download.iter_mut().chain(&mut self.upload)
    }

    /// Changes every amount alike, and keeps the times.
    pub(crate) fn scale_load(&mut self, factor: f64) {
        self.load *= factor;
        self.transfers_mut().for_each(|transfer| transfer.amount *= factor);
    }

    pub(crate) fn scale_times(&mut self, factor: f64) {
        for transfer in self.transfers_mut() {
            (transfer.start, transfer.end) = (factor * transfer.start, factor * transfer.end);
        }
    }
}

pub(crate) fn load_of(chunks: &[Chunk]) -> f64 {
    chunks.iter().fold(0.0, |sum, chunk| sum + chunk.load)
}

/// Chunks that have not been checked, for [`check`](crate::check()).
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Schedule(pub(crate) Vec<Chunk>);

impl Schedule {
    /// These chunks, in any order.
    pub fn new(chunks: impl IntoIterator<Item = Chunk>) -> Self {
        Self(chunks.into_iter().collect())
    }

    /// The chunks.
    pub fn chunks(&self) -> &[Chunk] {
        &self.0
    }
}

impl AsRef<Schedule> for Schedule {
    fn as_ref(&self) -> &Schedule {
        self
    }
}
