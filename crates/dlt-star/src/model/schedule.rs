/// One message: an amount of load for one worker.
///
/// It is not validated when made, so that [`check`](crate::check()) can name all that is wrong
/// with a schedule at once.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Chunk {
    worker: usize,
    load: f64,
    #[cfg_attr(feature = "serde", serde(default))]
    send_time: Option<f64>,
}

impl Chunk {
    /// `load` for the worker with this index, sent as soon as the sender is free.
    pub fn new(worker: usize, load: f64) -> Self {
        Self { worker, load, send_time: None }
    }

    /// Starts the message at a fixed time instead.
    #[must_use]
    pub fn sent_at(self, time: f64) -> Self {
        Self { send_time: Some(time), ..self }
    }

    /// The receiver's index in the list of workers.
    pub fn worker(&self) -> usize {
        self.worker
    }

    /// The size of the chunk.
    pub fn load(&self) -> f64 {
        self.load
    }

    /// When the message starts, if that is fixed.
    pub fn send_time(&self) -> Option<f64> {
        self.send_time
    }
}

impl From<(usize, f64)> for Chunk {
    fn from((worker, load): (usize, f64)) -> Self {
        Self::new(worker, load)
    }
}

/// Chunks in sending order, from any source and not yet checked.
///
/// A worker may get several. It can receive while it computes, and computes its chunks in the
/// order of their arrival. An empty chunk still costs its start-up.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Schedule {
    chunks: Vec<Chunk>,
}

impl Schedule {
    /// A schedule of these [`Chunk`]s or (worker, load) pairs.
    pub fn new(chunks: impl IntoIterator<Item = impl Into<Chunk>>) -> Self {
        Self { chunks: chunks.into_iter().map(Into::into).collect() }
    }

    /// The chunks in sending order.
    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks
    }

    /// The sum of the chunks.
    pub fn load(&self) -> f64 {
        self.chunks.iter().fold(0.0, |sum, chunk| sum + chunk.load)
    }
}

impl<C: Into<Chunk>> FromIterator<C> for Schedule {
    fn from_iter<I: IntoIterator<Item = C>>(chunks: I) -> Self {
        Self::new(chunks)
    }
}

impl AsRef<Schedule> for Schedule {
    fn as_ref(&self) -> &Schedule {
        self
    }
}
