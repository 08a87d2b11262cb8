//! The options of the commands that start a server.

use clap::Args;

const SERVER: &str = "Server";

/// Where a server listens, and whom it lets in.
#[derive(Args)]
pub struct ServerArguments {
    /// The port to listen on, or 0 for any free port
    #[arg(long, default_value = "7878", value_name = "N", help_heading = SERVER)]
    pub port: u16,

    /// The secret that clients must send, as "Authorization: Bearer TEXT"
    ///
    /// Other users can see this option in the list of processes, so it is safer to set the
    /// variable EXPLAIN_TOKEN. If you give neither, pages for a browser get a random token.
    #[arg(long, value_name = "TEXT", help_heading = SERVER, verbatim_doc_comment)]
    token: Option<String>,
}

impl ServerArguments {
    /// Returns the token from the option or from the environment, if either gives one.
    pub fn token(&self) -> Option<String> {
        self.token.clone().or_else(|| std::env::var("EXPLAIN_TOKEN").ok())
    }
}
