//! Instructions that compute nothing, and are there only for the hardware's faults. `hw`'s rules give the sources.

use cruller_hw::isa::{self, Arf, Dst, ExecSize, GenType, Src, ThreadControl, rules};

use super::emitter::Emitter;

fn switching(inst: isa::Inst) -> isa::Inst {
    isa::Inst { thread_control: ThreadControl::Switch, ..inst }
}

fn lone_move(to: Arf, from: impl Into<Src>) -> isa::Inst {
    isa::Inst::mov(ExecSize::Simd1, Dst::new(to, GenType::UD), from).with_no_mask()
}

/// Goes at both ends of a call: the subroutine's start, and where it returns to.
pub fn switch_threads(out: &mut Emitter) {
    out.push(switching(lone_move(Arf::Null, 0_u32)));
}

pub fn before_barrier(out: &mut Emitter) {
    if out.model().resets_notification() {
        out.push(switching(lone_move(Arf::Notification, 0_u32)));
    }
}

/// The subroutines come later, and may leave any flag unread.
pub fn before_end_of_thread(out: &mut Emitter, subroutines: usize) {
    let unread = rules::flags_to_read_at_end(out.model().generation(), out.emitted());
    for register in (0..2).filter(|&register| unread[usize::from(register)] || subroutines > 0) {
        out.push(lone_move(Arf::Null, Src::scalar(Arf::Flag(register), GenType::UD)));
    }
}
