//! Finds the line of a call in the host's code, with binutils' `addr2line`.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};

use cruller_debug::{Finding, Frame, Place};

/// Parts of the paths of code that only passes a call on: the C++ bindings, and the libraries of C++ and Rust.
const GO_BETWEENS: [&str; 5] = ["/include/CL/", "/include/c++/", "/opencl.hpp", "/.cargo/registry/", "/rustc/"];

#[derive(Default)]
pub struct Callers {
    /// A frame has a file and a line for each function that was inlined there, innermost first.
    known: HashMap<Frame, Vec<(String, u32)>>,
}

impl Callers {
    pub fn locate(&mut self, finding: &mut Finding) {
        for party in finding.parties.iter_mut().filter(|party| party.place.is_none()) {
            party.place = self.place(&party.stack);
        }
    }

    /// The innermost line of the programmer's own. Beyond the first frame that takes a source file that exists, or
    /// else the blame would fall on the interpreter or the C library that runs the program.
    fn place(&mut self, stack: &[Frame]) -> Option<Place> {
        for (depth, frame) in stack.iter().enumerate() {
            let lines = self.known.entry(frame.clone()).or_insert_with(|| look_up(frame).unwrap_or_default());
            let is_own = |file: &str| {
                !GO_BETWEENS.iter().any(|part| file.contains(part)) && (depth == 0 || Path::new(file).is_file())
            };
            if let Some((file, line)) = lines.iter().find(|(file, _)| is_own(file)) {
                return Some(place_in(file, *line));
            }
        }
        None
    }
}

fn look_up(frame: &Frame) -> Option<Vec<(String, u32)>> {
    let mut command = Command::new("addr2line");
    command.args(["-i", "-e", &frame.module, &format!("{:#x}", frame.address)]);
    let output = command.stdin(Stdio::null()).stderr(Stdio::null()).output().ok()?;
    // As in `/src/main.c:12 (discriminator 1)`, or `??:0`.
    let parse = |text: &str| {
        let (file, rest) = text.rsplit_once(':')?;
        Some((file.to_owned(), rest.split(' ').next()?.parse().ok().filter(|&line| line != 0)?))
    };
    Some(String::from_utf8_lossy(&output.stdout).lines().filter_map(parse).collect())
}

fn place_in(file: &str, line: u32) -> Place {
    let source = Path::new(file).is_file().then(|| std::fs::read(file).ok()).flatten();
    let text =
        source.and_then(|bytes| Some(String::from_utf8_lossy(&bytes).lines().nth(line as usize - 1)?.to_owned()));
    // Line tables as `addr2line` prints them have no columns, so point at the call, or else at the statement.
    let start = text.as_deref().and_then(|text| first_call(text).or(text.find(|c: char| !c.is_whitespace())));
    let here = std::env::current_dir().unwrap_or_default();
    let file = Path::new(file).strip_prefix(here).map_or(file.into(), Path::to_string_lossy).into_owned();
    Place { file, line, column: u16::try_from(start.unwrap_or(0) + 1).unwrap_or(1), text }
}

fn first_call(text: &str) -> Option<usize> {
    text.match_indices("cl").map(|(at, _)| at).find(|&at| text[at + 2..].starts_with(char::is_uppercase))
}
