//! The kinds of image, and what can be asked about one.

use crate::named_enum::named_enum;

named_enum! {
    ImageDim { D1 = "1d", D1Buffer = "1d_buffer", D1Array = "1d_array", D2 = "2d", D2Array = "2d_array", D3 = "3d", }
}

impl ImageDim {
    /// How many coordinates name a texel. An array's layer comes last.
    pub fn coordinates(self) -> usize {
        match self {
            ImageDim::D1 | ImageDim::D1Buffer => 1,
            ImageDim::D1Array | ImageDim::D2 => 2,
            ImageDim::D2Array | ImageDim::D3 => 3,
        }
    }
}

named_enum! {
    /// The order and the data type are OpenCL's `CL_` numbers.
    ImageProperty {
        Width = "width", Height = "height", Depth = "depth", ArraySize = "array_size",
        ChannelOrder = "channel_order", ChannelDataType = "channel_data_type",
    }
}

named_enum! {
    ImageAccess { Read = "read_only", Write = "write_only", ReadWrite = "read_write", }
}
