//! The commands. Each file has one command's arguments, and the function that carries it out.

pub mod audit;
pub mod cache;
pub mod code;
pub mod completions;
pub mod concepts;
pub mod embed;
pub mod evaluate;
pub mod fix;
pub mod key;
pub mod label;
pub mod predict;
pub mod reproduce;
pub mod run;
pub mod search;
pub mod serve;
