//! When each variable needs its registers.
//!
//! A life is one range of the instruction list, from the first mention to the last, widened to cover loops. It has no
//! holes, and that is what makes it right under divergence: while some lanes wait, the thread runs the instructions in
//! between, and any of those may write without the mask or in another layout.

use std::ops::Range;

use cranelift_entity::EntityRef;

use crate::mir::{Function, Marker, Var, VarKind};

/// An index into the instruction list.
pub type Index = u32;

#[derive(Clone, Copy)]
pub struct Loop {
    pub start: Index,
    pub end: Index,
    divergent: bool,
    parent: Option<u32>,
}

/// Lists of values for dense keys, in one allocation.
pub struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    fn new(keys: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0; keys + 2];
        pairs.iter().for_each(|&(key, _)| starts[key as usize + 2] += 1);
        (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        Groups { starts, items }
    }

    pub fn get(&self, key: u32) -> &[T] {
        &self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }
}

pub struct Lives {
    loops: Vec<Loop>,
    /// The innermost loop around each instruction. A loop's own start is outside it.
    innermost: Vec<Option<u32>>,
    mentions: Groups<Index>,
    /// Each variable's first and last instruction.
    spans: Vec<(Index, Index)>,
    /// For each instruction, the variables whose life starts there although it does not mention them.
    pub starting: Groups<Var>,
    pub ending: Groups<Var>,
}

impl Lives {
    pub fn new(func: &Function) -> Lives {
        let (mut loops, mut open) = (Vec::<Loop>::new(), None);
        let mut innermost = Vec::with_capacity(func.code.len());
        let mut mentions = Vec::with_capacity(func.code.len() * 3);
        for (index, inst) in (0..).zip(&func.code) {
            innermost.push(open);
            match (inst.as_marker(), open) {
                (Some(Marker::Loop { divergent }), parent) => {
                    open = Some(loops.len() as u32);
                    loops.push(Loop { start: index, end: index, divergent, parent });
                }
                (Some(Marker::EndLoop), Some(id)) => {
                    loops[id as usize].end = index;
                    open = loops[id as usize].parent;
                }
                _ => mentions.extend(inst.reads().chain(inst.writes()).map(|var| (var.as_u32(), index))),
            }
        }
        let (mentions, none) = (Groups::new(func.vars.len(), &mentions), || Groups::new(0, &[]));
        let mut lives = Lives { loops, innermost, mentions, spans: Vec::new(), starting: none(), ending: none() };
        let (mut starting, mut ending) = (Vec::new(), Vec::with_capacity(func.vars.len()));
        for var in func.vars.keys() {
            let mentions = lives.mentions(var);
            let Some((&first, &last)) = mentions.first().zip(mentions.last()) else {
                lives.spans.push((0, 0));
                continue;
            };
            let outermost = lives.loops_around(first).last().filter(|_| func.vars[var].kind == VarKind::Array);
            let (start, end) = lives.widen(outermost.map_or(first, |around| around.start), last);
            starting.extend((start != first).then_some((start, var)));
            ending.push((end, var));
            lives.spans.push((start, end));
        }
        let count = func.code.len();
        Lives { starting: Groups::new(count, &starting), ending: Groups::new(count, &ending), ..lives }
    }

    /// What comes into a loop is needed in every iteration. What lanes take out of a loop at different times must
    /// survive the other lanes' iterations.
    fn widen(&self, first: Index, last: Index) -> (Index, Index) {
        let left = self.loops_around(first).take_while(|around| around.end < last);
        let entered = self.loops_around(last).take_while(|around| around.start >= first);
        let start = left.filter(|left| left.divergent).last().map_or(first, |left| left.start);
        (start, entered.last().map_or(last, |entered| entered.end))
    }

    /// From the inside out.
    pub fn loops_around(&self, index: Index) -> impl Iterator<Item = Loop> {
        let data = |id: u32| self.loops[id as usize];
        std::iter::successors(self.innermost[index as usize].map(data), move |inner| inner.parent.map(data))
    }

    /// The instructions that read or write a variable, in order.
    pub fn mentions(&self, var: Var) -> &[Index] {
        self.mentions.get(var.as_u32())
    }

    pub fn first_mention_in(&self, var: Var, range: Range<Index>) -> Option<Index> {
        let mentions = self.mentions(var);
        mentions.get(mentions.partition_point(|&index| index < range.start)).copied().filter(|&index| index < range.end)
    }

    pub fn start(&self, var: Var) -> Index {
        self.spans[var.index()].0
    }

    pub fn end(&self, var: Var) -> Index {
        self.spans[var.index()].1
    }

    /// About how many instructions the thread runs before it next needs a variable.
    pub fn distance(&self, var: Var, now: Index) -> f32 {
        /// The iterations that a loop is taken to have left.
        const ITERATIONS: f32 = 8.0;
        let mut waited = 0.0;
        for around in self.loops_around(now) {
            let later = self.first_mention_in(var, now..around.end);
            let next_time = || Some(self.first_mention_in(var, around.start..now)? + around.end - around.start);
            if let Some(index) = later.or_else(next_time) {
                return waited + (index - now) as f32;
            }
            waited = ITERATIONS * (waited + (around.end - around.start) as f32);
        }
        waited + (self.first_mention_in(var, now..Index::MAX).unwrap_or(Index::MAX) - now) as f32
    }
}
