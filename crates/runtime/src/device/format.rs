//! The kinds and formats of images.

/// Declares an enum whose values are OpenCL's codes, the same on the host (`CL_`) and in kernels (`CLK_`).
macro_rules! coded_enum {
    ($name:ident { $($variant:ident = $code:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant = $code,)* }

        impl $name {
            pub fn code(self) -> u32 {
                self as u32
            }

            pub fn from_code(code: u32) -> Option<Self> {
                match code { $($code => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

coded_enum!(ChannelOrder {
    R = 0x10b0,
    A = 0x10b1,
    Rg = 0x10b2,
    Ra = 0x10b3,
    Rgb = 0x10b4,
    Rgba = 0x10b5,
    Bgra = 0x10b6,
    Argb = 0x10b7,
    Intensity = 0x10b8,
    Luminance = 0x10b9,
    Rx = 0x10ba,
    Rgx = 0x10bb,
    Rgbx = 0x10bc,
    Depth = 0x10bd,
    Srgb = 0x10bf,
    Srgbx = 0x10c0,
    Srgba = 0x10c1,
    Sbgra = 0x10c2,
    Abgr = 0x10c3,
    Nv12 = 0x410e,
});

coded_enum!(ChannelType {
    Snorm8 = 0x10d0,
    Snorm16 = 0x10d1,
    Unorm8 = 0x10d2,
    Unorm16 = 0x10d3,
    Unorm565 = 0x10d4,
    Unorm555 = 0x10d5,
    Unorm101010 = 0x10d6,
    Sint8 = 0x10d7,
    Sint16 = 0x10d8,
    Sint32 = 0x10d9,
    Uint8 = 0x10da,
    Uint16 = 0x10db,
    Uint32 = 0x10dc,
    Half = 0x10dd,
    Float = 0x10de,
    Unorm101010_2 = 0x10e0,
});

impl ChannelOrder {
    /// For each stored channel, its place in an RGBA colour.
    pub fn channels(self) -> &'static [usize] {
        use ChannelOrder::*;
        match self {
            R | Intensity | Luminance | Depth => &[0],
            Nv12 => &[1],
            A => &[3],
            Rg => &[0, 1],
            Ra | Rx => &[0, 3],
            Rgb | Srgb => &[0, 1, 2],
            Rgx => &[0, 1, 3],
            Rgba | Rgbx | Srgba | Srgbx => &[0, 1, 2, 3],
            Bgra | Sbgra => &[2, 1, 0, 3],
            Argb => &[3, 0, 1, 2],
            Abgr => &[3, 2, 1, 0],
        }
    }

    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Srgb | Self::Srgbx | Self::Srgba | Self::Sbgra)
    }
}

impl ChannelType {
    /// Bytes of one channel, or of the whole pixel for a packed type.
    pub fn size(self) -> usize {
        use ChannelType::*;
        match self {
            Snorm8 | Unorm8 | Sint8 | Uint8 => 1,
            Snorm16 | Unorm16 | Sint16 | Uint16 | Half | Unorm565 | Unorm555 => 2,
            Sint32 | Uint32 | Float | Unorm101010 | Unorm101010_2 => 4,
        }
    }

    pub fn is_packed(self) -> bool {
        matches!(self, Self::Unorm565 | Self::Unorm555 | Self::Unorm101010 | Self::Unorm101010_2)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    D1,
    D1Buffer,
    D1Array,
    D2,
    D2Array,
    D3,
}

impl ImageKind {
    /// Whether the image has a third axis: depth or layers.
    pub fn has_slices(self) -> bool {
        matches!(self, ImageKind::D1Array | ImageKind::D2Array | ImageKind::D3)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    pub order: ChannelOrder,
    pub channel_type: ChannelType,
}

impl ImageFormat {
    pub fn pixel_size(self) -> usize {
        self.channel_type.size() * if self.channel_type.is_packed() { 1 } else { self.order.channels().len() }
    }

    /// A box of pixels as bytes, rows and slices.
    pub fn extent(self, size: [usize; 3]) -> [usize; 3] {
        [size[0] * self.pixel_size(), size[1], size[2]]
    }

    /// Depth formats are for 2D images and their arrays only, and NV12 for 2D images.
    pub fn suits(self, kind: ImageKind) -> bool {
        match self.order {
            ChannelOrder::Depth => matches!(kind, ImageKind::D2 | ImageKind::D2Array),
            ChannelOrder::Nv12 => kind == ImageKind::D2,
            _ => true,
        }
    }

    /// Whether OpenCL defines this pair at all.
    pub fn is_valid(self) -> bool {
        use {ChannelOrder::*, ChannelType::*};
        match (self.order, self.channel_type) {
            (Rgb | Rgbx, ty) => matches!(ty, Unorm565 | Unorm555 | Unorm101010),
            (order, Unorm101010_2) => order == Rgba,
            (_, ty) if ty.is_packed() => false,
            (Intensity | Luminance, ty) => matches!(ty, Unorm8 | Unorm16 | Snorm8 | Snorm16 | Half | Float),
            (Nv12, ty) => ty == Unorm8,
            (Depth, ty) => matches!(ty, Unorm16 | Float),
            (Bgra | Argb | Abgr, ty) => ty.size() == 1,
            (order, ty) => !order.is_srgb() || ty == Unorm8,
        }
    }
}

/// A format that kernels can read, and what else they can do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatSupport {
    pub format: ImageFormat,
    pub write: bool,
    /// Both, through one `read_write` argument.
    pub read_write: bool,
}
