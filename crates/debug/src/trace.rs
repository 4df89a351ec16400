//! Records when each command ran.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cruller_runtime::{Command, Queue};

use crate::{Journal, Ran, Record};

pub struct Tracer(Arc<Journal>);

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Tracer {
    /// The environment variable that names the file for the records.
    pub const VARIABLE: &str = "CRULLER_TRACE";

    pub fn from_env() -> Option<Tracer> {
        let file = std::env::var_os(Tracer::VARIABLE).filter(|path| !path.is_empty())?;
        Some(Tracer(Arc::new(Journal::new(PathBuf::from(file)))))
    }

    /// Gives what makes a command record itself. It is apart, since other frames hide what the command is.
    pub fn frame_for(&self, queue: &Arc<Queue>, command: &Command) -> impl FnOnce(Command) -> Command + use<> {
        let (journal, queue, title, details) = (self.0.clone(), queue.clone(), command.title(), command.to_string());
        let (process, address, enqueued) = (std::process::id(), Arc::as_ptr(&queue).addr(), now());
        move |command| {
            command.framed(&queue, move |work| {
                let (started, outcome, ended) = (now(), work(), now());
                let ran = Ran { process, queue: address, title, details, enqueued, started, ended };
                outcome.and(journal.append(&Record::Ran(ran)))
            })
        }
    }
}
