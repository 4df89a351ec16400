//! How the rows of an image lie in memory.
//!
//! Source: `isl_tiling_get_info` and `isl_tiled_memcpy.c` in Mesa.

use crate::Gen;
use crate::layout::Field;

const TILE_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tiling {
    #[default]
    Linear,
    /// Tiles of 8 rows of 512 bytes.
    X,
    /// Tiles of 32 rows of 128 bytes, stored as columns 16 bytes wide.
    Y,
}

impl Tiling {
    /// A tile's width in bytes and height in rows. A surface's pitch is a whole number of tiles.
    pub const fn tile(self) -> (u32, u32) {
        match self {
            Tiling::Linear => (1, 1),
            Tiling::X => (512, 8),
            Tiling::Y => (128, 32),
        }
    }

    /// Where byte `x` of row `y` lies, in a surface whose rows have `pitch` bytes.
    #[inline]
    pub const fn offset(self, pitch: u32, x: u32, y: u32) -> u64 {
        let (pitch, x, y) = (pitch as u64, x as u64, y as u64);
        match self {
            Tiling::Linear => y * pitch + x,
            Tiling::X => y / 8 * 8 * pitch + x / 512 * TILE_BYTES + y % 8 * 512 + x % 512,
            Tiling::Y => y / 32 * 32 * pitch + x / 16 * 512 + y % 32 * 16 + x % 16,
        }
    }

    /// How many bytes of a row, from byte `x` on, are adjacent in memory.
    pub const fn run(self, x: u32) -> u32 {
        match self {
            Tiling::Linear => u32::MAX,
            Tiling::X => 512 - x % 512,
            Tiling::Y => 16 - x % 16,
        }
    }
}

impl Field for Tiling {
    #[inline]
    fn to_bits(self, _: Gen) -> u64 {
        [0, 2, 3][self as usize]
    }

    #[inline]
    fn from_bits(bits: u64, generation: Gen) -> Option<Self> {
        match bits {
            0 => Some(Tiling::Linear),
            // Before Gen8 the low bit means nothing without the high one. Later it alone means stencil tiles.
            1 => (generation < Gen::Gen8).then_some(Tiling::Linear),
            2 => Some(Tiling::X),
            _ => Some(Tiling::Y),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_offsets() {
        assert_eq!(Tiling::X.offset(1024, 513, 9), 3 * 4096 + 512 + 1);
        assert_eq!(Tiling::Y.offset(256, 128 + 17, 34), 3 * 4096 + 512 + 2 * 16 + 1);
    }

    #[test]
    fn tiles_cover_the_surface_once_and_runs_are_adjacent() {
        for tiling in [Tiling::Linear, Tiling::X, Tiling::Y] {
            let mut seen = vec![false; 1024 * 64];
            for (x, y) in (0..64).flat_map(|y| (0..1024).map(move |x| (x, y))) {
                let offset = tiling.offset(1024, x, y);
                assert!(!std::mem::replace(&mut seen[offset as usize], true));
                assert!(tiling.run(x) == 1 || tiling.offset(1024, x + 1, y) == offset + 1);
            }
        }
    }
}
