//! Moves a closure to a thread that no run waits for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Thread};

use super::outcome::{Outcome, catching_panics};
use super::signal::{SIGNAL, Signal};
use super::tuning;
use crate::failure::Failure;

struct Call<In, Out> {
    batch: In,
    signal: Arc<Signal>,
    reply: Sender<Outcome<Out>>,
    caller: Thread,
}

/// Returns a closure for the run's own thread, which passes each call on to `work`. It returns early if its
/// worker is dismissed. The thread of `work` ends when that closure has been dropped.
pub(super) fn detach<In: Send + 'static, Out: Send + 'static>(
    mut work: impl FnMut(In) -> Outcome<Out> + Send + 'static,
) -> impl Fn(In) -> Outcome<Out> + Send + Sync {
    let (calls, inbox) = mpsc::channel::<Call<In, Out>>();
    let is_busy = Arc::new(AtomicBool::new(false));
    let is_working = is_busy.clone();
    // If the thread cannot start, the inbox is dropped, and the first call says so.
    _ = thread::Builder::new().spawn(move || {
        for Call { batch, signal, reply, caller } in inbox {
            SIGNAL.set(Some(signal));
            let outcome = catching_panics(|| work(batch));
            is_working.store(false, SeqCst);
            _ = reply.send(outcome);
            caller.unpark();
        }
    });
    move |batch| {
        // It may still be in a call of an earlier run.
        if is_busy.swap(true, SeqCst) {
            return Err(Failure::Busy { seconds: tuning::TICK }.into());
        }
        let (signal, (reply, replies)) =
            (SIGNAL.with_borrow(Clone::clone).unwrap_or_default(), mpsc::channel());
        let call = Call { batch, signal: signal.clone(), reply, caller: thread::current() };
        calls.send(call).map_err(|_| Failure::WorkerGone("its thread could not start".into()))?;
        while !signal.is_dismissed.load(SeqCst) {
            match replies.try_recv() {
                Ok(outcome) => return outcome,
                Err(_) => thread::park(),
            }
        }
        signal.was_heard.store(true, SeqCst);
        Err("the worker was dismissed".into())
    }
}
