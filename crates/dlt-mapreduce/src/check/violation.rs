use loadplan_core::solver::Figure;

use crate::Transfer;

/// One way in which a schedule breaks the rules. `layer` is that of the sender.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain each field")]
pub enum Violation {
    /// A transfer names a layer or a machine that does not exist, or has an unusable number.
    #[error("{transfer:?} {cause}")]
    #[non_exhaustive]
    Malformed { transfer: Transfer, cause: &'static str },
    /// A machine sends before it has finished computing.
    #[error(
        "sender {sender} of layer {layer} sends at {:.10}, but computes until {:.10}",
        Figure(*time), Figure(*ready)
    )]
    #[non_exhaustive]
    TooEarly { layer: usize, sender: usize, time: f64, ready: f64 },
    /// A machine sends two transfers at once.
    #[error("sender {sender} of layer {layer} has two transfers at {:.10}", Figure(*time))]
    #[non_exhaustive]
    SenderBusy { layer: usize, sender: usize, time: f64 },
    /// A machine, or the single file, receives two transfers at once.
    #[error("receiver {receiver} after layer {layer} has two transfers at {:.10}", Figure(*time))]
    #[non_exhaustive]
    ReceiverBusy { layer: usize, receiver: usize, time: f64 },
    /// More transfers run at once than there are channels.
    #[error("layer {layer} has more transfers at {:.10} than the limit of {channels}", Figure(*time))]
    #[non_exhaustive]
    TooManyChannels { layer: usize, channels: usize, time: f64 },
    /// A pair does not get its data, or gets too much.
    #[error(
        "sender {sender} of layer {layer} sends {:.10} bytes to receiver {receiver}, but owes it {:.10}",
        Figure(*sent), Figure(*owed)
    )]
    #[non_exhaustive]
    WrongAmount { layer: usize, sender: usize, receiver: usize, sent: f64, owed: f64 },
}
