//! The ways in which the thread can pass over instructions.

use cranelift_entity::SecondaryMap;

use super::lives::Index;
use crate::mir::{Function, Label, Marker};

/// A marker that the thread can skip from, or to, or that bounds a loop.
#[derive(Clone, Copy)]
struct Point {
    index: Index,
    marker: Marker,
    /// The furthest that the thread can skip from here.
    reach: Index,
}

pub struct Skips {
    points: Vec<Point>,
    /// For each instruction, the earliest one from which the thread can skip to it, or `Index::MAX`.
    pub sources: Vec<Index>,
}

impl Skips {
    pub fn new(func: &Function) -> Skips {
        let mut skips = Skips { points: Vec::new(), sources: vec![Index::MAX; func.code.len()] };
        // The points that skip to each label, and to the end of each open `if` or loop.
        let mut jumps = SecondaryMap::<Label, Vec<usize>>::new();
        let (mut ifs, mut loops) = (Vec::<Vec<usize>>::new(), Vec::<Vec<usize>>::new());
        for (index, marker) in (0..).zip(&func.code).filter_map(|(index, inst)| Some((index, inst.as_marker()?))) {
            let point = skips.points.len();
            let mut arriving = Vec::new();
            match marker {
                Marker::Node(_) => continue,
                Marker::Jump(label) => jumps[label].push(point),
                Marker::If => ifs.push(vec![point]),
                Marker::Loop { .. } => loops.push(vec![point]),
                Marker::Break => loops.last_mut().into_iter().for_each(|open| open.push(point)),
                Marker::Else => ifs.last_mut().into_iter().for_each(|open| {
                    arriving.clone_from(open);
                    open.push(point);
                }),
                Marker::Label(label) => arriving = std::mem::take(&mut jumps[label]),
                Marker::EndIf => arriving = ifs.pop().unwrap_or_default(),
                Marker::EndLoop => arriving = loops.pop().unwrap_or_default(),
            }
            skips.sources[index as usize] = arriving.first().map_or(Index::MAX, |&from| skips.points[from].index);
            arriving.into_iter().for_each(|from| skips.points[from].reach = index);
            skips.points.push(Point { index, marker, reach: index });
        }
        skips
    }

    /// The last instruction up to `end` that follows a branch, and that the thread runs once after all since `start`.
    pub fn last_certain(&self, start: Index, end: Index) -> Option<Index> {
        let points = &self.points[self.points.partition_point(|point| point.index < start)..];
        let (mut reach, mut last) = (0, None);
        for point in points.iter().take_while(|point| point.index < end) {
            reach = reach.max(point.reach);
            if reach <= point.index && matches!(point.marker, Marker::Label(_) | Marker::EndIf | Marker::EndLoop) {
                last = Some(point.index + 1);
            }
        }
        last
    }
}
