//! Surface states: the buffers and images that a binding table names.

use super::{Format, Tiling};
use crate::Gen::{self, Gen8, Gen9, Gen75};
use crate::layout::{ABSENT, Field, Places, all, bit, bits, field_enum, layout, moved, since};

const ADDRESS: Places = moved(bits(1, 31, 0), bits(8, 47, 0));

layout! {
    /// A buffer or an image.
    ///
    /// A buffer spreads its element count over `width`, `height` and `depth`: see [`SurfaceState::buffer`].
    SurfaceState "RENDER_SURFACE_STATE" [8, 8, 16, 16, 16] {
        kind: SurfaceKind = all(bits(0, 31, 29)),
        array: bool = all(bit(0, 28)),
        format: Format = all(bits(0, 26, 18)),
        vertical_alignment: VerticalAlignment = all(bits(0, 17, 16)),
        horizontal_alignment: HorizontalAlignment = moved(bit(0, 15), bits(0, 15, 14)),
        tiling: Tiling = moved(bits(0, 14, 13), bits(0, 13, 12)),
        /// Before Gen8: array slices leave no room for mipmaps.
        compact_slices: bool = moved(bit(0, 10), ABSENT),
        /// From Gen8: the distance between slices, in rows; in texels for a 1D array on Gen9.
        slice_pitch: u32 = since(Gen8, bits(1, 14, 0).in_units_of(4)),
        address: u64 = ADDRESS,
        /// How the caches treat the surface.
        mocs: u8 = moved(bits(5, 19, 16), bits(1, 30, 24)),
        width: u32 = all(bits(2, 13, 0).minus_one()),
        height: u32 = all(bits(2, 29, 16).minus_one()),
        /// The depth of a 3D image, or the length of an array.
        depth: u32 = all(bits(3, 31, 21).minus_one()),
        /// Bytes from row to row, or from element to element of a buffer.
        pitch: u32 = all(bits(3, 17, 0).minus_one()),
        first_slice: u32 = all(bits(4, 28, 18)),
        /// How many slices typed messages can reach.
        view_slices: u32 = all(bits(4, 17, 7).minus_one()),
        /// For the sampler, the number of levels after the first; for typed messages, the level.
        levels: u32 = all(bits(5, 3, 0)),
        first_level: u32 = all(bits(5, 7, 4)),
        /// Where the image starts within its first tile, in texels and rows.
        x_offset: u32 = all(bits(5, 31, 25).in_units_of(4)),
        y_offset: u32 = moved(bits(5, 23, 20).in_units_of(2), bits(5, 23, 21).in_units_of(4)),
        /// Accesses snoop the processor's caches.
        coherent: bool = since(Gen8, bit(5, 14)),
        /// For planar formats, the row at which the chroma plane starts.
        chroma_row: u32 = all(bits(6, 13, 0)),
        swizzle: Swizzle = since(Gen75, bits(7, 27, 16)),
    }
}

field_enum! {
    SurfaceKind { Image1d = 0, Image2d = 1, Image3d = 2, Cube = 3, Buffer = 4, StructuredBuffer = 5, Null = 7, }
    /// Where one channel of a result comes from.
    ChannelSelect { Zero = 0, One = 1, Red = 4, Green = 5, Blue = 6, Alpha = 7, }
    /// The rows that a slice is padded to. Two is reserved from Gen8; eight and sixteen are until then.
    VerticalAlignment { Four = 1, Two = 0, Eight = 2, Sixteen = 3, }
}

impl VerticalAlignment {
    pub const fn rows(self) -> u32 {
        2 << self as u32
    }
}

/// The texels that a level is padded to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum HorizontalAlignment {
    #[default]
    Four,
    Eight,
    Sixteen,
}

impl Field for HorizontalAlignment {
    #[inline]
    fn to_bits(self, generation: Gen) -> u64 {
        self as u64 + u64::from(generation >= Gen8)
    }

    #[inline]
    fn from_bits(bits: u64, generation: Gen) -> Option<Self> {
        // Buffers ignore the field, and drivers leave the reserved 0 in theirs.
        let index = bits.saturating_sub(u64::from(generation >= Gen8));
        [Self::Four, Self::Eight, Self::Sixteen].get(index as usize).copied()
    }
}

/// The sources of the red, green, blue and alpha results. Gen7 has only the identity, which is the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle(pub [ChannelSelect; 4]);

impl Swizzle {
    pub const IDENTITY: Self =
        Self([ChannelSelect::Red, ChannelSelect::Green, ChannelSelect::Blue, ChannelSelect::Alpha]);

    /// Rearranges a texel that was read. `one` is [`Format::one`].
    pub fn apply(self, texel: [u32; 4], one: u32) -> [u32; 4] {
        self.0.map(|select| match select {
            ChannelSelect::Zero => 0,
            ChannelSelect::One => one,
            channel => texel[channel as usize - ChannelSelect::Red as usize],
        })
    }
}

impl Default for Swizzle {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl Field for Swizzle {
    #[inline]
    fn to_bits(self, _: Gen) -> u64 {
        self.0.iter().fold(0, |bits, &select| bits << 3 | select as u64)
    }

    #[inline]
    fn from_bits(bits: u64, generation: Gen) -> Option<Self> {
        let select = |shift: u32| ChannelSelect::from_bits(bits >> shift & 7, generation);
        Some(Self([select(9)?, select(6)?, select(3)?, select(0)?]))
    }
}

impl SurfaceState {
    /// The most bytes in a raw buffer on every generation.
    pub const MAX_RAW_BYTES: u64 = 1 << 31;
    /// The most elements in a typed buffer. Source: `isl_surface_state.c` in Mesa.
    pub const MAX_TYPED_ELEMENTS: u64 = 1 << 27;
    /// The tallest NV12 image, in whole blocks of four rows: `chroma_row` has 14 bits.
    pub const MAX_PLANAR_HEIGHT: u32 = (1 << 14) - 4;

    /// The dword of `address`, for relocations.
    pub const fn address_dword(generation: Gen) -> usize {
        ADDRESS[generation as usize].dword()
    }

    /// A surface of one texel at address 0, to be changed field by field.
    pub fn new(kind: SurfaceKind, format: Format) -> Self {
        Self { kind, format, width: 1, height: 1, depth: 1, pitch: 1, view_slices: 1, ..Self::default() }
    }

    /// A surface that reads as zeros and drops writes. The manuals require it to be tiled.
    pub fn null() -> Self {
        Self { tiling: Tiling::Y, ..Self::new(SurfaceKind::Null, Format::R32Uint) }
    }

    /// A raw buffer whose offsets are addresses, on the generations where Linux gives a context 2 GiB.
    pub fn all_memory() -> Self {
        Self::buffer(Format::Raw, 0, Self::MAX_RAW_BYTES)
    }

    pub fn is_all_memory(&self) -> bool {
        self.address == 0 && self.kind == SurfaceKind::Buffer && self.buffer_elements() == Self::MAX_RAW_BYTES
    }

    /// A buffer of `elements` texels, at least one. A [`Format::Raw`] buffer counts bytes, in multiples of four.
    pub fn buffer(format: Format, address: u64, elements: u64) -> Self {
        let last = elements - 1;
        Self {
            address,
            width: (last & 0x7f) as u32 + 1,
            height: (last >> 7 & 0x3fff) as u32 + 1,
            depth: (last >> 21) as u32 + 1,
            pitch: format.bytes(),
            ..Self::new(SurfaceKind::Buffer, format)
        }
    }

    /// How many elements a buffer has.
    pub fn buffer_elements(&self) -> u64 {
        (u64::from(self.depth - 1) << 21 | u64::from(self.height - 1) << 7 | u64::from(self.width - 1) & 0x7f) + 1
    }

    /// How far each slice of the first level lies from the one before, in texels and rows.
    /// Source: `isl_calc_array_pitch_el_rows_gfx4_2d` and `get_image_offset_sa_*` in Mesa's `isl.c`.
    pub fn slice_step(&self, generation: Gen) -> (u32, u32) {
        let alignment = self.vertical_alignment.rows();
        let padded = |rows: u32| rows.next_multiple_of(alignment);
        match (generation, self.kind) {
            (_, SurfaceKind::Image1d) if generation.packs_1d_arrays() => (self.slice_pitch, 0),
            _ if generation >= Gen9 => (0, self.slice_pitch),
            (_, SurfaceKind::Image3d) => (0, padded(self.height)),
            (Gen8, _) => (0, self.slice_pitch),
            _ if self.compact_slices => (0, padded(self.height)),
            _ => (0, padded(self.height) + padded((self.height / 2).max(1)) + 12 * alignment),
        }
    }

    /// The offset from `address` of a texel in the first level. A buffer takes only `x`; a 1D array's index is `slice`.
    #[inline]
    pub fn texel_offset(&self, generation: Gen, x: u32, y: u32, slice: u32) -> u64 {
        if matches!(self.kind, SurfaceKind::Buffer | SurfaceKind::StructuredBuffer) {
            return u64::from(x) * u64::from(self.pitch);
        }
        let (across, down) = self.slice_step(generation);
        let slice = slice + self.first_slice;
        let x = (self.x_offset + x + slice * across).wrapping_mul(self.format.bytes());
        self.tiling.offset(self.pitch, x, self.y_offset + y + slice * down)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Layout;

    #[test]
    fn a_raw_buffer_spreads_its_size() {
        let state = SurfaceState::buffer(Format::Raw, 0x1000, 1 << 31);
        let mut dwords = [0; 8];
        state.pack(Gen75, &mut dwords);
        assert_eq!(dwords, [0x87fd_0000, 0x1000, 0x3fff_007f, 0x7fe0_0000, 0, 0, 0, 0x0977_0000]);
        for (generation, elements) in Gen::ALL.into_iter().zip([4, 132, 3 << 21, 1 << 31]) {
            let mut bytes = [0; 64];
            SurfaceState::buffer(Format::Raw, 0, elements).write(generation, &mut bytes);
            assert_eq!(SurfaceState::read(generation, &bytes).unwrap().buffer_elements(), elements);
        }
    }

    #[test]
    fn slices_are_spaced_by_generation() {
        let image = |kind| SurfaceState { height: 5, slice_pitch: 20, ..SurfaceState::new(kind, Format::R8Unorm) };
        let steps = |state: SurfaceState| Gen::ALL.map(|generation| state.slice_step(generation));
        assert_eq!(steps(image(SurfaceKind::Image2d)), [(0, 60), (0, 60), (0, 20), (0, 20), (0, 20)]);
        assert_eq!(steps(image(SurfaceKind::Image3d)), [(0, 8), (0, 8), (0, 8), (0, 20), (0, 20)]);
        assert_eq!(image(SurfaceKind::Image1d).slice_step(Gen9), (20, 0));
    }
}
