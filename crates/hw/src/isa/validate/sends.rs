//! What sends and their messages demand.

use super::rule::{MESA, Rule, advice, fault, from_gen8};
use super::subject::{Subject, is_real_arf};
use crate::isa::{Arf, Descriptor, GRF_COUNT, Located, Op, Place, Src, ThreadControl, rules};
use crate::message::{Element, Lengths, Message, Space};
use crate::{Gen, Model, errata};
use std::ops::Range;

const MESSAGES: &str = "IGC's MessageDecoderHDC.cpp; Mesa's elk_lower_logical_sends.cpp";

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    fault("send-registers", MESA, "payloads and responses must lie in the general registers", |s| {
        let past_end = [response(s), payload(s, 0), payload(s, 1)].iter().any(|regs| regs.end > GRF_COUNT);
        let second_missing = lengths(s).is_some_and(|lengths| lengths.second > 0) && s.inst.src[1].is_null();
        past_end || second_missing || s.inst.src[0].is_null() || s.any_operand(|place, _| is_real_arf(place))
    }),
    fault("eot-payload", MESA, "the last message of a thread must come from r112 to r127", |s| {
        s.inst.ends_thread() && s.any_reg_src(|src| src.place.as_grf().is_some_and(|grf| !rules::EOT_PAYLOAD.contains(&grf)))
    }),
    advice("eot-unconditional", "Beignet, commit cfb83ac3", "the last message of a thread should have NoMask and no predicate", |s| {
        s.inst.ends_thread() && (!s.inst.no_mask || s.inst.predicate.is_some())
    }),
    fault("eot-bit", "Mesa's elk_fs_generator.cpp", "the end-of-thread message needs the EOT bit, and that bit allows no response", |s| {
        if s.inst.ends_thread() { !response(s).is_empty() } else { message(s) == Some(Message::EndOfThread) }
    }),
    fault("response-overlap", MESA, "a response that reaches r127 must not overlap the payload", |s| {
        response(s).contains(&(GRF_COUNT - 1)) && overlap(&response(s), &payload(s, 0))
    }).on(from_gen8),
    advice("response-apart", "WaDisableSendSrcDstOverlap in IGC's HWCaps.inc", "a response should not overlap a payload", |s| {
        overlap(&response(s), &payload(s, 0)) || overlap(&response(s), &payload(s, 1))
    }).on(|model| model.generation() == Gen::Gen11),
    advice("r2-preemption", errata::SEND_FROM_R2.source, errata::SEND_FROM_R2.text, |s| {
        rules::must_not_be_preempted(s.model, s.inst) && s.inst.thread_control != ThreadControl::NoPreempt
    }),
    fault("payload-overlap", "Mesa's brw_eu_validate.c", "the two payloads of a split send must not overlap", |s| {
        overlap(&payload(s, 0), &payload(s, 1))
    }),
    advice("message-known", MESSAGES, "the descriptor should name a compute message", |s| {
        matches!(Message::of(s.model.generation(), s.inst), Some(Err(_)))
    }),
    fault("message-exists", MESSAGES, "this generation has no such form of the message", |s| {
        message(s).is_some_and(|message| message.check(s.model.generation()).is_err())
    }),
    fault("stateless-header", "IGC's TranslateSendLdStLegacy.cpp", "before Gen9, a 32-bit stateless message needs a header", |s| {
        message(s).is_some_and(|message| message != message.with_needed_header(s.model.generation()))
    }),
    fault("stateless-untyped", errata::STATELESS_UNTYPED.source, errata::STATELESS_UNTYPED.text, |s| {
        matches!(message(s), Some(Message::Untyped { space, .. } | Message::Atomic { space, .. }) if is_stateless(space))
    }).on(|model| !model.has_wide_addresses()),
    // Mesa sends them for its scratch.
    advice("stateless-bytes", errata::STATELESS_BYTES.source, errata::STATELESS_BYTES.text, |s| {
        matches!(message(s), Some(Message::Scattered { space, element: Element::Bytes(_), .. }) if is_stateless(space))
    }).on(|model| errata::STATELESS_BYTES.affects(&model.default_part())),
    fault("message-lengths", MESSAGES, "the descriptor's header bit and lengths must be those of its message", |s| {
        message(s).is_some_and(|message| s.inst.send_info().is_some_and(|info| !message.is_framed_by(&info)))
    }),
    fault("message-lanes", MESSAGES, "a send must not have more lanes than its message", |s| {
        message(s).and_then(|message| message.simd()).is_some_and(|simd| s.lanes > simd.lanes())
    }),
    fault("constant-gather", "Beignet, commit f766b48b", "a dword gather through the constant cache hangs: use the data cache", |s| {
        matches!(message(s), Some(Message::Scattered { space: Space::Constant(_), .. }))
    }).on(|model| model == Model::Byt),
];

/// The rules of a program about what must follow a message.
pub(super) fn barrier_lacks_wait(s: &Subject) -> bool {
    let mut following = s.program[s.index + 1..].iter().map(|at| &at.inst);
    message(s) == Some(Message::Barrier)
        && following
            .find(|next| next.op == Op::Wait || next.op.is_branch() || next.op.is_send())
            .is_none_or(|next| next.op != Op::Wait)
}

pub(super) fn barrier_lacks_reset(s: &Subject) -> bool {
    let resets = |at: &Located| at.inst.dst.place.as_arf() == Some(Arf::Notification);
    message(s) == Some(Message::Barrier) && !s.program[..s.index].last().is_some_and(resets)
}

pub(super) fn barrier_precedes_fence_reply(s: &Subject) -> bool {
    if !matches!(message(s), Some(Message::Fence { commit: true, .. } | Message::LocalFence { commit: true })) {
        return false;
    }
    let names_reply = |place: Place| place.as_grf().is_some() && place.as_grf() == s.inst.dst.place.as_grf();
    for next in s.program[s.index + 1..].iter().take_while(|at| !at.inst.op.is_branch()) {
        let next = Subject::new(s.model, &next.inst);
        if next.any_operand(|place, _| names_reply(place)) {
            return false;
        } else if message(&next) == Some(Message::Barrier) {
            return true;
        }
    }
    false
}

fn message(s: &Subject) -> Option<Message> {
    Message::of(s.model.generation(), s.inst)?.ok()
}

/// By 32-bit addresses.
fn is_stateless(space: Space) -> bool {
    !space.is_a64() && space.bti().is_stateless()
}

fn lengths(s: &Subject) -> Option<Lengths> {
    match s.inst.send_info().map(|info| (info.desc, info.ex_desc))? {
        (Descriptor::Imm(desc), Descriptor::Imm(ex_desc)) => Some(Lengths::of(desc, ex_desc)),
        _ => None,
    }
}

/// The registers from `place` on; none if the count is only known at run time.
fn registers(place: Place, count: Option<u32>) -> Range<u32> {
    place.as_grf().zip(count).map_or(0..0, |(grf, count)| grf.number()..grf.number() + count)
}

fn response(s: &Subject) -> Range<u32> {
    registers(s.inst.dst.place, lengths(s).map(|lengths| lengths.response))
}

fn payload(s: &Subject, index: usize) -> Range<u32> {
    let place = s.sources.get(index).and_then(Src::as_reg).map_or(Place::NULL, |src| src.place);
    registers(place, lengths(s).map(|lengths| [lengths.first, lengths.second][index]))
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}
