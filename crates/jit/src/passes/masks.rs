//! Moves masks to registers of their own, and converts between those and vectors where a value is wanted as the other.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ssa::IntOp::{self, *};
use crate::ssa::Width::{self, Dword, Qword};
use crate::ssa::{Arithmetic, Block, Class, Facts, FloatOp, Function, LaneSet, Node, Op, Picks, Value};

/// What an old value has become.
#[derive(Clone, Copy, Default)]
struct Forms {
    /// As it was, if that is needed.
    plain: Option<Value>,
    /// As a mask of each width.
    masks: [Option<Value>; 2],
    /// The width of the mask that it is computed as.
    native: Option<Width>,
}

struct Assigner<'a> {
    old: &'a Function,
    new: Function,
    forms: SecondaryMap<Value, Forms>,
    constants: FxHashMap<(u32, Class), Value>,
    /// That of the value being rewritten.
    origin: Block,
}

pub fn assign_masks(function: &mut Function) {
    let (uses, new) = (function.count_uses(), Function::new(function.target));
    let mut assigner = Assigner {
        old: function,
        new,
        forms: SecondaryMap::new(),
        constants: FxHashMap::default(),
        origin: Block::SETUP,
    };
    assigner.forms[Value::UNDEFINED].plain = Some(Value::UNDEFINED);
    for value in function.nodes.keys().skip(1).filter(|&value| uses[value] > 0) {
        assigner.rewrite(value);
    }
    assigner.new.blocks = function.blocks.clone();
    assigner.new.patterns = function.patterns.clone();
    for (block, data) in &function.blocks {
        let mut phis = data.phis.clone();
        phis.retain(|phi| uses[phi.value] > 0);
        for (index, phi) in (0..).zip(&mut phis) {
            let is_mask = assigner.forms[phi.value].native.is_some();
            for value in phi.inputs.iter_mut().chain([&mut phi.value]) {
                *value = if is_mask { assigner.mask(*value, Dword) } else { assigner.plain(*value) };
            }
            assigner.new.nodes[phi.value].op = Op::Phi(index);
        }
        let mut exit = data.exit;
        if let crate::ssa::Exit::Branch(_, operands, _) = &mut exit {
            *operands = operands.map(|operand| assigner.plain(operand));
        }
        (assigner.new.blocks[block].phis, assigner.new.blocks[block].exit) = (phis, exit);
    }
    *function = assigner.new;
}

impl Assigner<'_> {
    fn push(&mut self, op: Op, class: Class, args: &[Value]) -> Value {
        self.new.nodes.push(Node::new(op, class, args, self.origin, Facts::UNKNOWN))
    }

    fn constant(&mut self, bits: u32, class: Class) -> Value {
        if let Some(&known) = self.constants.get(&(bits, class)) {
            return known;
        }
        let made = if class == Class::Vector {
            let scalar = self.constant(bits, Class::Scalar);
            self.push(Op::Splat, class, &[scalar])
        } else {
            self.push(Op::Const(bits), class, &[])
        };
        self.constants.insert((bits, class), made);
        made
    }

    fn constant_mask(&mut self, lanes: LaneSet) -> Value {
        self.constant(lanes.0.into(), Class::Mask)
    }

    /// A conversion, which belongs where its operand does.
    fn convert(&mut self, op: Op, class: Class, from: Value) -> Value {
        self.new.nodes.push(Node::new(op, class, &[from], self.new[from].origin, Facts::UNKNOWN))
    }

    fn plain(&mut self, old: Value) -> Value {
        if old == Value::NONE {
            return old;
        }
        let forms = self.forms[old];
        forms.plain.unwrap_or_else(|| {
            let width = forms.native.expect("an operand comes before its user");
            let mask = self.mask(old, width);
            let vector = self.convert(Op::FromMask(width), Class::Vector, mask);
            *self.forms[old].plain.insert(vector)
        })
    }

    /// For [`Qword`], the value must have [`Assigner::fits`] that.
    fn mask(&mut self, old: Value, width: Width) -> Value {
        if let Some(known) = self.forms[old].masks[width as usize] {
            return known;
        }
        let mask = match self.old.as_lanes(old) {
            Some(lanes) => {
                let step = if width == Qword { 2 } else { 1 };
                self.constant_mask(LaneSet::of(|lane| lanes[lane * step % lanes.len()] != 0))
            }
            None => {
                let plain = self.plain(old);
                self.convert(Op::ToMask(width), Class::Mask, self.new.unsplat(plain))
            }
        };
        *self.forms[old].masks[width as usize].insert(mask)
    }

    /// Whether a mask is alike in both lanes of each qword, where that is asked for.
    fn fits(&self, old: Value, width: Width) -> bool {
        let in_pairs = |lanes: crate::ssa::Lanes| lanes.chunks(2).all(|pair| pair[0] == pair[1]);
        width == Dword
            || self.forms[old].native == Some(Qword)
            || self.old[old].facts.uniform
            || self.old.as_lanes(old).is_some_and(in_pairs)
    }

    /// The width in which to combine masks, if any of them is in a mask register already.
    fn common_width(&self, masks: &[Value]) -> Option<Width> {
        let native = masks.iter().find_map(|&mask| self.forms[mask].native)?;
        Some(if masks.iter().all(|&mask| self.fits(mask, native)) { native } else { Dword })
    }

    fn rewrite(&mut self, value: Value) {
        let node = self.old[value];
        self.origin = node.origin;
        if let Some((mask, width)) = (node.class == Class::Vector).then(|| self.as_mask(&node)).flatten() {
            self.forms[value].native = Some(width);
            self.forms[value].masks[width as usize] = Some(mask);
            return;
        }
        let (op, args) = self.under_mask(&node).unwrap_or_else(|| (node.op, node.args.map(|arg| self.plain(arg))));
        self.forms[value].plain = Some(self.new.nodes.push(Node { op, args, ..node }));
    }

    /// The value as a mask, if it is best computed as one.
    fn as_mask(&mut self, node: &Node) -> Option<(Value, Width)> {
        let [a, b, c, _] = node.args;
        let width = match node.op {
            Op::Compare(_, width) => width,
            Op::Float(FloatOp::Compare(_), precision, _) => precision.width(),
            _ if !node.facts.mask => return None,
            Op::Phi(_) if !node.facts.uniform => Dword,
            Op::Int(op) if op.is_bitwise() => {
                let width = self.common_width(&[a, b])?;
                let args = [a, b].map(|arg| self.mask(arg, width));
                return Some((self.logic(op, args), width));
            }
            Op::Select(_) => {
                let width = self.common_width(&[a, b, c])?;
                let args = [a, b, c].map(|arg| self.mask(arg, width));
                return Some((self.choose(args), width));
            }
            Op::Shuffle(picks) => return self.shuffle(picks, [a, if b == Value::NONE { a } else { b }]),
            _ => return None,
        };
        let args = node.args.map(|arg| self.plain(arg));
        Some((self.push(node.op, Class::Mask, &args), width))
    }

    fn logic(&mut self, op: IntOp, args: [Value; 2]) -> Value {
        self.push(Op::Int(op), Class::Mask, &args)
    }

    fn choose(&mut self, [mask, set, clear]: [Value; 3]) -> Value {
        let parts = [self.logic(And, [mask, set]), self.logic(AndNot, [mask, clear])];
        self.logic(Or, parts)
    }

    /// The shuffles that change a mask's width, or only blend.
    fn shuffle(&mut self, picks: Picks, sources: [Value; 2]) -> Option<(Value, Width)> {
        let (half, width) = (self.old.target.lanes / 2, self.common_width(&sources)?);
        let is_single = sources[0] == sources[1];
        if width == Qword && is_single && picks.iter().all(|(to, _, from)| to / 2 == from / 2) {
            return Some((self.mask(sources[0], Qword), Qword));
        }
        if width == Qword
            && picks.iter().all(|(to, arg, from)| to % half == from / 2 && (is_single || to / half == arg))
        {
            let halves = sources.map(|source| self.mask(source, Qword));
            let is_low = picks.iter().all(|(to, ..)| to < half);
            return Some((if is_low { halves[0] } else { self.push(Op::JoinMasks, Class::Mask, &halves) }, Dword));
        }
        if let Some(first) =
            [0, half].into_iter().find(|first| picks.iter().all(|(to, _, from)| first + to / 2 == from))
            && is_single
        {
            let whole = self.mask(sources[0], Dword);
            return Some((if first == 0 { whole } else { self.push(Op::UpperMask, Class::Mask, &[whole]) }, Qword));
        }
        let second = picks.blend()?;
        let args = [self.constant_mask(second), self.mask(sources[1], Dword), self.mask(sources[0], Dword)];
        Some((self.choose(args), Dword))
    }

    /// The operation and its operands, if one of those should be a mask.
    fn under_mask(&mut self, node: &Node) -> Option<(Op, [Value; 4])> {
        let [a, b, c, d] = node.args;
        let native = |value: Value| if value == Value::NONE { None } else { self.forms[value].native };
        let (mask, set, clear) = match (node.op, native(a), native(b)) {
            (Op::MaskBits, ..) => return Some((node.op, [self.mask(a, Dword), b, c, d])),
            (Op::Gather(_) | Op::Scatter(_) | Op::Store(..) | Op::Atomic(..), ..) if b != Value::NONE => {
                return Some((node.op, [self.plain(a), self.mask(b, Dword), self.plain(c), self.plain(d)]));
            }
            // A set lane is minus one.
            (Op::Int(Add), Some(Dword), None) => return Some(self.step(Sub, b, a)),
            (Op::Int(Add), None, Some(Dword)) => return Some(self.step(Sub, a, b)),
            (Op::Int(Sub), None, Some(Dword)) => return Some(self.step(Add, a, b)),
            (Op::Select(_), ..) if node.class == Class::Vector => (a, self.plain(b), self.plain(c)),
            (Op::Int(And), Some(_), None) => (a, self.plain(b), self.constant(0, Class::Vector)),
            (Op::Int(And), None, Some(_)) => (b, self.plain(a), self.constant(0, Class::Vector)),
            (Op::Int(AndNot), Some(_), None) => (a, self.constant(0, Class::Vector), self.plain(b)),
            _ => return None,
        };
        let width = self.forms[mask].native.unwrap_or(Dword);
        let mask = self.mask(mask, width);
        // Only the side on which a mask is set can be guarded, or have the other cleared.
        let is_work = |value: Value| matches!(self.new[value].op, Op::Int(_) | Op::Qword(_) | Op::Float(..));
        if is_work(clear) && !is_work(set) {
            let all = self.constant_mask(LaneSet(u16::MAX));
            return Some((Op::Select(width), [self.logic(Xor, [mask, all]), clear, set, Value::NONE]));
        }
        Some((Op::Select(width), [mask, set, clear, Value::NONE]))
    }

    /// Adds or subtracts one where a mask is set.
    fn step(&mut self, op: IntOp, value: Value, mask: Value) -> (Op, [Value; 4]) {
        let (value, one) = (self.plain(value), self.constant(1, Class::Vector));
        (Op::Guarded(Arithmetic::Int(op)), [value, one, value, self.mask(mask, Dword)])
    }
}
