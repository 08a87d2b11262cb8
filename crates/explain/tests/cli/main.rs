//! Tests of the program as a user runs it, on tiny encoders and made-up data, with no network.
//!
//! Each test works in a sandbox of its own. `support/` has that, and the data to fill it with.

mod arrays;
mod audit;
mod awkward;
mod bad_input;
mod concepts;
mod credit;
mod damage;
mod durability;
mod encoders;
mod evaluate;
mod export;
mod folds;
mod frozen;
mod frozen_folds;
mod frozen_formats;
mod groups;
mod hub;
mod inspector;
mod labelling;
mod marks;
mod mutations;
mod order;
mod origins;
mod outputs;
mod own_pictures;
mod pictures;
mod privacy;
mod promises;
mod questions;
mod recall;
mod reproduce;
mod run_folders;
mod seen;
mod service;
mod several_labels;
mod subject;
mod support;
mod taught;
