//! The image formats, and how CUDA and the generated code see each.

use cruller_runtime::device::ChannelOrder::{Bgra, R, Rg, Rgba};
use cruller_runtime::device::ChannelType::{self, *};
use cruller_runtime::device::{FormatSupport, ImageFormat};

pub struct Channel {
    pub array_format: u32,
    /// The range of the stored integer.
    pub range: (i32, u32),
    pub is_normalised: bool,
}

const CHANNELS: [(ChannelType, u32, (i32, u32), bool); 12] = [
    (Unorm8, 0x01, (0, 0xff), true),
    (Unorm16, 0x02, (0, 0xffff), true),
    (Snorm8, 0x08, (-0x80, 0x7f), true),
    (Snorm16, 0x09, (-0x8000, 0x7fff), true),
    (Uint8, 0x01, (0, 0xff), false),
    (Uint16, 0x02, (0, 0xffff), false),
    (Uint32, 0x03, (0, u32::MAX), false),
    (Sint8, 0x08, (-0x80, 0x7f), false),
    (Sint16, 0x09, (-0x8000, 0x7fff), false),
    (Sint32, 0x0a, (i32::MIN, 0x7fff_ffff), false),
    (Half, 0x10, (0, u32::MAX), false),
    (Float, 0x20, (0, u32::MAX), false),
];

pub fn supported() -> Vec<FormatSupport> {
    let with_orders = |channel_type| [R, Rg, Rgba, Bgra].map(|order| ImageFormat { order, channel_type });
    let formats = CHANNELS.into_iter().flat_map(|row| with_orders(row.0)).filter(|format| format.is_valid());
    formats.map(|format| FormatSupport { format, write: true, read_write: false }).collect()
}

pub fn channel(format: ImageFormat) -> Channel {
    let row = CHANNELS.into_iter().find(|&(known, ..)| known == format.channel_type);
    let (_, array_format, range, is_normalised) = row.expect("the runtime checks formats against the list");
    Channel { array_format, range, is_normalised }
}
