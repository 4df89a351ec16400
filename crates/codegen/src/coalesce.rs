//! Merges the two sides of a copy where their lives do not overlap.
//!
//! A variable with an element for each lane is only ever written under the mask, so it is enough that no single lane
//! needs both: liveness follows the graph of nodes, as a lane sees it. A scalar is written for all lanes at once, so it
//! is also live while any lane that needs it waits for others.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::mir::{Base, Function, Inst, Marker, Node, Var, VarKind};

/// The most instructions that an update is moved past.
const MAX_DELAY: usize = 32;

/// Instruction `i` reads at `2 * i` and writes at `2 * i + 1`.
type Point = u32;

/// Disjoint ranges of points: each one's start, and its end.
#[derive(Clone, Default)]
struct Life(BTreeMap<Point, Point>);

impl Life {
    fn from_ranges(ranges: &mut [Range<Point>]) -> Life {
        ranges.sort_unstable_by_key(|range| range.start);
        let mut merged: Vec<(Point, Point)> = Vec::new();
        for range in ranges.iter().filter(|range| !range.is_empty()) {
            match merged.last_mut() {
                Some((_, end)) if range.start <= *end => *end = range.end.max(*end),
                _ => merged.push((range.start, range.end)),
            }
        }
        Life(merged.into_iter().collect())
    }

    fn meets(&self, range: Range<Point>) -> bool {
        self.0.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }

    /// Takes time in the size of `self` only.
    fn overlaps(&self, other: &Life) -> bool {
        self.0.iter().any(|(&start, &end)| other.meets(start..end))
    }

    fn has_hole_for(&self, range: Range<Point>) -> bool {
        self.0.range(range.end..).next().is_some() && !self.meets(range)
    }
}

/// A variable's reads and writes within one node.
#[derive(Clone)]
struct Touch {
    node: Node,
    points: Range<Point>,
    reads_first: bool,
}

type Touches = SmallVec<[Touch; 1]>;

#[derive(Clone, Default)]
struct NodeData {
    points: Range<Point>,
    /// How many places come before it at which lanes part or meet.
    partings: u32,
}

struct Liveness<'a> {
    func: &'a Function,
    nodes: SecondaryMap<Node, NodeData>,
    touches: SecondaryMap<Var, Touches>,
    /// The last variable that was found live at each node's end.
    live_out: SecondaryMap<Node, Option<Var>>,
}

impl<'a> Liveness<'a> {
    fn new(func: &'a Function) -> Self {
        let mut nodes = SecondaryMap::<Node, NodeData>::with_capacity(func.predecessors.len());
        let mut touches = SecondaryMap::<Var, Touches>::with_capacity(func.vars.len());
        // What comes before the first node belongs to it.
        let (mut node, mut partings) = (Node::from_u32(0), 0);
        for (index, inst) in func.code.iter().enumerate() {
            let point = 2 * index as Point;
            match inst.as_marker() {
                Some(Marker::Node(next)) if next != node => {
                    node = next;
                    nodes[node] = NodeData { points: point..point, partings };
                }
                Some(Marker::If | Marker::Else | Marker::EndIf | Marker::Break) => partings += 1,
                _ => {}
            }
            nodes[node].points.end = point + 2;
            let reads = inst.src.iter().map(|&src| (src, point..point + if inst.may_overwrite(src) { 1 } else { 2 }));
            for (operand, points) in reads.chain([(inst.dst, point + 1..point + 2)]) {
                let Some(var) = operand.var() else { continue };
                match touches[var].last_mut().filter(|touch| touch.node == node) {
                    Some(touch) => touch.points.end = touch.points.end.max(points.end),
                    None => touches[var].push(Touch { node, reads_first: points.start == point, points }),
                }
            }
        }
        Liveness { func, nodes, touches, live_out: SecondaryMap::new() }
    }

    /// The life of a variable that begins and ends in one node, unless [`Liveness::life`] has given it away.
    fn local_life(&self, var: Var) -> Option<Range<Point>> {
        let [touch] = &self.touches[var][..] else { return None };
        Some(touch.points.clone())
    }

    /// Walks back from each read to the writes that reach it.
    fn life(&mut self, var: Var) -> Life {
        let touches = std::mem::take(&mut self.touches[var]);
        let mut ranges: Vec<_> = touches.iter().map(|touch| touch.points.clone()).collect();
        let mut live_in = Vec::new();
        for touch in touches.iter().filter(|touch| touch.reads_first) {
            ranges.push(self.nodes[touch.node].points.start..touch.points.start);
            live_in.push(touch.node);
        }
        let is_scalar = self.func.vars[var].kind == VarKind::Scalar;
        while let Some(node) = live_in.pop() {
            for &from in &self.func.predecessors[node] {
                let (before, after) = (&self.nodes[from], &self.nodes[node]);
                if is_scalar && before.partings != after.partings {
                    ranges.push(before.points.end..after.points.start);
                }
                if self.live_out[from].replace(var) == Some(var) {
                    continue;
                }
                let index = touches.partition_point(|touch| touch.points.start < before.points.start);
                match touches.get(index).filter(|touch| touch.node == from) {
                    Some(touch) => ranges.push(touch.points.start..before.points.end),
                    None => {
                        ranges.push(before.points.clone());
                        live_in.push(from);
                    }
                }
            }
        }
        Life::from_ranges(&mut ranges)
    }
}

/// The two variables of a copy that could be one.
fn sides(func: &Function, inst: &Inst) -> Option<[Var; 2]> {
    let vars = [inst.dst.var()?, inst.src[0].var()?];
    let [dst, src] = vars.map(|var| func.vars[var]);
    let alike = match (dst.kind, src.kind) {
        (VarKind::Scalar, VarKind::Scalar) => true,
        (VarKind::Lanes, VarKind::Lanes) => dst.bytes == src.bytes && inst.dst.stride == 1,
        _ => false,
    };
    (alike && inst.is_copy() && inst.dst.offset == 0 && inst.src[0].offset == 0).then_some(vars)
}

/// Variables that have been merged. A group goes by the name of one of them, its leader.
#[derive(Default)]
struct Groups {
    leaders: SecondaryMap<Var, Option<Var>>,
    lives: FxHashMap<Var, Life>,
}

impl Groups {
    fn leader(&self, var: Var) -> Var {
        std::iter::successors(Some(var), |&var| self.leaders[var]).last().unwrap_or(var)
    }

    fn try_merge(&mut self, vars: [Var; 2]) {
        let mut pair = vars.map(|var| self.leader(var));
        pair.sort_by_key(|leader| self.lives[leader].0.len());
        let [small, large] = pair;
        if small != large && !self.lives[&small].overlaps(&self.lives[&large]) {
            let life = self.lives.remove(&small).unwrap_or_default();
            self.lives.entry(large).or_default().0.extend(life.0);
            self.leaders[small] = Some(large);
        }
    }

    /// The allocator will hold a group's registers through the holes in its life. So where an instruction ends a part
    /// of that life, its result goes into the hole, as the steps of an unrolled sum do.
    fn fill_holes(&mut self, func: &Function, liveness: &Liveness) {
        for inst in &func.code {
            let is_new = |&var: &Var| func.vars[var].kind == VarKind::Lanes && self.leaders[var].is_none();
            let Some(dst) = inst.dst.var().filter(is_new) else { continue };
            let Some(range) = liveness.local_life(dst) else { continue };
            for src in inst.src.iter().filter(|&&src| inst.may_overwrite(src)).filter_map(|src| src.var()) {
                let leader = self.leader(src);
                let is_alike = func.vars[leader] == func.vars[dst];
                if let Some(life) =
                    self.lives.get_mut(&leader).filter(|life| is_alike && life.has_hole_for(range.clone()))
                {
                    life.0.insert(range.start, range.end);
                    self.leaders[dst] = Some(leader);
                    break;
                }
            }
        }
    }
}

/// Where a variable's next value is computed before the last use of its present one, as a loop's counter often is,
/// computes it after that use if it can. Otherwise the two could not be merged.
fn delay_updates(func: &mut Function, copied_to: &SecondaryMap<Var, Option<Var>>) {
    for index in (0..func.code.len()).rev() {
        let update = &func.code[index];
        let Some((next, present)) = update.dst.var().and_then(|var| Some((var, copied_to[var]?))) else { continue };
        if !update.is_arithmetic() || update.uses_flag() {
            continue;
        }
        let is_independent = |later: &&Inst| {
            later.as_marker().is_none()
                && later.callee().is_none()
                && later.reads().chain(later.writes()).all(|var| var != next)
                && later.writes().all(|var| update.reads().all(|read| read != var))
        };
        let passable = func.code[index + 1..].iter().take(MAX_DELAY).take_while(is_independent);
        let uses = (index + 1..).zip(passable).filter(|(_, later)| later.reads().any(|var| var == present));
        // The registers that calls use are the only vectors with a fixed place, and they do not last.
        let reads_only_variables = update.src.iter().all(|src| src.base != Base::File || src.is_scalar());
        if let Some((last, _)) = uses.last().filter(|_| reads_only_variables) {
            func.code[index..=last].rotate_left(1);
        }
    }
}

/// The copies that could go, the most costly first: those in inner loops, and among them those on the back edge.
fn copies(func: &Function) -> Vec<[Var; 2]> {
    let (mut copies, mut depth) = (Vec::new(), 0);
    for (index, inst) in func.code.iter().enumerate() {
        match inst.as_marker() {
            Some(Marker::Loop { .. }) => depth += 1,
            Some(Marker::EndLoop) => depth -= 1,
            _ => copies.extend(sides(func, inst).map(|vars| (Reverse((depth, index)), vars))),
        }
    }
    copies.sort_unstable_by_key(|&(order, _)| order);
    copies.into_iter().map(|(_, vars)| vars).collect()
}

pub fn coalesce(func: &mut Function) {
    let copies = copies(func);
    if copies.is_empty() {
        return;
    }
    let mut copied_to = SecondaryMap::new();
    copies.iter().rev().for_each(|&[dst, src]| copied_to[src] = Some(dst));
    delay_updates(func, &copied_to);

    let (mut liveness, mut groups) = (Liveness::new(func), Groups::default());
    for &var in copies.iter().flatten() {
        groups.lives.entry(var).or_insert_with(|| liveness.life(var));
    }
    copies.iter().for_each(|&vars| groups.try_merge(vars));
    groups.fill_holes(func, &liveness);
    for &var in copies.iter().flatten() {
        let (bytes, leader) = (func.vars[var].bytes, groups.leader(var));
        func.vars[leader].bytes = func.vars[leader].bytes.max(bytes);
    }
    func.rename(|var| (groups.leader(var), 0));
}
