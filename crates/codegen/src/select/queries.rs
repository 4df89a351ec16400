//! What a thread knows of its launch.

use cruller_hw::abi;
use cruller_hw::abi::Source;
use cruller_hw::isa::{GenType, Op as Alu};
use cruller_hw::message::header::GROUP_ID;
use cruller_ir::{ImageProperty, KernelInfo, Op, Query, Value};

use super::code::Code;
use super::lanes::lane_numbers;
use super::memory::buffer;
use super::sources::local_id;
use super::types::{gen_type, not_lowered};
use super::values::Values;
use crate::error::Error;
use crate::mir::{Exec, Operand};

const UD: GenType = GenType::UD;

pub fn query(
    code: &mut Code,
    values: &Values,
    info: &KernelInfo,
    query: Query,
    value: Value,
) -> Result<Operand, Error> {
    let source = match query {
        Query::LocalId(dimension) => {
            code.interface().use_local_ids(dimension);
            let ids = local_id(values, dimension, value);
            return Ok(code.convert(values.exec(value), UD, ids));
        }
        Query::SubGroupLocalId => {
            let numbers = lane_numbers(code);
            return Ok(code.convert(code.simd(), UD, numbers));
        }
        Query::SubGroupMaxSize => return Ok(code.width().into()),
        Query::GroupId(dimension) => return Ok(group_id(code, info, dimension)),
        Query::LocalSize(dimension) => Source::LocalSize(dimension),
        Query::EnqueuedLocalSize(dimension) => Source::EnqueuedLocalSize(dimension),
        Query::NumGroups(dimension) => Source::NumGroups(dimension),
        Query::GlobalSize(dimension) => Source::GlobalSize(dimension),
        Query::GlobalOffset(dimension) => Source::GlobalOffset(dimension),
        Query::WorkDim => Source::WorkDim,
        Query::Address(surface) => Source::Address(buffer(surface).ok_or_else(|| not_lowered(Op::Query(query)))?),
        Query::ArgOffset(arg) => Source::ArgOffset(arg),
        Query::Image(arg, property) => Source::Image(arg, image_property(property)),
        Query::SamplerBits(arg) => Source::SamplerBits(arg),
    };
    Ok(code.interface().field(source, gen_type(values.ty(value))))
}

fn group_id(code: &mut Code, info: &KernelInfo, dimension: u8) -> Operand {
    let in_dispatch = Operand::R0.lane(GROUP_ID[usize::from(dimension)]);
    if !abi::takes_group_offset(info.uniform_work_groups, info.private_size) {
        return in_dispatch;
    }
    let first = code.interface().field(Source::GroupOffset(dimension), UD);
    code.op(Exec::SCALAR, Alu::Add, UD, &[in_dispatch, first])
}

fn image_property(property: ImageProperty) -> abi::ImageProperty {
    match property {
        ImageProperty::Width => abi::ImageProperty::Width,
        ImageProperty::Height => abi::ImageProperty::Height,
        ImageProperty::Depth => abi::ImageProperty::Depth,
        ImageProperty::ArraySize => abi::ImageProperty::ArraySize,
        ImageProperty::ChannelOrder => abi::ImageProperty::ChannelOrder,
        ImageProperty::ChannelDataType => abi::ImageProperty::ChannelDataType,
    }
}
