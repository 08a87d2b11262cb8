//! Runs our work without the GIL, and brings its warnings and errors back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use explain::{Context, Error, Event};
use pyo3::exceptions::{
    PyFileExistsError, PyFileNotFoundError, PyOSError, PyRuntimeError, PyValueError,
};
use pyo3::prelude::*;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

enum Message<T> {
    Warning(String),
    Done(Result<T, Error>),
}

/// Stops the work if nobody waits for it any more.
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Python handles Ctrl-C only on its own thread, so that thread waits while another works.
pub fn run<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Context) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let ((sender, receiver), stop) = (channel(), StopOnDrop(Arc::default()));
    // Objects keep their context, and a kept sender would hide the worker's death.
    let sender = Arc::new(sender);
    let listener = Arc::downgrade(&sender);
    let context =
        Context::from_variables(std::env::var_os).stop_on(stop.0.clone()).on_event(move |event| {
            if let (Event::Warning(text), Some(sender)) = (event, listener.upgrade()) {
                let _ = sender.send(Message::Warning(text.into()));
            }
        });
    std::thread::Builder::new().spawn(move || drop(sender.send(Message::Done(work(&context)))))?;
    let receiver = Mutex::new(receiver);
    loop {
        match py.detach(|| {
            receiver.lock().expect("only this thread locks it").recv_timeout(SIGNAL_INTERVAL)
        }) {
            Ok(Message::Done(result)) => return result.map_err(exception),
            Ok(Message::Warning(text)) => {
                drop(py.import("warnings")?.call_method1("warn", (text,))?)
            }
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the native code panicked"));
            }
        }
    }
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::File { path, .. } | Error::Images(image_sets::Error::Io { path, .. })
            if !path.exists() =>
        {
            PyFileNotFoundError::new_err(message)
        }
        Error::WouldReplace { .. } => PyFileExistsError::new_err(message),
        Error::File { .. } | Error::Images(_) | Error::Encoder(_) => PyOSError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> PyResult<T> {
    // A place in the JSON means nothing to the caller, who never saw it.
    serde_json::from_str(text)
        .and_then(serde_json::from_value)
        .map_err(|cause| PyValueError::new_err(cause.to_string()))
}

pub fn to_json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|cause| PyValueError::new_err(cause.to_string()))
}
