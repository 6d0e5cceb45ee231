//! Reads items as far as they are wanted, without ever blocking the consumer.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use super::outcome::{Outcome, catching_panics, lock};
use super::tuning;

pub(super) type Iter<'a, I> = Box<dyn Iterator<Item = Outcome<I>> + Send + 'a>;
type PollNext<'a, I> = Box<dyn FnMut(&mut Context) -> Poll<Option<Outcome<I>>> + Send + 'a>;

pub(super) enum Source<'a, I> {
    /// An iterator that may borrow. `Threads` moves it to a scoped thread, and `Tasks` reads it in place.
    Borrowed(Iter<'a, I>),
    #[cfg_attr(not(feature = "tokio"), expect(dead_code))]
    Stream(PollNext<'a, I>),
    /// An iterator on another thread.
    Piped(Receiver<I>),
}

impl<I> Source<'_, I> {
    /// Adds up to `most` items that are ready to `items`. It is `Ready` once the source has ended or failed.
    pub fn read(&mut self, cx: &mut Context, most: u64, items: &mut Vec<I>) -> Poll<Outcome<()>> {
        match self {
            Self::Borrowed(iter) => read_in_place(cx, most, items, |_| Poll::Ready(iter.next())),
            Self::Stream(poll_next) => read_in_place(cx, most, items, poll_next),
            Self::Piped(receiver) => receiver.read(cx, most, items),
        }
    }
}

fn read_in_place<I>(
    cx: &mut Context,
    most: u64,
    items: &mut Vec<I>,
    mut poll_next: impl FnMut(&mut Context) -> Poll<Option<Outcome<I>>>,
) -> Poll<Outcome<()>> {
    let started = Instant::now();
    for count in 1..=most {
        match ready!(catching_panics(|| Ok(poll_next(cx)))?) {
            Some(item) => items.push(item?),
            None => return Poll::Ready(Ok(())),
        }
        // Reading the clock takes longer than reading a cheap item.
        let looks_at_clock = count.is_power_of_two() || count % tuning::ITEMS_PER_CLOCK == 0;
        if looks_at_clock && started.elapsed().as_secs_f64() > tuning::LONGEST_TURN {
            break;
        }
    }
    // The source has set no waker, and more may be wanted.
    if !items.is_empty() {
        cx.waker().wake_by_ref();
    }
    Poll::Pending
}

struct Pipe<I> {
    buffer: Mutex<Buffer<I>>,
    has_room: Condvar,
}

struct Buffer<I> {
    items: Vec<I>,
    /// How many more items the thread may read.
    room: u64,
    end: Option<Outcome<()>>,
    is_dropped: bool,
    consumer: Option<Waker>,
}

pub(super) struct Receiver<I>(Arc<Pipe<I>>);

/// The source of an iterator's items, and the body of the thread that must read them.
pub(super) fn pipe<'a, 'any, I: Send + 'a>(
    mut iter: Iter<'a, I>,
) -> (Source<'any, I>, impl FnOnce() + Send + use<'a, I>) {
    let buffer =
        Buffer { items: Vec::new(), room: 0, end: None, is_dropped: false, consumer: None };
    let pipe = Arc::new(Pipe { buffer: Mutex::new(buffer), has_room: Condvar::new() });
    (Source::Piped(Receiver(pipe.clone())), move || pipe.fill(&mut iter))
}

impl<I> Pipe<I> {
    /// Each item is passed on at once, since the next may be long in coming.
    fn fill(&self, iter: &mut Iter<I>) {
        let mut buffer = lock(&self.buffer);
        while buffer.end.is_none() {
            let is_full = |buffer: &mut Buffer<I>| buffer.room == 0 && !buffer.is_dropped;
            buffer =
                self.has_room.wait_while(buffer, is_full).unwrap_or_else(PoisonError::into_inner);
            if buffer.is_dropped {
                return;
            }
            drop(buffer);
            let next = catching_panics(|| iter.next().transpose());
            buffer = lock(&self.buffer);
            buffer.room = buffer.room.saturating_sub(1);
            match next {
                Ok(Some(item)) => buffer.items.push(item),
                end => buffer.end = Some(end.map(drop)),
            }
            if let Some(consumer) = buffer.consumer.take() {
                consumer.wake();
            }
        }
    }
}

impl<I> Receiver<I> {
    fn read(&self, cx: &mut Context, most: u64, items: &mut Vec<I>) -> Poll<Outcome<()>> {
        let mut buffer = lock(&self.0.buffer);
        let room = most.saturating_sub(buffer.items.len() as u64);
        if std::mem::replace(&mut buffer.room, room) == 0 && room > 0 {
            self.0.has_room.notify_one();
        }
        items.append(&mut buffer.items);
        if room == 0 && !items.is_empty() {
            cx.waker().wake_by_ref();
        }
        buffer.consumer = Some(cx.waker().clone());
        buffer.end.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<I> Drop for Receiver<I> {
    fn drop(&mut self) {
        lock(&self.0.buffer).is_dropped = true;
        self.0.has_room.notify_one();
    }
}
