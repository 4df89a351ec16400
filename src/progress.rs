//! Showing that a long job is alive.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Shorter jobs show nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(100);

/// Does a job. If it takes long and standard error is a terminal, a line there names it and counts its time.
pub fn during<T>(title: String, job: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return job();
    }
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("the template is valid");
    let spinner = ProgressBar::new_spinner().with_style(style.tick_chars("|/-\\ "));
    if spinner.is_hidden() {
        return job();
    }
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut wait = PATIENCE;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                spinner.set_message(title.clone());
                spinner.tick();
                wait = FRAME;
            }
            spinner.finish_and_clear();
        });
        let _running = running;
        job()
    })
}
