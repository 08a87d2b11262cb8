//! Shows the library's events on standard error.
//!
//! A terminal gets a progress bar. A log file gets a line now and then.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use explain::{Event, Unit, printable};
use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressStyle};

use crate::terminal::say;

/// How much progress is written where it stays.
struct ProgressParams {
    /// A log gets a line this often, which shows that the run is alive without flooding the log.
    log_interval: Duration,
    /// A stage that ends sooner than this leaves no line behind, since nobody waited for it.
    min_reported_time: Duration,
}

const PARAMS: ProgressParams = ProgressParams {
    log_interval: Duration::from_secs(10),
    min_reported_time: Duration::from_secs(1),
};

/// Shows one stage at a time. Any thread may send it events.
#[derive(Default)]
pub struct ProgressDisplay {
    current: Mutex<Option<Stage>>,
}

/// A stage of the work that is being shown, such as a download.
struct Stage {
    name: String,
    bar: ProgressBar,
    /// How much was done when the stage was first shown. A resumed download does not start at 0.
    done_at_start: u64,
    last_logged: Instant,
}

/// How far a stage has come.
#[derive(Clone, Copy)]
struct Count {
    done: u64,
    total: u64,
    unit: Unit,
}

impl ProgressDisplay {
    /// Shows one event.
    pub fn show(&self, event: Event) {
        match event {
            Event::Progress { stage, done, total, unit, .. } => {
                self.show_progress(stage, Count { done, total, unit });
            }
            Event::Note(note) => self.show_line(note),
            Event::Warning(warning) => self.show_line(&format!("warning: {warning}")),
            _ => {}
        }
    }

    fn show_progress(&self, name: &str, count: Count) {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);

        if current.as_ref().is_some_and(|stage| stage.name != name) {
            *current = None;
        }
        if current.is_none() && !count.is_finished() {
            *current = Some(Stage::start(name, count));
        }

        if let Some(stage) = current.as_mut() {
            stage.update(count);
        }
        if count.is_finished() {
            *current = None;
        }
    }

    /// Prints a line above the bar, if there is one.
    fn show_line(&self, line: &str) {
        let current = self.current.lock().unwrap_or_else(PoisonError::into_inner);

        match current.as_ref() {
            Some(stage) => stage.bar.suspend(|| say(line)),
            None => say(line),
        }
    }
}

impl Stage {
    fn start(name: &str, count: Count) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(count.total).with_style(style).with_prefix(printable(name));

        Self { name: name.into(), bar, done_at_start: count.done, last_logged: Instant::now() }
    }

    fn update(&mut self, mut count: Count) {
        // Threads may report out of order, and the bar must not go back.
        count.done = count.done.max(self.bar.position());

        let seconds = self.bar.elapsed().as_secs_f64().max(1e-3);
        let per_second = count.done.saturating_sub(self.done_at_start) as f64 / seconds;
        let mut status = count.describe(per_second);

        if count.is_finished() {
            return self.finish(&status);
        }

        let seconds_left = (count.total - count.done) as f64 / per_second;
        if let Ok(time_left) = Duration::try_from_secs_f64(seconds_left) {
            status += &format!(", {:#} left", HumanDuration(time_left));
        }

        // The bar hides itself when standard error is not a terminal.
        if self.bar.is_hidden() && self.last_logged.elapsed() >= PARAMS.log_interval {
            say(&format!("{}: {status}", self.name));
            self.last_logged = Instant::now();
        }

        self.bar.set_position(count.done);
        self.bar.set_message(status);
    }

    fn finish(&self, status: &str) {
        let elapsed = self.bar.elapsed();
        self.bar.finish_and_clear();

        if elapsed >= PARAMS.min_reported_time {
            say(&format!("{}: {status}, took {:#}", self.name, HumanDuration(elapsed)));
        }
    }
}

impl Count {
    fn is_finished(self) -> bool {
        self.done >= self.total
    }

    /// Writes the count and the speed, as in "104/1000, 10.3/s".
    fn describe(self, per_second: f64) -> String {
        let Self { done, total, unit } = self;

        if unit == Unit::Bytes {
            let speed = HumanBytes(per_second as u64);
            format!("{}/{}, {speed}/s", HumanBytes(done), HumanBytes(total))
        } else if per_second < 1.0 {
            format!("{done}/{total}, {:.1}/min", 60.0 * per_second)
        } else {
            format!("{done}/{total}, {per_second:.1}/s")
        }
    }
}
