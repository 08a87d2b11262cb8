//! Runs long work on a thread of its own, without Python's global interpreter lock (the GIL).
//!
//! Python handles Ctrl-C only on its main thread, and only while that thread holds the GIL. So the
//! calling thread does no work itself. It waits, looks for signals, and passes warnings on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use explain::{Context, Error, Event};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::to_exception;

/// How long the calling thread waits between two checks for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// What the worker tells the calling thread.
enum Message<T> {
    Warning(String),
    Done(Result<T, Error>),
}

/// Asks the worker to stop once nobody waits for its result, as after Ctrl-C.
#[derive(Default)]
struct StopOnDrop {
    flag: Arc<AtomicBool>,
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.flag.store(true, Ordering::Relaxed);
    }
}

/// Runs `work` on another thread and returns its result.
///
/// The work's warnings become Python warnings, and its error becomes an exception.
pub fn run<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Context) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (sender, receiver) = channel();
    let sender = Arc::new(sender);
    let stop = StopOnDrop::default();
    let context = worker_context(Arc::downgrade(&sender), &stop);

    std::thread::Builder::new().spawn(move || {
        let result = work(&context);
        // Sending fails only if the caller has stopped waiting.
        let _ = sender.send(Message::Done(result));
    })?;

    wait(py, receiver)
}

/// A context that sends its warnings to the calling thread, and obeys `stop`.
///
/// The sender is weak because an encoder keeps its context. If that kept the channel open, the
/// caller would wait for ever on a worker that had panicked.
fn worker_context<T: Send + 'static>(
    sender: Weak<Sender<Message<T>>>,
    stop: &StopOnDrop,
) -> Context {
    Context::from_variables(std::env::var_os).stop_on(stop.flag.clone()).on_event(move |event| {
        if let Event::Warning(text) = event
            && let Some(sender) = sender.upgrade()
        {
            let _ = sender.send(Message::Warning(text.into()));
        }
    })
}

/// Waits for the worker's result, holding the GIL only to issue warnings and to check for signals.
fn wait<T: Send>(py: Python, mut receiver: Receiver<Message<T>>) -> PyResult<T> {
    loop {
        // `detach` needs a closure that is `Send`, which a shared reference to a receiver is not.
        let receiver = &mut receiver;

        match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
            Ok(Message::Done(result)) => return result.map_err(to_exception),
            Ok(Message::Warning(text)) => {
                py.import("warnings")?.call_method1("warn", (text,))?;
            }
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the native code panicked"));
            }
        }
    }
}
