//! Writing files without losing any: a file is replaced whole or not at all, and a source never.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{Context, Result, fail};
use crate::files::{is_standard_stream, print};

/// Unless a command makes that very kind, such a file is somebody's work even if the command was not told of it.
const SOURCE_EXTENSIONS: [&str; 11] = ["cl", "clh", "h", "hpp", "inc", "c", "cc", "cpp", "py", "rs", "spv"];
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Refuses outputs that would replace a source, or each other. Call it before the work that makes them.
pub fn check(outputs: &[&Path], sources: &[&Path]) -> Result<()> {
    check_as(None, outputs, sources)
}

/// The same for a command that makes a kind of source, and so may replace a file with the `own` extension.
pub fn check_as(own: Option<&str>, outputs: &[&Path], sources: &[&Path]) -> Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    let mut taken = Vec::new();
    for &output in outputs {
        let Some(target) = replaceable(output) else { continue };
        let extension = target.extension().and_then(|found| found.to_str());
        let looks_like_source = extension != own && extension.is_some_and(|found| SOURCE_EXTENSIONS.contains(&found));
        if let Some(file) = identity(&target)
            && (looks_like_source || sources.iter().any(|source| identity(source) == Some(file)))
        {
            fail!("the output {} would overwrite a source; name another file", output.display());
        }
        if taken.contains(&target) {
            fail!("two outputs would both go to {}", output.display());
        }
        taken.push(target);
    }
    Ok(())
}

/// The file that `path` leads to, which need not exist. There is none for a device, a pipe or an open descriptor.
fn replaceable(path: &Path) -> Option<PathBuf> {
    if is_standard_stream(path) || fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return None;
    }
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent()?.canonicalize().ok().filter(|folder| !folder.starts_with("/proc"))?;
        match path.read_link() {
            Ok(link) => path = folder.join(link),
            Err(_) => return Some(folder.join(path.file_name()?)),
        }
    }
    None
}

pub fn write(path: &Path, bytes: Vec<u8>) -> Result<()> {
    Staged::new(path, bytes)?.commit()
}

pub fn write_json(path: &Path, value: &serde_json::Value) -> Result<()> {
    write(path, format!("{value:#}\n").into_bytes())
}

/// An output that is ready to take its place. Dropping it leaves all as it was.
pub struct Staged {
    path: PathBuf,
    contents: Contents,
}

enum Contents {
    /// On the disk, beside the file that it will replace.
    Beside(NamedTempFile, PathBuf),
    ForStream(Vec<u8>),
}

impl Staged {
    pub fn new(path: &Path, bytes: Vec<u8>) -> Result<Staged> {
        let contents = match replaceable(path) {
            Some(target) => Contents::Beside(write_beside(&target, &bytes).context(failure(path))?, target),
            None => Contents::ForStream(bytes),
        };
        Ok(Staged { path: path.into(), contents })
    }

    pub fn commit(self) -> Result<()> {
        match self.contents {
            Contents::Beside(file, target) => file.persist(target).map(drop).context(failure(&self.path)),
            Contents::ForStream(bytes) if is_standard_stream(&self.path) => print(&bytes),
            Contents::ForStream(bytes) => fs::write(&self.path, bytes).context(failure(&self.path)),
        }
    }
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn write_beside(target: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    // A rename would replace even a file that may not be written.
    let old = match File::options().write(true).open(target) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        opened => Some(opened?.metadata()?),
    };
    let folder = target.parent().expect("the path is absolute");
    let mut new = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Some(old) = &old {
        // Only root may give a file away, and some file systems have no modes.
        _ = fchown(&new, Some(old.uid()), Some(old.gid()));
        _ = new.as_file().set_permissions(old.permissions());
    }
    new.write_all(bytes)?;
    // A power cut must not leave an empty file in the old one's place. A first file puts nothing at risk.
    if old.is_some() {
        new.as_file().sync_all()?;
    }
    Ok(new)
}
