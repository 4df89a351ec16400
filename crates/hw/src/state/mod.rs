//! The states that commands and messages point at, and the layout of texels in memory.
//!
//! Bit positions are from Mesa's `genxml/gen{7,75,8,9}.xml`.

mod descriptor;
mod format;
mod sampler;
mod surface;
mod texel;
mod tiling;

pub use descriptor::{InterfaceDescriptor, LocalMemorySize};
pub use format::{Channel, Format, FormatInfo, Numeric};
pub use sampler::{AddressMode, BorderColor, Filter, SamplerState};
pub use surface::{ChannelSelect, HorizontalAlignment, SurfaceKind, SurfaceState, Swizzle, VerticalAlignment};
pub use tiling::Tiling;
