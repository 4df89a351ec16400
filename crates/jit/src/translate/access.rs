//! Loads. Addresses that are a scalar plus constants take one check and plain accesses. The rest go by lanes.

use smallvec::SmallVec;

use super::Translator;
use crate::layout::{Located, Memory};
use crate::ssa::{Access, Class, Facts, IntOp, LANES, Op, Runs, Shape, Surface, Test, Value, Window};
use cruller_eu::thread::GRF_BYTES;

/// The most bytes that one check covers.
const WIDEST_WINDOW: i32 = 2048;
/// How many windows a load looks back over for one to join.
const OPEN_WINDOWS: usize = 16;
/// Constants beyond this are added to the base, which keeps sums of displacements from overflowing.
const LARGEST_DISPLACEMENT: u32 = 1 << 24;

pub(super) const LOADED: Facts = Facts { scattered: true, ..Facts::UNKNOWN };

/// Where eight lanes of a message point.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub memory: Memory,
    pub offsets: Value,
    /// The high halves of stateless addresses.
    pub high: Option<Value>,
    pub mask: Value,
    /// The lanes that there are.
    pub count: usize,
    pub element: u8,
}

/// Addresses as a scalar and each lane's distance from it.
pub(super) struct Affine {
    pub base: Value,
    pub distances: [Option<i32>; LANES],
    /// The bytes that all parts of all lanes lie in.
    pub start: i32,
    pub end: i32,
}

pub(super) type Parts = SmallVec<[Value; 4]>;

/// The distance of the last of four dwords.
const LAST_OF_QUAD: i32 = 12;

/// Whether one load can take a lane's several dwords.
fn fit_a_quad(parts: &[i32]) -> bool {
    matches!(parts, [0, .., ..=LAST_OF_QUAD])
}

impl Translator<'_> {
    /// The lanes that may be on, and the mask if it is not known.
    pub(super) fn active(&mut self, target: Target) -> (u8, Value) {
        let present = u8::MAX >> (LANES - target.count);
        let bits = self.b.mask_bits(target.mask);
        if let Some(bits) = self.b.as_constant(bits) {
            return (bits as u8 & present, Value::NONE);
        }
        let mask = self.b.mask_of(present);
        let mask = self.b.and(target.mask, mask);
        (present, self.b.vector(mask))
    }

    /// Whether `end` bytes past the largest offset are known to be inside.
    pub(super) fn is_inside(&self, memory: Memory, offsets: Value, end: i32) -> bool {
        let size = match memory {
            Memory::Local => self.variant.local_bytes.into(),
            Memory::Registers | Memory::Payload => GRF_BYTES as i64,
            _ => return false,
        };
        i64::from(self.b[offsets].facts.max) + i64::from(end) <= size
    }

    pub(super) fn affine(&mut self, target: Target, lanes: u8, parts: &[i32]) -> Option<Affine> {
        let (base, offsets) = self.b.affine(target.offsets).filter(|_| target.high.is_none() && lanes != 0)?;
        let first = offsets[lanes.trailing_zeros() as usize];
        let moved = if (first as i32).unsigned_abs() > LARGEST_DISPLACEMENT { first } else { 0 };
        let distances =
            std::array::from_fn(|lane| (lanes >> lane & 1 == 1).then(|| offsets[lane].wrapping_sub(moved) as i32));
        let present = || distances.into_iter().flatten();
        let (start, last) = (present().min()?, present().max()?);
        let end = last.checked_add(parts.last()? + i32::from(target.element))?;
        let aligned = present().all(|distance: i32| distance.abs_diff(start) % u32::from(target.element) == 0);
        (aligned && end.abs_diff(start) <= WIDEST_WINDOW as u32).then_some(())?;
        Some(Affine { base: self.b.ramp(base, [moved; LANES]), distances, start: start + parts[0], end })
    }

    /// A pointer through which the bytes can be read.
    fn window(&mut self, target: Target, &Affine { base, start, end, .. }: &Affine, parts: usize) -> Value {
        let (surface, element) = (self.layout.surface(target.memory), target.element);
        let loaded = (end - start).min((parts * target.count) as i32 * i32::from(element));
        if start >= 0 && self.is_inside(target.memory, base, end) {
            return self.b.pure(Op::Pointer(surface), Class::Pointer, &[base], Facts::UNKNOWN);
        }
        for &pointer in self.windows.iter().rev().take(OPEN_WINDOWS) {
            let (Op::Window(id), true) = (self.b[pointer].op, self.b[pointer].args[0] == base) else { continue };
            let window = &mut self.b.function.windows[id];
            let alike =
                (window.surface, window.element, (window.start - start) % i32::from(element)) == (surface, element, 0);
            if alike && window.end.max(end) - window.start.min(start) <= WIDEST_WINDOW {
                (window.start, window.end) = (window.start.min(start), window.end.max(end));
                window.loaded = WIDEST_WINDOW.min(window.loaded + loaded);
                return pointer;
            }
        }
        let shared = target.memory != Memory::Local;
        let id = self.b.function.windows.push(Window { surface, start, end, loaded, element, shared });
        self.windows.push(self.b.pinned(Op::Window(id), Class::Pointer, &[base], Facts::UNKNOWN));
        self.windows[self.windows.len() - 1]
    }

    /// For each distance in `parts`, which ascend, the element that far past each lane's address.
    pub(super) fn load(&mut self, target: Target, parts: &[i32]) -> Parts {
        self.flush_stores();
        let (lanes, mask) = self.active(target);
        let Some(mut affine) = self.affine(target, lanes, parts) else {
            return self.gather(target, parts, (lanes, mask));
        };
        // Whole vectors are loaded if their lanes are mostly wanted.
        let (element, step, span) = (target.element, i32::from(target.element), affine.end - affine.start);
        let vector_bytes = step * LANES as i32;
        let varies = affine.distances.iter().flatten().any(|&distance| distance + parts[0] != affine.start);
        let dense = varies && span >= vector_bytes && span <= vector_bytes * parts.len().max(4) as i32;
        if !dense && varies && lanes == u8::MAX && parts.len() > 2 && fit_a_quad(parts) {
            return self.load_quads(target, affine, parts);
        }
        let consecutive =
            (0..).zip(affine.distances).all(|(lane, at)| at == Some(affine.start - parts[0] + lane * step));
        // A transpose needs them evenly spaced, even if the last one then ends past the data.
        if dense && !consecutive && parts.len() > 1 {
            affine.end += (affine.start - affine.end).rem_euclid(vector_bytes);
        }
        let pointer = self.window(target, &affine, parts.len());
        let extended = Facts::at_most(u32::MAX >> (32 - 8 * element));
        let mut loaded: SmallVec<[(Op, Value); 8]> = SmallVec::new();
        let mut load = |this: &mut Self, shape, at| {
            let (op, vector) = (Op::Load(shape, at), matches!(shape, Shape::Eight(_)));
            loaded.iter().find(|known| known.0 == op).map(|known| known.1).unwrap_or_else(|| {
                let class = if vector { Class::Vector } else { Class::Scalar };
                loaded.push((op, this.b.pinned(op, class, &[pointer], Facts { scattered: vector, ..extended })));
                loaded[loaded.len() - 1].1
            })
        };
        let part = |&part: &i32| {
            let lanes = affine.distances.map(|distance| {
                let at = distance? + part;
                let aligned = (at - (at - affine.start) % vector_bytes).min(affine.end - vector_bytes);
                let first = if consecutive { affine.start - parts[0] + part } else { aligned };
                Some(match dense {
                    true => (load(self, Shape::Eight(element), first), ((at - first) / step) as u8),
                    false => (load(self, Shape::One(element), at), 0),
                })
            });
            self.b.assemble(lanes)
        };
        parts.iter().map(part).collect()
    }

    fn load_quads(&mut self, target: Target, mut affine: Affine, parts: &[i32]) -> Parts {
        affine.end += LAST_OF_QUAD - parts[parts.len() - 1];
        let (pointer, at) =
            (self.window(target, &affine, parts.len()), affine.distances.map(Option::unwrap_or_default));
        let load = |lane: usize| Op::Load(Shape::Quads(at[lane + 4] - at[lane]), at[lane]);
        let quads = [0, 1, 2, 3].map(|lane| self.b.pinned(load(lane), Class::Vector, &[pointer], LOADED));
        self.transposed(quads, parts)
    }

    /// The parts, from vectors that each hold the dwords of one lane and of the lane four further on.
    fn transposed(&mut self, quads: [Value; 4], parts: &[i32]) -> Parts {
        let lanes =
            |part: i32| std::array::from_fn(|lane| Some((quads[lane % 4], (lane / 4 * 4) as u8 + part as u8 / 4)));
        parts.iter().map(|&part| self.b.assemble(lanes(part))).collect()
    }

    fn gather(&mut self, target: Target, parts: &[i32], (lanes, mask): (u8, Value)) -> Parts {
        if !fit_a_quad(parts) || target.high.is_some() {
            let gather = |&part: &i32| {
                let (access, args) = self.by_lanes(target, part, Value::NONE, (lanes, mask));
                self.b.pinned(Op::Gather(access), Class::Vector, &args, LOADED)
            };
            return parts.iter().map(gather).collect();
        }
        // Each lane's dwords come in one load, and are then transposed. Disabled lanes read the surface's start.
        let mask = if mask == Value::NONE { self.b.mask_of(lanes) } else { mask };
        let (offsets, surface) = (self.b.and(target.offsets, mask), self.layout.surface(target.memory));
        let (bytes, streams) = (if parts == [0, 4] { 8 } else { 16 }, self.is_cursor(target.offsets));
        let runs = Runs { surface, base: self.layout.reserve_context(size_of::<Located>()), bytes, streams };
        let offsets = self.b.vector(offsets);
        let offsets = self.b.pinned(Op::LocateRuns(runs), Class::Vector, &[offsets], LOADED);
        let quads = [0, 1, 2, 3].map(|quad: u8| {
            let from = |lane: usize| (offsets, quad / 2 * 2 + lane as u8 / 2 + lane as u8 % 2 * 4);
            let pairs = self.b.assemble(std::array::from_fn(|lane| (lane < 4).then(|| from(lane))));
            let pairs = self.b.vector(pairs);
            self.b.pinned(Op::GatherRuns(runs, quad % 2 * 2), Class::Vector, &[pairs], LOADED)
        });
        self.transposed(quads, parts)
    }

    /// Whether offsets scale a variable of a loop that started from loaded data, as with the rows of a sparse matrix.
    fn is_cursor(&self, offsets: Value) -> bool {
        const MOST_STEPS: usize = 4;
        let varying_operand = |&value: &Value| {
            matches!(self.b[value].op, Op::Int(IntOp::Add | IntOp::Shl | IntOp::Mul)).then_some(())?;
            let [a, b] = [0, 1].map(|index| self.b.operand(value, index));
            (self.b.is_scalar(a) != self.b.is_scalar(b)).then_some(if self.b.is_scalar(a) { b } else { a })
        };
        let mut steps = std::iter::successors(Some(offsets), varying_operand).take(MOST_STEPS);
        steps.any(|value| matches!(self.b[value].op, Op::Phi(_)) && self.b[value].facts.scattered)
    }

    pub(super) fn access(&self, target: Target, surface: Surface, lanes: u8, checked: bool) -> Access {
        let (element, shared) = (target.element, target.memory != Memory::Local);
        Access { surface, element, lanes, checked, maybe_consecutive: false, shared }
    }

    pub(super) fn by_lanes(
        &mut self,
        target: Target,
        part: i32,
        data: Value,
        (lanes, mask): (u8, Value),
    ) -> (Access, [Value; 4]) {
        let offsets = self.b.with(IntOp::Add, target.offsets, part as u32);
        let high = target.high.map_or(Value::NONE, |high| {
            let carry = self.b.compare(Test::Above, target.offsets, offsets);
            let high = self.b.sub(high, carry);
            self.b.vector(high)
        });
        let steps = std::array::from_fn(|lane| lane as u32 * u32::from(target.element));
        let maybe_consecutive = match self.b.affine(offsets) {
            Some((_, offsets)) => offsets.map(|offset| offset.wrapping_sub(offsets[0])) == steps,
            None => {
                !self.b[offsets].facts.scattered && self.b[target.offsets].facts.zeros <= target.element.ilog2() as u8
            }
        };
        let surface = self.layout.surface(target.memory);
        let access = self.access(target, surface, lanes, !self.is_inside(target.memory, offsets, 4));
        let data = if data == Value::NONE { data } else { self.b.vector(data) };
        (
            Access { maybe_consecutive: maybe_consecutive && lanes == u8::MAX, ..access },
            [self.b.vector(offsets), mask, data, high],
        )
    }
}
