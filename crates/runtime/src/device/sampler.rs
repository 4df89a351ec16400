//! How an image is sampled.

/// Each value is that of its `CLK_ADDRESS_` constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    None = 0,
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

/// Each value is that of its `CLK_FILTER_` constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    Nearest = 0x10,
    Linear = 0x20,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SamplerMode {
    pub normalized: bool,
    pub addressing: Addressing,
    pub filter: Filter,
}

impl SamplerMode {
    /// Reads a literal sampler's `CLK_` bits.
    pub fn from_bits(bits: u16) -> SamplerMode {
        let modes = [Addressing::ClampToEdge, Addressing::Clamp, Addressing::Repeat, Addressing::MirroredRepeat];
        SamplerMode {
            normalized: bits & 1 != 0,
            addressing: modes.into_iter().find(|&mode| mode as u16 == bits & 0xe).unwrap_or(Addressing::None),
            filter: if bits & Filter::Linear as u16 != 0 { Filter::Linear } else { Filter::Nearest },
        }
    }

    /// Whether the sampler itself gets normalised coordinates. Kernels make them for a mode that repeats.
    pub fn arrives_normalized(self) -> bool {
        self.normalized || matches!(self.addressing, Addressing::Repeat | Addressing::MirroredRepeat)
    }

    pub fn bits(self) -> u16 {
        u16::from(self.normalized) | self.addressing as u16 | self.filter as u16
    }
}
