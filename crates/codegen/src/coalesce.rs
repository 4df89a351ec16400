//! Merges the two sides of a copy where their lives do not overlap.
//!
//! A variable with an element for each lane is only ever written under the mask, so it is enough that no single lane
//! needs both: liveness follows the graph of nodes, as a lane sees it. A scalar is written for all lanes at once, so it
//! is also live while any lane that needs it waits for others.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::SecondaryMap;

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

    /// Takes time in the size of `self` only.
    fn overlaps(&self, other: &Life) -> bool {
        self.0.iter().any(|(&start, &end)| other.0.range(..end).next_back().is_some_and(|(_, &last)| last > start))
    }
}

/// A variable's reads and writes within one node.
#[derive(Clone)]
struct Touch {
    node: Node,
    points: Range<Point>,
    reads_first: bool,
}

#[derive(Clone, Default)]
struct NodeData {
    points: Range<Point>,
    /// How many places come before it at which lanes part or meet.
    partings: u32,
}

struct Liveness<'a> {
    func: &'a Function,
    nodes: SecondaryMap<Node, NodeData>,
    touches: SecondaryMap<Var, Vec<Touch>>,
    /// The last variable that was found live at each node's end.
    live_out: SecondaryMap<Node, Option<Var>>,
}

impl<'a> Liveness<'a> {
    fn new(func: &'a Function, wanted: &SecondaryMap<Var, bool>) -> Self {
        let mut nodes = SecondaryMap::<Node, NodeData>::with_capacity(func.predecessors.len());
        let mut touches = SecondaryMap::<Var, Vec<Touch>>::new();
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
                let Some(var) = operand.var().filter(|&var| wanted[var]) else { continue };
                match touches[var].last_mut().filter(|touch| touch.node == node) {
                    Some(touch) => touch.points.end = touch.points.end.max(points.end),
                    None => touches[var].push(Touch { node, reads_first: points.start == point, points }),
                }
            }
        }
        Liveness { func, nodes, touches, live_out: SecondaryMap::new() }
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

fn leader(leaders: &SecondaryMap<Var, Option<Var>>, var: Var) -> Var {
    std::iter::successors(Some(var), |&var| leaders[var]).last().unwrap_or(var)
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
    let (mut wanted, mut copied_to) = (SecondaryMap::<Var, bool>::new(), SecondaryMap::new());
    for &[dst, src] in copies.iter().rev() {
        (wanted[dst], wanted[src], copied_to[src]) = (true, true, Some(dst));
    }
    delay_updates(func, &copied_to);
    let mut liveness = Liveness::new(func, &wanted);
    let mut lives = SecondaryMap::<Var, Life>::new();
    wanted.iter().filter(|(_, wanted)| **wanted).for_each(|(var, _)| lives[var] = liveness.life(var));

    let mut leaders = SecondaryMap::new();
    for vars in copies {
        let [mut small, mut large] = vars.map(|var| leader(&leaders, var));
        if lives[small].0.len() > lives[large].0.len() {
            (small, large) = (large, small);
        }
        if small != large && !lives[small].overlaps(&lives[large]) {
            let life = std::mem::take(&mut lives[small]);
            lives[large].0.extend(life.0);
            leaders[small] = Some(large);
            func.vars[large].bytes = func.vars[large].bytes.max(func.vars[small].bytes);
        }
    }
    func.rename(|var| (leader(&leaders, var), 0));
}
