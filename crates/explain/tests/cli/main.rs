//! The program as a user runs it, on tiny checkpoints and made-up arrays, with no network.

mod arrays;
mod bad_input;
mod frozen;
mod pictures;
mod reproduce;
mod sandbox;
