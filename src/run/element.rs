//! OpenCL's scalar and vector types, as the command line reads and prints them.

use std::fmt::{self, Display};

use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat};
use half::f16;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Half;

use crate::error::{Error, Result, fail};

/// The discriminants are NumPy's letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Signed = b'i',
    Unsigned = b'u',
    Float = b'f',
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub name: &'static str,
    pub kind: Kind,
    pub bytes: usize,
    /// What an image of these holds.
    channel: Option<ChannelType>,
}

const fn scalar(name: &'static str, kind: Kind, bytes: usize, channel: Option<ChannelType>) -> Scalar {
    Scalar { name, kind, bytes, channel }
}

impl Scalar {
    pub const UCHAR: Scalar = scalar("uchar", Kind::Unsigned, 1, Some(ChannelType::Unorm8));
    pub const USHORT: Scalar = scalar("ushort", Kind::Unsigned, 2, Some(ChannelType::Unorm16));
    pub const UINT: Scalar = scalar("uint", Kind::Unsigned, 4, Some(ChannelType::Uint32));
    pub const FLOAT: Scalar = scalar("float", Kind::Float, 4, Some(ChannelType::Float));

    pub const ALL: [Scalar; 11] = [
        scalar("char", Kind::Signed, 1, Some(ChannelType::Snorm8)),
        Scalar::UCHAR,
        scalar("short", Kind::Signed, 2, Some(ChannelType::Snorm16)),
        Scalar::USHORT,
        scalar("int", Kind::Signed, 4, Some(ChannelType::Sint32)),
        Scalar::UINT,
        scalar("long", Kind::Signed, 8, None),
        scalar("ulong", Kind::Unsigned, 8, None),
        scalar("half", Kind::Float, 2, Some(ChannelType::Half)),
        Scalar::FLOAT,
        scalar("double", Kind::Float, 8, None),
    ];

    pub fn find(kind: Kind, bytes: usize) -> Option<Scalar> {
        Scalar::ALL.into_iter().find(|scalar| (scalar.kind, scalar.bytes) == (kind, bytes))
    }

    /// NumPy's name for the type, such as `float32`.
    pub fn numpy_name(self) -> String {
        let family = match self.kind {
            Kind::Signed => "int",
            Kind::Unsigned => "uint",
            Kind::Float => "float",
        };
        format!("{family}{}", 8 * self.bytes)
    }

    fn parse(self, text: &str) -> Option<u64> {
        // A number too large for the type is not taken for infinity.
        let fitting = |is_infinite: bool, bits: u64| (!is_infinite || !text.contains(char::is_numeric)).then_some(bits);
        match (self.kind, self.bytes) {
            (Kind::Float, 2) => parse_half(text).and_then(|x| fitting(x.is_infinite(), x.to_bits().into())),
            (Kind::Float, 4) => text.parse().ok().and_then(|x: f32| fitting(x.is_infinite(), x.to_bits().into())),
            (Kind::Float, _) => text.parse().ok().and_then(|x: f64| fitting(x.is_infinite(), x.to_bits())),
            (kind, bytes) => {
                let span = 1i128 << (8 * bytes);
                // Hexadecimal gives the bits, whatever the sign of the type.
                let (value, least) = match text.strip_prefix("0x") {
                    Some(digits) => (i128::from_str_radix(digits, 16), 0),
                    None => (text.parse(), if kind == Kind::Signed { -span / 2 } else { 0 }),
                };
                value.ok().filter(|value| (least..least + span).contains(value)).map(|value| value as u64)
            }
        }
    }

    /// The value in `bytes`, which are as many as the type has.
    pub fn format(self, bytes: &[u8]) -> String {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Unsigned, _) => bits.to_string(),
            (Kind::Signed, _) => ((bits << unused) as i64 >> unused).to_string(),
            (Kind::Float, 2) => format!("{:?}", f16::from_bits(bits as u16).to_f32()),
            (Kind::Float, 4) => format!("{:?}", f32::from_bits(bits as u32)),
            (Kind::Float, _) => format!("{:?}", f64::from_bits(bits)),
        }
    }
}

/// Rounds once. By way of a `float`, a number just beside a tie would become the tie, and might go the wrong way.
fn parse_half(text: &str) -> Option<f16> {
    match text.parse::<f32>().ok()? {
        float if float.is_normal() => text.parse().ok().map(|half: Half| f16::from_bits(half.to_bits() as u16)),
        float => Some(f16::from_f32(float)),
    }
}

/// A scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Element {
    /// The type that a name such as `float4` or `unsigned int*` holds or points to.
    pub fn named(name: &str) -> Option<Element> {
        let name = name.strip_suffix('*').unwrap_or(name).trim().replace("unsigned ", "u");
        let (scalar, lanes) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let lanes = if lanes.is_empty() { 1 } else { lanes.parse().ok().filter(|n| [2, 3, 4, 8, 16].contains(n))? };
        Scalar::ALL.into_iter().find(|known| known.name == scalar).map(|scalar| Element { scalar, lanes })
    }

    /// The unsigned type that matches a signed one.
    pub fn unsigned(self) -> Option<Element> {
        let scalar = Scalar::find(Kind::Unsigned, self.scalar.bytes).filter(|_| self.scalar.kind == Kind::Signed)?;
        Some(Element { scalar, ..self })
    }

    /// Vectors of three take the room of four.
    pub fn stored_lanes(self) -> usize {
        self.lanes.next_power_of_two()
    }

    pub fn bytes(self) -> usize {
        self.stored_lanes() * self.scalar.bytes
    }

    /// The bytes of a value written as its lanes with commas between them, or as one number for all.
    pub fn parse(self, text: &str) -> Result<Vec<u8>> {
        let numbers: Vec<&str> = text.split(',').map(str::trim).collect();
        if numbers.len() != 1 && numbers.len() != self.lanes {
            fail!("`{text}` has {} numbers, and a {self} has {}", numbers.len(), self.lanes);
        }
        let mut bytes = Vec::new();
        for number in numbers.into_iter().cycle().take(self.lanes) {
            let bits = self.scalar.parse(number);
            let bits = bits.ok_or_else(|| Error::new(format_args!("`{number}` is no {} value", self.scalar.name)))?;
            bytes.extend(&bits.to_le_bytes()[..self.scalar.bytes]);
        }
        bytes.resize(self.bytes(), 0);
        Ok(bytes)
    }

    /// The format of an image with such pixels. Bytes and shorts are normalised.
    pub fn image_format(self) -> Result<ImageFormat> {
        let order = [(1, ChannelOrder::R), (2, ChannelOrder::Rg), (4, ChannelOrder::Rgba)];
        match (order.into_iter().find(|&(lanes, _)| lanes == self.lanes), self.scalar.channel) {
            (Some((_, order)), Some(channel_type)) => Ok(ImageFormat { order, channel_type }),
            _ => fail!("no image format has pixels of type {self}"),
        }
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.scalar.name)?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}
