//! Reading, writing and measuring images.

use cruller_ir::{ImageDim, ImageProperty, Op as Ir, Type, Value, Values};
use smallvec::smallvec;
use spirv::Op;

use super::{Body, Computation, Computed, Operand};
use crate::binary::Words;
use crate::clk::{FIRST_ORDER, FIRST_TYPE};
use crate::types::{Kind, Ty, TypeData};
use crate::{Result, bail, ensure};

fn shape_of(image: &Operand) -> Result<(ImageDim, bool)> {
    let Kind::Image { dim, depth, .. } = image.ty.kind else { bail!("an image is needed") };
    Ok((dim, depth))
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
    let used = shape_of(image)?.0.coordinates();
    ensure!(given.values.len() >= used, "a coordinate is missing");
    with_lanes(given, used.next_power_of_two())
}

impl Body<'_, '_> {
    pub(super) fn image(&mut self, Computation { op, ty, mut words, .. }: Computation) -> Computed {
        Ok(Some(match op {
            Op::ImageRead | Op::ImageFetch => {
                let [image, at] = self.operands(&mut words)?;
                self.read_image(&image, None, &at, ty)?
            }
            Op::ImageSampleExplicitLod => {
                let [pair, at] = self.operands(&mut words)?;
                let Kind::SampledImage(image) = &pair.ty.kind else { bail!("a sampled image is needed") };
                let image = Operand { ty: image.clone(), values: smallvec![pair.values[0]] };
                let sampler = Operand { ty: TypeData::sampler(), values: smallvec![pair.values[1]] };
                self.read_image(&image, Some(&sampler), &at, ty)?
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                use ImageProperty::{ArraySize, Depth, Height, Width};
                let [image] = self.operands(&mut words)?;
                let properties: &[_] = match shape_of(&image)?.0 {
                    ImageDim::D1 | ImageDim::D1Buffer => &[Width],
                    ImageDim::D1Array => &[Width, ArraySize],
                    ImageDim::D2 => &[Width, Height],
                    ImageDim::D2Array => &[Width, Height, ArraySize],
                    ImageDim::D3 => &[Width, Height, Depth],
                };
                properties.iter().map(|&property| self.query(&image, property, 0, ty)).collect::<Result<_>>()?
            }
            // No image has mipmaps or several samples.
            Op::ImageQueryLevels | Op::ImageQuerySamples => smallvec![self.ir.constant(ty.lanes()?.0, 1)],
            Op::ImageQueryOrder | Op::ImageQueryFormat => {
                let [image] = self.operands(&mut words)?;
                smallvec![match op {
                    Op::ImageQueryOrder => self.query(&image, ImageProperty::ChannelOrder, FIRST_ORDER, ty)?,
                    _ => self.query(&image, ImageProperty::ChannelDataType, FIRST_TYPE, ty)?,
                }]
            }
            _ => return Ok(None),
        }))
    }

    fn query(&mut self, image: &Operand, property: ImageProperty, from: u64, ty: &Ty) -> Result<Value> {
        shape_of(image)?;
        let args =
            [self.ir.typed(Ir::ImageQuery(property), &image.values, Type::I32), self.ir.constant(Type::I32, from)];
        let value = self.ir.op(Ir::Sub, &args);
        self.resize(value, ty.lanes()?.0, false)
    }

    fn read_image(&mut self, image: &Operand, sampler: Option<&Operand>, at: &Operand, ty: &Ty) -> Result<Values> {
        let at = coordinates(image, at)?;
        let args: Vec<_> = [image].into_iter().chain(sampler).chain([&at]).map(|arg| (arg, true)).collect();
        let (channel, lanes) = ty.lanes()?;
        let texel = TypeData::number(channel, if shape_of(image)?.1 { 1 } else { 4 });
        let values = self.builtin(&format!("read_image{}", suffix(ty)?), &args, Some(&texel))?;
        Ok(with_lanes(&Operand { ty: texel, values }, lanes.into())?.values)
    }

    pub(super) fn write_image(&mut self, mut words: Words) -> Result<()> {
        let [image, at, texel] = self.operands(&mut words)?;
        let (at, texel) = (coordinates(&image, &at)?, with_lanes(&texel, if shape_of(&image)?.1 { 1 } else { 4 })?);
        let name = format!("write_image{}", suffix(&texel.ty)?);
        self.builtin(&name, &[(&image, true), (&at, true), (&texel, true)], None).map(drop)
    }
}
