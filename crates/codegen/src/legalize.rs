//! Gives every cycle one entry and one back edge, without copying a block.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Block, Cfg, Dominators, Edge, Function, IntCond, Loc, Loops, Op, Terminator, Type, Value, Values};
use std::borrow::Cow;

/// A function with the analyses of its graph.
pub struct Graph<'a> {
    pub func: Cow<'a, Function>,
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl<'a> Graph<'a> {
    fn new(func: Cow<'a, Function>) -> Self {
        let cfg = Cfg::new(&func);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        Graph { func, cfg, dominators, loops }
    }

    /// The blocks with an edge back to a loop's header, once for each edge.
    fn latches(&self, header: Block) -> Vec<Block> {
        self.cfg.predecessors(header).iter().copied().filter(|&from| self.cfg.is_retreating(from, header)).collect()
    }
}

/// Afterwards the graph is reducible, and each loop has a single back edge, which starts in no inner loop.
pub fn legalize(func: &Function) -> Graph<'_> {
    let mut graph = Graph::new(Cow::Borrowed(func));
    if graph.loops.irreducible {
        let mut func = graph.func.into_owned();
        make_reducible(&mut func, graph.cfg.order());
        graph = Graph::new(Cow::Owned(func));
    }
    let mut changed = false;
    for (id, data) in &graph.loops.all {
        let latches = graph.latches(data.header);
        if !matches!(latches[..], [only] if graph.loops.innermost(only) == Some(id)) {
            add_latch(graph.func.to_mut(), data.header, &latches);
            changed = true;
        }
    }
    if changed { Graph::new(graph.func) } else { graph }
}

/// Gives `block` parameters like those of `model`.
fn copy_params(func: &mut Function, block: Block, model: Block) -> Values {
    func[model].params.clone().into_iter().map(|param| func.add_param(block, func.ty(param))).collect()
}

fn add_latch(func: &mut Function, header: Block, latches: &[Block]) {
    let latch = func.add_block();
    let args = copy_params(func, latch, header);
    func[latch].terminator = Terminator::Jump(Edge { to: header, args });
    for &from in latches {
        func[from].terminator.edges_mut().iter_mut().filter(|edge| edge.to == header).for_each(|edge| edge.to = latch);
    }
}

/// Finds the cycles of a region, gives each one entry, and goes on with what is left of each without that entry.
fn make_reducible(func: &mut Function, blocks: &[Block]) {
    let mut regions = vec![(blocks.to_vec(), blocks.to_vec())];
    while let Some((sources, region)) = regions.pop() {
        let cycles = cycles(func, &region);
        let mut cycle_of = SecondaryMap::<Block, Option<usize>>::new();
        for (index, cycle) in cycles.iter().enumerate() {
            cycle.iter().for_each(|&block| cycle_of[block] = Some(index));
        }
        let mut entering = vec![Vec::new(); cycles.len()];
        for &from in &sources {
            for edge in func[from].terminator.edges() {
                if let Some(index) = cycle_of[edge.to].filter(|&index| cycle_of[from] != Some(index)) {
                    entering[index].push((from, edge.to));
                }
            }
        }
        for (mut cycle, entering) in cycles.into_iter().zip(entering) {
            let (outside, mut entries): (Vec<_>, Vec<_>) = entering.into_iter().unzip();
            entries.sort_unstable();
            entries.dedup();
            let mut sources = cycle.clone();
            match entries[..] {
                [header] => cycle.retain(|&block| block != header),
                _ => sources.extend(add_dispatch(func, &entries, outside.iter().chain(&cycle))),
            }
            regions.push((sources, cycle));
        }
    }
}

/// Leads every edge from `sources` to `entries` through one new block, which is told where to go on.
fn add_dispatch<'a>(func: &mut Function, entries: &[Block], sources: impl Iterator<Item = &'a Block>) -> Vec<Block> {
    let dispatch = func.add_block();
    let selector = func.add_param(dispatch, Type::I32);
    let onward: Vec<Edge> = entries.iter().map(|&to| Edge { to, args: copy_params(func, dispatch, to) }).collect();
    for &from in sources {
        let mut terminator = std::mem::take(&mut func[from].terminator);
        for edge in terminator.edges_mut() {
            let Ok(chosen) = entries.binary_search(&edge.to) else { continue };
            let mut args = Values::from_slice(&[func.constant(Type::I32, chosen as u64)]);
            for (index, other) in onward.iter().enumerate() {
                if index == chosen {
                    args.extend_from_slice(&edge.args);
                } else {
                    args.extend(other.args.iter().map(|&unread| func.constant(func.ty(unread), 0)));
                }
            }
            *edge = Edge { to: dispatch, args };
        }
        func[from].terminator = terminator;
    }
    let mut tests = vec![dispatch];
    tests.extend((1..entries.len()).map(|_| func.add_block()));
    for (index, edge) in onward.into_iter().enumerate() {
        func[tests[index]].terminator = match tests.get(index + 1) {
            Some(&next) => Terminator::Branch(equals(func, tests[index], selector, index), [edge, next.into()]),
            None => Terminator::Jump(edge),
        };
    }
    tests
}

fn equals(func: &mut Function, block: Block, selector: Value, number: usize) -> Value {
    let args = Values::from_slice(&[selector, func.constant(Type::I32, number as u64)]);
    let inst = func.add_inst(Op::ICmp(IntCond::Eq), args, &[Type::I1], Loc::NONE);
    func[block].insts.push(inst);
    func[inst].result()
}

/// The strongly connected parts of a region that have several blocks, by Tarjan's method.
fn cycles(func: &Function, region: &[Block]) -> Vec<Vec<Block>> {
    let mut open = SecondaryMap::<Block, bool>::new();
    region.iter().for_each(|&block| open[block] = true);
    // A visited block's place on the stack, and the lowest place that it reaches.
    let mut places = SecondaryMap::<Block, Option<(usize, usize)>>::new();
    let (mut stack, mut found) = (Vec::new(), Vec::new());
    for &root in region {
        let mut path = if places[root].is_none() { vec![(root, 0)] } else { continue };
        while let Some((block, edge)) = path.pop() {
            let (place, low) = *places[block].get_or_insert_with(|| {
                stack.push(block);
                (stack.len() - 1, stack.len() - 1)
            });
            match func[block].terminator.edges().get(edge).map(|edge| edge.to) {
                Some(to) if !open[to] => path.push((block, edge + 1)),
                Some(to) => match places[to] {
                    Some((_, reached)) => {
                        places[block] = Some((place, low.min(reached)));
                        path.push((block, edge + 1));
                    }
                    None => path.extend([(block, edge), (to, 0)]),
                },
                None if low == place => {
                    let part = stack.split_off(place);
                    part.iter().for_each(|&member| open[member] = false);
                    found.extend((part.len() > 1).then_some(part));
                }
                None => {}
            }
        }
    }
    found
}
