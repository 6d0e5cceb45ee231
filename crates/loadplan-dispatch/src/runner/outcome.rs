//! What the user's closures return, and what becomes of their panics.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::failure::Failure;

pub(super) type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// What your closures return. `?` turns any error into it, and so does `into` a [`Failure`].
pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Turns a panic into an error. It is public only for `loadplan-mpi`.
#[doc(hidden)]
pub fn catching_panics<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(error_of_panic(panic)))
}

pub(super) fn error_of_panic(panic: Box<dyn Any + Send>) -> BoxedError {
    let literal = panic.downcast_ref::<&str>().copied();
    let text = literal.or(panic.downcast_ref::<String>().map(String::as_str));
    format!("a panic: {}", text.unwrap_or("no message")).into()
}

pub(super) fn message(error: BoxedError) -> String {
    Failure::from_error(error).cause()
}

/// Locks a mutex even after a panic, since the run must still be wound up.
pub(super) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
