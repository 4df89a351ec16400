//! Images: their layout in memory, their surface states, and copies to and from the host.

use std::any::Any;
use std::sync::Arc;

use cruller_debug::Contents;
use cruller_hw::Gen;
use cruller_hw::abi::ImageProperty;
use cruller_hw::i915::swizzle;
use cruller_hw::state::{Format, SurfaceKind, SurfaceState, Tiling};
use cruller_runtime::HostMemory;
use cruller_runtime::device::{
    DeviceBuffer, DeviceImage, Failure, ForeignImage, ImageFormat, ImageKind, ImageShape, ImageStorage, Layout, Region,
};

use crate::buffer::Buffer;
use crate::formats;
use crate::gpu::{Gpu, MAX_SURFACE};
use crate::transport::{Foreign, Object};

/// The sampler fetches whole cache lines, and the next one after a linear surface's last.
const CACHE_LINE: u32 = 64;

const MAX_PITCH: usize = 256 << 10;

#[derive(Clone)]
pub(crate) struct Image {
    buffer: Arc<dyn DeviceBuffer>,
    /// Its address is the offset into the buffer.
    pub state: SurfaceState,
    pub shape: ImageShape,
    generation: Gen,
    /// As in [`Foreign`].
    swizzle: u64,
    /// Under `cruller check`, one byte that says whether anything has written the image.
    pub contents: Option<Arc<Contents>>,
}

impl Image {
    pub fn new(gpu: &Gpu, shape: &ImageShape, storage: Option<ImageStorage>) -> Result<Image, Failure> {
        let generation = gpu.part.generation();
        // A buffer may be larger than a surface, but an image may not.
        let [row, rows, slices] = shape.format.extent(shape.size);
        let pitch = storage.as_ref().map_or(row, |storage| storage.layout.row_pitch.max(row));
        if pitch.saturating_mul(rows).saturating_mul(slices) as u64 > MAX_SURFACE {
            return Err(Failure::OutOfDeviceMemory);
        }
        let Some(storage) = storage else {
            let is_flat = matches!(shape.kind, ImageKind::D1 | ImageKind::D1Array);
            let tiling = if gpu.capabilities.tiles_images && !is_flat { Tiling::Y } else { Tiling::Linear };
            let state = lay_out(generation, shape, formats::surface_format(shape.format)?, tiling);
            let buffer = Arc::new(gpu.allocate_buffer(padded_size(generation, &state))?);
            return Ok(Image { buffer, state, shape: *shape, generation, swizzle: 0, contents: None });
        };
        Buffer::of(&*storage.buffer).contents.iter().for_each(|contents| contents.abandon());
        let mut state = lay_out(generation, shape, formats::surface_format(shape.format)?, Tiling::Linear);
        state.address = storage.layout.offset as u64;
        if shape.kind == ImageKind::D2 {
            let pitch = storage.layout.row_pitch;
            if pitch > MAX_PITCH {
                return Err(Failure::OutOfResources(format!("a row pitch of {pitch} bytes is more than {MAX_PITCH}")));
            }
            state.pitch = pitch as u32;
        }
        if state.format == Format::Planar420 {
            state.chroma_row = state.height;
        }
        Ok(Image { buffer: storage.buffer, state, shape: *shape, generation, swizzle: 0, contents: None })
    }

    /// A 2D image that is known to fit in its dma-buf.
    pub fn foreign(gpu: &Gpu, shape: &ImageShape, at: &ForeignImage<'_>, foreign: Foreign) -> Result<Image, Failure> {
        let Foreign { object, tiling, swizzle } = foreign;
        let buffer = Arc::new(Buffer { size: object.host.len(), object, contents: None });
        let layout = Layout { offset: at.offset, row_pitch: at.row_pitch, slice_pitch: 0 };
        let linear = Image::new(gpu, shape, Some(ImageStorage { buffer, layout }))?;
        Ok(Image { state: SurfaceState { tiling, ..linear.state }, swizzle, ..linear })
    }

    pub fn of(image: &dyn DeviceImage) -> &Image {
        (image as &dyn Any).downcast_ref().expect("the runtime hands a device only its own images")
    }

    pub fn object(&self) -> &Arc<Object> {
        &Buffer::of(&*self.buffer).object
    }

    pub fn property(&self, property: ImageProperty) -> u64 {
        match property {
            ImageProperty::Width => self.shape.size[0] as u64,
            ImageProperty::Height => self.shape.size[1] as u64,
            ImageProperty::Depth | ImageProperty::ArraySize => self.shape.size[2] as u64,
            ImageProperty::ChannelOrder => self.shape.format.order.code().into(),
            ImageProperty::ChannelDataType => self.shape.format.channel_type.code().into(),
        }
    }

    /// Calls `copy` for each run of adjacent bytes, with its offsets in the object and in `layout`, and its length.
    fn transfer(
        &self,
        region: Region,
        layout: Layout,
        mut copy: impl FnMut(usize, usize, usize),
    ) -> Result<(), Failure> {
        let (whole, texel) = (0..self.object().host.len(), self.state.format.bytes());
        let [left, top, front] = region.origin.map(|origin| origin as u32);
        let [width, height, depth] = region.size.map(|size| size as u32);
        self.buffer.sync_to_host(whole.clone())?;
        for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
            let mut x = 0;
            while x < width {
                let column = (left + x) * texel;
                let unswizzled = if self.swizzle == 0 { u32::MAX } else { CACHE_LINE - column % CACHE_LINE };
                let count = (self.state.tiling.run(column).min(unswizzled) / texel).min(width - x);
                let inside =
                    self.state.address + self.state.texel_offset(self.generation, left + x, top + y, front + z);
                let outside = layout.row(y as usize, z as usize) + (x * texel) as usize;
                copy(swizzle::apply(self.swizzle, inside) as usize, outside, (count * texel) as usize);
                x += count;
            }
        }
        self.buffer.sync_to_device(whole)
    }
}

impl DeviceImage for Image {
    fn read(&self, region: Region, to: &HostMemory, to_layout: Layout) -> Result<(), Failure> {
        let pixels = &self.object().host;
        self.transfer(region, to_layout, |inside, outside, len| to.copy_from(outside, pixels, inside, len))
    }

    fn write(&self, region: Region, from: &HostMemory, from_layout: Layout) -> Result<(), Failure> {
        let pixels = &self.object().host;
        self.contents.iter().for_each(|contents| contents.abandon());
        self.transfer(region, from_layout, |inside, outside, len| pixels.copy_from(inside, from, outside, len))
    }

    fn view(&self, format: ImageFormat) -> Result<Arc<dyn DeviceImage>, Failure> {
        let state = SurfaceState { format: formats::surface_format(format)?, ..self.state };
        Ok(Arc::new(Image { state, shape: ImageShape { format, ..self.shape }, ..self.clone() }))
    }
}

fn lay_out(generation: Gen, shape: &ImageShape, format: Format, tiling: Tiling) -> SurfaceState {
    let [width, height, depth] = shape.size.map(|size| size as u32);
    let (kind, array) = match shape.kind {
        ImageKind::D1Buffer => return SurfaceState::buffer(format, 0, width.into()),
        ImageKind::D1 => (SurfaceKind::Image1d, false),
        ImageKind::D1Array => (SurfaceKind::Image1d, true),
        ImageKind::D2 => (SurfaceKind::Image2d, false),
        ImageKind::D2Array => (SurfaceKind::Image2d, true),
        ImageKind::D3 => (SurfaceKind::Image3d, false),
    };
    let blank = SurfaceState::new(kind, format);
    let slice_pitch = match kind {
        SurfaceKind::Image1d if generation.packs_1d_arrays() => width.next_multiple_of(64),
        SurfaceKind::Image3d if generation.aligns_3d_slices_to_tiles() && tiling != Tiling::Linear => {
            height.next_multiple_of(tiling.tile().1)
        }
        _ => height.next_multiple_of(blank.vertical_alignment.rows()),
    };
    let pitch = (width * format.bytes()).next_multiple_of(tiling.tile().0.max(CACHE_LINE));
    SurfaceState {
        array,
        tiling,
        width,
        height,
        depth,
        view_slices: depth,
        pitch,
        slice_pitch,
        compact_slices: true,
        ..blank
    }
}

/// The bytes that the GPU may touch.
fn padded_size(generation: Gen, state: &SurfaceState) -> usize {
    let (texel, slices) = (state.format.bytes() as usize, state.depth as usize);
    let size = match state.slice_step(generation) {
        (across, 0) => across as usize * slices * texel,
        (_, down) => (down as usize * slices).next_multiple_of(state.tiling.tile().1 as usize) * state.pitch as usize,
    };
    size + CACHE_LINE as usize
}
