//! OpenGL's internal formats, and the image formats that they get.
//!
//! Sources: Khronos's `glcorearb.h`, and the table of `cl_khr_gl_sharing`.

use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat};

const BYTE: u32 = 0x1400;
const UNSIGNED_BYTE: u32 = 0x1401;
const SHORT: u32 = 0x1402;
const UNSIGNED_SHORT: u32 = 0x1403;
const INT: u32 = 0x1404;
const UNSIGNED_INT: u32 = 0x1405;
const FLOAT: u32 = 0x1406;
const HALF_FLOAT: u32 = 0x140b;
const RED: u32 = 0x1903;
const RG: u32 = 0x8227;
const RGBA: u32 = 0x1908;
const BGRA: u32 = 0x80e1;
const SRGB8_ALPHA8: u32 = 0x8c43;

const ORDERS: [ChannelOrder; 3] = [ChannelOrder::R, ChannelOrder::Rg, ChannelOrder::Rgba];
/// How a transfer names each of [`ORDERS`].
const COLORS: [u32; 3] = [RED, RG, RGBA];
const INTEGERS: [u32; 3] = [0x8d94, 0x8228, 0x8d99];

/// A channel's type in both APIs, the names of the orders, and the internal format for each of [`ORDERS`].
const SIZED: [(ChannelType, u32, [u32; 3], [u32; 3]); 13] = [
    (ChannelType::Unorm8, UNSIGNED_BYTE, COLORS, COLORS),
    (ChannelType::Unorm8, UNSIGNED_BYTE, COLORS, [0x8229, 0x822b, 0x8058]),
    (ChannelType::Unorm16, UNSIGNED_SHORT, COLORS, [0x822a, 0x822c, 0x805b]),
    (ChannelType::Snorm8, BYTE, COLORS, [0x8f94, 0x8f95, 0x8f97]),
    (ChannelType::Snorm16, SHORT, COLORS, [0x8f98, 0x8f99, 0x8f9b]),
    (ChannelType::Half, HALF_FLOAT, COLORS, [0x822d, 0x822f, 0x881a]),
    (ChannelType::Float, FLOAT, COLORS, [0x822e, 0x8230, 0x8814]),
    (ChannelType::Sint8, BYTE, INTEGERS, [0x8231, 0x8237, 0x8d8e]),
    (ChannelType::Uint8, UNSIGNED_BYTE, INTEGERS, [0x8232, 0x8238, 0x8d7c]),
    (ChannelType::Sint16, SHORT, INTEGERS, [0x8233, 0x8239, 0x8d88]),
    (ChannelType::Uint16, UNSIGNED_SHORT, INTEGERS, [0x8234, 0x823a, 0x8d76]),
    (ChannelType::Sint32, INT, INTEGERS, [0x8235, 0x823b, 0x8d82]),
    (ChannelType::Uint32, UNSIGNED_INT, INTEGERS, [0x8236, 0x823c, 0x8d70]),
];

/// Other internal formats of four bytes, and the name of their order. OpenGL 1.0 gave only the number of channels.
const BYTE_QUADS: [(u32, ChannelOrder, u32); 3] =
    [(4, ChannelOrder::Rgba, RGBA), (BGRA, ChannelOrder::Bgra, BGRA), (SRGB8_ALPHA8, ChannelOrder::Srgba, RGBA)];

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub internal: u32,
    pub image: ImageFormat,
    /// With this `format` and `type`, a transfer has the image's bytes.
    pub layout: u32,
    pub channel: u32,
}

impl Format {
    pub fn of(internal: u32) -> Option<Format> {
        let format = |order, channel_type, layout, channel| Format {
            internal,
            image: ImageFormat { order, channel_type },
            layout,
            channel,
        };
        if let Some(&(_, order, layout)) = BYTE_QUADS.iter().find(|row| row.0 == internal) {
            return Some(format(order, ChannelType::Unorm8, layout, UNSIGNED_BYTE));
        }
        SIZED.iter().find_map(|&(channel_type, channel, layouts, internals)| {
            let index = internals.iter().position(|&known| known == internal)?;
            Some(format(ORDERS[index], channel_type, layouts[index], channel))
        })
    }
}
