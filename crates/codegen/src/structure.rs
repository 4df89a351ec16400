//! Turns a reducible graph into a list of steps that Gen's structured branches can run.
//!
//! Blocks are laid out along the dominator tree, so that each loop and each arm of a branch is one run of them. A
//! divergent branch opens a *scope*, which only some lanes are in. Within a scope all lanes move together, so an edge is
//! a jump. An edge out of a scope jumps to its end, where lanes bound for several blocks may meet. Such lanes note their
//! target in a register, the *route*, and each of those blocks is guarded by a test of it.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use cruller_ir::{Block, Function, Terminator, Uniformity, Value};

use crate::legalize::Graph;
use crate::mir::Label;

/// A block's place in the layout. The place after the last is the function's end.
pub type Position = u32;

#[derive(Clone, Copy, Debug)]
pub enum Test {
    /// The `i1` has this value.
    Is(Value, bool),
    RoutedTo(Position),
    /// The route is this position or a later one.
    RoutedPast(Position),
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// A block's instructions.
    Block(Block),
    /// The copies to the parameters, along this edge of a block.
    Edge(Block, usize),
    Route(Position),
    Label(Label),
    /// Moves the whole thread, always or on a uniform test.
    Jump(Label, Option<Test>),
    If(Test),
    Else,
    EndIf,
    /// Lanes leave a divergent loop by `Break`, and any other by `Jump`.
    Loop {
        divergent: bool,
    },
    Break(Option<Test>),
    /// Goes round again.
    EndLoop,
}

pub struct Plan {
    pub steps: Vec<Step>,
    pub labels: u32,
    /// The positions that are told apart by their route.
    pub positions: u32,
}

pub fn structure(graph: &Graph, uniformity: &Uniformity) -> Plan {
    let layout = Layout::new(graph);
    let count = layout.order.len();
    let mut planner = Planner {
        func: &graph.func,
        uniformity,
        layout: &layout,
        steps: Vec::with_capacity(count * 6),
        labels: count as u32 + 1,
        scopes: Vec::new(),
        loops: Vec::new(),
        arrivals: vec![Targets::new(); count + 1],
        routed: vec![false; count + 1],
    };
    planner.open(Kind::Arm, Position::MAX, Targets::new());
    for position in 0..=count as Position {
        planner.visit(position);
    }
    let Planner { mut steps, labels, routed, .. } = planner;
    steps.retain(|step| !matches!(*step, Step::Route(target) if !routed[target as usize]));
    Plan { steps, labels, positions: count as u32 + 1 }
}

#[derive(Clone, Copy, Default)]
struct Place {
    position: Position,
    /// Where the blocks that belong under this one end.
    end: Position,
    /// For a header, where its loop ends.
    loop_end: Option<Position>,
    /// Whether only one edge leads here, and that leaves no loop.
    is_arm: bool,
}

struct Layout {
    order: Vec<Block>,
    places: SecondaryMap<Block, Place>,
}

impl Layout {
    /// Under each block come its arms, then the other blocks that it dominates, then those that follow its loop.
    fn new(graph: &Graph) -> Layout {
        let Graph { cfg, dominators, loops, .. } = graph;
        let mut places = SecondaryMap::<Block, Place>::new();
        let mut children = SecondaryMap::<Block, [Vec<Block>; 3]>::new();
        for &block in &cfg.order()[1..] {
            let dominator = dominators.parent(block);
            match loops.around(dominator).take_while(|&id| !loops.contains(id, block)).last() {
                Some(left) => children[loops.all[left].header][2].push(block),
                None => {
                    let mut forward = cfg.predecessors(block).iter().filter(|&&from| !cfg.is_retreating(from, block));
                    places[block].is_arm = forward.nth(1).is_none();
                    children[dominator][usize::from(!places[block].is_arm)].push(block);
                }
            }
        }
        let mut sizes = SecondaryMap::<Block, Position>::new();
        for &block in cfg.order().iter().rev() {
            sizes[block] = 1 + children[block].iter().flatten().map(|&child| sizes[child]).sum::<Position>();
        }
        let mut order = cfg.order().to_vec();
        for &block in cfg.order() {
            let position = places[block].position;
            order[position as usize] = block;
            let mut next = position + 1;
            for &child in children[block].iter().flatten() {
                places[child].position = next;
                next += sizes[child];
            }
            places[block].end = next;
            let headed = loops.innermost(block).map(|id| &loops.all[id]).filter(|data| data.header == block);
            places[block].loop_end = headed.map(|data| position + data.blocks.len() as Position);
        }
        Layout { order, places }
    }
}

type Targets = BTreeSet<Position>;

enum Kind {
    /// The first arm of this block's branch. The edge with this index comes next.
    Then(Block, usize),
    /// An arm that nothing follows, a guarded block, or the whole function.
    Arm,
    Loop,
}

struct Scope {
    kind: Kind,
    end: Position,
    end_label: Label,
    /// Where the lanes that reach the end are bound. For a loop: the lanes that break.
    leaving: Targets,
}

struct OpenLoop {
    scope: usize,
    start_step: usize,
    /// The exits that all lanes in the loop take together: a step, and its target.
    whole_exits: Vec<(usize, Position)>,
}

struct Planner<'a> {
    func: &'a Function,
    uniformity: &'a Uniformity,
    layout: &'a Layout,
    steps: Vec<Step>,
    labels: u32,
    scopes: Vec<Scope>,
    loops: Vec<OpenLoop>,
    /// For each position, the targets of the lanes that arrive there mixed.
    arrivals: Vec<Targets>,
    routed: Vec<bool>,
}

impl Planner<'_> {
    fn label(&mut self) -> Label {
        self.labels += 1;
        Label::from_u32(self.labels - 1)
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the function's own scope stays open")
    }

    fn open(&mut self, kind: Kind, end: Position, leaving: Targets) {
        let end_label = self.label();
        self.scopes.push(Scope { kind, end, end_label, leaving });
    }

    fn visit(&mut self, position: Position) {
        while let Some(scope) = self.scopes.pop_if(|scope| scope.end <= position) {
            self.close(scope, position);
        }
        self.steps.push(Step::Label(Label::from_u32(position)));
        let Some(&block) = self.layout.order.get(position as usize) else { return };
        let place = self.layout.places[block];
        let mut others = std::mem::take(&mut self.arrivals[position as usize]);
        if others.remove(&position) {
            self.steps.push(Step::If(Test::RoutedTo(position)));
            self.open(Kind::Arm, place.end, others);
        }
        if let Some(end) = place.loop_end {
            let (scope, start_step) = (self.scopes.len(), self.steps.len());
            self.loops.push(OpenLoop { scope, start_step, whole_exits: Vec::new() });
            self.steps.push(Step::Loop { divergent: false });
            self.open(Kind::Loop, end, Targets::new());
        }
        self.steps.push(Step::Block(block));
        match self.func[block].terminator {
            Terminator::Jump(_) => self.take_edge(block, 0),
            Terminator::Branch(condition, _) => self.branch(block, condition),
            Terminator::Return(_) | Terminator::Unreachable => self.head_for(self.layout.order.len() as Position),
        }
    }

    fn target(&self, block: Block, edge: usize) -> Place {
        self.layout.places[self.func[block].terminator.edges()[edge].to]
    }

    /// The innermost loop's scope, if `target` lies beyond it.
    fn loop_left_for(&self, target: Position) -> Option<usize> {
        self.loops.last().map(|open| open.scope).filter(|&scope| target >= self.scopes[scope].end)
    }

    fn branch(&mut self, block: Block, condition: Value) {
        let targets = [0, 1].map(|edge| self.target(block, edge).position);
        let takes = |edge: usize| Test::Is(condition, edge == 0);
        let (near, far) = if targets[0] <= targets[1] { (0, 1) } else { (1, 0) };
        if !self.uniformity.is_divergent(block) {
            let skip = self.label();
            self.steps.push(Step::Jump(skip, Some(takes(near))));
            self.take_edge(block, far);
            self.steps.push(Step::Label(skip));
            self.take_edge(block, near);
        } else if self.loop_left_for(targets[far]).is_some() {
            self.steps.push(Step::If(takes(far)));
            self.open(Kind::Arm, 0, Targets::new());
            self.take_edge(block, far);
            self.scopes.pop();
            self.steps.push(Step::EndIf);
            self.take_edge(block, near);
        } else {
            self.steps.push(Step::If(takes(near)));
            self.open_arm(Kind::Then(block, far), block, near, self.layout.places[block].position + 1, Targets::new());
        }
    }

    /// Opens a scope at `start` for an edge, and for its target if no other edge leads there.
    fn open_arm(&mut self, kind: Kind, block: Block, edge: usize, start: Position, leaving: Targets) {
        let target = self.target(block, edge);
        self.open(kind, if target.is_arm { target.end } else { start }, leaving);
        self.take_edge(block, edge);
    }

    fn take_edge(&mut self, block: Block, edge: usize) {
        self.steps.push(Step::Edge(block, edge));
        let target = self.target(block, edge).position;
        // A back edge comes last in its loop, and runs into the loop's end.
        if target > self.layout.places[block].position {
            self.head_for(target);
        }
    }

    fn head_for(&mut self, target: Position) {
        self.steps.push(Step::Route(target));
        self.go_to(target);
    }

    /// Moves all active lanes towards one target.
    fn go_to(&mut self, target: Position) {
        self.steps.push(Step::Break(None));
        self.aim(self.steps.len() - 1, target);
    }

    /// Decides how the lanes at a step, which is a `Break` so far, get to their target.
    fn aim(&mut self, step: usize, target: Position) {
        let is_in_scope = target < self.scope().end;
        match (self.loop_left_for(target), self.loops.last_mut()) {
            (Some(scope), Some(open)) if scope + 1 == self.scopes.len() => open.whole_exits.push((step, target)),
            (Some(scope), _) => _ = self.scopes[scope].leaving.insert(target),
            (None, _) if is_in_scope => self.steps[step] = Step::Jump(Label::from_u32(target), None),
            (None, _) => {
                self.scope().leaving.insert(target);
                self.steps[step] = Step::Jump(self.scope().end_label, None);
            }
        }
    }

    fn close(&mut self, mut scope: Scope, position: Position) {
        self.steps.push(Step::Label(scope.end_label));
        match scope.kind {
            Kind::Then(block, edge) => {
                self.steps.push(Step::Else);
                return self.open_arm(Kind::Arm, block, edge, position, scope.leaving);
            }
            Kind::Arm => self.steps.push(Step::EndIf),
            Kind::Loop => {
                self.steps.push(Step::EndLoop);
                let open = self.loops.pop().expect("a loop's scope has its entry");
                if scope.leaving.is_empty() {
                    return open.whole_exits.into_iter().for_each(|(step, target)| self.aim(step, target));
                }
                self.steps[open.start_step] = Step::Loop { divergent: true };
                scope.leaving.extend(open.whole_exits.iter().map(|&(_, target)| target));
            }
        }
        self.dispatch(scope.leaving);
    }

    /// Moves the active lanes, each bound for one of `targets`, on to the first of them.
    fn dispatch(&mut self, mut targets: Targets) {
        let (Some(&first), Some(&last)) = (targets.first(), targets.last()) else { return };
        if first == last {
            return self.go_to(first);
        }
        targets.iter().for_each(|&target| self.routed[target as usize] = true);
        if let Some(scope) = self.loop_left_for(last) {
            let Scope { end, leaving, .. } = &mut self.scopes[scope];
            leaving.extend(targets.split_off(end));
            self.steps.push(Step::Break((first < *end).then_some(Test::RoutedPast(*end))));
            return self.dispatch(targets);
        }
        let (waiting, label) = match self.scopes.last_mut().filter(|scope| first >= scope.end) {
            Some(scope) => (&mut scope.leaving, scope.end_label),
            None => (&mut self.arrivals[first as usize], Label::from_u32(first)),
        };
        if waiting.len() < targets.len() {
            std::mem::swap(waiting, &mut targets);
        }
        waiting.extend(targets);
        self.steps.push(Step::Jump(label, None));
    }
}
