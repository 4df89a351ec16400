//! Moves between lanes. Each arrangement gets the cheapest instruction that makes it.

use iced_x86::Code::*;

use super::asm::{Arg, Guard, emit};
use super::codes::{self, Form};
use super::machine::Machine;
use super::vector::{binary, unary};
use crate::ssa::{Class, LaneSet, MOST_LANES, Picks, QUAD, QwordOp, Value, Width};

/// For each of four places that matters: an operand, and a place in it. They are dwords of a quad, or quads.
type Four = [Option<(usize, usize)>; 4];

/// The four picks that these all agree with.
fn agreed(picks: impl Iterator<Item = Option<(usize, (usize, usize))>>) -> Option<Four> {
    let mut four = [None; 4];
    for pick in picks {
        let (to, from) = pick?;
        (*four[to].get_or_insert(from) == from).then_some(())?;
    }
    Some(four)
}

fn within_quads(picks: Picks) -> Option<Four> {
    agreed(picks.iter().map(|(to, arg, from)| (to / QUAD == from / QUAD).then_some((to % QUAD, (arg, from % QUAD)))))
}

fn whole_quads(picks: Picks) -> Option<Four> {
    agreed(picks.iter().map(|(to, arg, from)| (to % QUAD == from % QUAD).then_some((to / QUAD, (arg, from / QUAD)))))
}

fn fits(four: Four, wanted: [(usize, usize); 4]) -> bool {
    four.iter().zip(wanted).all(|(own, wanted)| own.is_none_or(|own| own == wanted))
}

/// Two bits for each place.
fn selector(four: Four) -> u8 {
    four.iter().rev().fold(0, |bits, pick| bits << 2 | pick.map_or(0, |(_, from)| from as u8))
}

/// The operands of the first two places and of the last two, if each two have just one.
fn operands_of_pairs(four: Four) -> Option<[usize; 2]> {
    let operand = |pair: &[Option<(usize, usize)>]| {
        let first = pair.iter().flatten().next().map_or(0, |pick| pick.0);
        pair.iter().flatten().all(|pick| pick.0 == first).then_some(first)
    };
    Some([operand(&four[..2])?, operand(&four[2..])?])
}

/// One instruction that needs no vector of indices: its form, its operands among the shuffle's, and its immediate.
fn by_immediate(m: &Machine, picks: Picks, args: [Value; 2]) -> Option<(Form, [Option<usize>; 2], Option<u8>)> {
    if let Some(four) = within_quads(picks) {
        if args[1] == Value::NONE {
            return Some((codes::SHUFFLE_ONE, [Some(0), None], Some(selector(four))));
        }
        for (x, y) in [(0, 1), (1, 0)] {
            let shift = |op| Some((codes::qword_by_constant(op)?, [Some(x), None], Some(32)));
            let interleaves = |at| fits(four, [(x, at), (y, at), (x, at + 1), (y, at + 1)]);
            match m.function.as_constant(args[y]) {
                Some(0) if fits(four, [(x, 1), (y, 1), (x, 3), (y, 3)]) => return shift(QwordOp::Shr),
                Some(0) if fits(four, [(y, 0), (x, 0), (y, 2), (x, 2)]) => return shift(QwordOp::Shl),
                _ if interleaves(0) => return Some((codes::INTERLEAVE_LOW, [Some(x), Some(y)], None)),
                _ if interleaves(2) => return Some((codes::INTERLEAVE_HIGH, [Some(x), Some(y)], None)),
                _ => {}
            }
        }
        if let Some(operands) = operands_of_pairs(four) {
            return Some((codes::SHUFFLE_TWO, operands.map(Some), Some(selector(four))));
        }
    }
    let four = whole_quads(picks)?;
    if m.asm.backend.avx512 {
        return Some((codes::SHUFFLE_QUADS, operands_of_pairs(four)?.map(Some), Some(selector(four))));
    }
    let [(x, low), (y, high)] = [four[0], four[1]].map(Option::unwrap_or_default);
    Some((codes::SHUFFLE_QUADS, [Some(x), Some(y)], Some((low | (2 + high) << 4) as u8)))
}

pub fn splat(m: &mut Machine, value: Value, scalar: Value) {
    let (scalar, result) = (m.place(scalar), m.result(value));
    m.asm.broadcast(result, scalar);
}

pub fn shuffle(m: &mut Machine, value: Value, picks: Picks, args @ [a, b]: [Value; 2]) {
    if let Some(lane) = picks.broadcast() {
        // From memory, a broadcast needs only a load port.
        let from = m.lock(a).filter(|_| lane == 0).map_or_else(|| m.in_memory(a).lane(lane).into(), Arg::Reg);
        let result = m.result(value);
        return m.asm.broadcast(result, from);
    }
    let blend = picks.blend().filter(|_| b != Value::NONE);
    if let Some(second) = blend.filter(|_| !m.asm.backend.avx512) {
        return binary(m, value, BLEND, args, false, Some(second.0 as u8));
    }
    match (by_immediate(m, picks, args), blend) {
        (Some((form, [Some(x), Some(y)], immediate)), _) => {
            binary(m, value, form, [args[x], args[y]], false, immediate)
        }
        (Some((form, [x, _], immediate)), _) => unary(m, value, form, args[x.unwrap_or(0)], immediate),
        (None, Some(second)) => {
            let form = codes::blend_by_mask(Width::Dword);
            let (a, b, second) = if m.is_in_register(a) { (a, b, second) } else { (b, a, LaneSet(!second.0)) };
            let (a, b, result) = (m.register(a), m.operand_of(form, b), m.result(value));
            emit!(m.asm, form; Guard::Keep(m.asm.fixed_mask(second)), result, a, b);
        }
        (None, None) => by_indices(m, value, picks, args),
    }
}

const BLEND: Form = codes::form(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, INVALID, codes::NONE);

fn by_indices(m: &mut Machine, value: Value, picks: Picks, [a, b]: [Value; 2]) {
    let swapped = b != Value::NONE && m.asm.backend.avx512 && !m.is_in_register(a);
    let index = |(arg, from): (usize, usize)| ((arg ^ usize::from(swapped)) * MOST_LANES + from) as u32;
    let indices = m.asm.constant(std::array::from_fn(|to| picks.source(to).map_or(0, index)));
    let (scratch, [a, b]) = (m.asm.scratch(), if swapped { [b, a] } else { [a, b] });
    if b != Value::NONE && m.asm.backend.avx512 {
        let (a, b, result) = (m.register(a), m.operand_of(codes::PERMUTE_PAIR, b), m.separate_result(value));
        m.asm.mov(result, indices);
        return emit!(m.asm, codes::PERMUTE_PAIR, result, a, b);
    }
    let first = m.operand_of(codes::PERMUTE, a);
    let second = (b != Value::NONE).then(|| (m.operand_of(codes::PERMUTE, b), m.temporary(Class::Vector)));
    let result = m.result(value);
    m.asm.mov(scratch, indices);
    second.into_iter().for_each(|(b, other)| emit!(m.asm, codes::PERMUTE, other, scratch, b));
    emit!(m.asm, codes::PERMUTE, result, scratch, first);
    if let Some((_, other)) = second {
        let lanes = LaneSet::of(|to| matches!(picks.source(to), Some((1, _))));
        emit!(m.asm, BLEND, result, result, other, lanes.0 as u8);
    }
}

pub fn permute(m: &mut Machine, value: Value, indices: Value, [table, more]: [Value; 2]) {
    if more == Value::NONE {
        return binary(m, value, codes::PERMUTE, [indices, table], false, None);
    }
    let (table, more) = (m.register(table), m.operand_of(codes::PERMUTE_PAIR, more));
    emit!(m.asm, codes::PERMUTE_PAIR, m.result_from(value, indices), table, more);
}
