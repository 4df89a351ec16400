//! Runs a program under `check`, `profile` or `--trace`, and follows the records that the driver writes.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cruller_debug::{FailedLaunch, Record, Tracer};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Context, Result};
use crate::text::printable;
use crate::{output, trace};

const POLL: Duration = Duration::from_millis(10);

/// Has the driver write its records to a file that `variable` names, and gives `take` each as it appears, until
/// the program ends. It shows failed launches itself, and writes the `trace`.
pub fn follow(
    mut command: Command,
    variable: Option<&str>,
    trace: Option<&Path>,
    mut take: impl FnMut(Record),
) -> Result<ExitStatus> {
    let journal = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    command.envs(variable.into_iter().chain(trace.map(|_| Tracer::VARIABLE)).map(|name| (name, journal.path())));
    // The terminal interrupts the program too, and what it has done by then is still worth showing.
    let [_interrupted, terminated] = [flag_for(SIGINT)?, flag_for(SIGTERM)?];
    let mut child = command.spawn().context(failure(&command))?;
    let (mut reader, mut bytes, mut commands) = (BufReader::new(journal.as_file()), Vec::new(), Vec::new());
    loop {
        let status = child.try_wait().context("cannot wait for the program")?;
        while reader.read_until(Record::END, &mut bytes).context("cannot read the driver's records")? > 0 {
            if bytes.ends_with(&[Record::END]) {
                let record = Record::decode(&mut bytes).context("a record from the driver is damaged")?;
                if let Record::Failed(FailedLaunch { kernel, reason }) = &record {
                    eprintln!("cruller: {}", printable(&format!("a launch of `{kernel}` failed: {reason}")));
                }
                match record {
                    Record::Ran(ran) => commands.push(ran),
                    other => take(other),
                }
                bytes.clear();
            }
        }
        if let Some(status) = status {
            trace.map(|path| output::write_json(path, &trace::timeline(commands))).transpose()?;
            return Ok(status);
        }
        if terminated.load(Ordering::Relaxed) {
            child.kill().context("cannot end the program")?;
        }
        std::thread::sleep(POLL);
    }
}

pub fn failure(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}

fn flag_for(signal: i32) -> Result<Arc<AtomicBool>> {
    let flag = Arc::default();
    signal_hook::flag::register(signal, Arc::clone(&flag)).context("cannot handle signals").map(|_| flag)
}

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        eprintln!("cruller: the program was ended by signal {signal}");
    }
    ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8)
}
