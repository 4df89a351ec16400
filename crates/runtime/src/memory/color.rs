//! Converts a fill colour to a pixel, by the rules of `write_imagef`, `write_imagei` and `write_imageui`.

use crate::device::{ChannelType, ImageFormat};

/// `color` is four floats, or four integers for an integer format.
pub(crate) fn pack_color(format: ImageFormat, color: [u32; 4]) -> Vec<u8> {
    let linear = |channel: usize| {
        let value = f32::from_bits(color[channel]);
        if format.order.is_srgb() && channel < 3 { to_srgb(value) } else { value }
    };
    let unorm =
        |channel, bits: u32| (linear(channel).clamp(0.0, 1.0) * ((1 << bits) - 1) as f32).round_ties_even() as u32;
    let fields = |widths: &[u32]| (0..).zip(widths).fold(0, |all, (channel, &bits)| all << bits | unorm(channel, bits));
    let size = format.channel_type.size();
    let bits = size as u32 * 8;
    let most = i32::MAX >> (32 - bits);
    let convert = |channel: usize| match format.channel_type {
        ChannelType::Unorm565 => fields(&[5, 6, 5]),
        ChannelType::Unorm555 => fields(&[5, 5, 5]),
        ChannelType::Unorm101010 => fields(&[10, 10, 10]),
        ChannelType::Unorm101010_2 => fields(&[10, 10, 10, 2]),
        ChannelType::Unorm8 | ChannelType::Unorm16 => unorm(channel, bits),
        ChannelType::Snorm8 | ChannelType::Snorm16 => {
            ((linear(channel) * most as f32).round_ties_even() as i32).clamp(!most, most) as u32
        }
        ChannelType::Sint8 | ChannelType::Sint16 | ChannelType::Sint32 => {
            (color[channel] as i32).clamp(!most, most) as u32
        }
        ChannelType::Uint8 | ChannelType::Uint16 | ChannelType::Uint32 => color[channel].min(u32::MAX >> (32 - bits)),
        ChannelType::Half => half::f16::from_f32(linear(channel)).to_bits().into(),
        ChannelType::Float => color[channel],
    };
    let channels = if format.channel_type.is_packed() { &[0] } else { format.order.channels() };
    channels.iter().flat_map(|&channel| convert(channel).to_le_bytes().into_iter().take(size)).collect()
}

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::ChannelOrder;

    #[test]
    fn colors_are_ordered_rounded_and_saturated() {
        let pack = |order, channel_type, color| pack_color(ImageFormat { order, channel_type }, color);
        let floats = [0.5, 2.0, f32::NAN, -1.0].map(f32::to_bits);
        assert_eq!(pack(ChannelOrder::Bgra, ChannelType::Unorm8, floats), [0, 255, 128, 0]);
        assert_eq!(pack(ChannelOrder::Srgba, ChannelType::Unorm8, [0.5f32.to_bits(); 4]), [188, 188, 188, 128]);
        assert_eq!(pack(ChannelOrder::Rgba, ChannelType::Snorm8, floats), [64, 127, 0, 0x81]);
        assert_eq!(pack(ChannelOrder::Ra, ChannelType::Half, floats), [0, 0x38, 0, 0xbc]);
        assert_eq!(pack(ChannelOrder::Rgb, ChannelType::Unorm565, floats), (16u16 << 11 | 63 << 5).to_le_bytes());
        assert_eq!(pack(ChannelOrder::Rg, ChannelType::Sint8, [300, -300i32 as u32, 0, 0]), [127, 128]);
        assert_eq!(pack(ChannelOrder::R, ChannelType::Uint16, [70_000, 0, 0, 0]), [255, 255]);
    }
}
