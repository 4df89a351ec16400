//! Loads, stores, atomics, fences, and what the launch passes.

use cruller_ir::{Access, ArgKind, AtomicOp, Fence, Op, Query, Scope, Surface, Value};

use crate::emitter::{Emitter, Reg, braces, emit};
use crate::params::Field;

const AXES: [char; 3] = ['x', 'y', 'z'];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
}

impl Emitter<'_, '_> {
    pub fn query(&mut self, query: Query, to: Reg) {
        let width = self.shared.sub_group_size;
        match query {
            Query::LocalId(axis) => emit!(self, "mov.u32 {to}, %tid.{}", AXES[usize::from(axis)]),
            Query::LocalSize(axis) => emit!(self, "mov.u32 {to}, %ntid.{}", AXES[usize::from(axis)]),
            Query::GroupId(axis) => {
                self.load_field("%sr0", 32, Field::FirstGroup(axis));
                emit!(self, "mov.u32 {to}, %ctaid.{}", AXES[usize::from(axis)]);
                emit!(self, "add.u32 {to}, {to}, %sr0");
            }
            Query::SubGroupMaxSize => emit!(self, "mov.u32 {to}, {width}"),
            Query::SubGroupLocalId => {
                emit!(self, "mov.u32 {to}, %laneid");
                emit!(self, "and.b32 {to}, {to}, {}", width - 1);
            }
            _ => self.load_field(to, to.ty.bits(), Field::Query(query)),
        }
    }

    pub fn read_arg(&mut self, arg: u16, offset: Value, to: Reg) {
        let (ArgKind::Value { size, .. } | ArgKind::Aggregate { size, .. }) =
            self.shared.kernel.info.args[usize::from(arg)].kind
        else {
            unreachable!("only by-value arguments are read")
        };
        let (start, bits) = (self.shared.params.offset(Field::Arg(arg), size), to.ty.bits());
        let last = (size * 8 / bits).saturating_sub(1) * bits / 8;
        if let Some(offset) = self.func.as_const(offset) {
            return self.load_param(to, bits, start + last.min(offset as u32));
        }
        // The read may have been hoisted past its guard, so it is kept within the block. Neighbours share that step.
        let slack = self.shared.params.slack_around(start..start + size);
        let sum = self.func.binary_with_const(Op::Add, offset).filter(|&(_, distance)| distance <= slack.into());
        let (index, distance) = sum.unwrap_or((offset, 0));
        emit!(self, "add.u32 %sr0, {}, {slack}", self.reg(index));
        emit!(self, "min.u32 %sr0, %sr0, {}", last + slack);
        emit!(self, "cvt.u64.u32 %sd0, %sr0");
        let (space, base) = if self.reads_copy(start + size) { ("global.nc", "%copy") } else { ("param", "%params") };
        emit!(self, "add.u64 %sd0, %sd0, {base}");
        emit!(self, "ld.{space}.u{bits} {to}, [%sd0+{}]", start - slack + distance as u32);
    }

    /// The state space of a surface, and a register with the address in it.
    fn locate(&mut self, surface: Surface, address: Reg) -> (&'static str, String) {
        match surface {
            Surface::Flat => return ("global", address.to_string()),
            Surface::Local => {
                emit!(self, "add.u32 %sr0, %local, {address}");
                return ("shared", "%sr0".into());
            }
            Surface::Private => emit!(self, "mov.u64 %sd1, %private"),
            _ => self.load_field("%sd1", 64, Field::Query(Query::Address(surface))),
        }
        emit!(self, "cvt.u64.u32 %sd0, {address}");
        emit!(self, "add.u64 %sd0, %sd0, %sd1");
        (if surface == Surface::Private { "local" } else { "global" }, "%sd0".into())
    }

    /// Moves the values in the widest pieces that their alignment allows.
    pub fn transfer(&mut self, direction: Direction, access: Access, address: Reg, mut values: &[Reg]) {
        let (space, address) = self.locate(access.surface, address);
        let volatile = if access.volatile && space != "local" { ".volatile" } else { "" };
        let size = values[0].ty.bits() as usize / 8;
        let widest = (usize::from(access.align).min(16) / size).clamp(1, 4);
        let mut offset = 0;
        while !values.is_empty() {
            let (piece, rest) = values.split_at(1 << widest.min(values.len()).ilog2());
            let (shape, regs) = match piece {
                [only] => (String::new(), only.to_string()),
                _ => (format!(".v{}", piece.len()), braces(piece)),
            };
            let kind = format!("{volatile}.{space}{shape}.u{}", 8 * size);
            match *piece {
                _ if direction == Direction::Store => emit!(self, "st{kind} [{address}+{offset}], {regs}"),
                [only] if self.signed.wanted.contains(only.value()) => {
                    emit!(self, "ld{volatile}.{space}.s{} {}, [{address}+{offset}]", 8 * size, only.widened());
                    emit!(self, "cvt.u16.u32 {only}, {}", only.widened());
                    self.signed.loaded.insert(only.value());
                }
                _ => emit!(self, "ld{kind} {regs}, [{address}+{offset}]"),
            }
            (values, offset) = (rest, offset + size * piece.len());
        }
    }

    pub fn atomic(&mut self, update: AtomicOp, access: Access, args: &[Reg], to: Reg) {
        use AtomicOp::*;
        let (space, address) = self.locate(access.surface, args[0]);
        let (name, class) = match update {
            Add | Sub => ("add", 'u'),
            FAdd => ("add", 'f'),
            And => ("and", 'b'),
            Or => ("or", 'b'),
            Xor => ("xor", 'b'),
            MinS => ("min", 's'),
            MinU => ("min", 'u'),
            MaxS => ("max", 's'),
            MaxU => ("max", 'u'),
            Xchg => ("exch", 'b'),
            CmpXchg => ("cas", 'b'),
            FMin | FMax => unreachable!("`{update}` was lowered to a loop"),
        };
        let (bits, mut operand) = (to.ty.bits(), args[1]);
        if update == Sub {
            emit!(self, "neg.s{bits} {to}, {operand}");
            operand = to;
        }
        let new = args.get(2).map(|new| format!(", {new}")).unwrap_or_default();
        emit!(self, "atom.{space}.{name}.{class}{bits} {to}, [{address}], {operand}{new}");
    }

    pub fn fence(&mut self, fence: Fence) {
        emit!(self, "fence.sc.{}", if fence.scope == Scope::Device { "gpu" } else { "cta" });
    }

    /// The barrier itself orders memory within the group.
    pub fn barrier(&mut self, fence: Fence) {
        if fence.scope == Scope::Device {
            emit!(self, "fence.sc.gpu");
        }
        emit!(self, "bar.sync 0");
    }
}
