use std::collections::BTreeMap;

use loadplan_core::InputError;

use crate::model::Node;
use crate::{Error, Worker};

/// Who gets each message, and which of a worker's chunks may be in its memory together: a schedule
/// without its sizes.
///
/// Number each worker's chunks from 0. The *front* z(j) of chunk j is the last one that may share
/// memory with it, so chunk z(j) + 1 is not sent until chunk j is done. The *overlap* δ(j) encodes
/// it as z(j) = max(z(j − 1), j) + δ(j), cut off at the worker's last chunk. All overlaps 0 means
/// one chunk at a time, and all overlaps 1 means double buffering.
///
/// ```
/// # use dlt_memory::Pattern;
/// let pattern = Pattern::new([0, 1, 0, 0], [1, 0, 1, 1])?;
/// assert_eq!(pattern.fronts(), [1, 0, 2, 2]);
/// assert_eq!(pattern.overlaps(), [1, 0, 1, 0]); // the last 1 had no effect
/// assert_eq!(pattern, Pattern::from_fronts([0, 1, 0, 0], [1, 0, 2, 2])?);
/// # Ok::<(), loadplan_core::InputError>(())
/// ```
///
/// # References
/// Berlińska 2011, section 3.3, whose chunks are numbered from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub(crate) messages: Vec<Message>,
}

/// A pattern's entry in the form that solvers use, in which an edit has only a local effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Message {
    pub worker: usize,
    /// How many of the worker's earlier chunks may still be in memory when this chunk is sent. The depth is at most one
    /// more than the depth of the worker's previous message.
    pub depth: usize,
}

impl Pattern {
    /// A pattern from each message's receiver and overlap δ.
    ///
    /// # Errors
    /// If the two lists differ in length.
    pub fn new(
        receivers: impl AsRef<[usize]>,
        overlaps: impl AsRef<[usize]>,
    ) -> Result<Self, InputError> {
        let (receivers, overlaps) = (receivers.as_ref(), overlaps.as_ref());
        same_length(receivers, "overlaps", overlaps)?;
        Ok(Self::decode(receivers, |message, base| base.saturating_add(overlaps[message])))
    }

    /// A pattern from each message's receiver and front z.
    ///
    /// # Errors
    /// If the two lists differ in length, or a front lies before its own chunk, before the previous
    /// chunk's front, or past the worker's last chunk.
    pub fn from_fronts(
        receivers: impl AsRef<[usize]>,
        fronts: impl AsRef<[usize]>,
    ) -> Result<Self, InputError> {
        let (receivers, fronts) = (receivers.as_ref(), fronts.as_ref());
        same_length(receivers, "fronts", fronts)?;
        let pattern = Self::decode(receivers, |message, base| fronts[message].max(base));
        match pattern.fronts().iter().zip(fronts).position(|(kept, given)| kept != given) {
            Some(at) => Err(InputError::new(
                format!("fronts[{at}]"),
                fronts[at],
                "give one of this worker's chunks, not before this chunk or the previous front",
            )),
            None => Ok(pattern),
        }
    }

    /// Builds a pattern by asking `front` for each message's front. `front` is given the message's position and the
    /// least front that the message can have.
    pub(crate) fn decode(receivers: &[usize], front: impl Fn(usize, usize) -> usize) -> Self {
        let mut messages: Vec<_> =
            receivers.iter().map(|&worker| Message { worker, depth: 0 }).collect();
        for positions in by_worker(&messages) {
            let mut reached = 0;
            for (chunk, &message) in positions.iter().enumerate() {
                let base = reached.max(chunk);
                reached = front(message, base).min(positions.len() - 1);
                for later in base + 1..=reached {
                    messages[positions[later]].depth = later - chunk;
                }
            }
        }
        Self { messages }
    }

    /// The number of messages.
    pub fn len(&self) -> usize {
        self.messages.len()
    }

    /// Whether there is no message.
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// Each message's receiver.
    pub fn receivers(&self) -> Vec<usize> {
        self.messages.iter().map(|message| message.worker).collect()
    }

    /// Each message's front z.
    pub fn fronts(&self) -> Vec<usize> {
        self.encode(|front, _| front)
    }

    /// Each message's overlap δ, without any part that passes the worker's last chunk.
    pub fn overlaps(&self) -> Vec<usize> {
        self.encode(|front, base| front - base)
    }

    /// The most load that these messages can carry; infinite if a receiver's memory is unlimited.
    ///
    /// # Errors
    /// If a receiver is not among the workers.
    pub fn capacity(&self, workers: &[Worker]) -> Result<f64, Error> {
        self.fits(workers)?;
        let nodes: Vec<_> = workers.iter().map(Node::from).collect();
        Ok(Message::fullest(&self.messages, &nodes).fold(0.0, |sum, load| sum + load))
    }

    pub(crate) fn fits(&self, workers: &[Worker]) -> Result<(), InputError> {
        match self.messages.iter().position(|message| message.worker >= workers.len()) {
            Some(at) => Err(InputError::new(
                format!("receivers[{at}]"),
                self.messages[at].worker,
                format!("give a worker's index, below {}", workers.len()),
            )),
            None => Ok(()),
        }
    }

    /// The inverse of `decode`: for each message, `code` of its front and of the least front that it can have.
    fn encode(&self, code: fn(usize, usize) -> usize) -> Vec<usize> {
        let mut codes = vec![0; self.len()];
        for positions in by_worker(&self.messages) {
            let mut front = 0;
            for (chunk, &message) in positions.iter().enumerate() {
                let base = front.max(chunk);
                front = base;
                while positions
                    .get(front + 1)
                    .is_some_and(|&next| front + 1 - self.messages[next].depth <= chunk)
                {
                    front += 1;
                }
                codes[message] = code(front, base);
            }
        }
        codes
    }
}

impl Message {
    /// The sizes that carry the most load. A chunk fills the memory if its depth ensures that the worker's previous
    /// full chunk is done before it is sent. Every other chunk is empty.
    pub fn fullest(messages: &[Self], nodes: &[Node]) -> impl Iterator<Item = f64> {
        let mut since_full = vec![usize::MAX; nodes.len()];
        messages.iter().map(move |message| {
            let since = &mut since_full[message.worker];
            let full = *since >= message.depth;
            *since = if full { 0 } else { *since + 1 };
            if full { nodes[message.worker].memory } else { 0.0 }
        })
    }

    /// Lowers each depth to what the worker's previous message allows.
    pub fn normalize(messages: &mut [Self], workers: usize) {
        let mut deepest = vec![0; workers];
        for message in messages {
            message.depth = message.depth.min(deepest[message.worker]);
            deepest[message.worker] = message.depth + 1;
        }
    }
}

/// The positions of each worker's messages.
fn by_worker(messages: &[Message]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let mut positions = BTreeMap::<_, Vec<_>>::new();
    for (position, message) in messages.iter().enumerate() {
        positions.entry(message.worker).or_default().push(position);
    }
    positions.into_values()
}

/// Calls `visit` with each worker and each largest group of its chunks that may be in memory
/// together.
pub(crate) fn memory_groups(messages: &[Message], mut visit: impl FnMut(usize, &[usize])) {
    for positions in by_worker(messages) {
        for (chunk, &position) in positions.iter().enumerate() {
            let Message { worker, depth } = messages[position];
            if positions.get(chunk + 1).is_none_or(|&next| messages[next].depth <= depth) {
                visit(worker, &positions[chunk - depth..=chunk]);
            }
        }
    }
}

fn same_length(receivers: &[usize], field: &str, list: &[usize]) -> Result<(), InputError> {
    if list.len() == receivers.len() {
        return Ok(());
    }
    let remedy = format!("give one for each of the {} receivers", receivers.len());
    Err(InputError::new(field, format_args!("a list of {}", list.len()), remedy))
}
