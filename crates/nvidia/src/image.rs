//! Images, as CUDA arrays or over buffers, with their texture and surface objects.

use std::any::Any;
use std::sync::Arc;

use cruller_ir::ImageProperty;
use cruller_ptx::ImageField;
use cruller_runtime::HostMemory;
use cruller_runtime::device::{
    Addressing, ChannelOrder, ChannelType, DeviceImage, Failure, Filter, ImageFormat, ImageKind, ImageShape,
    ImageStorage, Layout, Region, SamplerMode,
};
use parking_lot::Mutex;

use crate::buffer::{Buffer, Rows, without_repeats};
use crate::context::{Context, Object};
use crate::cuda::{
    ARRAY_MEMORY, ArrayDescriptor, Copy3d, CopySide, Cuda, Handle, Resource, THREAD_STREAM, TextureDescriptor,
};
use crate::formats::channel;

const LAYERED: u32 = 1;
const SURFACE_ACCESS: u32 = 2;
const LINEAR_RESOURCE: u32 = 2;
const PITCHED_RESOURCE: u32 = 3;
const READ_AS_INTEGER: u32 = 1;
const NORMALISED_COORDINATES: u32 = 2;

#[derive(Clone)]
enum Pixels {
    Array { surface: Arc<Object>, array: Arc<Object> },
    InBuffer(ImageStorage),
}

pub struct Image {
    context: Arc<Context>,
    shape: ImageShape,
    /// Made when first needed, one for each way of sampling.
    textures: Mutex<Vec<(SamplerMode, Object)>>,
    pixels: Pixels,
}

impl Image {
    pub fn new(context: &Arc<Context>, shape: ImageShape, storage: Option<ImageStorage>) -> Result<Image, Failure> {
        let pixels = match storage {
            Some(storage) => Pixels::InBuffer(storage),
            None => allocate_array(context, shape)?,
        };
        Ok(Image { context: context.clone(), shape, textures: Mutex::default(), pixels })
    }

    pub fn of(image: &dyn DeviceImage) -> &Image {
        (image as &dyn Any).downcast_ref().expect("a device is only handed its own images")
    }

    pub fn property(&self, property: ImageProperty) -> u64 {
        let ImageShape { format, size, .. } = self.shape;
        match property {
            ImageProperty::Width => size[0] as u64,
            ImageProperty::Height => size[1] as u64,
            ImageProperty::Depth | ImageProperty::ArraySize => size[2] as u64,
            ImageProperty::ChannelOrder => format.order.code().into(),
            ImageProperty::ChannelDataType => format.channel_type.code().into(),
        }
    }

    /// `sampler` is the mode that the field names, if it names one.
    pub fn field(&self, field: ImageField, sampler: Option<SamplerMode>) -> Result<u64, Failure> {
        const FETCH: SamplerMode =
            SamplerMode { normalized: false, addressing: Addressing::Clamp, filter: Filter::Nearest };
        let (format, channel) = (self.shape.format, channel(self.shape.format));
        Ok(match (field, &self.pixels) {
            (ImageField::Texture(_), _) => self.texture(sampler.unwrap_or(FETCH))?,
            (ImageField::Storage, Pixels::Array { surface, .. }) => surface.handle,
            (ImageField::Storage, Pixels::InBuffer(_)) => self.resource().array_or_address,
            (ImageField::Pitch, Pixels::Array { .. }) => 0,
            (ImageField::Pitch, Pixels::InBuffer(storage)) => storage.layout.row_pitch.max(1) as u64,
            (ImageField::PixelBytes, _) => format.pixel_size() as u64,
            (ImageField::ChannelBits, _) => 8 * format.channel_type.size() as u64,
            (ImageField::IsBgra, _) => (format.order == ChannelOrder::Bgra).into(),
            (ImageField::HasAlpha, _) => (format.order.channels().len() == 4).into(),
            (ImageField::Scale, _) => if channel.is_normalised { channel.range.1 as f32 } else { 0.0 }.to_bits().into(),
            (ImageField::Lowest, _) => (channel.range.0 as u32).into(),
            (ImageField::Highest, _) => channel.range.1.into(),
        })
    }

    fn resource(&self) -> Resource {
        let ImageShape { kind, format, size } = self.shape;
        let storage = match &self.pixels {
            Pixels::Array { array, .. } => return Resource { array_or_address: array.handle, ..Resource::default() },
            Pixels::InBuffer(storage) => storage,
        };
        let (kind, shape) = match kind {
            ImageKind::D1Buffer => (LINEAR_RESOURCE, [size[0] * format.pixel_size(), 0, 0]),
            _ => (PITCHED_RESOURCE, [size[0], size[1], storage.layout.row_pitch]),
        };
        let array_or_address = Buffer::of(&*storage.buffer).memory.handle + storage.layout.offset as Handle;
        let channels = format.order.channels().len() as u32;
        Resource {
            kind,
            array_or_address,
            format: channel(format).array_format,
            channels,
            shape,
            ..Resource::default()
        }
    }

    fn texture(&self, mode: SamplerMode) -> Result<Handle, Failure> {
        let mut textures = self.textures.lock();
        if let Some((_, texture)) = textures.iter().find(|(known, _)| *known == mode) {
            return Ok(texture.handle);
        }
        let channel = channel(self.shape.format);
        let is_integer =
            !channel.is_normalised && !matches!(self.shape.format.channel_type, ChannelType::Half | ChannelType::Float);
        let address_mode = match mode.addressing {
            Addressing::Repeat => 0,
            Addressing::None | Addressing::ClampToEdge => 1,
            Addressing::MirroredRepeat => 2,
            Addressing::Clamp => 3,
        };
        let descriptor = TextureDescriptor {
            address_modes: [address_mode; 3],
            filter: (mode.filter == Filter::Linear && !is_integer).into(),
            flags: if is_integer { READ_AS_INTEGER } else { 0 }
                | if mode.arrives_normalized() { NORMALISED_COORDINATES } else { 0 },
            ..TextureDescriptor::default()
        };
        // SAFETY: the resource's memory is this image's, which outlives its textures; no view is given.
        let make = |cuda: &Cuda, texture: &mut Handle| unsafe {
            (cuda.texture_create)(texture, &self.resource(), &descriptor, std::ptr::null())
        };
        let texture = self.context.create(make, |cuda| cuda.texture_destroy)?;
        let handle = texture.handle;
        textures.push((mode, texture));
        Ok(handle)
    }

    fn transfer(&self, region: Region, host: &HostMemory, layout: Layout, to_host: bool) -> Result<(), Failure> {
        let ([x_bytes, y, first], extent) =
            (self.shape.format.extent(region.origin), self.shape.format.extent(region.size));
        let (rows, array) = (Rows::on_host(host, layout, extent), self.resource().array_or_address);
        let copy_slice = |cuda: &Cuda, z: usize| {
            let inside = CopySide { x_bytes, y, z: first + z, memory_type: ARRAY_MEMORY, array, ..CopySide::default() };
            let (from, to) = if to_host { (inside, rows.side(z, extent)) } else { (rows.side(z, extent), inside) };
            // SAFETY: `Rows` checked the host's side, the driver checks the array's, and `run` waits for the copy.
            cuda.check(unsafe {
                (cuda.copy_3d)(&Copy3d { from, to, extent: [extent[0], extent[1], 1] }, THREAD_STREAM)
            })
        };
        self.context.run(|cuda| (0..extent[2]).try_for_each(|z| copy_slice(cuda, z)))
    }
}

fn allocate_array(
    context: &Arc<Context>,
    ImageShape { kind, format, size: [width, height, depth] }: ImageShape,
) -> Result<Pixels, Failure> {
    let (size, flags) = match kind {
        ImageKind::D1 | ImageKind::D1Buffer => ([width, 0, 0], 0),
        ImageKind::D1Array => ([width, 0, depth], LAYERED),
        ImageKind::D2 => ([width, height, 0], 0),
        ImageKind::D2Array => ([width, height, depth], LAYERED),
        ImageKind::D3 => ([width, height, depth], 0),
    };
    let channels = format.order.channels().len() as u32;
    let descriptor =
        ArrayDescriptor { size, format: channel(format).array_format, channels, flags: flags | SURFACE_ACCESS };
    // SAFETY: the driver only reads the descriptor.
    let array =
        context.create(|cuda, array| unsafe { (cuda.array_create)(array, &descriptor) }, |cuda| cuda.array_destroy)?;
    let resource = Resource { array_or_address: array.handle, ..Resource::default() };
    // SAFETY: the array was just made, and is dropped after the surface.
    let surface = context
        .create(|cuda, surface| unsafe { (cuda.surface_create)(surface, &resource) }, |cuda| cuda.surface_destroy)?;
    Ok(Pixels::Array { surface: Arc::new(surface), array: Arc::new(array) })
}

impl DeviceImage for Image {
    fn read(&self, region: Region, to: &HostMemory, to_layout: Layout) -> Result<(), Failure> {
        self.transfer(region, to, to_layout, true)
    }

    fn write(&self, region: Region, from: &HostMemory, from_layout: Layout) -> Result<(), Failure> {
        let (from, from_layout) = without_repeats(from, from_layout, self.shape.format.extent(region.size))?;
        self.transfer(region, &from, from_layout, false)
    }

    /// A view may only change the order of channels, which the generated code applies.
    fn view(&self, format: ImageFormat) -> Result<Arc<dyn DeviceImage>, Failure> {
        let shape = ImageShape { format, ..self.shape };
        Ok(Arc::new(Image {
            context: self.context.clone(),
            shape,
            textures: Mutex::default(),
            pixels: self.pixels.clone(),
        }))
    }
}
