//! Instructions that compute nothing, and are there only for the hardware's faults. `hw`'s rules give the sources.

use cruller_hw::isa::{self, Arf, Dst, ExecSize, GenType, Src, ThreadControl, rules};

use super::Emitter;

fn switching(inst: isa::Inst) -> isa::Inst {
    isa::Inst { thread_control: ThreadControl::Switch, ..inst }
}

fn lone_move(to: Arf, from: impl Into<Src>) -> isa::Inst {
    isa::Inst::mov(ExecSize::Simd1, Dst::new(to, GenType::UD), from).with_no_mask()
}

impl Emitter {
    /// Goes at both ends of a call: the subroutine's start, and where it returns to.
    pub(super) fn switch_threads(&mut self) {
        self.push(switching(lone_move(Arf::Null, 0_u32)));
    }

    pub(super) fn before_barrier(&mut self) {
        if self.model.resets_notification() {
            self.push(switching(lone_move(Arf::Notification, 0_u32)));
        }
    }

    /// The subroutines come later, and may leave any flag unread.
    pub(super) fn before_end_of_thread(&mut self) {
        let unread =
            rules::flags_to_read_at_end(self.model.generation(), self.program.items.iter().map(|item| &item.inst));
        let has_calls = self.entries.len() > 1;
        for register in (0..2).filter(|&register| unread[usize::from(register)] || has_calls) {
            self.push(lone_move(Arf::Null, Src::scalar(Arf::Flag(register), GenType::UD)));
        }
    }
}
