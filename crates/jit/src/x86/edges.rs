//! Passes control from block to block. The first edge into a block settles where its values are; the others conform.

use iced_x86::{Code, Register};

use super::Emitter;
use super::asm::{Arg, SCRATCH, r64};
use super::registers::{Held, Registers, bank, name};
use crate::layout;
use crate::ssa::{Block, Class, Exit, Test, Value};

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
    }
}

impl Emitter<'_> {
    pub(super) fn exit(&mut self, block: Block) {
        let next = Block::from_u32(block.as_u32() + 1);
        let near = match self.function.blocks[block].exit {
            Exit::End => return self.end_thread(block),
            Exit::Jump(Block::START) => return self.end_setup(),
            Exit::Jump(target) => target,
            Exit::Branch(test, [a, b], targets) => {
                let far = usize::from(targets[0] == next || (targets[1] != next && targets[1] <= block));
                self.compare_scalars(a, b);
                let moves = self.edge(block, targets[far]);
                if moves.is_empty() {
                    self.asm.branch(jumps(test)[far], self.labels[targets[far]]);
                } else {
                    let other = self.asm.label();
                    self.asm.branch(jumps(test)[1 - far], other);
                    self.move_all(moves);
                    self.asm.jump(self.labels[targets[far]]);
                    self.asm.bind(other);
                }
                targets[1 - far]
            }
        };
        let moves = self.edge(block, near);
        self.move_all(moves);
        if near != next {
            self.asm.jump(self.labels[near]);
        }
    }

    /// The phis of `to`, each with its value on this edge.
    fn phis(&self, from: Block, to: Block) -> Vec<(Value, Value)> {
        let data = &self.function.blocks[to];
        let index = data.predecessors.iter().position(|&block| block == from).expect("edges are listed at both ends");
        let needed = data.phis.iter().filter(|phi| self.schedule.uses[phi.value] > 0);
        needed.map(|phi| (phi.value, phi.inputs[index])).collect()
    }

    /// Whether a value that exists before a block may be used in or after it.
    fn reaches(&self, value: Value, block: Block) -> bool {
        self.lifetimes.defined[value] < block && self.lifetimes.end(value) > self.lifetimes.start_of(block)
    }

    fn edge(&mut self, from: Block, to: Block) -> Vec<Move> {
        let phis = self.phis(from, to);
        let entry = self.entries[to].clone().unwrap_or_else(|| self.plan_entry(to, &phis));
        let mut moves = Vec::new();
        for (index, Held { value, dirty }) in self.registers.occupied() {
            let stays_dirty = entry.find(value).and_then(|index| entry.0[index]).is_some_and(|held| held.dirty);
            if dirty && !stays_dirty && self.reaches(value, to) {
                let class = self.function[value].class;
                moves.push(Move { to: self.home(value), from: name(index, class).into(), class });
            }
        }
        let kept = entry.occupied().map(|(_, held)| held.value).filter(|&value| self.reaches(value, to));
        for (value, input) in kept.map(|value| (value, value)).chain(phis).collect::<Vec<_>>() {
            let class = self.function[value].class;
            let to = entry.find(value).map_or_else(|| self.home(value), |index| name(index, class).into());
            moves.push(Move { to, from: self.place(input), class });
        }
        self.entries[to] = Some(entry);
        moves.retain(|step| step.to != step.from);
        moves
    }

    fn plan_entry(&mut self, block: Block, phis: &[(Value, Value)]) -> Registers {
        let is_loop = self.schedule.blocks[block].last.is_some();
        let around = if is_loop { self.lifetimes.of_loop(self.schedule, block) } else { self.around.clone() };
        let start = self.lifetimes.start_of(block);
        let distance = |value| self.lifetimes.distance(value, start, &around);

        // A loop stores nothing that it does not change, and holds nothing that it does not use.
        let mut entry = Registers::default();
        for (index, held) in self.registers.occupied().filter(|(_, held)| self.reaches(held.value, block)) {
            let wanted = !is_loop || around.contains(&start.saturating_add(distance(held.value)));
            entry.0[index] = wanted.then_some(Held { dirty: held.dirty && !is_loop, ..held });
        }
        let mut phis = phis.to_vec();
        phis.sort_by_key(|&(phi, input)| (!is_loop && !self.is_in_register(input), distance(phi)));
        for &(phi, input) in &phis {
            let registers = bank(self.function[phi].class);
            let is_phi = |held: Held| self.lifetimes.defined[held.value] == block;
            let taken = registers.clone().filter(|&index| entry.0[index].is_some_and(is_phi)).count();
            let inherited = self.registers.find(input).filter(|&index| entry.0[index].is_none());
            let free = || {
                let unused = registers.clone().filter(|&index| entry.0[index].is_none());
                unused.min_by_key(|&index| self.registers.0[index].is_some())
            };
            let others = registers.clone().filter(|&index| is_loop && !entry.0[index].is_some_and(is_phi));
            let evicted = || others.max_by_key(|&index| entry.0[index].map(|held| distance(held.value)));
            if let Some(index) = inherited.or_else(free).or_else(evicted).filter(|_| taken + SPARE < registers.len()) {
                entry.0[index] = Some(Held { value: phi, dirty: true });
            }
        }
        if is_loop {
            for &(phi, _) in phis.iter().filter(|(phi, _)| entry.find(*phi).is_none()) {
                self.reserve_slot(phi, *around.end());
            }
        }
        entry
    }

    /// Makes the moves as if all at once.
    fn move_all(&mut self, mut moves: Vec<Move>) {
        let scratch = |class| match class {
            Class::Vector => (SCRATCH, Arg::from(layout::SLOW_DATA)),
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
                self.asm.mov_through(scratch(class).0, to, from);
            } else {
                // Only cycles are left. Setting one value aside opens one of them.
                let Move { from, class, .. } = &mut moves[0];
                let (through, aside) = scratch(*class);
                self.asm.mov_through(through, aside, std::mem::replace(from, aside));
            }
        }
    }
}
