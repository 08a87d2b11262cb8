//! Finds the repository's top-level files that are compiled in.

use std::path::Path;

fn main() {
    // `cargo package` copies what the links in `bundled` point to. A checkout on Windows has no links.
    let root = if Path::new("bundled/configs").is_dir() { "bundled" } else { "../.." };
    println!(
        "cargo::rustc-env=BUNDLED={}/{root}",
        std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default()
    );
    println!("cargo::rerun-if-changed=build.rs");
}
