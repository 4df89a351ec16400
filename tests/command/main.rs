//! Tests of the `cruller` command, and of Cruller's machine code by outside judges.

mod assembly;
mod build;
mod check;
mod docs;
mod doctor;
mod examples;
mod exec;
mod install;
mod judges;
mod manual;
mod output;
mod profile;
mod run;
mod sandbox;
