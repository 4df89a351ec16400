//! Images: read through the sampler, which knows every format, and written by typed messages.

use cruller_hw::abi::{Binding, Sampler, View};
use cruller_hw::message::{Access, Channels, Message, SamplerOp, SamplerParam, Simd, SlotGroup};
use cruller_ir::{ArgKind, ImageAccess, InstData, KernelInfo, Op, SamplerRef, Value};

use super::code::Code;
use super::message::{Parts, send};
use super::types::not_lowered;
use super::values::Values;
use crate::error::Error;
use crate::mir::Exec;

const CHANNELS: usize = 4;

fn view(op: Op) -> View {
    if matches!(op, Op::TexelLoad | Op::TexelStore) { View::Bits } else { View::Colours }
}

pub fn read_image(code: &mut Code, values: &mut Values, info: &KernelInfo, inst: &InstData) -> Result<(), Error> {
    let arg = handle(values, inst, 0)? as u16;
    // One that is also written has a single entry, or the table could not hold as many as the device promises.
    let is_written = matches!(info.args[usize::from(arg)].kind, ArgKind::Image { access: ImageAccess::ReadWrite, .. });
    let image = if is_written { Binding::TypedImage } else { Binding::SampledImage }(arg, view(inst.op));
    let is_uniform = values.exec_for(&inst.args).is_scalar();
    let exec = if is_uniform { Exec::REGISTER } else { code.simd() };
    let has_zero_level_forms = code.model().has_zero_level_sampling();
    let channels = match inst.op {
        Op::ImageSample(_) => {
            let sampler = code.interface().sampler(match SamplerRef::from_handle(handle(values, inst, 1)?) {
                SamplerRef::Literal(bits) => Sampler::Literal(bits),
                SamplerRef::Arg(index) => Sampler::Arg(index),
            });
            let op = if has_zero_level_forms { SamplerOp::SampleLz } else { SamplerOp::SampleL };
            sample(code, values, exec, op, image, sampler, &inst.args[2..])
        }
        _ if has_zero_level_forms => sample(code, values, exec, SamplerOp::LdLz, image, 0, &inst.args[1..]),
        _ => sample(code, values, exec, SamplerOp::Ld, image, 0, &inst.args[1..]),
    };
    for (value, channel) in inst.results().zip(channels) {
        values.bind(code, value, if is_uniform { channel.lane(0) } else { channel });
    }
    Ok(())
}

pub fn write_image(code: &mut Code, values: &Values, inst: &InstData) -> Result<(), Error> {
    let image = handle(values, inst, 0)? as u16;
    let surface = code.interface().binding(Binding::TypedImage(image, view(inst.op)));
    let parts = parts(values, &inst.args[1..]);
    let (access, channels, coords) = (Access::Write, Channels::XYZW, (parts.len() - CHANNELS) as u8);
    send(code, code.simd(), Simd::Simd8.lanes(), &parts, |piece| {
        let group = if piece.first == 0 { SlotGroup::Low } else { SlotGroup::High };
        Message::Typed { access, surface, group, channels, coords, header: false }
    });
    Ok(())
}

fn sample(
    code: &mut Code,
    values: &Values,
    exec: Exec,
    op: SamplerOp,
    image: Binding,
    sampler: u8,
    coordinates: &[Value],
) -> Parts {
    let surface = code.interface().binding(image);
    let mut parts = parts(values, coordinates);
    let level = op.params(code.generation()).iter().position(|&param| param == SamplerParam::Lod);
    if let Some(index) = level.filter(|&index| index < parts.len()) {
        parts.insert(index, 0.into());
    }
    let (simd, params, channels) = (Simd::holding(exec.lanes), parts.len() as u8, CHANNELS as u8);
    let message = Message::Sample { op, surface, sampler, simd, params, channels, half: false, header: false };
    send(code, exec, exec.lanes, &parts, |_| message)
}

fn handle(values: &Values, inst: &InstData, index: usize) -> Result<u64, Error> {
    values.as_const(inst.args[index]).ok_or_else(|| not_lowered(inst.op))
}

fn parts(values: &Values, args: &[Value]) -> Parts {
    args.iter().map(|&value| values.operand(value)).collect()
}
