//! What the tests share: a sandbox to run the program in, made-up data, and checks.

mod checks;
mod datasets;
pub mod mock_hub;
mod official_layouts;
mod releases;
mod sandbox;
mod server;
mod signs;

pub use checks::{
    assert_adds_up, assert_close, assert_contains, assert_contains_all, assert_lacks, each, items,
    number, string, strings,
};
pub use datasets::{
    BOTH_METHODS, COLOURS, GROUNDED, SEEN, cifar10_pictures, gaussian, photo, photo_group, seeded,
};
pub use releases::frozen;
pub use sandbox::{Sandbox, golden, repository};
pub use server::{Reply, Server};
pub use signs::Signs;
