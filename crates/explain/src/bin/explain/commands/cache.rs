//! `explain cache`, which measures or clears the cache of embeddings.

use clap::Subcommand;
use explain::Context;
use indicatif::HumanBytes;

use crate::failure::Failure;
use crate::terminal::{print, shown};

/// What `explain cache` can do, besides showing the cache's size.
#[derive(Subcommand)]
pub enum CacheAction {
    /// Remove all embeddings, and keep the downloaded datasets and encoders
    #[command(long_flag = "clear")]
    Clear,
}

/// Clears the cache if that is asked for, and then prints its size.
pub fn cache(action: Option<CacheAction>, context: &Context) -> Result<(), Failure> {
    if let Some(CacheAction::Clear) = action {
        context.clear_cache()?;
    }

    let usage = context.cache_usage()?;
    print(shown(&usage.folder))?;
    print(format!("  {} embeddings: {}", usage.entries, HumanBytes(usage.bytes)))?;
    print(format!("  datasets: {}", HumanBytes(usage.dataset_bytes)))
}
