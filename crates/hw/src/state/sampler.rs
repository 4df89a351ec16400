//! Sampler states and their border colours.

use crate::layout::{aligned, all, bit, bits, field_enum, layout, moved};

layout! {
    /// How the sampler turns coordinates into texels.
    SamplerState "SAMPLER_STATE" [4, 4, 4, 4, 4] {
        min_filter: Filter = all(bits(0, 16, 14)),
        mag_filter: Filter = all(bits(0, 19, 17)),
        /// 0 for no mipmaps, 1 for the nearest level, 3 to blend two.
        mip_filter: u8 = all(bits(0, 21, 20)),
        /// The level is clamped before the filter is chosen, as OpenGL has it.
        pre_clamp_level: bool = all(bit(0, 28)),
        disabled: bool = all(bit(0, 31)),
        /// From the dynamic state base.
        border_color: u32 = moved(aligned(2, 31, 5), aligned(2, 23, 6)),
        address_z: AddressMode = all(bits(3, 2, 0)),
        address_y: AddressMode = all(bits(3, 5, 3)),
        address_x: AddressMode = all(bits(3, 8, 6)),
        unnormalized: bool = all(bit(3, 10)),
        /// Which coordinates are rounded to the sampler's fixed point, not truncated. From the lowest bit: z when
        /// minifying, z when magnifying, then the same for y and for x.
        round_coordinates: u8 = all(bits(3, 18, 13)),
    }

    /// What the sampler reads outside an image under [`AddressMode::ClampToBorder`], as the bits of floats.
    /// From Gen8, integer formats read the same dwords as integers. Gen7.5 keeps their colour apart, from dword 16.
    BorderColor "SAMPLER_BORDER_COLOR_STATE" [4, 20, 4, 4, 4] {
        red: u32 = all(bits(0, 31, 0)),
        green: u32 = all(bits(1, 31, 0)),
        blue: u32 = all(bits(2, 31, 0)),
        alpha: u32 = all(bits(3, 31, 0)),
    }
}

field_enum! {
    Filter { Nearest = 0, Linear = 1, Anisotropic = 2, }
    /// What a coordinate outside the image means.
    AddressMode { Wrap = 0, Mirror = 1, ClampToEdge = 2, Cube = 3, ClampToBorder = 4, MirrorOnce = 5, HalfBorder = 6, }
}

impl SamplerState {
    /// [`Self::round_coordinates`] for every axis and both filters.
    pub const ROUND_ALL: u8 = 0x3f;
}
