//! Checks an allocation by following which variable each dword of the register file holds, along every way that the
//! thread can take. It does not use the allocator's idea of when variables end.

use cranelift_entity::SecondaryMap;
use cruller_hw::isa::{GRF_BYTES, GRF_COUNT};
use rustc_hash::FxHashMap;

use super::allocation::Allocation;
use super::file::{Registers, members};
use super::lives::Index;
use crate::mir::{Function, Inst, Label, Marker, Var, VarKind};

/// For each dword, the variable whose present value it has.
#[derive(Clone, PartialEq)]
struct Holders(Vec<Option<Var>>);

/// The thread's state where it can skip ahead.
struct Skip {
    from: Index,
    holders: Holders,
}

#[derive(Default)]
struct Open {
    /// The ways to its `else` or its end.
    skips: Vec<Skip>,
    repeats: Option<Loop>,
}

struct Loop {
    start: Index,
    divergent: bool,
    /// The variables that were new in it.
    new: Vec<Var>,
}

struct Checker<'a> {
    func: &'a Function,
    allocation: &'a Allocation,
    clobbers: &'a [Registers],
    /// What held at the end of each loop, by the loop's start, when it was last passed.
    coming_round: FxHashMap<Index, Holders>,
    changed: bool,
    holders: Holders,
    births: SecondaryMap<Var, Option<Index>>,
    /// New in a divergent loop that has ended: later iterations were free to overwrite the early lanes' values.
    lost: SecondaryMap<Var, bool>,
    addresses: SecondaryMap<Var, u32>,
    open: Vec<Open>,
    jumps: FxHashMap<Label, Vec<Skip>>,
    now: Index,
}

pub fn check(func: &Function, allocation: &Allocation, clobbers: &[Registers]) -> Result<(), String> {
    let mut coming_round = FxHashMap::default();
    loop {
        let mut checker = Checker {
            func,
            allocation,
            clobbers,
            coming_round,
            changed: false,
            holders: Holders(vec![None; (GRF_COUNT * GRF_BYTES / 4) as usize]),
            births: SecondaryMap::new(),
            lost: SecondaryMap::new(),
            addresses: SecondaryMap::new(),
            open: Vec::new(),
            jumps: FxHashMap::default(),
            now: 0,
        };
        checker.pass()?;
        if !checker.changed {
            return Ok(());
        }
        coming_round = checker.coming_round;
    }
}

impl Checker<'_> {
    fn dwords(&mut self, var: Var, address: u32) -> &mut [Option<Var>] {
        &mut self.holders.0[address as usize / 4..][..self.func.vars[var].bytes as usize / 4]
    }

    /// A variable has one place at a time.
    fn place(&mut self, var: Var, address: u32) {
        let old = std::mem::replace(&mut self.addresses[var], address);
        self.dwords(var, old).iter_mut().for_each(|holder| _ = holder.take_if(|&mut held| held == var));
        self.dwords(var, address).fill(Some(var));
    }

    fn create(&mut self, var: Var) {
        self.births[var] = Some(self.now);
        if let Some(Loop { new, .. }) = self.open.iter_mut().rev().find_map(|open| open.repeats.as_mut()) {
            new.push(var);
        }
    }

    fn pass(&mut self) -> Result<(), String> {
        let (func, allocation) = (self.func, self.allocation);
        let mut reloads = allocation.reloads.iter().peekable();
        for (inst, addresses) in func.code.iter().zip(&allocation.addresses) {
            while let Some(reload) = reloads.next_if(|reload| reload.before == self.now) {
                if !allocation.spilled[reload.var] {
                    return Err(format!("{} is reloaded at {}, but never stored", reload.var, self.now));
                }
                self.place(reload.var, reload.address);
            }
            self.instruction(inst, addresses)?;
            self.now += 1;
        }
        Ok(())
    }

    fn instruction(&mut self, inst: &Inst, addresses: &[u16; 5]) -> Result<(), String> {
        for (index, (operand, &address)) in inst.operands().into_iter().zip(addresses).enumerate() {
            let (Some(var), address) = (operand.var(), address.into()) else { continue };
            // Any write but the first keeps some lanes or bytes, and so reads too.
            if self.births[var].is_none() {
                if self.func.vars[var].kind == VarKind::Array && self.open.iter().any(|open| open.repeats.is_some()) {
                    return Err(format!("the array {var} gets its registers anew in each iteration"));
                }
                self.create(var);
                self.place(var, address);
            }
            if self.lost[var] || self.dwords(var, address).iter().any(|&holder| holder != Some(var)) {
                return Err(format!("operand {index} of instruction {} does not find {var}", self.now));
            }
        }
        for (&src, &address) in inst.src.iter().zip(addresses) {
            let Some(var) = src.var() else { continue };
            let is_in_step = inst.may_overwrite(src) && address == addresses[inst.src.len()];
            if !is_in_step && self.dwords(var, address.into()).iter().any(|&holder| holder != Some(var)) {
                return Err(format!("instruction {} overwrites {var} while it reads it", self.now));
            }
        }
        for register in inst.callee().into_iter().flat_map(|callee| members(self.clobbers[callee.as_u32() as usize])) {
            self.holders.0[(register * GRF_BYTES / 4) as usize..][..GRF_BYTES as usize / 4].fill(None);
        }
        inst.as_marker().into_iter().for_each(|marker| self.marker(marker));
        Ok(())
    }

    /// A variable that is new since a skip is not needed by the lanes that took it.
    fn meet(&mut self, skips: &[Skip]) {
        for skip in skips {
            for (holder, other) in self.holders.0.iter_mut().zip(&skip.holders.0).filter(|(a, b)| a != b) {
                holder.take_if(|&mut var| Some(var) != *other && self.births[var] <= Some(skip.from));
            }
        }
    }

    fn skip(&self) -> Skip {
        Skip { from: self.now, holders: self.holders.clone() }
    }

    /// When no lane is left, the thread skips to the end of the enclosing arm or loop.
    fn may_run_dry(&mut self) {
        let skip = self.skip();
        let is_structured = |open: &&mut Open| !matches!(open.repeats, Some(Loop { divergent: false, .. }));
        if let Some(open) = self.open.iter_mut().rfind(is_structured) {
            open.skips.push(skip);
        }
    }

    fn marker(&mut self, marker: Marker) {
        match marker {
            Marker::Node(_) => {}
            Marker::Jump(label) => {
                let skip = self.skip();
                self.jumps.entry(label).or_default().push(skip);
            }
            Marker::Label(label) => {
                let skips = self.jumps.remove(&label).unwrap_or_default();
                self.meet(&skips);
            }
            Marker::If => self.open.push(Open { skips: vec![self.skip()], repeats: None }),
            Marker::Break => self.may_run_dry(),
            Marker::Loop { divergent } => self.start_loop(Loop { start: self.now, divergent, new: Vec::new() }),
            Marker::Else | Marker::EndIf | Marker::EndLoop => {
                let Open { skips, repeats } = self.open.pop().unwrap_or_default();
                if let Some(ended) = repeats {
                    self.end_loop(ended);
                }
                self.meet(&skips);
                match marker {
                    Marker::Else => self.open.push(Open { skips: vec![self.skip()], repeats: None }),
                    Marker::EndIf => self.may_run_dry(),
                    _ => {}
                }
            }
        }
    }

    fn start_loop(&mut self, started: Loop) {
        let (allocation, now) = (self.allocation, self.now);
        let reserved = &allocation.reserved[allocation.reserved.partition_point(|&(at, ..)| at < now)..];
        for &(_, var, address) in reserved.iter().take_while(|&&(at, ..)| at == now) {
            self.create(var);
            address.into_iter().for_each(|address| self.place(var, address));
        }
        if let Some(holders) = self.coming_round.get(&now).cloned() {
            self.meet(&[Skip { from: now, holders }]);
        }
        self.open.push(Open { skips: Vec::new(), repeats: Some(started) });
    }

    fn end_loop(&mut self, Loop { start, divergent, new }: Loop) {
        let known = self.coming_round.entry(start).or_insert_with(|| {
            self.changed = true;
            self.holders.clone()
        });
        for (known, holder) in known.0.iter_mut().zip(&self.holders.0) {
            self.changed |= known.take_if(|&mut var| Some(var) != *holder).is_some();
        }
        if divergent {
            new.into_iter().for_each(|var| self.lost[var] = true);
        } else if let Some(Loop { new: outer, .. }) = self.open.iter_mut().rev().find_map(|open| open.repeats.as_mut())
        {
            outer.extend(new);
        }
    }
}
