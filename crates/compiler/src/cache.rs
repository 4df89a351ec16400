//! Remembers executables and translations on disk, by a hash of all that went into them. Any trouble with the disk is a miss.
//!
//! An entry appears whole, by a rename, so processes need no lock. The entries are spread over shelves, and each store
//! keeps its own shelf within bounds.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::process::{Resource, getrlimit};

use crate::seal::{encode, seal, unseal};
use crate::{BUILD, Executable};

/// There is a shelf for each first hexadecimal digit, so the cache holds 16 times these.
const SHELF_ENTRIES: usize = 128;
const SHELF_BYTES: u64 = 16 << 20;

/// Where Cruller keeps what it can make again: `CRULLER_CACHE_DIR`, or `cruller` in the user's cache folder. Setting
/// that variable to nothing turns caching off.
pub fn cache_directory() -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    match std::env::var_os("CRULLER_CACHE_DIR") {
        Some(chosen) => (!chosen.is_empty()).then(|| chosen.into()),
        None => Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("cruller")),
    }
}

/// The place of one entry.
pub struct Cache {
    shelf: PathBuf,
    name: String,
}

impl Cache {
    /// The entry for whatever this build makes from `key`.
    pub fn for_key(folder: &Path, key: &[u8]) -> Cache {
        let name = blake3::Hasher::new().update(BUILD.as_bytes()).update(key).finalize().to_hex().to_string();
        Cache { shelf: folder.join(&name[..1]), name }
    }

    /// The build log and the executable.
    pub fn load(&self) -> Option<(String, Executable)> {
        postcard::from_bytes(&self.load_bytes()?).ok()
    }

    pub fn store(&self, log: &str, executable: &Executable) {
        self.store_bytes(&encode(&(log, executable)));
    }

    pub fn load_bytes(&self) -> Option<Vec<u8>> {
        let (file, mut sealed) = (File::open(self.shelf.join(&self.name)).ok()?, Vec::new());
        (&file).take(SHELF_BYTES).read_to_end(&mut sealed).ok()?;
        let bytes = unseal(&sealed)?.strip_prefix(self.name.as_bytes())?;
        // The time marks it as recently used. A read-only cache still serves.
        _ = file.set_modified(SystemTime::now());
        Some(bytes.to_vec())
    }

    pub fn store_bytes(&self, bytes: &[u8]) {
        _ = self.write(&seal(&[self.name.as_bytes(), bytes].concat()));
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        // A write past the process's limit raises a signal that would kill it.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| bytes.len() as u64 > limit) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let room = SHELF_BYTES.checked_sub(bytes.len() as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.shelf)?;
        trim(&self.shelf, SHELF_ENTRIES - 1, room)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.shelf)?;
        file.write_all(bytes)?;
        file.persist(self.shelf.join(&self.name))?;
        Ok(())
    }
}

/// Deletes the files used longest ago, those left by killed writers among them, until the rest fit.
fn trim(shelf: &Path, most_entries: usize, most_bytes: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok()?;
        Some((std::cmp::Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(shelf)?.filter_map(describe).collect();
    files.sort_unstable();
    let mut bytes = 0;
    for (index, (_, size, path)) in files.into_iter().enumerate() {
        bytes += size;
        if index >= most_entries || bytes > most_bytes {
            // Another process may have been quicker.
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn trimming_keeps_the_newest_that_fit() {
        for (most_entries, most_bytes, kept) in [(3, 1000, "234"), (9, 25, "34"), (9, 5, "")] {
            let shelf = tempfile::tempdir().unwrap();
            for age in 0..5 {
                let mut file = File::create(shelf.path().join(age.to_string())).unwrap();
                file.write_all(&[0; 10]).unwrap();
                file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age)).unwrap();
            }
            trim(shelf.path(), most_entries, most_bytes).unwrap();
            let left: String = ('0'..='4').filter(|name| shelf.path().join(name.to_string()).exists()).collect();
            assert_eq!(left, kept);
        }
    }
}
