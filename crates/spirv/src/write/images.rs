//! Images and samplers.

use cruller_ir::{ImageAccess, ImageDim, SourceType, Type};
use spirv::{AccessQualifier, Capability, Dim, ImageFormat, ImageOperands, Op};

use super::call::{Call, NO_RESULT};
use super::code::Code;
use super::sections::Sections;
use crate::binary::Id;
use crate::clk::{FIRST_ORDER, FIRST_TYPE, sampler_operands};

pub fn handle_type(out: &mut Sections, handle: SourceType) -> Id {
    out.enable(Capability::ImageBasic);
    let SourceType::Image { dim, access, depth } = handle else { return out.ty(Op::TypeSampler, &[]) };
    let (shape, capability) = match dim {
        ImageDim::D1 | ImageDim::D1Array => (Dim::Dim1D, Capability::Sampled1D),
        ImageDim::D1Buffer => (Dim::DimBuffer, Capability::SampledBuffer),
        ImageDim::D2 | ImageDim::D2Array => (Dim::Dim2D, Capability::ImageBasic),
        ImageDim::D3 => (Dim::Dim3D, Capability::ImageBasic),
    };
    out.enable(capability);
    let access = match access {
        ImageAccess::Read => AccessQualifier::ReadOnly,
        ImageAccess::Write => AccessQualifier::WriteOnly,
        ImageAccess::ReadWrite => {
            out.enable(Capability::ImageReadWrite);
            AccessQualifier::ReadWrite
        }
    };
    let (void, is_array) = (out.bundle(&[]), matches!(dim, ImageDim::D1Array | ImageDim::D2Array));
    // It has one sample, and whether it goes with a sampler is only known at run time.
    let operands =
        [void, shape as u32, depth.into(), is_array.into(), 0, 0, ImageFormat::Unknown as u32, access as u32];
    out.ty(Op::TypeImage, &operands)
}

/// A constant handle: a sampler's `CLK_` bits, or an image on a path where it has no value.
pub fn literal(out: &mut Sections, handle: SourceType, bits: u64) -> Id {
    let (ty, bits) = (handle_type(out, handle), bits as u32);
    if handle != SourceType::Sampler {
        return out.value(Op::Undef, ty, &[]);
    }
    out.enable(Capability::LiteralSampler);
    out.value(Op::ConstantSampler, ty, &sampler_operands(bits))
}

#[derive(Clone, Copy)]
pub enum ImageCall {
    Read,
    Write,
    /// The size along an axis.
    Size(u32),
    Layers,
    /// The instruction, and the `CLK_` number of what it calls 0.
    Format(Op, u64),
}

impl ImageCall {
    pub fn named(name: &str) -> Option<ImageCall> {
        Some(match name {
            "read_imagef" | "read_imageh" | "read_imagei" | "read_imageui" => ImageCall::Read,
            "write_imagef" | "write_imageh" | "write_imagei" | "write_imageui" => ImageCall::Write,
            "get_image_width" => ImageCall::Size(0),
            "get_image_height" => ImageCall::Size(1),
            "get_image_depth" => ImageCall::Size(2),
            "get_image_array_size" => ImageCall::Layers,
            "get_image_channel_order" => ImageCall::Format(Op::ImageQueryOrder, FIRST_ORDER),
            "get_image_channel_data_type" => ImageCall::Format(Op::ImageQueryFormat, FIRST_TYPE),
            _ => return None,
        })
    }

    pub fn write(self, code: &mut Code, call: Call) -> Id {
        let SourceType::Image { dim, .. } = call.params[0] else { unreachable!("these built-ins take an image first") };
        match self {
            ImageCall::Read if call.params[1] == SourceType::Sampler => sample(code, call),
            ImageCall::Read => {
                let texel = code.out.bundle(call.results);
                code.compute(Op::ImageRead, texel, call.args)
            }
            ImageCall::Write => {
                code.act(Op::ImageWrite, call.args);
                NO_RESULT
            }
            ImageCall::Size(axis) => size(code, call, dim, axis),
            ImageCall::Layers => size(code, call, dim, dim.coordinates() as u32 - 1),
            ImageCall::Format(op, first) => {
                let code_in_spirv = code.scalar(op, Type::I32, call.args);
                code.with_constant(Op::IAdd, Type::I32, code_in_spirv, first)
            }
        }
    }
}

/// The instruction gives four channels, even for a depth.
fn sample(code: &mut Code, Call { params, args, results, .. }: Call) -> Id {
    let image = handle_type(code.out, params[0]);
    let pair = code.out.ty(Op::TypeSampledImage, &[image]);
    let pair = code.compute(Op::SampledImage, pair, &args[..2]);
    let (channels, level) = (code.out.number(results[0], 4), code.out.constant(Type::F32, 0));
    let texel = code.compute(Op::ImageSampleExplicitLod, channels, &[pair, args[2], ImageOperands::LOD.bits(), level]);
    if let &[depth] = results { code.scalar(Op::CompositeExtract, depth, &[texel, 0]) } else { texel }
}

fn size(code: &mut Code, Call { args, results, .. }: Call, dim: ImageDim, axis: u32) -> Id {
    let (ty, level) = (code.out.number(Type::I32, dim.coordinates()), code.out.int(0));
    let size = match dim {
        ImageDim::D1Buffer => code.compute(Op::ImageQuerySize, ty, args),
        ImageDim::D1 => code.compute(Op::ImageQuerySizeLod, ty, &[args[0], level]),
        _ => {
            let sizes = code.compute(Op::ImageQuerySizeLod, ty, &[args[0], level]);
            code.scalar(Op::CompositeExtract, Type::I32, &[sizes, axis])
        }
    };
    code.resize(size, Type::I32, results[0])
}
