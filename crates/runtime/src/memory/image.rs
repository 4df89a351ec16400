//! Creating images.

use std::sync::Arc;

use super::{Image, ImageDescription, Memory, MemoryFlags, Storage, planar};
use crate::device::{
    ChannelOrder, DeviceImage, DeviceInfo, Failure, FormatSupport, ImageFormat, ImageKind, ImageLimits, ImageShape,
    ImageStorage, Layout, Region,
};
use crate::per_device::{DeviceIndex, PerDevice};
use crate::{Context, Error, HostMemory, Result, ensure, require};

impl Memory {
    /// `host` holds the bytes that [`ImageDescription::layout`] counts, to copy or to use as `flags` say.
    pub fn image(
        context: &Arc<Context>,
        flags: MemoryFlags,
        description: ImageDescription,
        host: Option<HostMemory>,
    ) -> Result<Arc<Memory>> {
        let (given, _) = description.layout()?;
        let ImageDescription { shape, row_pitch, slice_pitch, parent } = description;
        check_size(context, shape)?;
        let flags = match &parent {
            Some(parent) => flags.within(parent.flags)?,
            None => flags,
        };
        check_format(context, shape, flags)?;
        let memory = if let Some(parent) = parent {
            require(host.is_none(), Error::InvalidHostPointer)?;
            require(Arc::ptr_eq(&parent.context, context) && parent.pipe.is_none(), Error::InvalidImageDescriptor)?;
            over_parent(&parent, flags, shape, given)?
        } else {
            flags.check_host_pointer(host.as_ref())?;
            let pitched = row_pitch != 0 || slice_pitch != 0 && shape.kind.has_slices();
            require(shape.kind != ImageKind::D1Buffer && (host.is_some() || !pitched), Error::InvalidImageDescriptor)?;
            let create = if shape.format.order == ChannelOrder::Nv12 { planar::create } else { with_own_storage };
            create(context, flags, shape, host, given)?
        };
        let home = context.first_to_pass(|info| memory.image_support_on(info).map(drop))?;
        memory.device_image(home).map_err(|failure| context.report(failure))?;
        Ok(Arc::new(memory))
    }

    /// What one device can do with this image.
    pub(crate) fn image_support_on(&self, info: &DeviceInfo) -> Result<FormatSupport> {
        self.storage.check_on(info)?;
        require(self.start.is_multiple_of(info.images.offset_alignment), Error::MisalignedSubBuffer)?;
        info.images.support_for(self.image.as_ref().ok_or(Error::InvalidMemory)?.shape)
    }

    pub(super) fn with_image(self, shape: ImageShape, layout: Layout) -> Memory {
        let views = PerDevice::new(self.context.devices().len());
        Memory { image: Some(Image { shape, layout, views }), ..self }
    }

    pub(crate) fn device_image(&self, device: DeviceIndex) -> Result<&Arc<dyn DeviceImage>, Failure> {
        let Image { shape, layout, views } = self.image.as_ref().expect("only an image is used as one");
        if self.parent.is_none() && !self.storage.is_linear() {
            return self.storage.image(device);
        }
        views.get_or_make(device, || {
            if !self.storage.is_linear() {
                return self.storage.image(device)?.view(shape.format);
            }
            let layout = Layout { offset: self.start, ..*layout };
            let storage = ImageStorage { buffer: self.storage.buffer(device)?.clone(), layout };
            self.context.devices()[device].create_image(shape, Some(storage))
        })
    }
}

pub(super) fn check_size(context: &Context, shape: ImageShape) -> Result<()> {
    let [width, height, depth] = shape.size;
    let too_large = || Error::InvalidImageSize.because(format!("{width}x{height}x{depth} passes the device's limit"));
    context.first_to_pass(|info| ensure(info.images.allow_size(shape), too_large)).map(drop)
}

/// With the default flags any readable format will do: kernels are checked when the image is set as an argument.
pub(super) fn check_format(context: &Context, shape: ImageShape, flags: MemoryFlags) -> Result<()> {
    let support = context.format_support(shape.format).ok_or(Error::ImageFormatNotSupported)?;
    require(
        shape.format.suits(shape.kind) && (support.write || flags.kernels_read() || !flags.kernels_write()),
        Error::ImageFormatNotSupported,
    )
}

fn with_own_storage(
    context: &Arc<Context>,
    flags: MemoryFlags,
    shape: ImageShape,
    host: Option<HostMemory>,
    given: Layout,
) -> Result<Memory> {
    let packed = Layout::packed(0, shape.format.extent(shape.size));
    let filled = || {
        let (storage, home) = Storage::pixels(context, shape)?;
        let image = storage.image(home)?;
        if let Some(host) = &host {
            image.write(Region { origin: [0; 3], size: shape.size }, host, given)?;
        }
        Ok(storage)
    };
    let storage = filled().map_err(|error| match error {
        Error::Device(failure) => context.report(failure),
        other => other,
    })?;
    let layout = if flags.uses_host() { given } else { packed };
    let memory = Memory::new(context, flags, layout.slice_pitch * shape.size[2], storage);
    Ok(Memory { host: host.filter(|_| flags.uses_host()), ..memory }.with_image(shape, layout))
}

fn over_parent(parent: &Arc<Memory>, flags: MemoryFlags, shape: ImageShape, layout: Layout) -> Result<Memory> {
    require(shape.format.order != ChannelOrder::Nv12, Error::ImageFormatNotSupported)?;
    if let Some(image) = &parent.image {
        let same_shape =
            shape.kind == ImageKind::D2 && image.shape.kind == shape.kind && image.shape.size == shape.size;
        require(same_shape, Error::InvalidImageDescriptor)?;
        require(same_storage(shape.format, image.shape.format), Error::InvalidImageFormat)?;
        return Ok(parent.child(flags, 0, parent.size).with_image(shape, image.layout));
    }
    require(matches!(shape.kind, ImageKind::D1Buffer | ImageKind::D2), Error::InvalidImageDescriptor)?;
    require(layout.slice_pitch <= parent.size, Error::InvalidImageDescriptor)?;
    if shape.kind == ImageKind::D2 {
        let aligned = |bytes: usize, pixels: u32| bytes.is_multiple_of(pixels as usize * shape.format.pixel_size());
        let base = parent.host.as_ref().map_or(0, HostMemory::address);
        let suits = |limits: &ImageLimits| {
            aligned(layout.row_pitch, limits.pitch_alignment) && aligned(base, limits.base_alignment)
        };
        let suits_all = parent.context.devices().iter().all(|device| suits(&device.info().images));
        require(suits_all, Error::InvalidImageFormat)?;
    }
    Ok(parent.child(flags, 0, layout.slice_pitch).with_image(shape, layout))
}

/// Whether an image of one format may be made from an image of the other.
fn same_storage(a: ImageFormat, b: ImageFormat) -> bool {
    let plain = |order| match order {
        ChannelOrder::Srgb => ChannelOrder::Rgb,
        ChannelOrder::Srgbx => ChannelOrder::Rgbx,
        ChannelOrder::Srgba => ChannelOrder::Rgba,
        ChannelOrder::Sbgra => ChannelOrder::Bgra,
        ChannelOrder::Depth => ChannelOrder::R,
        other => other,
    };
    a.channel_type == b.channel_type && plain(a.order) == plain(b.order)
}
