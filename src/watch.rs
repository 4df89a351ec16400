//! Runs a program under `check` or `profile`, and follows the records that the driver writes.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cruller_debug::{FailedLaunch, Options, Record};
use cruller_intel::Tool;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Context, Result};
use crate::exec::Client;
use crate::text::printable;

const POLL: Duration = Duration::from_millis(10);

/// Gives `take` each record as it appears, until the program ends. It shows failed launches itself.
pub fn watch(client: &Client, tool: Tool, options: Options, mut take: impl FnMut(Record)) -> Result<ExitStatus> {
    let journal = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    let mut command = client.command()?;
    command.env_remove(Tool::Check.variable()).env(tool.variable(), journal.path());
    command.envs(options.variables());
    // PyOpenCL would hand back program binaries, which have only the preprocessed source.
    command.env("PYOPENCL_NO_CACHE", "1");
    // The terminal interrupts the program too, and what it has done by then is still worth showing.
    let [_interrupted, terminated] = [flag_for(SIGINT)?, flag_for(SIGTERM)?];
    let mut child = command.spawn().context(client.failure())?;
    let (mut reader, mut bytes) = (BufReader::new(journal.as_file()), Vec::new());
    loop {
        let status = child.try_wait().context("cannot wait for the program")?;
        while reader.read_until(Record::END, &mut bytes).context("cannot read the driver's records")? > 0 {
            if bytes.ends_with(&[Record::END]) {
                let record = Record::decode(&mut bytes).context("a record from the driver is damaged")?;
                if let Record::Failed(FailedLaunch { kernel, reason }) = &record {
                    eprintln!("cruller: {}", printable(&format!("a launch of `{kernel}` failed: {reason}")));
                }
                take(record);
                bytes.clear();
            }
        }
        if let Some(status) = status {
            return Ok(status);
        }
        if terminated.load(Ordering::Relaxed) {
            child.kill().context("cannot end the program")?;
        }
        std::thread::sleep(POLL);
    }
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
