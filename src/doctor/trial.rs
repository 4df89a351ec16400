//! Runs each probe in a process of its own, so that one which hangs or crashes costs only its own result.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::bench::{Bench, Outcome};
use super::probes::{PROBES, Probe};
use crate::error::{Result, fail};

const POLL: Duration = Duration::from_millis(2);
/// A process that is stuck in the kernel may outlive its killing, and is then left behind.
const TIME_TO_DIE: Duration = Duration::from_secs(5);

/// The parent's side: starts the child, and waits for its verdict.
pub fn run_in_child(probe: &Probe, node: &Path, timeout: Duration) -> Outcome {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["doctor", "--trial", probe.name]).arg(node);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let Some(status) = wait(&mut child, timeout)? else {
        child.kill()?;
        wait(&mut child, TIME_TO_DIE)?;
        return Err(format!("it hung: there was no result in {} s", timeout.as_secs()).into());
    };
    let mut complaint = String::new();
    child.stdout.take().expect("it is a pipe").read_to_string(&mut complaint)?;
    match complaint.trim() {
        _ if status.success() => Ok(()),
        "" => Err(format!("it crashed ({status})").into()),
        complaint => Err(complaint.into()),
    }
}

fn wait(child: &mut Child, timeout: Duration) -> std::io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        match child.try_wait()? {
            None if start.elapsed() < timeout => std::thread::sleep(POLL),
            status => return Ok(status),
        }
    }
}

/// The child's side. It prints what went wrong, and no more of it than a pipe holds.
pub fn run_here(name: &str, node: &Path) -> Result<ExitCode> {
    let Some(probe) = PROBES.iter().find(|probe| probe.name == name) else { fail!("no probe is called `{name}`") };
    let Err(complaint) = Bench::open(node).and_then(|bench| (probe.run)(&bench)) else { return Ok(ExitCode::SUCCESS) };
    println!("{:.500}", complaint.to_string());
    Ok(ExitCode::FAILURE)
}
