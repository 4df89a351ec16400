//! OpenCL's codes for the kinds and formats of images.

use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat, ImageKind};
use cruller_runtime::{Error, Result};
use opencl_sys::*;

const IMAGE_TYPES: [(cl_mem_object_type, ImageKind); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageKind::D1),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageKind::D1Buffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageKind::D1Array),
    (CL_MEM_OBJECT_IMAGE2D, ImageKind::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageKind::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, ImageKind::D3),
];

pub fn kind_of(image_type: cl_mem_object_type) -> Option<ImageKind> {
    IMAGE_TYPES.iter().find(|row| row.0 == image_type).map(|row| row.1)
}

pub fn type_of(kind: ImageKind) -> cl_mem_object_type {
    IMAGE_TYPES.iter().find(|row| row.1 == kind).expect("every kind has a row").0
}

pub fn known_format(format: cl_image_format) -> Result<ImageFormat> {
    let known =
        ChannelOrder::from_code(format.image_channel_order).zip(ChannelType::from_code(format.image_channel_data_type));
    let known = known.map(|(order, channel_type)| ImageFormat { order, channel_type });
    known.filter(|format| format.is_valid()).ok_or(Error::InvalidImageFormat)
}
