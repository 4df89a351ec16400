//! Takes the blocks in order, and hands each value to the code for its kind.

use iced_x86::{Code, IcedError};

use super::asm::{Assembler, Image, emit};
use super::backend::Backend;
use super::machine::Machine;
use super::routines::{Calls, Routines, Traits};
use super::threads::Turns;
use super::{atomic, codes, edges, gather, masks, memory, scalar, scatter, shuffle, vector};
use crate::layout::{Layout, Site};
use crate::passes::Schedule;
use crate::ssa::{Arithmetic, Bits, Block, Class, Exit, FloatOp, Function, Node, Op, Shape, Value};

/// Where an innermost loop starts, which spares it a fetch on each turn.
const LOOP_ALIGNMENT: usize = 32;

/// Adds the spill slots and the slow paths to `layout`.
pub fn emit(
    backend: Backend,
    function: &Function,
    schedule: &Schedule,
    layout: &mut Layout,
) -> Result<Image, IcedError> {
    let traits = Traits::of(function, schedule);
    let mut machine = Machine::new(Assembler::new(backend), function, schedule, layout.frame_bytes, traits.mode);
    let m = &mut machine;
    let routines = Routines::enter(&mut m.asm, m.labels[Block::SETUP], m.labels[Block::START], traits);
    let (turns, mut calls) = (Turns::new(m, traits, routines), Calls { layout, thunk: routines.thunk });
    for (block, data) in &function.blocks {
        if schedule.cfg.last(block).is_some_and(|last| schedule.cfg.header(last) == Some(block)) {
            m.asm.align(LOOP_ALIGNMENT);
        }
        m.begin_block(block);
        let values = &schedule.values[block];
        for (index, &value) in values.iter().enumerate() {
            m.position += 1;
            if !values.get(index + 1).is_some_and(|&next| fold_into(m, value, next)) {
                operation(m, &mut calls, &turns, value);
            }
            m.release(value);
        }
        m.position += 1;
        m.set_mode(traits.mode);
        match data.exit {
            Exit::End => turns.end_thread(m, block),
            Exit::Jump(Block::START) => turns.end_setup(m),
            Exit::Jump(target) => edges::jump(m, block, target),
            Exit::Branch(test, operands, targets) => edges::branch(m, block, test, operands, targets),
        }
    }
    layout.frame_bytes = machine.frame_bytes();
    machine.asm.finish()
}

/// Leaves a value to be a memory operand of the next operation, if that is its only use and needs no general register.
fn fold_into(m: &mut Machine, value: Value, next: Value) -> bool {
    let (Node { op, args: [from, ..], .. }, user, spreads) =
        (m.function[value], &m.function[next], m.asm.backend.avx512);
    let takes_memory = matches!(
        user.op,
        Op::Int(_) | Op::Qword(_) | Op::Float(..) | Op::Logic(_) | Op::Guarded(_) | Op::Compare(..) | Op::Select(_)
    );
    if m.schedule.uses[value] != 1 || !user.args.contains(&value) || !takes_memory {
        return false;
    }
    let place = match op {
        Op::Load(Shape::Row(4, count), at) if usize::from(count) == m.asm.lanes() => memory::pointed(m, from, at),
        Op::Load(Shape::Spread, at) if spreads => memory::pointed(m, from, at).in_all_lanes(),
        // The slot of a dead value may be taken before the next operation has read it.
        Op::Shuffle(picks)
            if spreads
                && !m.dies(from)
                && let Some(lane) = picks.broadcast() =>
        {
            m.in_memory(from).lane(lane).in_all_lanes()
        }
        _ => return false,
    };
    m.folded = Some((value, place));
    true
}

fn operation(m: &mut Machine, calls: &mut Calls, turns: &Turns, value: Value) {
    let Node { op, args: [a, b, c, _], class, .. } = m.function[value];
    op.float_mode().into_iter().for_each(|mode| m.set_mode(mode));
    m.lock_operands(value);
    match (op, class) {
        (Op::Const(_) | Op::Lanes(_) | Op::Field(_) | Op::GroupField(_) | Op::Phi(_), _) => {}
        (Op::Int(op), Class::Scalar) => scalar::int(m, value, op, a, b),
        (Op::Compare(test, _), Class::Scalar) => scalar::compare(m, value, test, a, b),
        (Op::Select(_), Class::Scalar) => scalar::select(m, value, a, b, c),
        (Op::Extract(lane), _) => scalar::extract(m, value, a, lane),

        (Op::Int(op), Class::Mask) => masks::logic(m, value, op, a, b),
        (Op::Compare(test, width), _) => masks::compare(m, value, test, width),
        (Op::Float(FloatOp::Compare(test), precision, _), _) => masks::compare_floats(m, value, test, precision),
        (Op::Select(width), _) => masks::select(m, value, width, [a, b, c]),
        (Op::MaskBits, _) => masks::bits(m, value, a),
        (Op::ToMask(width), _) => masks::from_lanes(m, value, width, a),
        (Op::FromMask(width), _) => masks::to_lanes(m, value, width, a),
        (Op::JoinMasks, _) => masks::of_two(m, value, Code::VEX_Kunpckbw_kr_kr_kr, [b, a]),
        (Op::UpperMask, _) => masks::upper(m, value, a),

        (Op::Int(op), _) => vector::arithmetic(m, value, Arithmetic::Int(op)),
        (Op::Qword(op), _) => vector::arithmetic(m, value, Arithmetic::Qword(op)),
        (Op::Float(op, precision, mode), _) => vector::arithmetic(m, value, Arithmetic::Float(op, precision, mode)),
        (Op::Guarded(op), _) => vector::arithmetic(m, value, op),
        (Op::Logic(table), _) => vector::logic(m, value, table, [a, b, c]),
        (Op::Count(Bits::LeadingZeros), _) => vector::unary(m, value, codes::LEADING_ZEROS, a, None),
        (Op::Count(Bits::Ones), _) => vector::unary(m, value, codes::ONES, a, None),
        (Op::Splat, _) => shuffle::splat(m, value, a),
        (Op::Ramp(pattern), _) => vector::ramp(m, value, a, pattern),
        (Op::Shuffle(picks), _) => shuffle::shuffle(m, value, picks, [a, b]),
        (Op::Permute, _) => shuffle::permute(m, value, a, [b, c]),

        (Op::Pointer(surface), _) => memory::pointer(m, value, surface, a),
        (Op::Window(window), _) => memory::window(m, calls, value, window, a),
        (Op::Load(shape, at), _) => memory::load(m, value, shape, a, at),
        (Op::Store(access, at), _) => memory::store(m, calls, access, at, [a, b, c]),
        (Op::Get(address), _) => {
            let result = m.result(value);
            m.asm.mov(result, address);
        }
        (Op::Put(address), _) => {
            let data = m.register(a);
            m.asm.mov(address, data);
        }
        (Op::Gather(access), _) => gather::gather(m, calls, value, access),
        (Op::LocateRuns(runs), _) => gather::locate_runs(m, calls, value, runs, a),
        (Op::GatherRuns(runs, index), _) => gather::gather_runs(m, value, runs, a, index.into()),
        (Op::Scatter(access), _) => scatter::scatter(m, calls, value, access),
        (Op::Atomic(access, op), _) => atomic::atomic(m, calls, value, access, op),
        (Op::Fence, _) => emit!(m.asm, Code::Mfence),

        (Op::Interpret(index), _) => calls.to(Site::Interpret(index)).emit(&mut m.asm),
        (Op::Trap(index), _) => calls.to(Site::Trap(index)).emit(&mut m.asm),
        (Op::Poll, _) => turns.poll(m, a),
        (Op::Barrier, _) => turns.barrier(m, value),
        (Op::Yield, _) => turns.yield_at_times(m, a),
    }
}
