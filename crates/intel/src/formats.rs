//! OpenCL's image formats, and the surface format behind each.

use cruller_hw::state::Format::{self, *};
use cruller_runtime::device::ChannelType::{self, *};
use cruller_runtime::device::{ChannelOrder, Failure, FormatSupport, ImageFormat};

/// A channel type with its formats for one, two and four channels.
const COLORS: &[(ChannelType, [Format; 3])] = &[
    (Unorm8, [R8Unorm, R8G8Unorm, R8G8B8A8Unorm]),
    (Unorm16, [R16Unorm, R16G16Unorm, R16G16B16A16Unorm]),
    (Snorm8, [R8Snorm, R8G8Snorm, R8G8B8A8Snorm]),
    (Snorm16, [R16Snorm, R16G16Snorm, R16G16B16A16Snorm]),
    (Sint8, [R8Sint, R8G8Sint, R8G8B8A8Sint]),
    (Sint16, [R16Sint, R16G16Sint, R16G16B16A16Sint]),
    (Sint32, [R32Sint, R32G32Sint, R32G32B32A32Sint]),
    (Uint8, [R8Uint, R8G8Uint, R8G8B8A8Uint]),
    (Uint16, [R16Uint, R16G16Uint, R16G16B16A16Uint]),
    (Uint32, [R32Uint, R32G32Uint, R32G32B32A32Uint]),
    (Half, [R16Float, R16G16Float, R16G16B16A16Float]),
    (Float, [R32Float, R32G32Float, R32G32B32A32Float]),
];

/// A channel type with its formats for alpha, luminance and intensity.
const GREYS: &[(ChannelType, [Format; 3])] = &[
    (Unorm8, [A8Unorm, L8Unorm, I8Unorm]),
    (Unorm16, [A16Unorm, L16Unorm, I16Unorm]),
    (Half, [A16Float, L16Float, I16Float]),
    (Float, [A32Float, L32Float, I32Float]),
];

const OTHERS: &[(ChannelOrder, ChannelType, Format)] = &[
    (ChannelOrder::Bgra, Unorm8, B8G8R8A8Unorm),
    (ChannelOrder::Srgba, Unorm8, R8G8B8A8Srgb),
    (ChannelOrder::Sbgra, Unorm8, B8G8R8A8Srgb),
    (ChannelOrder::Nv12, Unorm8, Planar420),
    (ChannelOrder::Depth, Unorm16, R16Unorm),
    (ChannelOrder::Depth, Float, R32Float),
];

fn table() -> impl Iterator<Item = (ImageFormat, Format)> {
    use ChannelOrder::{A, Intensity, Luminance, R, Rg, Rgba};
    let spread = |rows: &'static [(ChannelType, [Format; 3])], orders: [ChannelOrder; 3]| {
        rows.iter().flat_map(move |&(ty, formats)| {
            orders.into_iter().zip(formats).map(move |(order, format)| (order, ty, format))
        })
    };
    spread(COLORS, [R, Rg, Rgba])
        .chain(spread(GREYS, [A, Luminance, Intensity]))
        .chain(OTHERS.iter().copied())
        .map(|(order, channel_type, format)| (ImageFormat { order, channel_type }, format))
}

pub(crate) fn surface_format(format: ImageFormat) -> Result<Format, Failure> {
    let row = table().find(|&(offered, _)| offered == format);
    row.map(|(_, surface)| surface)
        .ok_or_else(|| Failure::OutOfResources(format!("no surface format holds {format:?}")))
}

/// The format that moves this one's texels unchanged.
pub(crate) fn bits_of(format: Format) -> Format {
    let plain = [R8Uint, R16Uint, R32Uint, R32G32Uint, R32G32B32A32Uint];
    plain.into_iter().find(|plain| plain.bytes() == format.bytes()).unwrap_or(format)
}

/// Kernels read every image through the sampler, so whatever they can write they can also read and write.
pub(crate) fn supported() -> Vec<FormatSupport> {
    let support = |(format, surface): (ImageFormat, Format)| {
        let write = surface.info().typed_write.is_some();
        FormatSupport { format, write, read_write: write }
    };
    table().map(support).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_surface_format_stores_what_opencl_says() {
        for (format, surface) in table() {
            assert!(format.is_valid(), "{format:?}");
            assert_eq!(format.pixel_size(), surface.bytes() as usize, "{format:?}");
            for (position, &color) in format.order.channels().iter().enumerate() {
                let channel = surface.info().channels[color].unwrap();
                assert_eq!(channel.offset as usize, 8 * position * format.channel_type.size(), "{format:?}");
            }
        }
    }
}
