//! The file to which a process appends its records.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use cruller_runtime::device::Failure;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::{FailedLaunch, Finding, Record};

pub struct Journal {
    path: PathBuf,
    /// The keys of what is recorded only once.
    seen: Mutex<FxHashSet<String>>,
}

impl Journal {
    pub fn new(path: PathBuf) -> Journal {
        Journal { path, seen: Mutex::default() }
    }

    /// Records a kernel's first failed launch, since the program may not look.
    pub fn record_failure(&self, kernel: &str, failure: &Failure) {
        let record = || Record::Failed(FailedLaunch { kernel: kernel.into(), reason: failure.to_string() });
        // If the file cannot be written, the launch has failed all the same.
        _ = self.append_once(format!("{kernel} failed"), record);
    }

    /// Records the first finding at each site.
    pub fn report(&self, finding: Finding) -> Result<(), Failure> {
        self.append_once(finding.site(), || Record::Finding(finding))
    }

    /// Each record is one write, so that several processes can share the file.
    pub(crate) fn append(&self, record: &Record) -> Result<(), Failure> {
        let file = OpenOptions::new().create(true).append(true).open(&self.path);
        let written = file.and_then(|mut file| file.write_all(&record.encode()));
        written.map_err(|error| Failure::Fault(format!("cannot write to {}: {error}", self.path.display())))
    }

    /// When this returns, a record with that key is in the file.
    pub(crate) fn append_once(&self, key: String, record: impl FnOnce() -> Record) -> Result<(), Failure> {
        let mut seen = self.seen.lock();
        if !seen.contains(&key) {
            self.append(&record())?;
            seen.insert(key);
        }
        Ok(())
    }
}
