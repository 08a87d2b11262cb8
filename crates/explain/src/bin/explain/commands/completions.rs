//! `explain completions`, which prints a shell's script for tab completion.

use std::io::{self, Write};

use clap_complete::Shell;

use crate::failure::Failure;

/// Prints the script that completes the commands and options of `command_line` in this shell.
pub fn completions(shell: Shell, mut command_line: clap::Command) -> Result<(), Failure> {
    // The generator would panic on a closed pipe, so it writes to memory first.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command_line, "explain", &mut script);

    Ok(io::stdout().write_all(&script)?)
}
