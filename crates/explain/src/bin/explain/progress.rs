//! Events on standard error: a bar on a terminal, and a line now and then in a log.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use explain::{Event, Unit, printable};
use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressStyle};

const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// A stage that ends sooner leaves no line behind.
const NOTEWORTHY: Duration = Duration::from_secs(1);

struct Stage {
    name: String,
    bar: ProgressBar,
    /// A resumed download does not start at zero.
    first: u64,
    logged: Instant,
}

#[derive(Default)]
pub struct Display(Mutex<Option<Stage>>);

/// Standard error may be closed, and then there is nobody to tell.
pub fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// With nobody at a terminal, the answer is no.
pub fn ask(question: &str) -> bool {
    let mut answer = String::new();
    if std::io::stdin().is_terminal() {
        say(&format!("{question} [y/N]"));
        let _ = std::io::stdin().read_line(&mut answer);
    }
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

impl Display {
    pub fn show(&self, event: Event) {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let line = match event {
            Event::Progress { stage, done, total, unit, .. } => {
                current.take_if(|current| current.name != stage);
                if current.is_none() && done < total {
                    *current = Some(Stage::start(stage, done, total));
                }
                current.iter_mut().for_each(|stage| stage.update(done, total, unit));
                current.take_if(|_| done >= total);
                return;
            }
            Event::Note(note) => note.to_owned(),
            Event::Warning(warning) => format!("warning: {warning}"),
            _ => return,
        };
        current.as_ref().map_or_else(|| say(&line), |stage| stage.bar.suspend(|| say(&line)));
    }
}

impl Stage {
    fn start(name: &str, first: u64, total: u64) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(total).with_style(style).with_prefix(printable(name));
        Self { name: name.into(), bar, first, logged: Instant::now() }
    }

    fn update(&mut self, done: u64, total: u64, unit: Unit) {
        let (done, elapsed) = (done.max(self.bar.position()), self.bar.elapsed());
        let rate = done.saturating_sub(self.first) as f64 / elapsed.as_secs_f64().max(1e-3);
        let counts = match unit {
            Unit::Bytes => {
                format!("{}/{}, {}/s", HumanBytes(done), HumanBytes(total), HumanBytes(rate as u64))
            }
            _ if rate < 1.0 => format!("{done}/{total}, {:.1}/min", 60.0 * rate),
            _ => format!("{done}/{total}, {rate:.1}/s"),
        };
        if done >= total {
            self.bar.finish_and_clear();
            if elapsed >= NOTEWORTHY {
                say(&format!("{}: {counts}, took {:#}", self.name, HumanDuration(elapsed)));
            }
            return;
        }
        let left = Duration::try_from_secs_f64((total - done) as f64 / rate);
        let status =
            left.map_or(counts.clone(), |left| format!("{counts}, {:#} left", HumanDuration(left)));
        if self.bar.is_hidden() && self.logged.elapsed() >= LOG_INTERVAL {
            say(&format!("{}: {status}", self.name));
            self.logged = Instant::now();
        }
        self.bar.set_position(done);
        self.bar.set_message(status);
    }
}
