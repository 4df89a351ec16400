//! Describes lowered accesses, for the passes that compare them.

use cruller_ir::{Function, InstData, Op, Surface, Type, Value};

use super::slot_uses::moved;
use crate::Env;

/// How many recent accesses a pass compares each new one with. This keeps the passes linear.
pub const WINDOW: usize = 48;

/// The bytes that a lowered access touches.
#[derive(Clone, Copy)]
pub struct Span {
    pub surface: Surface,
    /// What the address is computed from; `None` if it is a constant.
    pub base: Option<Value>,
    pub start: i64,
    pub ty: Type,
    pub count: u32,
}

impl Span {
    pub fn of(func: &Function, data: &InstData) -> Option<Span> {
        let surface = data.op.access()?.surface;
        let address = func.resolve(data.args[0]);
        let (base, offset) = func.base_and_offset(address);
        let (ty, count) = moved(func, data);
        Some(Span { surface, base, start: func.ty(address).signed(offset), ty, count })
    }

    /// That of a load or a store that may be moved, joined or left out.
    pub fn of_plain(func: &Function, data: &InstData) -> Option<Span> {
        Span::of(func, data).filter(|_| matches!(data.op, Op::Load(access) | Op::Store(access) if !access.volatile))
    }

    pub fn value_size(self) -> i64 {
        i64::from(self.ty.bits() / 8)
    }

    pub fn end(self) -> i64 {
        self.start.saturating_add(self.value_size() * i64::from(self.count))
    }

    pub fn shares_base(self, other: Span) -> bool {
        self.surface == other.surface && self.base == other.base
    }

    pub fn may_overlap(self, other: Span, env: &Env) -> bool {
        match self.shares_base(other) {
            true => self.start < other.end() && other.start < self.end(),
            false => env.may_alias(self.surface, other.surface),
        }
    }
}
