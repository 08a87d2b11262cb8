//! Tells the compiler where the repository's files that this crate compiles in are.

use std::path::Path;

fn main() {
    // `cargo package` copies what the links in `bundled` point to. A checkout on Windows has no
    // links, so there the files are read from the repository's root.
    let has_links = Path::new("bundled/configs").is_dir();
    let root = if has_links { "bundled" } else { "../.." };
    let crate_folder = std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default();

    println!("cargo::rustc-env=BUNDLED={crate_folder}/{root}");
    println!("cargo::rerun-if-changed=build.rs");
}
