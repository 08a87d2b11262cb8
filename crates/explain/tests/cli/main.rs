//! The program as a user runs it, on tiny checkpoints and made-up arrays, with no network.

mod arrays;
mod bad_input;
mod concepts;
mod durability;
mod frozen;
mod mutations;
mod own_pictures;
mod pictures;
mod reproduce;
mod sandbox;
