//! The manual: its commands run and print what it says, and what it refers to exists.

mod commands;
mod page;
mod references;
