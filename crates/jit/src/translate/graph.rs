//! The control-flow graph of a program, with a copy of each subroutine for each call.
//!
//! It has two kinds of edge. The thread takes those in `successors`. One channel takes those in `channel_successors`,
//! since it sits out whatever runs while it is parked.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use cruller_hw::isa::{Inst, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::steps::Step;
use crate::refusal::Refusal;
use cruller_eu::program::is_computed;

/// Beyond this many instructions, copies of subroutines included, compiling would take longer than it saves.
const MOST_INSTRUCTIONS: usize = 2_000_000;
const DEEPEST_CALL: usize = 64;

/// A run of steps. Those that the thread can reach come first, each after its dominators, and a loop's are together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);
entity_impl!(Node, "n");

impl Node {
    pub const ENTRY: Node = Node(0);
}

/// What the last instruction of a node does with control.
#[derive(Clone, Copy, Debug)]
pub enum Flow {
    Next(Node),
    End,
    /// Control runs off the end of the program.
    Stray,
    /// The thread goes to `target` if the predicate's first lane holds.
    Jump {
        target: Node,
        next: Option<Node>,
    },
    /// The channels that take the branch park at `resume`. The thread goes to `skip` if that leaves none.
    Park {
        resume: Node,
        skip: Node,
        next: Node,
    },
    /// The channels that do not take the branch park at `next`. The thread goes to `target` if any does.
    Enter {
        target: Node,
        next: Node,
    },
    /// The thread goes to `skip` if no channel is enabled.
    Join {
        skip: Node,
        next: Node,
    },
    /// The channels that take the branch park at `caller`. The thread follows once the subroutine has none left.
    Return {
        caller: Node,
        next: Option<Node>,
    },
}

impl Flow {
    /// The likelier successor comes last.
    pub fn successors(self) -> SmallVec<[Node; 2]> {
        let (first, second) = match self {
            Flow::End | Flow::Stray => (None, None),
            Flow::Next(next) => (None, Some(next)),
            Flow::Jump { target, next } | Flow::Return { caller: target, next } => (Some(target), next),
            Flow::Park { skip, next, .. } | Flow::Join { skip, next } => (Some(skip), Some(next)),
            Flow::Enter { target, next } => (Some(next), Some(target)),
        };
        first.into_iter().chain(second).collect()
    }

    fn renumbered(self, new: impl Fn(Node) -> Node) -> Flow {
        match self {
            Flow::End | Flow::Stray => self,
            Flow::Next(next) => Flow::Next(new(next)),
            Flow::Jump { target, next } => Flow::Jump { target: new(target), next: next.map(new) },
            Flow::Park { resume, skip, next } => Flow::Park { resume: new(resume), skip: new(skip), next: new(next) },
            Flow::Enter { target, next } => Flow::Enter { target: new(target), next: new(next) },
            Flow::Join { skip, next } => Flow::Join { skip: new(skip), next: new(next) },
            Flow::Return { caller, next } => Flow::Return { caller: new(caller), next: next.map(new) },
        }
    }
}

#[derive(Clone, Debug)]
pub struct NodeData {
    pub code: Range<u32>,
    /// The chain of calls that this copy is for. A callee's number is above its caller's.
    pub call: usize,
    pub flow: Flow,
    pub channel_successors: SmallVec<[Node; 2]>,
    /// For the header of a loop, the numbers of the loop's nodes.
    pub body: Option<Range<usize>>,
}

pub struct Graph {
    pub nodes: PrimaryMap<Node, NodeData>,
    /// How many of them the thread can reach.
    reachable: usize,
    /// With those of all copies.
    pub instructions: usize,
}

/// One call on the way to a copy of a subroutine.
struct Call {
    caller: Option<Node>,
    depth: usize,
}

struct Explorer<'a> {
    steps: &'a [Step],
    lanes: u32,
    nodes: PrimaryMap<Node, NodeData>,
    known: FxHashMap<(usize, u32), Node>,
    calls: Vec<Call>,
}

/// Whether a `call` or `ret` moves the whole thread, whatever its channels.
pub fn is_scalar_call(inst: &Inst) -> bool {
    matches!(inst.op, Op::Call | Op::Ret) && (inst.no_mask || inst.lanes() <= 2)
}

impl Explorer<'_> {
    fn node(&mut self, call: usize, start: u32) -> Node {
        let (flow, channel_successors) = (Flow::Stray, SmallVec::new());
        let data = NodeData { code: start..start, call, flow, channel_successors, body: None };
        *self.known.entry((call, start)).or_insert_with(|| self.nodes.push(data))
    }

    fn explore(&mut self, node: Node) -> Result<(), Refusal> {
        let NodeData { code: Range { start, .. }, call, .. } = self.nodes[node];
        let code = self.steps;
        let ends = |index: usize| {
            let inst = &code[index].inst;
            inst.op.is_branch()
                || inst.op == Op::Ret
                || inst.ends_thread()
                || code.get(index + 1).is_none_or(|next| next.is_target)
        };
        let Some(last) = (start as usize..code.len()).find(|&index| ends(index)) else { return Ok(()) };
        let flow = self.flow(call, last as u32)?;
        let inst = &code[last].inst;
        let all_take =
            inst.predicate.is_none() && (inst.lanes() >= self.lanes || inst.lanes() == 1 || is_scalar_call(inst));
        let channel_successors = match flow {
            Flow::Park { resume, .. } if all_take && inst.op != Op::If => [resume].into_iter().collect(),
            Flow::Return { caller: only, .. } | Flow::Enter { target: only, .. } if all_take => {
                [only].into_iter().collect()
            }
            Flow::Park { resume, next, .. } => [resume, next].into(),
            Flow::Join { next, .. } => [next].into_iter().collect(),
            _ => flow.successors(),
        };
        self.nodes[node] = NodeData { code: start..last as u32 + 1, call, flow, channel_successors, body: None };
        Ok(())
    }

    fn flow(&mut self, call: usize, index: u32) -> Result<Flow, Refusal> {
        let Step { ref inst, jump, resume, .. } = self.steps[index as usize];
        if is_computed(inst) || matches!(inst.op, Op::Brd | Op::Brc) {
            return Err(Refusal::Construct("a computed branch"));
        }
        if inst.ends_thread() {
            return Ok(Flow::End);
        }
        if inst.op == Op::Jmpi && inst.predicate.is_none() {
            return Ok(Flow::Jump { target: self.node(call, jump), next: None });
        }
        if inst.op == Op::Ret {
            let caller = self.calls[call].caller.ok_or(Refusal::Construct("a return without a call"))?;
            // Channels stay behind only under a predicate, or if they were parked further on in the subroutine.
            let rejoins = |next: &Step| next.wakes || matches!(next.inst.op, Op::Else | Op::Endif | Op::Join);
            let stays = inst.predicate.is_some()
                || (!is_scalar_call(inst) && self.steps.get(index as usize + 1).is_some_and(rejoins));
            return Ok(Flow::Return { caller, next: stays.then(|| self.node(call, index + 1)) });
        }
        let next = self.node(call, index + 1);
        Ok(match inst.op {
            Op::While | Op::Goto if jump <= index => Flow::Enter { target: self.node(call, jump), next },
            Op::Jmpi => Flow::Jump { target: self.node(call, jump), next: Some(next) },
            Op::Endif | Op::Join => Flow::Join { skip: self.node(call, jump), next },
            Op::Call if self.calls[call].depth == DEEPEST_CALL => return Err(Refusal::Construct("recursion")),
            Op::Call => {
                self.calls.push(Call { caller: Some(next), depth: self.calls[call].depth + 1 });
                Flow::Enter { target: self.node(self.calls.len() - 1, jump), next }
            }
            op if op.is_branch() => Flow::Park { resume: self.node(call, resume), skip: self.node(call, jump), next },
            _ => Flow::Next(next),
        })
    }
}

impl Graph {
    pub fn new(steps: &[Step], lanes: u32) -> Result<Graph, Refusal> {
        let calls = vec![Call { caller: None, depth: 0 }];
        let mut explorer = Explorer { steps, lanes, nodes: PrimaryMap::new(), known: Default::default(), calls };
        explorer.node(0, 0);
        let (mut explored, mut instructions) = (0, 0);
        while explored < explorer.nodes.len() {
            explorer.explore(Node::new(explored))?;
            instructions += explorer.nodes[Node::new(explored)].code.len();
            if instructions > MOST_INSTRUCTIONS {
                return Err(Refusal::Construct("too many instructions once its calls are expanded"));
            }
            explored += 1;
        }
        let mut graph = Graph { nodes: explorer.nodes, reachable: 0, instructions };
        let members = graph.find_loops(&graph.reverse_postorder())?;
        let order = graph.lay_out(&members);
        graph.renumber(order);
        Ok(graph)
    }

    /// The nodes that the thread can reach.
    pub fn order(&self) -> impl DoubleEndedIterator<Item = Node> + use<> {
        (0..self.reachable).map(Node::new)
    }

    fn loop_nodes(&self, header: Node) -> impl DoubleEndedIterator<Item = &NodeData> {
        self.nodes[header].body.clone().unwrap_or_default().map(|node| &self.nodes[Node::new(node)])
    }

    pub fn loop_steps(&self, header: Node) -> impl DoubleEndedIterator<Item = u32> {
        self.loop_nodes(header).flat_map(|node| node.code.clone())
    }

    /// The nodes past a loop at which its branches park channels.
    pub fn parking_past(&self, header: Node) -> Vec<Node> {
        let parking = self.loop_nodes(header).filter_map(|node| match node.flow {
            Flow::Park { resume: at, .. } | Flow::Enter { next: at, .. } | Flow::Return { caller: at, .. } => Some(at),
            _ => None,
        });
        let end = self.nodes[header].body.as_ref().map_or(0, |body| body.end);
        parking.filter(|at| (end..self.reachable).contains(&at.index())).collect()
    }

    fn reverse_postorder(&self) -> Vec<Node> {
        let (mut order, mut seen) = (Vec::new(), SecondaryMap::<Node, bool>::new());
        let mut stack = vec![(Node(0), self.nodes[Node(0)].flow.successors().into_iter())];
        seen[Node(0)] = true;
        while let Some((node, successors)) = stack.last_mut() {
            match successors.find(|&next| !std::mem::replace(&mut seen[next], true)) {
                Some(next) => stack.push((next, self.nodes[next].flow.successors().into_iter())),
                None => {
                    order.push(*node);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// For each loop's header, and for `None`: the nodes and the headers of the loops directly inside, in order.
    fn find_loops(&self, order: &[Node]) -> Result<FxHashMap<Option<Node>, Vec<Node>>, Refusal> {
        let mut rank = SecondaryMap::<Node, usize>::new();
        let mut predecessors = SecondaryMap::<Node, SmallVec<[Node; 2]>>::new();
        for (index, &node) in order.iter().enumerate() {
            rank[node] = index;
            self.nodes[node].flow.successors().into_iter().for_each(|next| predecessors[next].push(node));
        }
        let mut members: FxHashMap<Option<Node>, Vec<Node>> = FxHashMap::default();
        let mut parents = SecondaryMap::<Node, Option<Node>>::new();
        for &header in order.iter().rev() {
            let mut work: Vec<Node> =
                predecessors[header].iter().copied().filter(|&from| rank[from] >= rank[header]).collect();
            if !work.is_empty() {
                members.insert(Some(header), Vec::new());
            }
            while let Some(node) = work.pop() {
                let outermost = std::iter::successors(Some(node), |&node| parents[node]).last().unwrap_or(node);
                if rank[outermost] < rank[header] {
                    return Err(Refusal::Construct("a loop with two entries"));
                } else if outermost != header {
                    parents[outermost] = Some(header);
                    work.extend(&predecessors[outermost]);
                }
            }
        }
        order.iter().for_each(|&node| members.entry(parents[node]).or_default().push(node));
        Ok(members)
    }

    /// The order of the nodes, which also gives each loop its body.
    fn lay_out(&mut self, members: &FxHashMap<Option<Node>, Vec<Node>>) -> Vec<Node> {
        let (mut order, mut open) = (Vec::new(), vec![(0, members[&None].iter())]);
        while let Some((start, rest)) = open.last_mut() {
            if let Some(&node) = rest.next() {
                open.extend(members.get(&Some(node)).map(|inner| (order.len(), inner.iter())));
                order.push(node);
            } else {
                let body = *start..order.len();
                open.pop();
                if !open.is_empty() {
                    self.nodes[order[body.start]].body = Some(body.clone());
                }
            }
        }
        order
    }

    fn renumber(&mut self, mut order: Vec<Node>) {
        self.reachable = order.len();
        let mut numbers = SecondaryMap::<Node, Option<Node>>::new();
        order.iter().enumerate().for_each(|(number, &node)| numbers[node] = Some(Node::new(number)));
        for node in self.nodes.keys() {
            numbers[node].get_or_insert_with(|| {
                order.push(node);
                Node::new(order.len() - 1)
            });
        }
        let new = |node: Node| numbers[node].unwrap_or(node);
        let renumbered = |&node: &Node| {
            let data = &self.nodes[node];
            let channel_successors = data.channel_successors.iter().copied().map(new).collect();
            NodeData { flow: data.flow.renumbered(new), channel_successors, ..data.clone() }
        };
        self.nodes = order.iter().map(renumbered).collect();
    }
}
