//! A computing rank: one thread receives, the caller's computes, and one returns the results.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Instant;

use loadplan_dispatch::{Outcome, catching_panics};

use crate::wire::{Greeting, Order, Reply, Wire, failure_body};

/// Returns the order that ended the run.
pub(crate) fn serve(
    wire: &Wire,
    work: &mut dyn FnMut(Range<u64>, Vec<u8>) -> Outcome<Vec<u8>>,
) -> Order {
    wire.post(0, &Greeting::Ready);
    let ((inputs, inbox), (results, outbox)) =
        (mpsc::channel(), mpsc::channel::<(Reply, Vec<u8>)>());
    let (is_over, mut ending) = (&AtomicBool::new(false), Order::Failed);
    std::thread::scope(|scope| {
        let ending = &mut ending;
        scope.spawn(move || {
            *ending = loop {
                match wire.receive().1 {
                    Order::Work { chunk, records, bytes } => {
                        _ = inputs.send((
                            chunk,
                            records,
                            wire.receive_body(0, bytes),
                            Instant::now(),
                        ));
                    }
                    last => break last,
                }
            };
            is_over.store(true, Ordering::Relaxed);
        });
        scope.spawn(move || {
            for (reply, body) in outbox {
                wire.post(0, &Some(reply));
                wire.post_body(0, &body);
            }
            wire.post(0, &None::<Reply>);
        });
        for (chunk, records, input, arrived) in
            inbox.iter().take_while(|_| !is_over.load(Ordering::Relaxed))
        {
            let started = Instant::now();
            let waiting_seconds = (started - arrived).as_secs_f64();
            let outcome = catching_panics(|| work(records, input));
            let (compute_seconds, has_failed) = (started.elapsed().as_secs_f64(), outcome.is_err());
            let body = outcome.unwrap_or_else(failure_body);
            _ = results.send((
                Reply { chunk, waiting_seconds, compute_seconds, has_failed, bytes: body.len() },
                body,
            ));
        }
        drop(results);
    });
    ending
}
