//! Reading, writing and measuring images.

use cruller_ir::{ImageDim, ImageProperty, Op as Ir, Type, Value, Values};
use smallvec::smallvec;
use spirv::Op;

use super::body::Body;
use super::emitter::Emitter;
use super::operand::{Computation, Computed, Operand};
use crate::binary::Words;
use crate::clk::{FIRST_ORDER, FIRST_TYPE};
use crate::error::{Result, bail, ensure};
use crate::read::ty::{Kind, Sign, Ty, TypeData};

fn dim_of(image: &Operand) -> Result<ImageDim> {
    let Kind::Image { dim, .. } = image.ty.kind else { bail!("an image is needed") };
    Ok(dim)
}

/// How many lanes OpenCL C gives an image's texels.
fn texel_lanes(image: &Operand) -> u8 {
    if let Kind::Image { depth: true, .. } = image.ty.kind { 1 } else { 4 }
}

/// The end of the name of the built-in for this texel. Signed and unsigned texels are the same 32 bits.
fn suffix(texel: &Ty) -> Result<&'static str> {
    Ok(match texel.lanes()?.0 {
        Type::F32 => "f",
        Type::F16 => "h",
        _ => "i",
    })
}

/// The first `lanes` lanes of a vector. If it has fewer, its last is repeated.
fn with_lanes(vector: &Operand, lanes: usize) -> Result<Operand> {
    let (ty, _) = vector.ty.lanes()?;
    let values = (0..lanes).map(|lane| vector.values[lane.min(vector.values.len() - 1)]).collect();
    Ok(Operand { ty: TypeData::number(ty, lanes as u8), values })
}

/// OpenCL C's coordinates have 1, 2 or 4 lanes, and SPIR-V's at least as many as are used.
fn coordinates(image: &Operand, given: &Operand) -> Result<Operand> {
    let used = dim_of(image)?.coordinates();
    ensure!(given.values.len() >= used, "a coordinate is missing");
    with_lanes(given, used.next_power_of_two())
}

pub fn compute(body: &mut Body, Computation { op, ty, mut words, .. }: Computation) -> Computed {
    Ok(Some(match op {
        Op::ImageRead | Op::ImageFetch => {
            let [image, at] = body.operands(&mut words)?;
            read(&mut body.emit, &image, None, &at, ty)?
        }
        Op::ImageSampleExplicitLod => {
            let [pair, at] = body.operands(&mut words)?;
            let Kind::SampledImage(image) = &pair.ty.kind else { bail!("a sampled image is needed") };
            let image = Operand { ty: image.clone(), values: smallvec![pair.values[0]] };
            let sampler = Operand { ty: TypeData::sampler(), values: smallvec![pair.values[1]] };
            read(&mut body.emit, &image, Some(&sampler), &at, ty)?
        }
        Op::ImageQuerySize | Op::ImageQuerySizeLod => {
            let [image] = body.operands(&mut words)?;
            let extents = extents(dim_of(&image)?).iter();
            extents.map(|&extent| query(&mut body.emit, &image, extent, ty)).collect::<Result<_>>()?
        }
        // No image has mipmaps or several samples.
        Op::ImageQueryLevels | Op::ImageQuerySamples => smallvec![body.emit.ir.constant(ty.lanes()?.0, 1)],
        Op::ImageQueryOrder | Op::ImageQueryFormat => {
            let [image] = body.operands(&mut words)?;
            let property =
                if op == Op::ImageQueryOrder { ImageProperty::ChannelOrder } else { ImageProperty::ChannelDataType };
            smallvec![query(&mut body.emit, &image, property, ty)?]
        }
        _ => return Ok(None),
    }))
}

fn extents(dim: ImageDim) -> &'static [ImageProperty] {
    use ImageProperty::{ArraySize, Depth, Height, Width};
    match dim {
        ImageDim::D1 | ImageDim::D1Buffer => &[Width],
        ImageDim::D1Array => &[Width, ArraySize],
        ImageDim::D2 => &[Width, Height],
        ImageDim::D2Array => &[Width, Height, ArraySize],
        ImageDim::D3 => &[Width, Height, Depth],
    }
}

fn query(emit: &mut Emitter, image: &Operand, property: ImageProperty, ty: &Ty) -> Result<Value> {
    dim_of(image)?;
    let first = match property {
        ImageProperty::ChannelOrder => FIRST_ORDER,
        ImageProperty::ChannelDataType => FIRST_TYPE,
        _ => 0,
    };
    let answer = emit.ir.typed(Ir::ImageQuery(property), &image.values, Type::I32);
    let from_zero = emit.ir.op_const(Ir::Sub, answer, first);
    emit.zext_or_trunc(from_zero, ty.lanes()?.0)
}

fn read(emit: &mut Emitter, image: &Operand, sampler: Option<&Operand>, at: &Operand, ty: &Ty) -> Result<Values> {
    let at = coordinates(image, at)?;
    let args: Vec<_> = [image].into_iter().chain(sampler).chain([&at]).map(|arg| (arg, Sign::Signed)).collect();
    let (channel, lanes) = ty.lanes()?;
    let texel = TypeData::number(channel, texel_lanes(image));
    let values = emit.builtin(&format!("read_image{}", suffix(ty)?), &args, Some(&texel))?;
    Ok(with_lanes(&Operand { ty: texel, values }, lanes.into())?.values)
}

pub fn write(body: &mut Body, mut words: Words) -> Result<()> {
    let [image, at, texel] = body.operands(&mut words)?;
    let (at, texel) = (coordinates(&image, &at)?, with_lanes(&texel, texel_lanes(&image).into())?);
    let args = [&image, &at, &texel].map(|arg| (arg, Sign::Signed));
    body.emit.builtin(&format!("write_image{}", suffix(&texel.ty)?), &args, None).map(drop)
}
