//! The contents of a buffer or an image, and the files that hold them.

use std::fmt::{self, Display};
use std::path::Path;
use std::str::FromStr;

use super::element::Element;
use super::{npy, picture};
use crate::error::{Context, Result, fail};
use crate::files;
use crate::output::Staged;

/// Sizes with the fastest-changing axis first, as OpenCL orders them. NumPy's order is the reverse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape(pub Vec<usize>);

impl Shape {
    /// Saturates, so that an absurd shape is refused as too large.
    pub fn elements(&self) -> usize {
        self.0.iter().fold(1, |count, &side| count.saturating_mul(side))
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Shape, String> {
        let sides =
            text.split(['x', ',']).map(|side| side.parse().ok().filter(|&side| side > 0)).collect::<Option<_>>();
        sides.map(Shape).ok_or_else(|| format!("`{text}` is no size: write positive numbers, as in 1024 or 640x480"))
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(usize::to_string).collect::<Vec<_>>().join("x"))
    }
}

pub struct Array {
    pub element: Element,
    pub shape: Shape,
    pub bytes: Vec<u8>,
    pub flavour: Flavour,
}

/// What a file says of its numbers that OpenCL's types cannot. It is kept for saving them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Plain,
    Boolean,
    /// Each pair of floats is one number.
    Complex,
    /// A picture with 16 bits a channel.
    Deep,
}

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

    /// Takes the fastest axis as the lanes of a vector.
    pub fn vectorise(&mut self, lanes: usize) {
        self.element.lanes = lanes;
        self.shape.0[0] /= self.element.stored_lanes();
        if self.shape.0.len() > 1 && self.shape.0[0] == 1 {
            self.shape.0.remove(0);
        }
    }

    /// A line for each row, with commas between the lanes of a vector.
    fn text(&self) -> String {
        let Element { scalar, lanes } = self.element;
        let element = |bytes: &[u8]| {
            bytes.chunks(scalar.bytes).take(lanes).map(|lane| scalar.format(lane)).collect::<Vec<_>>().join(",")
        };
        let row = |bytes: &[u8]| bytes.chunks(self.element.bytes()).map(element).collect::<Vec<_>>().join(" ") + "\n";
        self.bytes.chunks(self.shape.0[0] * self.element.bytes()).map(row).collect()
    }
}
