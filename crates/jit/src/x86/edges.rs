//! Passes control from block to block. The first edge into a block settles where its values are; the others conform.

use iced_x86::{Code, Register};

use super::asm::{Arg, Assembler, SCRATCH_MASK, TEST_MASK, r64};
use super::machine::Machine;
use super::registers::{Held, Registers, bank, name};
use super::scalar::compare_scalars;
use crate::layout::DATA;
use crate::ssa::{Block, Class, Test, Value};

/// Registers of each bank that a block starts without, so that its first results evict nothing.
const SPARE: usize = 2;

#[derive(Clone, Copy)]
struct Move {
    to: Arg,
    from: Arg,
    class: Class,
}

/// The jumps that are taken if a test holds, and if it does not.
fn jumps(test: Test) -> [Code; 2] {
    match test {
        Test::Equal => [Code::Je_rel32_64, Code::Jne_rel32_64],
        Test::Greater => [Code::Jg_rel32_64, Code::Jle_rel32_64],
        Test::Above => [Code::Ja_rel32_64, Code::Jbe_rel32_64],
        _ => unreachable!("a scalar test is never negated"),
    }
}

pub fn jump(m: &mut Machine, from: Block, to: Block) {
    let moves = edge(m, from, to);
    move_all(&mut m.asm, moves);
    if to.as_u32() != from.as_u32() + 1 {
        m.asm.jump(m.labels[to]);
    }
}

pub fn branch(m: &mut Machine, block: Block, test: Test, [a, b]: [Value; 2], targets: [Block; 2]) {
    let next = Block::from_u32(block.as_u32() + 1);
    let far = usize::from(targets[0] == next || (targets[1] != next && targets[1] <= block));
    compare_scalars(m, a, b);
    let (moves, label) = (edge(m, block, targets[far]), m.labels[targets[far]]);
    if moves.is_empty() {
        m.asm.branch(jumps(test)[far], label);
    } else if targets[far] > block {
        // The way that skips code is the less likely, so its moves go out of line.
        let moving = m.asm.stub(move |asm| {
            move_all(asm, moves);
            asm.jump(label);
        });
        m.asm.branch(jumps(test)[far], moving);
    } else {
        let other = m.asm.label();
        m.asm.branch(jumps(test)[1 - far], other);
        move_all(&mut m.asm, moves);
        m.asm.jump(label);
        m.asm.bind(other);
    }
    jump(m, block, targets[1 - far]);
}

/// The phis of `to`, each with its value on this edge.
fn phi_inputs(m: &Machine, from: Block, to: Block) -> Vec<(Value, Value)> {
    let data = &m.function.blocks[to];
    let index = data.predecessors.iter().position(|&block| block == from).expect("edges are listed at both ends");
    let needed = data.phis.iter().filter(|phi| m.schedule.uses[phi.value] > 0);
    needed.map(|phi| (phi.value, phi.inputs[index])).collect()
}

/// Whether a value that exists before a block may be used in or after it.
fn reaches(m: &Machine, value: Value, block: Block) -> bool {
    m.lifetimes.defined[value] < block && m.lifetimes.end(value) > m.lifetimes.start_of(block)
}

fn edge(m: &mut Machine, from: Block, to: Block) -> Vec<Move> {
    let phis = phi_inputs(m, from, to);
    let entry = m.entries[to].clone().unwrap_or_else(|| plan_entry(m, to, &phis));
    let mut moves = Vec::new();
    for (index, Held { value, dirty }) in m.registers.occupied() {
        let stays_dirty = entry.find(value).and_then(|index| entry.get(index)).is_some_and(|held| held.dirty);
        if dirty && !stays_dirty && reaches(m, value, to) {
            let class = m.function[value].class;
            moves.push(Move { to: m.home(value), from: name(&m.asm, index, class).into(), class });
        }
    }
    let kept = entry.occupied().map(|(_, held)| held.value).filter(|&value| reaches(m, value, to));
    for (value, input) in kept.map(|value| (value, value)).chain(phis).collect::<Vec<_>>() {
        let class = m.function[value].class;
        let to = match entry.find(value) {
            Some(index) => name(&m.asm, index, class).into(),
            None => m.home(value),
        };
        moves.push(Move { to, from: m.place(input), class });
    }
    m.entries[to] = Some(entry);
    moves.retain(|step| step.to != step.from);
    moves
}

fn plan_entry(m: &mut Machine, block: Block, phis: &[(Value, Value)]) -> Registers {
    let is_loop = m.schedule.cfg.last(block).is_some();
    let around = if is_loop { m.lifetimes.of_loop(m.schedule, block) } else { m.around.clone() };
    let start = m.lifetimes.start_of(block);
    let distance = |value| m.lifetimes.distance(value, start, &around);

    // A loop stores nothing that it does not change, and holds nothing that it does not use.
    let mut entry = Registers::default();
    for (index, held) in m.registers.occupied().filter(|(_, held)| reaches(m, held.value, block)) {
        let wanted = !is_loop || around.contains(&start.saturating_add(distance(held.value)));
        entry.set(index, wanted.then_some(Held { dirty: held.dirty && !is_loop, ..held }));
    }
    let mut phis = phis.to_vec();
    phis.sort_by_key(|&(phi, input)| (!is_loop && !m.is_in_register(input), distance(phi)));
    for &(phi, input) in &phis {
        let registers = bank(&m.function.target, m.function[phi].class);
        let is_phi = |held: Held| m.lifetimes.defined[held.value] == block;
        let taken = registers.clone().filter(|&index| entry.get(index).is_some_and(is_phi)).count();
        let inherited = m.registers.find(input).filter(|&index| entry.get(index).is_none());
        let free = || {
            let unused = registers.clone().filter(|&index| entry.get(index).is_none());
            unused.min_by_key(|&index| m.registers.get(index).is_some())
        };
        let others = registers.clone().filter(|&index| is_loop && !entry.get(index).is_some_and(is_phi));
        let evicted = || others.max_by_key(|&index| entry.get(index).map(|held| distance(held.value)));
        if let Some(index) = inherited
            .or_else(free)
            .or_else(evicted)
            .filter(|_| taken + SPARE.min(registers.len() / 4) < registers.len())
        {
            entry.set(index, Some(Held { value: phi, dirty: true }));
        }
    }
    if is_loop {
        for &(phi, _) in phis.iter().filter(|(phi, _)| entry.find(*phi).is_none()) {
            m.reserve_slot(phi, *around.end());
        }
    }
    entry
}

/// Makes the moves as if all at once.
fn move_all(asm: &mut Assembler, mut moves: Vec<Move>) {
    let vector = asm.scratch();
    let scratch = |class| match class {
        Class::Vector => (vector, Arg::from(DATA)),
        Class::Mask => (SCRATCH_MASK, TEST_MASK.into()),
        Class::Pointer => (Register::RAX, Register::RCX.into()),
        _ => (Register::EAX, Register::ECX.into()),
    };
    let same = |a: Arg, b: Arg| match (a, b) {
        (Arg::Reg(a), Arg::Reg(b)) => r64(a) == r64(b),
        _ => a == b,
    };
    while !moves.is_empty() {
        let ready = moves.iter().rposition(|step| !moves.iter().any(|other| same(other.from, step.to)));
        if let Some(index) = ready {
            let Move { to, from, class } = moves.swap_remove(index);
            asm.mov_through(scratch(class).0, to, from);
        } else {
            // Only cycles are left. Setting one value aside opens one of them.
            let Move { from, class, .. } = &mut moves[0];
            let (through, aside) = scratch(*class);
            asm.mov_through(through, aside, std::mem::replace(from, aside));
        }
    }
}
