//! The kinds of file that hold an array.

use std::path::Path;

use super::array::{Array, Shape};
use super::element::Element;
use super::{npy, picture};
use crate::error::{Context, Result, fail};
use crate::files;
use crate::output::Staged;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npy,
    Png,
    /// Numbers on standard output.
    Text,
}

impl Format {
    pub fn of(path: &Path) -> Result<Format> {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("npy") => Ok(Format::Npy),
            Some(extension) if extension.eq_ignore_ascii_case("png") => Ok(Format::Png),
            _ if files::is_standard_stream(path) => Ok(Format::Text),
            _ => fail!("`{}` is neither a .npy nor a .png file; see `cruller run --help`", path.display()),
        }
    }

    /// Refuses, before any work is done, what [`Array::save`] could not write.
    pub fn check(self, element: Element, shape: &Shape) -> Result<()> {
        if self == Format::Png { picture::check(element, shape) } else { Ok(()) }
    }
}

impl Array {
    /// Without an `element`, the file's own is taken.
    pub fn load(path: &Path, element: Option<Element>) -> Result<Array> {
        match Format::of(path)? {
            Format::Npy => npy::decode(&files::read(path)?, element).context(path.display()),
            Format::Png => picture::decode(&files::read(path)?, element).context(path.display()),
            Format::Text => fail!("an array cannot come from standard input"),
        }
    }

    pub fn save(&self, path: &Path) -> Result<Staged> {
        let bytes = match Format::of(path)? {
            Format::Npy => npy::encode(self),
            Format::Png => picture::encode(self)?,
            Format::Text => self.text().into_bytes(),
        };
        Staged::new(path, bytes)
    }
}
