//! The contents of a buffer or an image.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::element::Element;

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

    fn from_str(text: &str) -> Result<Shape, String> {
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

impl Array {
    /// Takes the fastest axis as the lanes of a vector.
    pub fn vectorise(&mut self, lanes: usize) {
        self.element.lanes = lanes;
        self.shape.0[0] /= self.element.stored_lanes();
        if self.shape.0.len() > 1 && self.shape.0[0] == 1 {
            self.shape.0.remove(0);
        }
    }

    /// A line for each row, with commas between the lanes of a vector.
    pub fn text(&self) -> String {
        let Element { scalar, lanes } = self.element;
        let element = |bytes: &[u8]| {
            bytes.chunks(scalar.bytes).take(lanes).map(|lane| scalar.format(lane)).collect::<Vec<_>>().join(",")
        };
        let row = |bytes: &[u8]| bytes.chunks(self.element.bytes()).map(element).collect::<Vec<_>>().join(" ") + "\n";
        self.bytes.chunks(self.shape.0[0] * self.element.bytes()).map(row).collect()
    }
}
