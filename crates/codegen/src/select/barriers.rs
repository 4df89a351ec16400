//! Fences, and how a thread waits for the others of its group.

use cruller_hw::isa::{Arf, GenType, Op as Alu};
use cruller_hw::message::{Message, barrier_id_mask};
use cruller_ir::{Fence, KernelInfo};

use super::code::Code;
use super::message::send_whole;
use crate::mir::{Exec, Inst, Operand};

/// The dword of `r0` with the barrier's id.
const BARRIER_DWORD: u32 = 2;
/// The flush bits of the fence that IGC sends on Gen9 before the sampler reads what was written.
const FLUSH_FOR_SAMPLER: u8 = 0x10;

const UD: GenType = GenType::UD;

#[derive(Default)]
pub struct Barrier {
    /// What every barrier of the function sends.
    payload: Option<Operand>,
}

impl Barrier {
    /// A group of one thread has nobody to wait for, and gets no payload.
    pub fn prepare(code: &mut Code, info: &KernelInfo) -> Barrier {
        if info.required_items().is_none_or(|items| items > code.width().into()) {
            code.interface().note_barrier();
            let sources = [Operand::R0.lane(BARRIER_DWORD), barrier_id_mask(code.generation()).into()];
            return Barrier { payload: Some(code.op(Exec::REGISTER, Alu::And, UD, &sources)) };
        }
        Barrier::default()
    }

    pub fn wait(&self, code: &mut Code) {
        let Some(payload) = self.payload else { return };
        send_whole(code, Exec::REGISTER, Message::Barrier, payload);
        let notification = Operand::arf(Arf::Notification, UD);
        code.append(Inst::new(Alu::Wait, Exec::SCALAR, Operand::NULL, &[notification]));
    }
}

/// Local memory in the L3 serves its messages in order, and so needs no fence. Source: IGC's `emitMemoryFence`.
pub fn fence(code: &mut Code, fence: Fence) {
    let through_render_cache = fence.image && code.model().writes_images_through_render_cache();
    let flush = if code.model().has_flushing_fence() { FLUSH_FOR_SAMPLER } else { 0 };
    let messages = [
        (fence.global || fence.image)
            .then_some(Message::Fence { commit: true, flush: if fence.image { flush } else { 0 } }),
        (fence.local && code.model().has_separate_local_memory()).then_some(Message::LocalFence { commit: true }),
        through_render_cache.then_some(Message::RenderFence { commit: true }),
        fence.image.then_some(Message::SamplerFlush),
    ];
    for message in messages.into_iter().flatten() {
        let reply = send_whole(code, Exec::REGISTER, message, Operand::R0);
        // Reading the reply waits for it.
        code.mov(Exec::REGISTER, Operand::NULL, reply);
    }
}
