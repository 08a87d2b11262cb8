//! Talks to the user. Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use explain::{printable, shell_word};
use explain_run::REPORT_FILE;

use crate::failure::Failure;

/// Prints a result on standard output. Unlike `println!`, this does not panic on a closed pipe.
pub fn print(result: impl Display) -> Result<(), Failure> {
    Ok(writeln!(io::stdout(), "{result}")?)
}

/// Prints a line on standard error.
pub fn say(line: &str) {
    // If standard error is closed, there is nobody to tell.
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

/// Asks a yes-or-no question. With nobody at a terminal, the answer is no.
pub fn ask(question: &str) -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    say(&format!("{question} [y/N]"));

    let mut answer = String::new();
    let is_read = io::stdin().read_line(&mut answer).is_ok();
    is_read && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// Writes a path without any character that a terminal would obey.
pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// Writes the number of rows in a table or an array, as in "1 row" or "2 rows".
pub fn row_count(count: usize) -> String {
    if count == 1 { "1 row".into() } else { format!("{count} rows") }
}

/// Says what was written to `output`.
pub fn announce_output(output: &Path, contents: &str) -> Result<(), Failure> {
    let line = format!("{}: {contents}", shown(output));

    // A pipe or a device may be standard output itself, and this line would then spoil the data.
    let is_plain_file = output.is_file() && !output.starts_with("/dev");
    if is_plain_file {
        return print(line);
    }

    say(&line);
    Ok(())
}

/// Returns the lines that end the output of any command that saves a run in `folder`.
pub fn where_to_look(folder: &Path) -> String {
    let lines = [
        "Of the run's files, only model.safetensors is safe to hand over. The others show or name \
         your pictures."
            .to_owned(),
        format!("Inspect: explain serve {}", shell_word(folder)),
        format!("Report: {}", shown(&folder.join(REPORT_FILE))),
    ];
    lines.join("\n")
}
