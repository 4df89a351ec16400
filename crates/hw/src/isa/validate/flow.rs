//! Rules for every instruction's controls, and for the shape of a program.

use super::rule::{MESA, MESA_WIDTHS, Rule, advice, fault, from_gen8};
use super::sends;
use super::subject::Subject;
use crate::isa::{Arf, Located, Op, Place, ThreadControl, encode, rules};
use crate::{Gen, Model};

#[rustfmt::skip]
pub(super) const GENERAL: &[Rule] = &[
    fault("encoding", "Mesa's elk_inst.h", "the instruction must have an encoding on this model", |s| encode(s.model, s.inst).is_err()),
    fault("illegal", MESA, "the illegal opcode must not appear", |s| s.is(&[Op::Illegal])),
    fault("element-alignment", "iga64's syntax", "an operand must start on a multiple of its element's size", |s| {
        s.any_operand(|place, ty| matches!(place, Place::Direct { offset, .. } if u32::from(offset) % ty.bytes() != 0))
    }),
    fault("channel-offset", "Mesa's elk_fs_generator.cpp", "the channel offset must be a multiple of the execution size", |s| {
        (!s.inst.no_mask || s.inst.uses_flag()) && u32::from(s.inst.channel_offset) % s.mask_bits() != 0
    }),
    advice("flag-range", "Mesa's elk_fs.cpp, flag_mask", "an instruction's flag bits should end within their register", |s| {
        s.inst.uses_flag() && u32::from(s.inst.flag.word() * 16) + u32::from(s.inst.channel_offset) + s.mask_bits() > 32
    }),
    fault("simd32-mask", MESA_WIDTHS, "SIMD32 needs NoMask: both halves would get the low half's mask", |s| {
        s.lanes == 32 && !s.inst.no_mask
    }).on(|model| !model.has_simd32()).limiting_width(),
    advice("dependency-hints", "Mesa's elk_fs_generator.cpp, generate_shuffle",
        "dependency hints need NoMask and no predicate: a chain hangs if its last instruction has no lane", |s| {
        (s.inst.no_dd_check || s.inst.no_dd_clear) && (!s.inst.no_mask || s.inst.predicate.is_some())
    }).on(|model| model == Model::Hsw),
    fault("no-preempt", "iga64", "{NoPreempt} begins with Gen11", |s| s.inst.thread_control == ThreadControl::NoPreempt)
        .on(|model| model.generation() < Gen::Gen11),
    fault("jump-form", "Mesa's elk_eu_emit.c, elk_JMPI", "jmpi must be SIMD1 with NoMask", |s| {
        s.is(&[Op::Jmpi]) && (s.lanes != 1 || !s.inst.no_mask)
    }),
    advice("call-width", "intel-gpu-tools' gram.y", "call and ret should be SIMD2", |s| {
        s.is(&[Op::Call, Op::Ret]) && rules::fixed_call_lanes(s.model.generation()).is_some_and(|lanes| lanes != s.lanes)
    }),
    fault("wait-source", "Mesa's elk_eu_emit.c, elk_WAIT", "wait must name a notification register", |s| {
        s.is(&[Op::Wait]) && !s.any_reg_src(|src| matches!(src.place.as_arf(), Some(Arf::Notification | Arf::ThreadDependency)))
    }),
];

/// These look at an instruction's neighbours.
#[rustfmt::skip]
pub(super) const PROGRAM: &[Rule] = &[
    fault("branch-target", "iga64", "a branch must land on an instruction of the program", |s| {
        s.program[s.index].targets(s.model).any(|to| s.program.binary_search_by_key(&to, |at| at.offset.into()).is_err())
    }),
    fault("loop-direction", "Mesa's elk_eu_emit.c, elk_set_uip_jip", "while must branch back, and other structured branches forward", wrong_direction),
    advice("slow-math-successor", "Mesa's brw_fs_generator.cpp", "an instruction that writes two registers should not follow pow or fdiv", |s| {
        s.program.get(s.index + 1).is_some_and(|next| rules::needs_nop_between(s.model.generation(), s.inst, &next.inst))
    }),
    advice("call-switch", "IGC's WaThreadSwitchAfterCall", "a call's target, and the instruction after the call, should have {Switch}", call_lacks_switch)
        .on(from_gen8),
    advice("flags-at-end", "IGC's WaClearArfDependenciesBeforeEot", "a flag that may be unread should be read just before the thread ends", leaves_flag_unread),
    advice("barrier-reset", "IGC's WaResetN0BeforeGatewayMessage", "n0 should be cleared just before a barrier message", sends::barrier_lacks_reset)
        .on(Model::resets_notification),
    advice("barrier-wait", "Beignet, commit 507671f5", "a wait should follow a barrier message before any branch or send", sends::barrier_lacks_wait),
    advice("fence-reply", "Beignet's gen_context.cpp", "a fence's reply should be read before the next barrier", sends::barrier_precedes_fence_reply),
];

fn wrong_direction(s: &Subject) -> bool {
    s.inst.targets().is_some_and(|branch| match s.inst.op {
        Op::While => branch.jip > 0,
        Op::If | Op::Else | Op::Endif | Op::Break | Op::Cont => branch.jip <= 0,
        _ => false,
    })
}

fn call_lacks_switch(s: &Subject) -> bool {
    let target = |to| s.program.binary_search_by_key(&to, |at| i64::from(at.offset)).ok();
    let mut landings = s.program[s.index].targets(s.model).filter_map(target).chain([s.index + 1]);
    let lacks_switch =
        |index| s.program.get(index).is_some_and(|at: &Located| at.inst.thread_control != ThreadControl::Switch);
    s.is(&[Op::Call]) && landings.any(lacks_switch)
}

fn leaves_flag_unread(s: &Subject) -> bool {
    if !s.inst.ends_thread() {
        return false;
    }
    let unread = rules::flags_to_read_at_end(s.model.generation(), s.program.iter().map(|at| &at.inst));
    let just_before = &s.program[s.index.saturating_sub(unread.len())..s.index];
    let reads = |at: &Located, register| {
        at.inst.src[0].as_reg().is_some_and(|src| src.place.as_arf() == Some(Arf::Flag(register)))
    };
    (0..).zip(unread).any(|(register, unread)| unread && !just_before.iter().any(|at| reads(at, register)))
}
