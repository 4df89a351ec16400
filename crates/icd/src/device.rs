//! Device queries.

use std::ffi::CStr;

use cruller_compiler::{BUILD, spirv_offered};
use cruller_ir::Target;
use cruller_runtime::device::{Device, DeviceInfo, DeviceKind, ImageLimits, Topology};
use cruller_runtime::{BASE_ALIGNMENT, Error, PRINTF_BUFFER_SIZE, QueueFlags, require, timestamp};
use opencl_sys::*;

use crate::ffi::{Handle, Info, Out, reply, status};
use crate::offered::{self, FEATURE_PREFIX, extensions, with_versions};
use crate::roots::{RootDevice, device_type, platform};
use crate::sharing::external;
use crate::{built_in, command_buffer, device_queue, pipe, unified};

const SPIRV_VERSIONS: [(u32, u32); 7] = [(1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6)];
const LANGUAGE_VERSIONS: [(u32, u32); 6] = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)];
/// What OpenCL C 2.0 demands and not every device has.
const VERSION_2_FEATURES: [&str; 4] = [
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_pipes",
    "__opencl_c_device_enqueue",
    "__opencl_c_read_write_images",
];

/// Its own name has a small letter, which a pattern may not.
const PACKED_DOT_PRODUCT_ACCELERATION: cl_device_info =
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR;

// From `cl_ext_float_atomics`, which `opencl-sys` lacks.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
/// Loads and stores, sums, and minima and maxima: in global memory, and from bit 16 on in local memory.
const EVERY_FLOAT_ATOMIC: cl_bitfield = 0b111 << 16 | 0b111;

#[unsafe(no_mangle)]
pub extern "C" fn clGetDeviceInfo(
    device: Handle<RootDevice>,
    name: cl_device_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let device = device.device()?;
        let (info, target) = (device.info(), &device.machine().target);
        identity(&*device, name)
            .or_else(|| execution(info, target, name))
            .or_else(|| memory(info, name))
            .or_else(|| unified::capabilities(info, name))
            .or_else(|| images(&info.images, name))
            .or_else(|| language(&*device, name))
            .or_else(|| arithmetic(target, name))
            .or_else(|| topology(info.topology?, name))
            .or_else(|| command_buffer::device_info(target, name))
            .or_else(|| pipe::device_info(&*device, name))
            .or_else(|| device_queue::device_info(&*device, name))
            .or_else(|| built_in::device_info(name))
            .or_else(|| external::device_info(&*device, name))
            .or_else(|| not_offered(name))
            .ok_or(Error::InvalidValue)
    })
}

fn identity(device: &dyn Device, name: cl_device_info) -> Option<Info> {
    let info = device.info();
    Some(match name {
        CL_DEVICE_TYPE => device_type(device).into(),
        CL_DEVICE_NAME => info.name.as_str().into(),
        CL_DEVICE_VENDOR => info.vendor.as_str().into(),
        CL_DEVICE_VENDOR_ID => info.vendor_id.into(),
        CL_DEVICE_PLATFORM => platform().into(),
        CL_DEVICE_PROFILE => offered::PROFILE.into(),
        CL_DEVICE_VERSION => offered::VERSION.into(),
        CL_DEVICE_NUMERIC_VERSION => offered::NUMERIC_VERSION.into(),
        CL_DRIVER_VERSION => env!("CARGO_PKG_VERSION").into(),
        // The form that the query demands, naming no version: Cruller has not been submitted for conformance.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => true.into(),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true.into(),
        CL_DEVICE_REFERENCE_COUNT => 1u32.into(),
        CL_DEVICE_UUID_KHR => Info::list(info.uuid),
        // The build's name ends in the digits of its hash.
        CL_DRIVER_UUID_KHR => Info::list(BUILD.bytes().skip(BUILD.len() - CL_UUID_SIZE_KHR)),
        // Locally unique ids belong to Windows.
        CL_DEVICE_LUID_VALID_KHR => false.into(),
        CL_DEVICE_LUID_KHR => Info::list([0u8; CL_LUID_SIZE_KHR]),
        CL_DEVICE_NODE_MASK_KHR => 0u32.into(),
        _ => return None,
    })
}

/// oneDNN, and so OpenVINO, gives up on an Intel GPU that does not answer these.
fn topology(topology: Topology, name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_IP_VERSION_INTEL => make_version(topology.version.0, topology.version.1, 0).into(),
        CL_DEVICE_ID_INTEL => topology.pci_id.into(),
        CL_DEVICE_NUM_SLICES_INTEL => topology.slices.into(),
        CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL => topology.subslices_per_slice.into(),
        CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL => topology.eus_per_subslice.into(),
        CL_DEVICE_NUM_THREADS_PER_EU_INTEL => topology.threads_per_eu.into(),
        // Dot products and systolic arrays came with later generations.
        CL_DEVICE_FEATURE_CAPABILITIES_INTEL => 0u64.into(),
        _ => return None,
    })
}

fn execution(info: &DeviceInfo, target: &Target, name: cl_device_info) -> Option<Info> {
    let sub_groups = target.has("__opencl_c_subgroups");
    let narrowest = target.sub_group_sizes.iter().min().filter(|_| sub_groups);
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => info.compute_units.into(),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => info.clock_mhz.into(),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => info.timer_resolution_ns.into(),
        CL_DEVICE_ADDRESS_BITS => target.pointer_bits.into(),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Info::list(info.max_work_item_sizes),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => info.max_work_group_size.into(),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => (target.usual_sub_group_size as usize).into(),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => true.into(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => narrowest
            .map_or(0, |&size| (info.max_work_group_size as u32).div_ceil(size).min(target.most_sub_groups))
            .into(),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => target.has("cl_khr_subgroups").into(),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if target.has("cl_intel_required_subgroup_size") => {
            Info::list(target.sub_group_sizes.iter().map(|&size| size as usize))
        }
        CL_DEVICE_MAX_PARAMETER_SIZE => info.max_parameter_size.into(),
        CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL.into(),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => QueueFlags::all().bits().into(),
        CL_DEVICE_PRINTF_BUFFER_SIZE => PRINTF_BUFFER_SIZE.into(),
        _ => return None,
    })
}

fn memory(info: &DeviceInfo, name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_GLOBAL_MEM_SIZE => info.global_memory_size.into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => info.max_allocation.into(),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => info.max_constant_buffer_size.into(),
        // Any pointer argument may be `constant`.
        CL_DEVICE_MAX_CONSTANT_ARGS => (info.max_parameter_size as u32 / 8).into(),
        // A CPU's local memory is ordinary memory, so programs that know it save copying their tables there.
        CL_DEVICE_LOCAL_MEM_TYPE if info.kind == DeviceKind::Cpu => CL_GLOBAL.into(),
        CL_DEVICE_LOCAL_MEM_TYPE => CL_LOCAL.into(),
        CL_DEVICE_LOCAL_MEM_SIZE => info.local_memory_size.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => info.cache_size.into(),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => info.cache_line_size.into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => (BASE_ALIGNMENT.max(info.images.offset_alignment) as u32 * 8).into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => (BASE_ALIGNMENT as u32).into(),
        CL_DEVICE_HOST_UNIFIED_MEMORY => info.unified_memory.into(),
        CL_DEVICE_SVM_CAPABILITIES => bits(&[(info.shared_virtual_memory, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)]),
        // 0 means the natural alignment of the type.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
        _ => return None,
    })
}

fn images(limits: &ImageLimits, name: cl_device_info) -> Option<Info> {
    let read_write = limits.formats.iter().any(|support| support.read_write);
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => (!limits.formats.is_empty()).into(),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_PLANAR_YUV_MAX_WIDTH_INTEL => limits.max_2d[0].into(),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => limits.max_2d[1].into(),
        CL_DEVICE_PLANAR_YUV_MAX_HEIGHT_INTEL => limits.max_planar_height.into(),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => limits.max_3d[0].into(),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => limits.max_3d[1].into(),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => limits.max_3d[2].into(),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => limits.max_array_size.into(),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => limits.max_buffer_size.into(),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT => limits.pitch_alignment.into(),
        CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => limits.base_alignment.into(),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => limits.max_read_args.into(),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => limits.max_write_args.into(),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => (if read_write { limits.max_write_args } else { 0 }).into(),
        CL_DEVICE_MAX_SAMPLERS => limits.max_samplers.into(),
        _ => return None,
    })
}

fn language(device: &dyn Device, name: cl_device_info) -> Option<Info> {
    let (info, target) = (device.info(), &device.machine().target);
    let versions = |name, all: &[(u32, u32)]| {
        Info::list(all.iter().map(|&(major, minor)| Info::named(name, make_version(major, minor, 0))))
    };
    // The newest version that takes all that older ones do.
    let newest = if VERSION_2_FEATURES.iter().all(|feature| target.has(feature)) { (2, 0) } else { (1, 2) };
    let offered: Vec<_> =
        LANGUAGE_VERSIONS.into_iter().filter(|&version| version <= newest || version.0 == 3).collect();
    let features = target.features.iter().filter(|name| name.starts_with(FEATURE_PREFIX));
    let atomics = |least| {
        bits(&[
            (true, least | CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP),
            (target.has("__opencl_c_atomic_order_acq_rel"), CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
            (target.has("__opencl_c_atomic_order_seq_cst"), CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
            (target.has("__opencl_c_atomic_scope_device"), CL_DEVICE_ATOMIC_SCOPE_DEVICE),
            (target.has("__opencl_c_atomic_scope_all_devices"), CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
        ])
    };
    Some(match name {
        CL_DEVICE_EXTENSIONS => extensions(device).collect::<Vec<_>>().join(" ").as_str().into(),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => with_versions(extensions(device)),
        CL_DEVICE_OPENCL_C_VERSION => format!("OpenCL C {}.{} ", newest.0, newest.1).as_str().into(),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => make_version(newest.0, newest.1, 0).into(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => versions("OpenCL C", &offered),
        CL_DEVICE_OPENCL_C_FEATURES => Info::list(features.map(|name| Info::named(name, make_version(3, 0, 0)))),
        CL_DEVICE_IL_VERSION => {
            SPIRV_VERSIONS.map(|(major, minor)| format!("SPIR-V_{major}.{minor}")).join(" ").as_str().into()
        }
        CL_DEVICE_ILS_WITH_VERSION => versions("SPIR-V", &SPIRV_VERSIONS),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR => addresses(spirv_offered::INSTRUCTION_SETS.iter().copied()),
        CL_DEVICE_SPIRV_EXTENSIONS_KHR => addresses(spirv_offered::extensions(target)),
        CL_DEVICE_SPIRV_CAPABILITIES_KHR => Info::list(spirv_offered::capabilities(target)),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => atomics(0),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => atomics(CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => target.has("__opencl_c_generic_address_space").into(),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            target.has("__opencl_c_work_group_collective_functions").into()
        }
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            let offered = target.has("__opencl_c_program_scope_global_variables");
            (if offered { info.max_constant_buffer_size.min(16 << 20) as usize } else { 0 }).into()
        }
        _ => return None,
    })
}

/// An array of `const char *`.
fn addresses(names: impl Iterator<Item = &'static CStr>) -> Info {
    Info::list(names.map(|name| name.as_ptr().expose_provenance()))
}

fn arithmetic(target: &Target, name: cl_device_info) -> Option<Info> {
    let basic = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN | CL_FP_FMA;
    let (halves, doubles) = (target.has("cl_khr_fp16"), target.has("cl_khr_fp64"));
    Some(match name {
        CL_DEVICE_SINGLE_FP_CONFIG => {
            bits(&[(true, basic | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT), (target.float_denormals, CL_FP_DENORM)])
        }
        CL_DEVICE_HALF_FP_CONFIG => bits(&[(halves, basic | CL_FP_DENORM)]),
        CL_DEVICE_DOUBLE_FP_CONFIG => {
            bits(&[(doubles, basic | CL_FP_DENORM | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF)])
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => u32::from(halves).into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => u32::from(doubles).into(),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(target, 16),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(target, 32),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(target, 64),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => (CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR
            | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR)
            .into(),
        // None of the six forms is faster than its products and sums written out.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR | PACKED_DOT_PRODUCT_ACCELERATION => {
            Info::list([false; 6])
        }
        // Work-items are the SIMD lanes, so vector types gain nothing in arithmetic.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => 1u32.into(),
        _ => return None,
    })
}

/// A float of this many bits has every atomic operation, or none.
fn float_atomics(target: &Target, width: u32) -> Info {
    bits(&[(target.has(&format!("__opencl_c_ext_fp{width}_global_atomic_add")), EVERY_FLOAT_ATOMIC)])
}

/// Partitioning.
fn not_offered(name: cl_device_info) -> Option<Info> {
    Some(match name {
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => false.into(),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => 0u32.into(),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => 0u64.into(),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => 0usize.into(),
        _ => return None,
    })
}

/// A bit field of the flags that are offered.
fn bits(flags: &[(bool, cl_bitfield)]) -> Info {
    flags.iter().filter(|(offered, _)| *offered).fold(0, |all, (_, flag)| all | flag).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainDevice(device: Handle<RootDevice>) -> cl_int {
    status(|| device.get().map(drop))
}

/// Root devices are not counted.
#[unsafe(no_mangle)]
pub extern "C" fn clReleaseDevice(device: Handle<RootDevice>) -> cl_int {
    clRetainDevice(device)
}

/// Profiling times are kept on the host's clock, so the two timers are one.
#[unsafe(no_mangle)]
pub extern "C" fn clGetDeviceAndHostTimer(
    device: Handle<RootDevice>,
    on_device: Out<u64>,
    on_host: Out<u64>,
) -> cl_int {
    status(|| {
        device.get()?;
        require(!on_device.is_null() && !on_host.is_null(), Error::InvalidValue)?;
        let now = timestamp();
        on_device.set(now);
        on_host.set(now);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetHostTimer(device: Handle<RootDevice>, on_host: Out<u64>) -> cl_int {
    clGetDeviceAndHostTimer(device, on_host, on_host)
}
