//! Places variables in registers, in one pass over the instructions.
//!
//! A variable keeps its registers from the start of its life until it ends or is evicted. An evicted variable is stored
//! after each of its writes, those already passed included, so scratch memory always has its value and no edge needs
//! repair. One store does for the writes before a place that the thread cannot skip, such as the end of a loop.
//! The variable is reloaded where it is next needed, and stays for as long as every path has passed that reload.

use cranelift_entity::SecondaryMap;
use cruller_hw::isa::{GRF_BYTES, GRF_COUNT};
use smallvec::SmallVec;

use super::allocation::{Allocation, Transfer};
use super::file::{File, Registers, members, registers, registers_at, runs};
use super::lives::{Index, Lives};
use super::skips::Skips;
use crate::mir::{Function, Inst, Opcode, Var, VarKind};

/// How hard the allocator must try, from least to most.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Keep variables apart, which hides latency and wastes registers.
    Spread,
    Pack,
    Spill,
}

pub struct Limits<'a> {
    pub available: Registers,
    pub effort: Effort,
    /// For each function so far, the registers that a call to it overwrites.
    pub clobbers: &'a [Registers],
}

/// A variable's time in registers.
#[derive(Clone, Copy)]
struct Stay {
    address: u32,
    since: Index,
}

struct Allocator<'a> {
    func: &'a Function,
    limits: &'a Limits<'a>,
    lives: &'a Lives,
    skips: &'a Skips,
    file: File,
    stays: SecondaryMap<Var, Option<Stay>>,
    /// The stays that began with a reload, oldest first.
    reloaded: Vec<(Index, Var)>,
    reloads: Vec<Transfer>,
    late_stores: Vec<Transfer>,
    reserved: Vec<(Index, Var, Option<u32>)>,
    spilled: SecondaryMap<Var, bool>,
    calls: Vec<Index>,
    /// What any of the calls overwrites.
    clobbered: Registers,
    now: Index,
    /// The registers of the present instruction's operands.
    locked: Registers,
}

/// For each instruction, the registers that the variables alive there would fill if they left no gaps.
pub fn pressure(func: &Function) -> Vec<u32> {
    let lives = Lives::new(func);
    let mut changes = vec![0; func.code.len() + 1];
    for (var, data) in func.vars.iter().filter(|&(var, _)| !lives.mentions(var).is_empty()) {
        changes[lives.start(var) as usize] += data.bytes as i32;
        changes[lives.end(var) as usize + 1] -= data.bytes as i32;
    }
    let mut bytes = 0;
    let registers = |change| {
        bytes += change;
        (bytes as u32).div_ceil(GRF_BYTES)
    };
    changes.into_iter().map(registers).collect()
}

/// Gives `None` if the variables do not fit.
pub fn allocate(func: &Function, limits: &Limits) -> Option<Allocation> {
    let (lives, skips) = (Lives::new(func), Skips::new(func));
    let callee = |(index, inst): (Index, &Inst)| Some((index, limits.clobbers[inst.callee()?.as_u32() as usize]));
    let calls: Vec<_> = (0..).zip(&func.code).filter_map(callee).collect();
    let mut allocator = Allocator {
        func,
        limits,
        lives: &lives,
        skips: &skips,
        file: File::new(limits.available),
        stays: SecondaryMap::with_capacity(func.vars.len()),
        reloaded: Vec::new(),
        reloads: Vec::new(),
        late_stores: Vec::new(),
        reserved: Vec::new(),
        spilled: SecondaryMap::new(),
        calls: calls.iter().map(|&(index, _)| index).collect(),
        clobbered: calls.iter().fold(0, |all, (_, clobbers)| all | clobbers),
        now: 0,
        locked: 0,
    };
    let mut addresses = Vec::with_capacity(func.code.len());
    for (inst, &skipped_from) in func.code.iter().zip(&skips.sources) {
        allocator.forget_reloads_after(skipped_from);
        addresses.push(allocator.instruction(inst)?);
        allocator.now += 1;
    }
    let Allocator { mut reloads, mut late_stores, reserved, spilled, file, clobbered, .. } = allocator;
    reloads.sort_by_key(|reload| reload.before);
    late_stores.sort_by_key(|store| store.before);
    Some(Allocation { lives, addresses, reloads, late_stores, reserved, spilled, clobbers: file.ever_used | clobbered })
}

impl Allocator<'_> {
    fn bytes(&self, var: Var) -> u32 {
        self.func.vars[var].bytes
    }

    fn instruction(&mut self, inst: &Inst) -> Option<[u16; 5]> {
        self.locked = 0;
        let vars = inst.operands().map(|operand| operand.var());
        for var in vars.into_iter().flatten() {
            self.locked |= self.stays[var].map_or(0, |stay| registers_at(stay.address, self.bytes(var)));
        }
        let mut addresses = [0; 5];
        for (address, var) in addresses.iter_mut().zip(vars) {
            let Some(var) = var else { continue };
            *address = match self.stays[var] {
                Some(stay) => stay.address,
                None => self.inherit(inst, var).or_else(|| self.bring_in(var))?,
            } as u16;
        }
        for &var in self.lives.starting.get(self.now) {
            let address = self.find(var).map(|address| self.enter(var, address));
            self.spilled[var] = address.is_none() && (self.limits.effort == Effort::Spill).then_some(true)?;
            self.reserved.push((self.now, var, address));
        }
        if let Opcode::Call(callee) = inst.op {
            self.vacate(self.limits.clobbers[callee.as_u32() as usize])?;
        }
        self.lives.ending.get(self.now).iter().for_each(|&var| self.leave(var));
        Some(addresses)
    }

    fn enter(&mut self, var: Var, address: u32) -> u32 {
        self.file.take(address, self.bytes(var), var);
        self.locked |= registers_at(address, self.bytes(var));
        self.stays[var] = Some(Stay { address, since: self.now });
        address
    }

    fn leave(&mut self, var: Var) {
        if let Some(stay) = self.stays[var].take() {
            self.file.release(stay.address, self.bytes(var));
        }
    }

    /// The registers in which a variable would outlast the calls in the rest of its life.
    fn safe_registers(&self, var: Var) -> Registers {
        let next_call = self.calls.get(self.calls.partition_point(|&index| index < self.now));
        if next_call.is_some_and(|&index| index < self.lives.end(var)) { !self.clobbered } else { Registers::MAX }
    }

    /// Gives a new destination the registers of a source that ends here.
    fn inherit(&mut self, inst: &Inst, var: Var) -> Option<u32> {
        let is_kept_apart = self.limits.effort == Effort::Spread && !inst.is_copy();
        if is_kept_apart || inst.dst.var() != Some(var) || self.lives.start(var) != self.now {
            return None;
        }
        let donor = inst.reads().find(|&src| {
            let mut reads = inst.src.iter().filter(|operand| operand.var() == Some(src));
            self.lives.end(src) == self.now
                && self.bytes(src) == self.bytes(var)
                && reads.all(|&operand| inst.may_overwrite(operand))
        })?;
        let address = self.stays[donor]?.address;
        if registers_at(address, self.bytes(var)) & !self.safe_registers(var) != 0 {
            return None;
        }
        self.leave(donor);
        Some(self.enter(var, address))
    }

    fn find(&self, var: Var) -> Option<u32> {
        let (bytes, safe) = (self.bytes(var), self.safe_registers(var));
        if self.func.vars[var].kind == VarKind::Array {
            return self.file.find_highest(bytes, safe);
        }
        let apart = (self.limits.effort == Effort::Spread).then(|| self.file.find_apart(bytes, safe)).flatten();
        apart.or_else(|| self.file.find(bytes, safe)).or_else(|| self.file.find(bytes, !safe))
    }

    /// Finds registers for a variable, and reloads it unless its life starts here.
    fn bring_in(&mut self, var: Var) -> Option<u32> {
        let address = self.find(var).or_else(|| self.make_room(self.bytes(var).div_ceil(GRF_BYTES)))?;
        if self.lives.start(var) != self.now {
            self.reloads.push(Transfer { before: self.now, var, address });
            self.reloaded.push((self.now, var));
        }
        Some(self.enter(var, address))
    }

    /// Empties the run of registers whose holders will be missed least.
    fn make_room(&mut self, count: u32) -> Option<u32> {
        let candidates = self.limits.available & !self.locked;
        let mut costs = [0.0; GRF_COUNT as usize];
        for register in members(candidates) {
            costs[register as usize] = self.file.owners(register).map(|var| self.eviction_cost(var)).sum();
        }
        let cost = |start: u32| costs[start as usize..][..count as usize].iter().sum::<f32>();
        let start = members(runs(candidates, count)).min_by(|&a, &b| cost(a).total_cmp(&cost(b)))?;
        self.vacate(registers(start..start + count))?;
        Some(start * GRF_BYTES)
    }

    /// For each register of the variable. One that is in scratch memory already adds no stores.
    fn eviction_cost(&self, var: Var) -> f32 {
        let messages = if self.spilled[var] { 1.0 } else { 2.0 };
        messages / (1.0 + self.lives.distance(var, self.now))
    }

    fn vacate(&mut self, set: Registers) -> Option<()> {
        for register in members(set) {
            for var in self.file.owners(register).collect::<SmallVec<[Var; 8]>>() {
                (self.limits.effort == Effort::Spill).then(|| self.evict(var))?;
            }
        }
        Some(())
    }

    /// A loop that the variable came into in registers will come round without it. If the part of the loop that has
    /// been passed uses it, it is reloaded at the loop's start.
    fn evict(&mut self, var: Var) {
        let Some(Stay { address, since }) = self.stays[var] else { return };
        let mut passed = self.now;
        for around in self.lives.loops_around(self.now).take_while(|around| around.start >= since) {
            if self.lives.first_mention_in(var, around.start..passed).is_some() {
                self.reloads.push(Transfer { before: around.start + 1, var, address });
            }
            passed = around.start;
        }
        if !std::mem::replace(&mut self.spilled[var], true) {
            self.late_stores.extend(self.skips.last_certain(since, self.now).map(|before| Transfer {
                before,
                var,
                address,
            }));
        }
        self.leave(var);
    }

    /// The thread may have skipped every reload after this instruction.
    fn forget_reloads_after(&mut self, index: Index) {
        while let Some((since, var)) = self.reloaded.pop_if(|&mut (since, _)| since > index) {
            if self.stays[var].is_some_and(|stay| stay.since == since) {
                self.leave(var);
            }
        }
    }
}
