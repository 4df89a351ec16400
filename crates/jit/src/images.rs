//! Images and samplers: the parts of their states that code is specialised on, and the parts that it reads.

use cruller_hw::message::{Bti, Message};
use cruller_hw::state::{Format, Numeric, SamplerState, SurfaceKind, Swizzle, Tiling};
use cruller_hw::{Gen, Model};

use cruller_eu::dispatch::{Dispatch, Surface};
use cruller_eu::program::Program;

/// The images and samplers that a program's messages name.
#[derive(Default)]
pub struct Named {
    images: Vec<Bti>,
    samplers: Vec<u8>,
    /// Only where one of them may stand for all memory.
    buffers: Vec<Bti>,
}

impl Named {
    pub fn in_program(model: Model, program: &Program) -> Named {
        let mut named = Named::default();
        for message in program.code.iter().filter_map(|instruction| instruction.message) {
            if let Message::Sample { surface, .. }
            | Message::Typed { surface, .. }
            | Message::TypedAtomic { surface, .. }
            | Message::MediaBlock { surface, .. } = message
            {
                named.images.push(surface);
            }
            if let Message::Sample { sampler, .. } = message {
                named.samplers.push(sampler);
            }
            if let Message::Untyped { space, .. }
            | Message::Scattered { space, .. }
            | Message::Atomic { space, .. }
            | Message::Block { space, .. } = message
                && !model.has_wide_addresses()
            {
                named.buffers.push(space.bti());
            }
        }
        named.images.sort_unstable();
        named.images.dedup();
        named.samplers.sort_unstable();
        named.samplers.dedup();
        named.buffers.sort_unstable();
        named.buffers.dedup();
        named
    }

    /// The forms of those that generated code can handle.
    pub fn forms(&self, dispatch: &Dispatch) -> Forms {
        let image = |&bti: &Bti| Some((bti, ImageForm::of(dispatch.surface(bti).ok()?)?));
        let sampler = |&index: &u8| {
            let state = dispatch.sampler(dispatch.descriptor.samplers, index).ok()?.state;
            Some((index, SamplerState { border_color: 0, ..state }))
        };
        let is_all_memory = |&bti: &Bti| dispatch.surface(bti).is_ok_and(|surface| surface.state.is_all_memory());
        Forms {
            all_memory: self.buffers.iter().copied().filter(is_all_memory).collect(),
            images: self.images.iter().filter_map(image).collect(),
            samplers: self.samplers.iter().filter_map(sampler).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Forms {
    /// The buffers whose offsets are flat addresses.
    pub all_memory: Vec<Bti>,
    pub images: Vec<(Bti, ImageForm)>,
    pub samplers: Vec<(u8, SamplerState)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageForm {
    pub kind: SurfaceKind,
    /// How many coordinates are positions, and how many there are with an array's index.
    pub dimensions: usize,
    pub coordinates: usize,
    pub format: Format,
    pub tiling: Tiling,
    pub swizzle: Swizzle,
    pub mipmapped: bool,
    pub leaks_border_alpha: bool,
}

impl ImageForm {
    fn of(surface: &Surface) -> Option<ImageForm> {
        let (state, dimensions) = (&surface.state, surface.dimensions());
        let info = state.format.info();
        let plain_format = info.bytes.is_power_of_two()
            && info.channels.iter().flatten().all(|channel| match info.numeric {
                Numeric::Float => matches!(channel.bits, 16 | 32),
                Numeric::Uint | Numeric::Sint => true,
                _ => channel.bits <= 16,
            });
        let plain_kind = !matches!(state.kind, SurfaceKind::Null | SurfaceKind::Cube);
        (plain_format && plain_kind && state.first_level == 0 && surface.swizzled_bits == 0).then(|| ImageForm {
            kind: state.kind,
            dimensions,
            coordinates: (dimensions + usize::from(state.array)).min(3),
            format: state.format,
            tiling: state.tiling,
            swizzle: state.swizzle,
            mipmapped: state.levels != 0,
            leaks_border_alpha: surface.leaks_border_alpha,
        })
    }
}

/// An image's shape, in the context.
#[repr(C)]
pub struct Geometry {
    pub extent: [u32; 3],
    pub pitch: u32,
    /// The row at which a planar image's colours start.
    pub chroma_row: u32,
    /// Where a media block's coordinates count from: in texels, then in rows.
    pub corner: [u32; 2],
    /// Where the first slice starts, and how far each lies from the last: in texels, then in rows.
    pub origin: [u32; 2],
    pub slice_step: [u32; 2],
}

impl Geometry {
    pub fn of(surface: &Surface, generation: Gen) -> Geometry {
        let state = &surface.state;
        let (across, down) = state.slice_step(generation);
        let start = |offset: u32, step: u32| offset.wrapping_add(state.first_slice.wrapping_mul(step));
        let origin = [start(state.x_offset, across), start(state.y_offset, down)];
        Geometry {
            extent: surface.extent(),
            pitch: state.pitch,
            chroma_row: state.chroma_row,
            corner: [state.x_offset, state.y_offset],
            origin,
            slice_step: [across, down],
        }
    }
}
