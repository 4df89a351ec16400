//! The kernel's parameter block, which holds only what the code reads.

use std::ops::Range;

use cruller_ir::{Query, SamplerRef};
use serde::{Deserialize, Serialize};

/// How much of the block CUDA passes as a kernel's parameters.
pub const PASSED_BYTES: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Field {
    /// The 64-bit address of a copy of the whole block in global memory. Subroutines read that, and so does the entry
    /// for what CUDA does not pass.
    Copy,
    /// The bytes of a by-value argument.
    Arg(u16),
    Query(Query),
    /// The `u32` group id of the grid's first block in this dimension. One range may take several grids.
    FirstGroup(u8),
    Image(u16, ImageField),
}

/// A `u32` unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageField {
    /// A 64-bit texture object. Without a sampler it takes texels' own coordinates, and gives zero outside the image.
    Texture(Option<SamplerRef>),
    /// 64 bits: the image's address if it has a pitch, and otherwise a surface object.
    Storage,
    /// Bytes from row to row of an image over a buffer; 0 for any other.
    Pitch,
    PixelBytes,
    ChannelBits,
    /// Whether blue is stored first.
    IsBgra,
    HasAlpha,
    /// The `f32` that takes a normalised channel to its integer; 0 for other formats.
    Scale,
    /// The ends of an integer or normalised channel's range; those of a `u32` for floats.
    Lowest,
    Highest,
}

#[derive(Default)]
pub struct Params {
    pub fields: Vec<(u32, Field)>,
    end: u32,
}

impl Params {
    pub fn find(&self, field: Field) -> Option<u32> {
        self.fields.iter().find(|(_, known)| *known == field).map(|&(offset, _)| offset)
    }

    pub fn offset(&mut self, field: Field, size: u32) -> u32 {
        if let Some(offset) = self.find(field) {
            return offset;
        }
        // The copy's address must itself be passed, so it takes the last chance.
        if field != Field::Copy && self.next(size) + size > PASSED_BYTES - 8 {
            self.offset(Field::Copy, 8);
        }
        let offset = self.next(size);
        self.fields.push((offset, field));
        self.end = offset + size;
        offset
    }

    /// How many bytes on either side of a field may be read with it. The block grows to hold them.
    pub fn slack_around(&mut self, field: Range<u32>) -> u32 {
        const WANTED: u32 = 64;
        let room = (PASSED_BYTES - 8).saturating_sub(field.end);
        let slack = WANTED.min(field.start).min(room) / 8 * 8;
        self.end = self.end.max(field.end + slack);
        slack
    }

    fn next(&self, size: u32) -> u32 {
        self.end.next_multiple_of(size.next_power_of_two().min(8))
    }

    pub fn bytes(&self) -> u32 {
        self.end.max(1).next_multiple_of(8)
    }
}
