//! Finding and opening headers.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Preprocessor;
use crate::diagnostic::Result;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::source::{Loc, Text};
use crate::symbol::sym;

/// Where a file was found.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// An index into the options' headers.
    Memory(usize),
    Disk(PathBuf),
}

pub(super) struct Origin {
    place: Option<Place>,
    /// The first include directory that `#include_next` tries.
    next_dir: usize,
}

impl Origin {
    pub(super) fn main(path: Option<PathBuf>) -> Origin {
        Origin { place: path.map(Place::Disk), next_dir: 0 }
    }
}

pub(super) struct HeaderName {
    name: String,
    quoted: bool,
}

impl HeaderName {
    /// Whether it is one of Clang's headers, which declare only what every program has already.
    pub(super) fn is_standard(&self) -> bool {
        matches!(self.name.as_str(), "opencl-c.h" | "opencl-c-base.h")
    }
}

#[derive(Default)]
pub(super) struct Includes {
    texts: FxHashMap<Place, Arc<Text>>,
    once: FxHashSet<Place>,
    count: usize,
}

impl Place {
    /// The same for every path to one file.
    fn identity(&self) -> Place {
        match self {
            Place::Disk(path) => Place::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())),
            Place::Memory(_) => self.clone(),
        }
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

impl Preprocessor<'_, '_> {
    pub(super) fn include(&mut self, directive: Token) -> Result<()> {
        let angled = self.file.lexer.angled_header();
        let line = self.read_line().0;
        let loc = line.first().unwrap_or(&directive).loc;
        let header = match angled {
            Some(name) => HeaderName { name, quoted: false },
            None => self.header_name(&line, loc)?,
        };
        let Some((place, next_dir)) = self.find_header(&header, directive.symbol == sym::INCLUDE_NEXT) else {
            if header.is_standard() {
                return Ok(());
            }
            return Err(self.fatal(loc, format!("cannot find the header `{}`", header.name)));
        };
        if !self.includes.once.is_empty() && self.includes.once.contains(&place.identity()) {
            return Ok(());
        }
        self.includes.count += 1;
        if self.suspended.len() > limits::INCLUDE_DEPTH {
            return Err(self.fatal(loc, format!("includes nest beyond the limit of {} levels", limits::INCLUDE_DEPTH)));
        }
        if self.includes.count > limits::INCLUDES {
            return Err(self.fatal(loc, format!("the program exceeds the limit of {} includes", limits::INCLUDES)));
        }
        let name = self.path_of(&place).to_string_lossy().into_owned();
        let text = self.load(&place).map_err(|error| self.fatal(loc, format!("cannot read `{name}`: {error}")))?;
        if self.session.sources.end().0 as usize + text.bytes.len() > limits::SOURCE_BYTES {
            return Err(self.source_too_large(loc));
        }
        self.open(&name, text, Origin { place: Some(place), next_dir });
        Ok(())
    }

    pub(super) fn include_once(&mut self) {
        self.includes.once.extend(self.file.origin.place.as_ref().map(Place::identity));
    }

    /// Reads `"name"` or `<name>`, which macros may spell.
    pub(super) fn header_name(&mut self, tokens: &[Token], loc: Loc) -> Result<HeaderName> {
        let mut expanded = Vec::new();
        if tokens.first().is_some_and(|first| first.is(sym::LT)) {
            expanded.extend_from_slice(tokens);
        } else {
            self.expand_into(tokens, &mut expanded)?;
        }
        match &expanded[..] {
            [name, ..] if name.kind == Kind::String => {
                let text = self.spelling(*name);
                Ok(HeaderName { name: text[1..text.len() - 1].to_owned(), quoted: true })
            }
            [open, name @ .., close] if open.is(sym::LT) && close.is(sym::GT) => {
                Ok(HeaderName { name: self.spell(name), quoted: false })
            }
            _ => Err(self.error(loc, "expected a header name, in quotes or angle brackets")),
        }
    }

    fn path_of<'p>(&'p self, place: &'p Place) -> &'p Path {
        match place {
            Place::Memory(index) => Path::new(&self.session.options.headers[*index].name),
            Place::Disk(path) => path,
        }
    }

    /// Looks among the in-memory headers, beside the including file, in the `-I` directories and last in the working
    /// directory. Also returns where an `#include_next` in that header would go on.
    pub(super) fn find_header(&self, header: &HeaderName, next: bool) -> Option<(Place, usize)> {
        let options = self.session.options;
        let name = Path::new(&header.name);
        let includer = self.file.origin.place.as_ref().filter(|_| header.quoted);
        let beside = includer.and_then(|place| self.path_of(place).parent()).map(|dir| dir.join(name));
        let in_memory = |path: &Path| {
            let path = normalize(path);
            options.headers.iter().position(|header| normalize(Path::new(&header.name)) == path).map(Place::Memory)
        };
        let on_disk = |path: PathBuf| path.is_file().then_some(Place::Disk(path));
        if !next {
            let found = beside.as_deref().and_then(in_memory).or_else(|| in_memory(name));
            if let Some(place) = found.or_else(|| beside.and_then(on_disk)) {
                return Some((place, 0));
            }
        }
        let dirs = options.include_dirs.iter().map(PathBuf::as_path).chain([Path::new("")]).enumerate();
        dirs.skip(if next { self.file.origin.next_dir } else { 0 })
            .find_map(|(index, dir)| Some((on_disk(dir.join(name))?, index + 1)))
    }

    fn load(&mut self, place: &Place) -> std::io::Result<Arc<Text>> {
        if let Some(text) = self.includes.texts.get(place) {
            return Ok(text.clone());
        }
        let text = Arc::new(match place {
            Place::Memory(index) => Text::new(&self.session.options.headers[*index].source),
            Place::Disk(path) => {
                let file = std::fs::File::open(path)?;
                let most = limits::SOURCE_BYTES as u64 + 1;
                let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize + 1);
                file.take(most).read_to_end(&mut bytes)?;
                // What was read may shrink as text, and so pass for the whole file.
                if bytes.len() > limits::SOURCE_BYTES {
                    let message = format!("it exceeds the limit of {} MiB", limits::SOURCE_BYTES >> 20);
                    return Err(std::io::Error::other(message));
                }
                Text::new(&bytes)
            }
        });
        self.includes.texts.insert(place.clone(), text.clone());
        Ok(text)
    }
}
