//! The core of ccfast: what a Claude Code transcript says is still outstanding.
//!
//! `python/ccfast/transcript/` is the specification. Each module here follows the file of its name there,
//! and one test suite runs against both.

mod blocks;
pub mod checkpoint;
mod ffi;
pub mod json;
mod ledger;
mod lines;
mod notice;
mod records;
pub mod scan;
mod search;
mod seek;
pub mod strings;
mod threads;
mod time;
pub mod verdict;
