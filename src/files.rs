//! Reading whole files, and printing. The name `-` is standard input or output.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use crate::error::{Context, Result};

pub const STANDARD_STREAM: &str = "-";

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == STANDARD_STREAM
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    if !is_standard_stream(path) {
        return std::fs::read(path).context(format_args!("cannot read {}", path.display()));
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).context("cannot read standard input").map(|_| bytes)
}

/// A reader that stops early, such as `head`, is no error.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}
