//! The three functions of libva that sharing needs, loaded on first use.
//!
//! Sources: libva's `va.h` and `va_drmcommon.h`.

use std::ffi::c_int;
use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::LazyLock;

use libloading::Library;

pub type SurfaceId = u32;

const SUCCESS: c_int = 0;
const MEMORY_TYPE_DRM_PRIME_2: u32 = 0x4000_0000;
const EXPORT_READ_WRITE_AS_SEPARATE_LAYERS: u32 = 0x3 | 0x4;

/// `VADRMPRIMESurfaceDescriptor`.
#[repr(C)]
#[derive(Default)]
struct Descriptor {
    fourcc: [u8; 4],
    size: [u32; 2],
    object_count: u32,
    objects: [DescribedObject; 4],
    layer_count: u32,
    layers: [Layer; 4],
}

#[repr(C)]
#[derive(Default)]
struct DescribedObject {
    descriptor: c_int,
    size: u32,
    modifier: u64,
}

#[repr(C)]
#[derive(Default)]
struct Layer {
    drm_format: [u8; 4],
    plane_count: u32,
    objects: [u32; 4],
    offsets: [u32; 4],
    pitches: [u32; 4],
}

struct Functions {
    is_valid: unsafe extern "C" fn(usize) -> c_int,
    sync: unsafe extern "C" fn(usize, SurfaceId) -> c_int,
    export: unsafe extern "C" fn(usize, SurfaceId, u32, u32, *mut Descriptor) -> c_int,
    _library: Library,
}

static FUNCTIONS: LazyLock<Option<Functions>> = LazyLock::new(|| {
    // SAFETY: an application that has a display has loaded libva already, and these are the functions' C signatures.
    unsafe {
        let library = Library::new("libva.so.2").ok()?;
        Some(Functions {
            is_valid: *library.get(b"vaDisplayIsValid").ok()?,
            sync: *library.get(b"vaSyncSurface").ok()?,
            export: *library.get(b"vaExportSurfaceHandle").ok()?,
            _library: library,
        })
    }
});

/// A `VADisplay` that libva accepts.
#[derive(Clone, Copy)]
pub struct Display(usize, &'static Functions);

/// One plane of a surface, as a dma-buf.
pub struct Plane {
    /// The format and size of the whole surface.
    pub fourcc: [u8; 4],
    pub surface_size: [u32; 2],
    pub drm_format: [u8; 4],
    pub descriptor: OwnedFd,
    pub modifier: u64,
    pub offset: u32,
    pub pitch: u32,
}

impl Display {
    /// `address` comes from the application, which promises that it is null or a display that outlives its use.
    pub fn new(address: usize) -> Option<Display> {
        let functions = FUNCTIONS.as_ref().filter(|_| address != 0)?;
        // SAFETY: the application's promise.
        (unsafe { (functions.is_valid)(address) } != 0).then_some(Display(address, functions))
    }

    /// Waits for VA-API's work on a surface.
    pub fn sync(self, surface: SurfaceId) -> Option<()> {
        // SAFETY: the display is valid, and the driver checks the id.
        (unsafe { (self.1.sync)(self.0, surface) } == SUCCESS).then_some(())
    }

    /// The planes of a surface, in order.
    pub fn export(self, surface: SurfaceId) -> Option<Vec<Plane>> {
        let mut described = Descriptor::default();
        let (memory_type, flags) = (MEMORY_TYPE_DRM_PRIME_2, EXPORT_READ_WRITE_AS_SEPARATE_LAYERS);
        // SAFETY: as above, and this memory type fills in a `VADRMPRIMESurfaceDescriptor`.
        if unsafe { (self.1.export)(self.0, surface, memory_type, flags, &raw mut described) } != SUCCESS {
            return None;
        }
        let objects = described.objects.iter().take(described.object_count as usize);
        // SAFETY: an export hands over one open descriptor for each object.
        let objects: Vec<_> =
            objects.map(|object| (unsafe { OwnedFd::from_raw_fd(object.descriptor) }, object.modifier)).collect();
        let plane = |layer: &Layer| {
            let (descriptor, modifier) = objects.get(layer.objects[0] as usize)?;
            Some(Plane {
                fourcc: described.fourcc,
                surface_size: described.size,
                drm_format: layer.drm_format,
                descriptor: descriptor.try_clone().ok()?,
                modifier: *modifier,
                offset: layer.offsets[0],
                pitch: layer.pitches[0],
            })
        };
        described.layers.iter().take(described.layer_count as usize).map(plane).collect()
    }
}
