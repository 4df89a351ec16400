//! Conversion between texels in memory and the four dwords that a register holds.

use half::f16;

use super::{Channel, Format, Numeric};

const ALPHA: usize = 3;

impl Format {
    /// Reads the texel at the start of `bytes` as red, green, blue and alpha: integers, or the bits of floats.
    /// A missing colour is 0 and a missing alpha is 1.
    #[inline]
    pub fn unpack(self, bytes: &[u8]) -> [u32; 4] {
        let info = self.info();
        let mut padded = [0; 16];
        padded[..info.bytes as usize].copy_from_slice(&bytes[..info.bytes as usize]);
        let texel = u128::from_le_bytes(padded);
        std::array::from_fn(|index| match info.channels[index] {
            Some(channel) => channel.widen(self.numeric_of(index), (texel >> channel.offset) as u32 & channel.mask()),
            None if index == ALPHA => self.one(),
            None => 0,
        })
    }

    /// Writes a texel to the start of `bytes`, rounding to nearest even and saturating.
    #[inline]
    pub fn pack(self, values: [u32; 4], bytes: &mut [u8]) {
        let info = self.info();
        let mut texel = 0u128;
        // Backwards, so that red has the last word in a luminance or intensity.
        for index in (0..4).rev() {
            if let Some(channel) = info.channels[index] {
                let stored = channel.narrow(self.numeric_of(index), values[index]) & channel.mask();
                texel &= !(u128::from(channel.mask()) << channel.offset);
                texel |= u128::from(stored) << channel.offset;
            }
        }
        bytes[..info.bytes as usize].copy_from_slice(&texel.to_le_bytes()[..info.bytes as usize]);
    }

    fn numeric_of(self, channel: usize) -> Numeric {
        match self.info().numeric {
            Numeric::Srgb if channel == ALPHA => Numeric::Unorm,
            numeric => numeric,
        }
    }
}

impl Channel {
    /// The largest unsigned value.
    pub const fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    fn widen(self, numeric: Numeric, stored: u32) -> u32 {
        let signed = (stored << (32 - self.bits)) as i32 >> (32 - self.bits);
        match numeric {
            Numeric::Uint => stored,
            Numeric::Sint => signed as u32,
            Numeric::Float if self.bits == 16 => f16::from_bits(stored as u16).to_f32().to_bits(),
            Numeric::Float => stored,
            Numeric::Unorm => (stored as f32 / self.mask() as f32).to_bits(),
            Numeric::Snorm => (signed as f32 / (self.mask() / 2) as f32).max(-1.0).to_bits(),
            Numeric::Srgb => (srgb_to_linear(f64::from(stored) / f64::from(self.mask())) as f32).to_bits(),
        }
    }

    fn narrow(self, numeric: Numeric, value: u32) -> u32 {
        let (float, signed_max) = (f32::from_bits(value), (self.mask() / 2) as i32);
        // A NaN survives the clamps and becomes 0 in the cast.
        match numeric {
            Numeric::Uint => value.min(self.mask()),
            Numeric::Sint => (value as i32).clamp(-signed_max - 1, signed_max) as u32,
            Numeric::Float if self.bits == 16 => f16::from_f32(float).to_bits().into(),
            Numeric::Float => value,
            Numeric::Unorm => (float.clamp(0.0, 1.0) * self.mask() as f32).round_ties_even() as u32,
            Numeric::Snorm => (float.clamp(-1.0, 1.0) * signed_max as f32).round_ties_even() as i32 as u32,
            Numeric::Srgb => (linear_to_srgb(float.clamp(0.0, 1.0).into()) * f64::from(self.mask())).round() as u32,
        }
    }
}

fn srgb_to_linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

fn linear_to_srgb(value: f64) -> f64 {
    if value < 0.0031308 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(values: [f32; 4]) -> [u32; 4] {
        values.map(f32::to_bits)
    }

    fn packed(format: Format, values: [u32; 4]) -> Vec<u8> {
        let mut bytes = vec![0xaa; format.bytes() as usize];
        format.pack(values, &mut bytes);
        bytes
    }

    #[test]
    fn channels_are_found_and_missing_ones_filled() {
        assert_eq!(Format::B8G8R8A8Unorm.unpack(&[255, 0, 51, 0]), floats([0.2, 0.0, 1.0, 0.0]));
        assert_eq!(Format::B5G6R5Unorm.unpack(&[0xe0, 0x07]), floats([0.0, 1.0, 0.0, 1.0]));
        assert_eq!(Format::R8G8Snorm.unpack(&[0x80, 0x7f]), floats([-1.0, 1.0, 0.0, 1.0]));
        assert_eq!(Format::R16Sint.unpack(&[0xfe, 0xff]), [-2i32 as u32, 0, 0, 1]);
        assert_eq!(Format::L16Float.unpack(&[0, 0x38]), floats([0.5, 0.5, 0.5, 1.0]));
        assert_eq!(Format::A8Unorm.unpack(&[51]), floats([0.0, 0.0, 0.0, 0.2]));
    }

    #[test]
    fn writes_saturate_and_round() {
        assert_eq!(packed(Format::R8G8B8A8Unorm, floats([0.5, -1.0, 7.0, f32::NAN])), [128, 0, 255, 0]);
        assert_eq!(packed(Format::R8G8B8A8Srgb, floats([0.5, 0.0, 1.0, 0.5])), [188, 0, 255, 128]);
        assert_eq!(packed(Format::R8G8Sint, [-200i32 as u32, 200, 0, 0]), [0x80, 0x7f]);
        assert_eq!(packed(Format::R16Uint, [70000, 0, 0, 0]), [0xff, 0xff]);
        assert_eq!(packed(Format::I8Unorm, floats([0.2, 1.0, 1.0, 1.0])), [51]);
    }

    #[test]
    fn what_was_read_survives_a_write() {
        for &format in Format::ALL {
            for byte in 0..0x7c {
                let values = format.unpack(&[byte; 16]);
                assert_eq!(format.unpack(&packed(format, values)), values, "{format:?} {byte}");
            }
        }
    }
}
