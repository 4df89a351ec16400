//! The part of the CUDA driver's interface that is used. Source: `cuda.h` of CUDA 12.9.

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;

use cruller_guest::Process;
use cruller_runtime::device::Failure;

/// Any of the driver's opaque pointers, a device address, or a texture or surface object.
pub type Handle = u64;
pub type DeviceId = i32;

#[repr(transparent)]
#[must_use]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Status(i32);

impl Status {
    pub const SUCCESS: Status = Status(0);
    const OUT_OF_MEMORY: Status = Status(2);
    const LAUNCH_OUT_OF_RESOURCES: Status = Status(701);
}

/// Each host thread has a stream of this name, so threads do not wait for each other's work.
pub const THREAD_STREAM: Handle = 2;
/// `CU_STREAM_NON_BLOCKING`: the stream does not wait for the default one.
pub const NON_BLOCKING: u32 = 1;
/// `CU_STREAM_CAPTURE_MODE_RELAXED`: other threads may go on using CUDA while a graph is captured.
pub const RELAXED_CAPTURE: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct CopySide {
    pub x_bytes: usize,
    pub y: usize,
    pub z: usize,
    pub level: usize,
    pub memory_type: u32,
    pub host: usize,
    pub device: Handle,
    pub array: Handle,
    pub reserved: usize,
    pub pitch: usize,
    /// Rows from one slice to the next.
    pub rows: usize,
}

/// `CU_MEM_ATTACH_GLOBAL`: any stream may use the managed memory.
pub const ATTACH_GLOBAL: u32 = 1;
/// `CU_MEMHOSTREGISTER_PORTABLE` and `CU_MEMHOSTREGISTER_DEVICEMAP`: kernels of every context reach the pinned pages.
pub const MAPPED_EVERYWHERE: u32 = 1 | 2;

pub const HOST_MEMORY: u32 = 1;
pub const DEVICE_MEMORY: u32 = 2;
pub const ARRAY_MEMORY: u32 = 3;

#[repr(C)]
pub struct Copy3d {
    pub from: CopySide,
    pub to: CopySide,
    pub extent: [usize; 3],
}

#[repr(C)]
pub struct ArrayDescriptor {
    pub size: [usize; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

/// The header's union, laid out as its largest use: a pitched 2D resource.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Resource {
    pub kind: u32,
    pub array_or_address: Handle,
    pub format: u32,
    pub channels: u32,
    /// The size in bytes of a linear resource; the width, height and pitch of a pitched one.
    pub shape: [usize; 3],
    pub reserved: [u64; 12],
}

#[repr(C)]
#[derive(Default)]
pub struct TextureDescriptor {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    /// Mipmap settings, the border colour and reserved words.
    pub zeros: [u32; 21],
}

macro_rules! functions {
    (
        $name:ident { $($(#[$doc:meta])* $other:ident: $kind:ty = $value:expr,)* }
        $($field:ident = $symbol:literal ($($param:ty),*);)*
    ) => {
        pub struct $name {
            $($(#[$doc])* pub $other: $kind,)*
            $(pub $field: unsafe extern "C" fn($($param),*) -> Status,)*
        }

        impl $name {
            fn bind(library: &libloading::Library) -> Option<$name> {
                Some($name {
                    $($other: $value(library),)*
                    // SAFETY: each type is the one that the header declares for its symbol.
                    $($field: *unsafe { library.get($symbol.to_bytes_with_nul()) }.ok()?,)*
                })
            }
        }
    };
}

functions! {
    Graphs {}
    begin_capture = c"cuStreamBeginCapture_v2"(Handle, u32);
    end_capture = c"cuStreamEndCapture"(Handle, &mut Handle);
    instantiate = c"cuGraphInstantiateWithFlags"(&mut Handle, Handle, u64);
    launch = c"cuGraphLaunch"(Handle, Handle);
    destroy = c"cuGraphDestroy"(Handle);
    destroy_instance = c"cuGraphExecDestroy"(Handle);
}

functions! {
    Cuda {
        /// The driver does not work in a forked child.
        opener: Process = |_| Process::current(),
        /// From CUDA 11.4 on.
        graphs: Option<Graphs> = Graphs::bind,
    }
    init = c"cuInit"(u32);
    error_string = c"cuGetErrorString"(Status, &mut *const c_char);
    device_get = c"cuDeviceGet"(&mut DeviceId, i32);
    device_name = c"cuDeviceGetName"(*mut u8, i32, DeviceId);
    device_uuid = c"cuDeviceGetUuid"(&mut [u8; 16], DeviceId);
    device_attribute = c"cuDeviceGetAttribute"(&mut i32, u32, DeviceId);
    device_memory = c"cuDeviceTotalMem_v2"(&mut usize, DeviceId);
    context_create = c"cuCtxCreate_v2"(&mut Handle, u32, DeviceId);
    context_destroy = c"cuCtxDestroy_v2"(Handle);
    context_push = c"cuCtxPushCurrent_v2"(Handle);
    context_pop = c"cuCtxPopCurrent_v2"(&mut Handle);
    stream_create = c"cuStreamCreate"(&mut Handle, u32);
    stream_destroy = c"cuStreamDestroy_v2"(Handle);
    stream_follow = c"cuStreamWaitEvent"(Handle, Handle, u32);
    stream_query = c"cuStreamQuery"(Handle);
    stream_wait = c"cuStreamSynchronize"(Handle);
    event_create = c"cuEventCreate"(&mut Handle, u32);
    event_record = c"cuEventRecord"(Handle, Handle);
    event_wait = c"cuEventSynchronize"(Handle);
    event_elapsed = c"cuEventElapsedTime"(&mut f32, Handle, Handle);
    event_destroy = c"cuEventDestroy_v2"(Handle);
    allocate = c"cuMemAlloc_v2"(&mut Handle, usize);
    allocate_managed = c"cuMemAllocManaged"(&mut Handle, usize, u32);
    free = c"cuMemFree_v2"(Handle);
    pin = c"cuMemHostRegister_v2"(Handle, usize, u32);
    pinned_flags = c"cuMemHostGetFlags"(&mut u32, Handle);
    unpin = c"cuMemHostUnregister"(Handle);
    copy = c"cuMemcpyAsync"(Handle, Handle, usize, Handle);
    fill = c"cuMemsetD32Async"(Handle, u32, usize, Handle);
    copy_3d = c"cuMemcpy3DAsync_v2"(&Copy3d, Handle);
    array_create = c"cuArray3DCreate_v2"(&mut Handle, &ArrayDescriptor);
    array_destroy = c"cuArrayDestroy"(Handle);
    texture_create = c"cuTexObjectCreate"(&mut Handle, &Resource, &TextureDescriptor, *const c_void);
    texture_destroy = c"cuTexObjectDestroy"(Handle);
    surface_create = c"cuSurfObjectCreate"(&mut Handle, &Resource);
    surface_destroy = c"cuSurfObjectDestroy"(Handle);
    module_load = c"cuModuleLoadDataEx"(&mut Handle, *const c_char, u32, *mut u32, *mut usize);
    module_unload = c"cuModuleUnload"(Handle);
    module_function = c"cuModuleGetFunction"(&mut Handle, Handle, *const c_char);
    function_attribute = c"cuFuncGetAttribute"(&mut i32, u32, Handle);
    function_set_attribute = c"cuFuncSetAttribute"(Handle, u32, i32);
    launch = c"cuLaunchKernel"(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *const *const u8, *const c_void);
}

pub fn load() -> Option<&'static Cuda> {
    static DRIVER: OnceLock<Option<(libloading::Library, Cuda)>> = OnceLock::new();
    let open = || {
        // SAFETY: the driver's initialisers are meant to run on loading, and it is never unloaded.
        let library = unsafe { libloading::Library::new("libcuda.so.1") }.ok()?;
        let cuda = Cuda::bind(&library)?;
        // SAFETY: it takes only flags, which must be 0.
        (unsafe { (cuda.init)(0) } == Status::SUCCESS).then_some((library, cuda))
    };
    DRIVER.get_or_init(open).as_ref().map(|(_, cuda)| cuda)
}

impl Cuda {
    pub fn check(&self, status: Status) -> Result<(), Failure> {
        let reason = || {
            let mut text = std::ptr::null();
            // SAFETY: on success the driver points `text` at a constant C string.
            let known =
                unsafe { ((self.error_string)(status, &mut text) == Status::SUCCESS).then(|| CStr::from_ptr(text)) };
            format!("CUDA error {}: {}", status.0, known.unwrap_or(c"unknown").to_string_lossy())
        };
        match status {
            Status::SUCCESS => Ok(()),
            Status::OUT_OF_MEMORY => Err(Failure::OutOfDeviceMemory),
            Status::LAUNCH_OUT_OF_RESOURCES => Err(Failure::OutOfResources(reason())),
            _ => Err(Failure::Fault(reason())),
        }
    }

    /// What a call writes through its first parameter.
    pub fn get<T: Default>(&self, call: impl FnOnce(&mut T) -> Status) -> Result<T, Failure> {
        let mut value = T::default();
        self.check(call(&mut value)).map(|()| value)
    }

    pub fn device(&self, ordinal: i32) -> Option<DeviceId> {
        // SAFETY: an ordinal past the last device is an error, not undefined.
        self.get(|id| unsafe { (self.device_get)(id, ordinal) }).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structures_have_the_sizes_of_the_headers() {
        let sizes =
            [size_of::<Copy3d>(), size_of::<ArrayDescriptor>(), size_of::<Resource>(), size_of::<TextureDescriptor>()];
        assert_eq!(sizes, [200, 40, 144, 104]);
    }
}
