//! The table of surface formats.
//!
//! Sources: `isl.h` and `isl_format.c` in Mesa.

use crate::Gen::{self, Gen7, Gen9, Gen75};
use crate::layout::Field;

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    Unorm,
    /// Unsigned and normalised, with the sRGB curve on all channels but alpha.
    Srgb,
    Snorm,
    Uint,
    Sint,
    Float,
}

/// Where a channel lies in a texel, in bits from the least significant bit of the first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub offset: u32,
    pub bits: u32,
}

/// One row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatInfo {
    pub bytes: u32,
    pub numeric: Numeric,
    /// Red, green, blue and alpha. A luminance or intensity appears in each channel that it feeds.
    pub channels: [Option<Channel>; 4],
    /// The first generation whose typed messages convert this format when they write.
    pub typed_write: Option<Gen>,
    /// The same for reads. The sampler reads every format.
    pub typed_read: Option<Gen>,
}

impl FormatInfo {
    /// Reads a layout such as "B5G6R5": channels from the lowest bit up, with X for padding.
    const fn new(layout: &str, numeric: Numeric, typed_write: Option<Gen>, typed_read: Option<Gen>) -> Self {
        let (text, mut channels, mut offset, mut at) = (layout.as_bytes(), [None; 4], 0, 0);
        while at < text.len() {
            let (mut first, end) = match text[at] {
                b'R' => (0, 1),
                b'G' => (1, 2),
                b'B' => (2, 3),
                b'A' => (3, 4),
                b'L' => (0, 3),
                b'I' => (0, 4),
                _ => (0, 0),
            };
            let mut bits = 0;
            at += 1;
            while at < text.len() && text[at].is_ascii_digit() {
                bits = bits * 10 + (text[at] - b'0') as u32;
                at += 1;
            }
            while first < end {
                channels[first] = Some(Channel { offset, bits });
                first += 1;
            }
            offset += bits;
        }
        FormatInfo { bytes: offset / 8, numeric, channels, typed_write, typed_read }
    }
}

impl Format {
    /// Whether a typed message can read it. For single bytes and words that is undocumented, but Mesa relies on it: see
    /// `isl_lower_storage_image_format`.
    pub fn has_typed_reads(self, generation: Gen) -> bool {
        matches!(self, Format::R8Uint | Format::R16Uint)
            || self.info().typed_read.is_some_and(|first| generation >= first)
    }

    pub fn has_typed_writes(self, generation: Gen) -> bool {
        self.info().typed_write.is_some_and(|first| generation >= first)
    }
}

macro_rules! formats {
    ($(
        $(#[$attribute:meta])*
        $name:ident = $code:literal, $layout:literal, $numeric:ident, $write:expr, $read:expr;
    )*) => {
        /// How a surface's texels are stored. Channels are named from the lowest bit up.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum Format {
            $($(#[$attribute])* $name = $code,)*
        }

        impl Format {
            pub const ALL: &[Format] = &[$(Format::$name),*];

            pub const fn from_code(code: u32) -> Option<Format> {
                match code {
                    $($code => Some(Format::$name),)*
                    _ => None,
                }
            }

            pub const fn info(self) -> &'static FormatInfo {
                match self {
                    $(Format::$name => const { &FormatInfo::new($layout, Numeric::$numeric, $write, $read) },)*
                }
            }
        }
    };
}

// Name = code, layout, meaning, typed writes since, typed reads since.
formats! {
    R32G32B32A32Float = 0, "R32G32B32A32", Float, Some(Gen7), Some(Gen9);
    R32G32B32A32Sint = 1, "R32G32B32A32", Sint, Some(Gen7), Some(Gen9);
    R32G32B32A32Uint = 2, "R32G32B32A32", Uint, Some(Gen7), Some(Gen9);
    R32G32Float = 133, "R32G32", Float, Some(Gen7), Some(Gen9);
    R32G32Sint = 134, "R32G32", Sint, Some(Gen7), Some(Gen9);
    R32G32Uint = 135, "R32G32", Uint, Some(Gen7), Some(Gen9);
    R32Float = 216, "R32", Float, Some(Gen7), Some(Gen7);
    R32Sint = 214, "R32", Sint, Some(Gen7), Some(Gen7);
    R32Uint = 215, "R32", Uint, Some(Gen7), Some(Gen7);
    R32G32B32Float = 64, "R32G32B32", Float, None, None;
    R32G32B32Sint = 65, "R32G32B32", Sint, None, None;
    R32G32B32Uint = 66, "R32G32B32", Uint, None, None;
    R16G16B16A16Unorm = 128, "R16G16B16A16", Unorm, Some(Gen7), None;
    R16G16B16A16Snorm = 129, "R16G16B16A16", Snorm, Some(Gen7), None;
    R16G16B16A16Sint = 130, "R16G16B16A16", Sint, Some(Gen7), Some(Gen9);
    R16G16B16A16Uint = 131, "R16G16B16A16", Uint, Some(Gen7), Some(Gen75);
    R16G16B16A16Float = 132, "R16G16B16A16", Float, Some(Gen7), Some(Gen9);
    R16G16Unorm = 204, "R16G16", Unorm, Some(Gen7), None;
    R16G16Snorm = 205, "R16G16", Snorm, Some(Gen7), None;
    R16G16Sint = 206, "R16G16", Sint, Some(Gen7), Some(Gen9);
    R16G16Uint = 207, "R16G16", Uint, Some(Gen7), Some(Gen75);
    R16G16Float = 208, "R16G16", Float, Some(Gen7), Some(Gen9);
    R16Unorm = 266, "R16", Unorm, Some(Gen7), None;
    R16Snorm = 267, "R16", Snorm, Some(Gen7), None;
    R16Sint = 268, "R16", Sint, Some(Gen7), Some(Gen9);
    R16Uint = 269, "R16", Uint, Some(Gen7), Some(Gen75);
    R16Float = 270, "R16", Float, Some(Gen7), Some(Gen9);
    R8G8B8A8Unorm = 199, "R8G8B8A8", Unorm, Some(Gen7), None;
    R8G8B8A8Snorm = 201, "R8G8B8A8", Snorm, Some(Gen7), None;
    R8G8B8A8Sint = 202, "R8G8B8A8", Sint, Some(Gen7), Some(Gen9);
    R8G8B8A8Uint = 203, "R8G8B8A8", Uint, Some(Gen7), Some(Gen75);
    R8G8Unorm = 262, "R8G8", Unorm, Some(Gen7), None;
    R8G8Snorm = 263, "R8G8", Snorm, Some(Gen7), None;
    R8G8Sint = 264, "R8G8", Sint, Some(Gen7), Some(Gen9);
    R8G8Uint = 265, "R8G8", Uint, Some(Gen7), Some(Gen75);
    R8Unorm = 320, "R8", Unorm, Some(Gen7), None;
    R8Snorm = 321, "R8", Snorm, Some(Gen7), None;
    R8Sint = 322, "R8", Sint, Some(Gen7), Some(Gen9);
    R8Uint = 323, "R8", Uint, Some(Gen7), Some(Gen75);
    R8G8B8A8Srgb = 200, "R8G8B8A8", Srgb, None, None;
    R8G8B8X8Unorm = 235, "R8G8B8X8", Unorm, None, None;
    B8G8R8A8Unorm = 192, "B8G8R8A8", Unorm, Some(Gen7), None;
    B8G8R8A8Srgb = 193, "B8G8R8A8", Srgb, None, None;
    B8G8R8X8Unorm = 233, "B8G8R8X8", Unorm, None, None;
    R10G10B10A2Unorm = 194, "R10G10B10A2", Unorm, Some(Gen7), None;
    R10G10B10A2Uint = 196, "R10G10B10A2", Uint, Some(Gen7), None;
    B10G10R10A2Unorm = 209, "B10G10R10A2", Unorm, Some(Gen7), None;
    B10G10R10X2Unorm = 238, "B10G10R10X2", Unorm, None, None;
    B5G6R5Unorm = 256, "B5G6R5", Unorm, Some(Gen7), None;
    B5G5R5A1Unorm = 258, "B5G5R5A1", Unorm, Some(Gen7), None;
    B5G5R5X1Unorm = 282, "B5G5R5X1", Unorm, Some(Gen7), None;
    R24X8Unorm = 217, "R24X8", Unorm, None, None;
    A8Unorm = 324, "A8", Unorm, Some(Gen7), None;
    A16Unorm = 275, "A16", Unorm, None, None;
    A16Float = 279, "A16", Float, None, None;
    A32Float = 229, "A32", Float, None, None;
    L8Unorm = 326, "L8", Unorm, None, None;
    L16Unorm = 274, "L16", Unorm, None, None;
    L16Float = 278, "L16", Float, None, None;
    L32Float = 228, "L32", Float, None, None;
    I8Unorm = 325, "I8", Unorm, None, None;
    I16Unorm = 273, "I16", Unorm, None, None;
    I16Float = 277, "I16", Float, None, None;
    I32Float = 227, "I32", Float, None, None;
    /// NV12: a plane of luma, which is what the layout describes, and one of chroma pairs at half the size.
    Planar420 = 421, "G8", Unorm, None, None;
    /// Bytes, for untyped messages.
    #[default]
    Raw = 511, "R8", Uint, None, None;
}

impl Format {
    /// The size of a texel.
    pub const fn bytes(self) -> u32 {
        self.info().bytes
    }

    /// Whether registers hold this format's channels as integers, not floats.
    pub const fn is_integer(self) -> bool {
        matches!(self.info().numeric, Numeric::Uint | Numeric::Sint)
    }

    /// The register value of a missing alpha channel.
    pub const fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }
}

impl Field for Format {
    #[inline]
    fn to_bits(self, _: Gen) -> u64 {
        self as u64
    }

    #[inline]
    fn from_bits(bits: u64, _: Gen) -> Option<Self> {
        Format::from_code(bits as u32)
    }
}
