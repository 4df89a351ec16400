//! Finding and reading headers.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::spelling::spell;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::options::Options;
use crate::session::Session;
use crate::source::{Loc, Text};
use crate::symbol::sym;

/// Where a file was found.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// An index into the options' headers.
    Memory(usize),
    Disk(PathBuf),
}

impl Place {
    pub(super) fn path<'p>(&'p self, options: &'p Options) -> &'p Path {
        match self {
            Place::Memory(index) => Path::new(&options.headers[*index].name),
            Place::Disk(path) => path,
        }
    }

    /// The same for every path to one file.
    fn identity(&self) -> Place {
        match self {
            Place::Disk(path) => Place::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())),
            Place::Memory(_) => self.clone(),
        }
    }
}

/// How an open file was found, which bears on what it includes.
pub(super) struct Origin {
    place: Option<Place>,
    /// The first include directory that `#include_next` tries.
    next_dir: usize,
}

impl Origin {
    pub(super) fn main(path: Option<PathBuf>) -> Origin {
        Origin { place: path.map(Place::Disk), next_dir: 0 }
    }

    pub(super) fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }
}

/// Where the search for a header starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    FromStart,
    /// After the directory of the including file, for `#include_next`.
    FromNext,
}

pub(super) struct HeaderName {
    pub(super) name: String,
    quoted: bool,
}

impl HeaderName {
    pub(super) fn angled(name: String) -> HeaderName {
        HeaderName { name, quoted: false }
    }

    /// Reads `"name"` or `<name>`.
    pub(super) fn read(session: &mut Session, tokens: &[Token], loc: Loc) -> Result<HeaderName> {
        match tokens {
            [name, ..] if name.kind == Kind::String => {
                let text = session.text(name.symbol);
                Ok(HeaderName { name: text[1..text.len() - 1].to_owned(), quoted: true })
            }
            [open, name @ .., close] if open.is(sym::LT) && close.is(sym::GT) => {
                Ok(HeaderName::angled(spell(&session.names, name)))
            }
            _ => Err(session.error(loc, "expected a header name, in quotes or angle brackets")),
        }
    }

    /// Whether it is one of Clang's headers, which declare only what every program has already.
    pub(super) fn is_standard(&self) -> bool {
        matches!(self.name.as_str(), "opencl-c.h" | "opencl-c-base.h")
    }

    /// Looks among the in-memory headers, beside the including file, in the `-I` directories and last in the working
    /// directory.
    pub(super) fn find(&self, options: &Options, includer: &Origin, search: Search) -> Option<Origin> {
        let name = Path::new(&self.name);
        let folder = includer.place().filter(|_| self.quoted).and_then(|place| place.path(options).parent());
        let beside = folder.map(|folder| folder.join(name));
        let in_memory = |path: &Path| {
            let path = normalize(path);
            options.headers.iter().position(|header| normalize(Path::new(&header.name)) == path).map(Place::Memory)
        };
        let on_disk = |path: PathBuf| path.is_file().then_some(Place::Disk(path));
        if search == Search::FromStart {
            let found = beside.as_deref().and_then(in_memory).or_else(|| in_memory(name));
            if let place @ Some(_) = found.or_else(|| beside.and_then(on_disk)) {
                return Some(Origin { place, next_dir: 0 });
            }
        }
        let dirs = options.include_dirs.iter().map(PathBuf::as_path).chain([Path::new("")]).enumerate();
        dirs.skip(if search == Search::FromNext { includer.next_dir } else { 0 })
            .find_map(|(index, dir)| Some(Origin { place: Some(on_disk(dir.join(name))?), next_dir: index + 1 }))
    }
}

/// Resolves `.` and `..` without asking the file system.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// The headers that have been read.
#[derive(Default)]
pub(super) struct Headers {
    texts: FxHashMap<Place, Arc<Text>>,
    /// Those with `#pragma once`.
    once: FxHashSet<Place>,
}

impl Headers {
    pub(super) fn mark_once(&mut self, place: &Place) {
        self.once.insert(place.identity());
    }

    pub(super) fn is_marked_once(&self, place: &Place) -> bool {
        !self.once.is_empty() && self.once.contains(&place.identity())
    }

    pub(super) fn load(&mut self, options: &Options, place: &Place) -> std::io::Result<Arc<Text>> {
        if let Some(text) = self.texts.get(place) {
            return Ok(text.clone());
        }
        let text = Arc::new(match place {
            Place::Memory(index) => Text::new(&options.headers[*index].source),
            Place::Disk(path) => Text::new(&read_bounded(path)?),
        });
        self.texts.insert(place.clone(), text.clone());
        Ok(text)
    }
}

fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    let file = std::fs::File::open(path)?;
    let most = limits::SOURCE_BYTES as u64 + 1;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize + 1);
    file.take(most).read_to_end(&mut bytes)?;
    // What was read may shrink as text, and so pass for the whole file.
    if bytes.len() > limits::SOURCE_BYTES {
        let message = format!("it exceeds the limit of {} MiB", limits::SOURCE_BYTES >> 20);
        return Err(std::io::Error::other(message));
    }
    Ok(bytes)
}
