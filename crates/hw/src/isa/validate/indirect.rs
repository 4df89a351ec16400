//! Operands that `a0` points at. Their addresses are not known here, so each is taken to start on a register.
//!
//! A destination cannot have an address for each row: it has no bits to say so, and the encoder refuses it.

use super::rule::{MESA_WIDTHS, Rule, advice, before_gen8, fault, gen7};
use super::subject::{Subject, is_wide};
use crate::Gen;
use crate::isa::{GRF_BYTES, Op, Place, RegSrc, rules};

const MESA_INDIRECT: &str = "Mesa's elk_fs_generator.cpp, generate_mov_indirect";
const IVY_BRIDGE: &str = "Ivy Bridge PRM, vol. 4 part 3, pp. 41, 71 and 72";
const BROXTON: &str = "Broxton PRM, vol. 6, pp. 29 and 30";

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    fault("address-words", MESA_WIDTHS, "a0 has 8 words through Gen7.5 and 16 later, one for each row", |s| {
        let words = rules::address_words(s.model.generation());
        let past_end = |place, count| match place {
            Place::Direct { .. } => false,
            Place::Indirect { addr, .. } => u32::from(addr) >= words,
            Place::IndirectRows { addr, .. } => u32::from(addr) + count > words,
        };
        past_end(s.inst.dst.place, 1) || s.any_reg_src(|src| past_end(src.place, rows(s, src)))
    }).limiting_width(),
    fault("src1-rows", "IGC's HWConformity.cpp", "only the first source can have an address for each row", |s| {
        s.second_source(|place| matches!(place, Place::IndirectRows { .. }))
    }),
    fault("rows-condition", "IGC's HWConformity.cpp", "with an address for each row of the source, there can be no condition", |s| {
        s.inst.cond.is_some() && s.any_reg_src(|src| matches!(src.place, Place::IndirectRows { .. }))
    }).on(|model| model.generation() == Gen::Gen11),
    advice("indirect-carry", MESA_INDIRECT, "an indirect offset's low five bits lose their carry: add them to a0 instead", |s| {
        s.any_operand(|place, _| {
            matches!(place, Place::Indirect { offset, .. } | Place::IndirectRows { offset, .. } if offset % 32 != 0)
        })
    }).on(|model| !model.indirect_offset_carries()),
    fault("wide-indirect", MESA_INDIRECT, "64-bit operations and dword multiplies cannot address indirectly", |s| {
        s.any_operand(|place, _| !place.is_direct()) && (s.any_type(is_wide) || (s.is_wide() && !gen7(s.model)))
    }).on(|model| !model.has_wide_indirect()),
    fault("address-group", IVY_BRIDGE, "the words of a0 that serve a source's rows must start on a multiple of their count", |s| {
        s.any_reg_src(|src| matches!(src.place, Place::IndirectRows { addr, .. } if u32::from(addr) % rows(s, src) != 0))
    }).on(before_gen8),
    fault("rows-destination", IVY_BRIDGE, "with an address for each row of the source, the destination must be one register", |s| {
        s.any_reg_src(|src| matches!(src.place, Place::IndirectRows { .. })) && least_dst_registers(s) > 1
    }).on(before_gen8).limiting_width(),
    fault("rows-width", BROXTON, "a source with an address for each row cannot have 32 lanes", |s| {
        s.lanes > 16 && s.any_reg_src(|src| matches!(src.place, Place::IndirectRows { .. }))
    }).limiting_width(),
    fault("indirect-span", BROXTON, "an indirect operand must not span more than two registers", |s| {
        registers_at_one_address(s).any(|registers| registers > 2)
    }).limiting_width(),
    advice("address-pair", IVY_BRIDGE, "an indirect instruction should keep to one register: a second takes the next word of a0", |s| {
        registers_at_one_address(s).any(|registers| registers.max(least_dst_registers(s)) > 1)
    }).on(|model| rules::registers_per_address(model.generation()) == 1).limiting_width(),
];

fn rows(s: &Subject, src: &RegSrc) -> u32 {
    (s.lanes / u32::from(src.region.width.max(1))).max(1)
}

fn least_dst_registers(s: &Subject) -> u32 {
    s.dst_regs().max(s.inst.dst.lane_offset(s.lanes - 1) / GRF_BYTES + 1)
}

/// The registers that each vector with a single indirect address covers.
fn registers_at_one_address<'a>(s: &'a Subject) -> impl Iterator<Item = u32> + 'a {
    let has_one_address = |place| matches!(place, Place::Indirect { .. });
    let sources = s.sources.iter().filter_map(|src| src.as_reg());
    let vectors =
        sources.filter(move |src| has_one_address(src.place) && !src.region.is_scalar() && src.region.width > 0);
    // Intel's compiler has `smov` write one lane of many.
    let destination = (has_one_address(s.inst.dst.place) && !s.is(&[Op::Smov])).then(|| least_dst_registers(s));
    vectors.map(|src| src.lane_offset(s.lanes - 1) / GRF_BYTES + 1).chain(destination)
}
