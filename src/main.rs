//! The `cruller` command.

#![forbid(unsafe_code)]

mod assembly;
mod build;
mod check;
mod devices;
mod doctor;
mod error;
mod exec;
mod files;
mod manual;
mod output;
mod profile;
mod progress;
mod run;
mod source;
mod text;
mod trace;
mod variant;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use error::{Error, Result};

/// OpenCL for Intel Gen7 to Gen11 GPUs, with a software GPU for machines that have none.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the command that is named has its options built.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Build a kernel and launch it on numbers, .npy files and .png files
    Run(run::Run),
    /// Compile OpenCL C or SPIR-V offline
    Build(build::Build),
    /// Print raw instruction bytes as text, and check them against the hardware's rules
    Disasm(assembly::Disasm),
    /// Turn assembly text into raw instruction bytes, and check them against the hardware's rules
    Asm(assembly::Asm),
    /// Run any OpenCL program on Cruller, without installing Cruller
    Exec(exec::Exec),
    /// Run any OpenCL program, and report its failed calls, bad accesses, races and uninitialised values
    Check(check::Check),
    /// Run any OpenCL program, and show where its kernels' modelled cycles go
    Profile(profile::Profile),
    /// List the devices
    Devices,
    /// Say why a GPU is missing or fails its self-test, and what to do
    Doctor(doctor::Doctor),
    /// Print a script that completes this command's words in a shell
    Completions(manual::Completions),
    /// Print the manual page, for `man -l -`
    Manual,
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        match self {
            Command::Run(command) => command.run()?,
            Command::Build(command) => command.run()?,
            Command::Disasm(command) => command.run()?,
            Command::Asm(command) => command.run()?,
            Command::Exec(command) => return command.run(),
            Command::Check(command) => return command.run(),
            Command::Profile(command) => return command.run(),
            Command::Devices => devices::list()?,
            Command::Doctor(command) => return command.run(),
            Command::Completions(command) => command.print(Cli::command())?,
            Command::Manual => manual::print(Cli::command())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn main() -> ExitCode {
    cruller_guest::start_log();
    Cli::parse_from(source::protect_dashed_words(std::env::args_os())).command.run().unwrap_or_else(|error| {
        eprintln!("cruller: {error}");
        ExitCode::FAILURE
    })
}
