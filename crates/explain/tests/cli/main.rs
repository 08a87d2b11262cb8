//! The program as a user runs it, on tiny checkpoints and made-up arrays, with no network.

mod arrays;
mod audit;
mod awkward;
mod bad_input;
mod concepts;
mod damage;
mod durability;
mod encoders;
mod evaluate;
mod frozen;
mod groups;
mod hub;
mod inspector;
mod mock_hub;
mod mutations;
mod outputs;
mod own_pictures;
mod pictures;
mod privacy;
mod reproduce;
mod sandbox;
mod seen;
mod service;
mod subject;
mod taught;
