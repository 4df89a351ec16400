//! The version of OpenCL and the extensions that are offered.

use cruller_runtime::device::{ChannelOrder, Device};
use opencl_sys::{cl_version, make_version};

use crate::ffi::Info;
use crate::roots;

pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.1 Cruller ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: cl_version = make_version(3, 1, 0);

/// A target's other features are extensions.
pub const FEATURE_PREFIX: &str = "__opencl_c_";
pub const EXTERNAL_MEMORY: &str = "cl_khr_external_memory";

/// The extensions that the runtime gives every device.
const EXTENSIONS: &[&str] = &[
    "cl_khr_icd",
    "cl_khr_command_buffer",
    "cl_khr_command_buffer_mutable_dispatch",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_expect_assume",
    "cl_khr_extended_versioning",
    "cl_khr_gl_sharing",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
    "cl_intel_accelerator",
    "cl_intel_motion_estimation",
];

/// Those that are not 1.0.0. Programs check the exact version of a provisional extension.
const VERSIONS: &[(&str, cl_version)] = &[
    ("cl_ext_buffer_device_address", make_version(1, 0, 2)),
    ("cl_intel_unified_shared_memory", make_version(1, 2, 0)),
    ("cl_khr_integer_dot_product", make_version(2, 0, 0)),
    ("cl_khr_command_buffer", make_version(0, 9, 8)),
    ("cl_khr_command_buffer_mutable_dispatch", make_version(0, 9, 5)),
];

pub fn extensions(device: &dyn Device) -> impl Iterator<Item = &str> {
    let (info, target) = (device.info(), &device.machine().target);
    let has_nv12 = info.images.formats.iter().any(|support| support.format.order == ChannelOrder::Nv12);
    let imports = device.importer().is_some();
    let optional = [
        (info.images.pitch_alignment != 0, "cl_khr_image2d_from_buffer"),
        (has_nv12, "cl_intel_planar_yuv"),
        (info.unified_allocations, "cl_intel_unified_shared_memory"),
        (info.unified_allocations, "cl_ext_buffer_device_address"),
        (imports, "cl_intel_va_api_media_sharing"),
        (imports, EXTERNAL_MEMORY),
        (imports, "cl_khr_external_memory_dma_buf"),
        (info.topology.is_some(), "cl_intel_device_attribute_query"),
    ];
    let optional = optional.into_iter().filter_map(|(is_offered, name)| is_offered.then_some(name));
    let own = EXTENSIONS.iter().copied().chain(optional).filter(|name| !target.has(name));
    target.features.iter().map(String::as_str).filter(|name| !name.starts_with(FEATURE_PREFIX)).chain(own)
}

/// Those that every device has.
pub fn common_extensions() -> Vec<&'static str> {
    let mut common = roots::devices().next().map_or_else(|| EXTENSIONS.to_vec(), |first| extensions(first).collect());
    common.retain(|&name| roots::devices().all(|device| extensions(device).any(|offered| offered == name)));
    common
}

/// Extensions as a list of `cl_name_version`.
pub fn with_versions<'a>(extensions: impl IntoIterator<Item = &'a str>) -> Info {
    let version = |name| VERSIONS.iter().find(|&&(other, _)| other == name).map_or(make_version(1, 0, 0), |row| row.1);
    Info::list(extensions.into_iter().map(|name| Info::named(name, version(name))))
}
