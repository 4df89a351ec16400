//! Finds out what a send asks for, and hands it on.

use cruller_eu::thread::{REG_BYTES, REG_FILE_BYTES};
use cruller_hw::isa::Descriptor;
use cruller_hw::message::{Lengths, Message};

use super::request::Request;
use super::{data_port, sampler, typed};
use crate::images::Forms;
use crate::ssa::Op;
use crate::translate::cells::{ADDRESS, CONTROL, Cells, Slice};
use crate::translate::memory::Memory;
use crate::translate::operands::Operands;
use crate::translate::steps::{Step, Translated, Unsupported, is_lone_fence};

/// Translates the first of `steps`. `start` holds the registers as the thread started.
pub fn send(ops: &mut Operands, memory: &mut Memory, forms: &Forms, start: &Cells, steps: &[Step]) -> Translated {
    if ops.inst.ends_thread() {
        return Ok(());
    }
    let (message, lengths) =
        steps[0].message.zip(steps[0].lengths).or_else(|| from_address_register(ops)).ok_or(Unsupported)?;
    let response = ops.inst.dst.place.grf_address().unwrap_or(0) as usize;
    if response + message.response_regs() as usize * REG_BYTES > REG_FILE_BYTES {
        return Err(Unsupported);
    }
    let request = &mut Request { ops, memory, message, lengths, all_memory: &forms.all_memory };
    match message {
        Message::Sample { .. } => sampler::sample(request, forms, start),
        Message::Typed { .. } | Message::TypedAtomic { .. } => typed::texels(request, forms),
        Message::MediaBlock { access, surface, regs } => typed::media_block(request, forms, access, surface, regs),
        Message::Fence { .. } if steps[0].message.is_none() || is_lone_fence(steps) => {
            request.memory.effect(request.ops.b, Op::Fence, &[]);
            Ok(())
        }
        Message::Fence { .. }
        | Message::LocalFence { .. }
        | Message::RenderFence { .. }
        | Message::Barrier
        | Message::SamplerFlush => {
            request.memory.settle(request.ops.b);
            Ok(())
        }
        _ => data_port::serve(request),
    }
}

/// The message of a send whose descriptors are in `a0`, if they are constants there.
fn from_address_register(ops: &mut Operands) -> Option<(Message, Lengths)> {
    let info = ops.inst.send_info()?;
    let [desc, ex_desc] = [info.desc, info.ex_desc].map(|descriptor| match descriptor {
        Descriptor::Imm(bits) => Some(bits),
        Descriptor::Address(dword) => {
            let cell = Some(ADDRESS + 4 * usize::from(dword)).filter(|&cell| cell < CONTROL)?;
            let bits = ops.read(Slice::dwords(cell, 1));
            ops.b.as_constant(bits)
        }
    });
    let (message, lengths) =
        (Message::decode(ops.generation, info.sfid, desc?, ex_desc?).ok()?, Lengths::of(desc?, ex_desc?));
    let fits = lengths.first + lengths.second >= message.payload_regs() && lengths.response == message.response_regs();
    fits.then_some((message, lengths))
}
