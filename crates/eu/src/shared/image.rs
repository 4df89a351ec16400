//! Texels of a surface, as the sampler and typed messages find them.

use cruller_hw::Gen;
use cruller_hw::i915::swizzle;
use cruller_hw::state::{Format, SurfaceKind};

use crate::dispatch::Surface;

impl Surface {
    /// The size along each coordinate of a message. An array's length follows the image's own dimensions.
    pub fn extent(&self) -> [u32; 3] {
        let state = &self.state;
        match state.kind {
            SurfaceKind::Null => [0; 3],
            SurfaceKind::Buffer | SurfaceKind::StructuredBuffer => [state.buffer_elements() as u32, 1, 1],
            SurfaceKind::Image1d => [state.width, state.depth, 1],
            SurfaceKind::Image2d | SurfaceKind::Image3d | SurfaceKind::Cube => [state.width, state.height, state.depth],
        }
    }

    /// How many coordinates are positions in the image.
    pub fn dimensions(&self) -> usize {
        match self.state.kind {
            SurfaceKind::Image3d => 3,
            SurfaceKind::Image2d | SurfaceKind::Cube => 2,
            _ => 1,
        }
    }

    /// The offset of a texel, if it is inside. Coordinates that the surface does not have are ignored.
    pub(super) fn locate(&self, generation: Gen, mut coordinates: [u32; 3]) -> Option<u64> {
        let used = (self.dimensions() + usize::from(self.state.array)).min(3);
        coordinates[used..].fill(0);
        let [x, y, z] = coordinates;
        let (y, slice) = if self.state.kind == SurfaceKind::Image1d { (0, y) } else { (y, z) };
        let inside = coordinates.iter().zip(self.extent()).all(|(&coordinate, size)| coordinate < size);
        inside.then(|| swizzle::apply(self.swizzled_bits, self.state.texel_offset(generation, x, y, slice)))
    }

    /// The channels of a texel, before the swizzle, if it is inside.
    pub(super) fn texel(&self, generation: Gen, coordinates: [u32; 3]) -> Option<[u32; 4]> {
        let format = self.state.format;
        let mut texel = self.unpack_at(format, self.locate(generation, coordinates)?);
        if format == Format::Planar420 {
            let [x, y, _] = coordinates;
            let offset = self.state.tiling.offset(self.state.pitch, x & !1, self.state.chroma_row + y / 2);
            [texel[2], texel[0], _, _] = self.unpack_at(Format::R8G8Unorm, swizzle::apply(self.swizzled_bits, offset));
        }
        Some(texel)
    }

    fn unpack_at(&self, format: Format, offset: u64) -> [u32; 4] {
        let mut bytes = [0; 16];
        self.span.read(offset, &mut bytes[..format.bytes() as usize]);
        format.unpack(&bytes)
    }

    /// What is read outside the image. Channels that the format lacks keep their usual values.
    pub(super) fn border(&self, color: [u32; 4]) -> [u32; 4] {
        if self.state.kind == SurfaceKind::Null {
            return [0; 4];
        }
        let format = self.state.format;
        let defaults = [0, 0, 0, if self.leaks_border_alpha { color[3] } else { format.one() }];
        std::array::from_fn(
            |index| if format.info().channels[index].is_some() { color[index] } else { defaults[index] },
        )
    }

    pub(super) fn swizzled(&self, texel: [u32; 4]) -> [u32; 4] {
        self.state.swizzle.apply(texel, self.state.format.one())
    }
}
