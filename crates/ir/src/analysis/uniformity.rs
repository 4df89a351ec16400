//! Which values are the same in all lanes of a sub-group.
//!
//! The answer holds for code in which lanes that part at a branch meet again as soon as their paths do, and in which no
//! lane starts a loop's next iteration or goes on after the loop before the others are ready to.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::{Block, Cfg, Function, Inst, Loop, Loops, Op, Query, Terminator, Value};

pub struct Uniformity {
    varying: EntitySet<Value>,
    divergent_branches: EntitySet<Block>,
}

impl Uniformity {
    /// For a sub-group whose lanes may differ in every dimension of their local id.
    pub const NO_SHARED_IDS: [bool; 3] = [false; 3];

    /// `shared_ids` says, for each dimension, whether a sub-group's lanes share their local id. Parameters and the results
    /// of calls vary.
    ///
    /// In a function with an irreducible cycle, every block parameter counts as varying, and so does
    /// every load.
    pub fn new(func: &Function, cfg: &Cfg, loops: &Loops, shared_ids: [bool; 3]) -> Uniformity {
        let mut solver = Solver::new(func, cfg, loops);
        solver.seed(shared_ids);
        solver.run();
        solver.result
    }

    /// Whether all lanes that compute a value together get the same one. A value that is used after a loop which
    /// lanes leave at different times is varying, inside the loop too, unless it is only passed along an exit.
    pub fn is_uniform(&self, value: Value) -> bool {
        !self.varying.contains(value)
    }

    /// Whether a block ends in a branch at which lanes may part.
    pub fn is_divergent(&self, block: Block) -> bool {
        self.divergent_branches.contains(block)
    }
}

#[derive(Clone, Copy)]
enum User {
    Inst(Inst),
    Condition,
    Param(Value),
    Return,
}

/// An edge's arguments are used where the edge starts.
#[derive(Clone, Copy)]
struct Use {
    user: User,
    place: Block,
    earlier: Option<NonZeroU32>,
}

/// A list for each value, linked through one vector by indices that count from 1.
struct Uses {
    latest: SecondaryMap<Value, Option<NonZeroU32>>,
    all: Vec<Use>,
}

impl Uses {
    fn add(&mut self, value: Value, user: User, place: Block) {
        self.all.push(Use { user, place, earlier: self.latest[value] });
        self.latest[value] = NonZeroU32::new(self.all.len() as u32);
    }

    fn get(&self, link: Option<NonZeroU32>) -> Option<Use> {
        Some(self.all[link?.get() as usize - 1])
    }

    fn of(&self, value: Value) -> impl Iterator<Item = Use> {
        std::iter::successors(self.get(self.latest[value]), |later| self.get(later.earlier))
    }
}

struct Solver<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    uses: Uses,
    pending: Vec<Value>,
    /// The loops that lanes may leave in different iterations or by different edges.
    divergent_exits: EntitySet<Loop>,
    result: Uniformity,
}

/// How lanes came since they parted: by one of the first edges, or through the last block where ways met.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Edge(usize),
    Met(Block),
}

/// The blocks that parted lanes have reached, by their position in reverse postorder.
type Frontier = BTreeMap<usize, (Block, Way)>;

impl<'a> Solver<'a> {
    fn new(func: &'a Function, cfg: &'a Cfg, loops: &'a Loops) -> Self {
        let mut uses = Uses { latest: SecondaryMap::with_capacity(func.value_count()), all: Vec::new() };
        for &block in cfg.order() {
            let mut note = |value: Value, user: User, place: Block| {
                if func.as_const(value).is_none() {
                    uses.add(value, user, place);
                }
            };
            for &inst in &func[block].insts {
                func[inst].args.iter().for_each(|&arg| note(arg, User::Inst(inst), block));
            }
            let terminator = &func[block].terminator;
            let user = if matches!(terminator, Terminator::Return(_)) { User::Return } else { User::Condition };
            terminator.operands().iter().for_each(|&value| note(value, user, block));
            for edge in terminator.edges() {
                edge.args
                    .iter()
                    .zip(&func[edge.to].params)
                    .for_each(|(&arg, &param)| note(arg, User::Param(param), block));
            }
        }
        let result =
            Uniformity { varying: EntitySet::with_capacity(func.value_count()), divergent_branches: EntitySet::new() };
        Solver { func, cfg, loops, uses, pending: Vec::new(), divergent_exits: EntitySet::new(), result }
    }

    fn seed(&mut self, shared_ids: [bool; 3]) {
        let func = self.func;
        for &block in self.cfg.order() {
            if self.loops.irreducible || block == Function::ENTRY {
                self.mark_params(block);
            }
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                let varies = match data.op {
                    Op::Query(Query::LocalId(dimension)) => !shared_ids[usize::from(dimension)],
                    Op::Query(Query::SubGroupLocalId) | Op::Atomic(..) | Op::Printf | Op::SlotAddr(_) => true,
                    Op::Load(access) => access.surface.is_private() || self.loops.irreducible,
                    Op::Shuffle | Op::Ballot | Op::FirstLane | Op::ImageLoad(_) | Op::TexelLoad => {
                        self.loops.irreducible
                    }
                    Op::Call(_) => true,
                    _ => false,
                };
                if varies {
                    data.results().for_each(|value| self.mark(value));
                }
            }
        }
    }

    fn mark(&mut self, value: Value) {
        if !self.result.varying.contains(value) {
            self.result.varying.insert(value);
            self.pending.push(value);
        }
    }

    fn mark_params(&mut self, block: Block) {
        self.func[block].params.iter().for_each(|&param| self.mark(param));
    }

    fn run(&mut self) {
        while let Some(value) = self.pending.pop() {
            let mut link = self.uses.latest[value];
            while let Some(Use { user, place, earlier }) = self.uses.get(link) {
                link = earlier;
                match user {
                    User::Inst(inst) => {
                        let data = &self.func[inst];
                        let stays_uniform = match data.op {
                            Op::Ballot | Op::FirstLane => true,
                            Op::Shuffle => data.args.iter().any(|&arg| self.result.is_uniform(arg)),
                            _ => false,
                        };
                        if !stays_uniform {
                            data.results().for_each(|result| self.mark(result));
                        }
                    }
                    User::Param(param) => self.mark(param),
                    User::Condition => self.diverge_at(place),
                    User::Return => {}
                }
            }
        }
    }

    fn diverge_at(&mut self, branch: Block) {
        self.result.divergent_branches.insert(branch);
        if !self.loops.irreducible {
            let edges = self.func[branch].terminator.edges().iter().map(|edge| (branch, edge.to));
            self.part(self.loops.innermost(branch), edges.collect());
        }
    }

    /// Follows lanes that part over `edges` until they have met again or left `scope`. Where different ways meet, the
    /// block's parameters vary.
    fn part(&mut self, scope: Option<Loop>, edges: SmallVec<[(Block, Block); 2]>) {
        let mut frontier = Frontier::new();
        for (index, (from, to)) in edges.into_iter().enumerate() {
            self.follow(scope, &mut frontier, from, to, Way::Edge(index));
        }
        while frontier.len() > 1 {
            let Some((_, (block, way))) = frontier.pop_first() else { return };
            for edge in self.func[block].terminator.edges() {
                self.follow(scope, &mut frontier, block, edge.to, way);
            }
        }
    }

    fn follow(&mut self, scope: Option<Loop>, frontier: &mut Frontier, from: Block, to: Block, way: Way) {
        let position = match scope {
            Some(id) if !self.loops.contains(id, to) => return self.diverge_exits(id),
            // The next iteration is the last place where ways can meet.
            Some(id) if self.loops.all[id].header == to => usize::MAX,
            // An inner loop is entered after the parting, and going round it changes nothing.
            _ if self.cfg.is_retreating(from, to) => return,
            _ => self.cfg.position(to),
        };
        let (_, known) = frontier.entry(position).or_insert((to, way));
        if *known != way {
            *known = Way::Met(to);
            self.mark_params(to);
        }
    }

    /// Some lanes leave a loop while others stay, and those may later take any exit with other values.
    fn diverge_exits(&mut self, id: Loop) {
        if self.divergent_exits.contains(id) {
            return;
        }
        self.divergent_exits.insert(id);
        let (func, loops) = (self.func, self.loops);
        let mut exits = SmallVec::<[(Block, Block); 2]>::new();
        for &block in &loops.all[id].blocks {
            let results = func[block].insts.iter().flat_map(|&inst| func[inst].results());
            for value in results.chain(func[block].params.iter().copied()) {
                if self.uses.of(value).any(|it| !loops.contains(id, it.place)) {
                    self.mark(value);
                }
            }
            let targets = func[block].terminator.edges().iter().map(|edge| edge.to);
            exits.extend(targets.filter(|&to| !loops.contains(id, to)).map(|to| (block, to)));
        }
        exits.iter().for_each(|&(_, to)| self.mark_params(to));
        self.part(loops.all[id].parent, exits);
    }
}
