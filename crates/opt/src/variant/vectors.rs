//! Finds the vectors in scalar code: lists of values that are computed alike.
//!
//! The search starts at wide loads and stores and at what loops carry, and goes on to their operands and their users.
//! Any answer is safe, because `spread` keeps the scalars for whatever cannot use the vector.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use cruller_ir::{Block, Cfg, Effect, Function, Inst, InstData, Op, Value, ValueDef, Values};
use smallvec::SmallVec;

pub const MOST_LANES: usize = 16;
const FEWEST_LANES: usize = 4;
/// How many of a value's users are tried. This keeps the search linear.
const MOST_USERS: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Vector(u32);
entity_impl!(Vector, "vector");

pub struct VectorData {
    /// The results of one load, parameters of one block, or the results of like instructions in one block.
    pub elements: Values,
    /// A few of the last kind may be strangers, as where `x + 0` was folded. Their lanes repeat this one, and are not used.
    pub model: Value,
    /// For the last kind, the elements of each operand.
    pub operands: Vec<Values>,
}

#[derive(Default)]
pub struct Vectors {
    pub all: PrimaryMap<Vector, VectorData>,
    /// Each element's vector and lane, unless it is a stranger there.
    pub places: SecondaryMap<Value, Option<(Vector, u8)>>,
}

impl Vectors {
    pub fn find(func: &Function) -> Vectors {
        let cfg = Cfg::new(func);
        let mut search = Search::new(func, &cfg);
        for data in cfg.order().iter().flat_map(|&block| &func[block].insts).map(|&inst| &func[inst]) {
            match data.op {
                Op::Load(_) if is_wide_access(data) => search.start(data.results().collect()),
                Op::Store(_) if is_wide_access(data) => search.start(Values::from_slice(&data.args[1..])),
                _ => {}
            }
        }
        cfg.order().iter().for_each(|&block| search.start_at_carried(block));
        search.found
    }

    /// How many of a vector's elements are no strangers, counting each once.
    pub fn members(&self, vector: Vector) -> usize {
        self.all[vector].elements.iter().zip(0..).filter(|&(&it, lane)| self.places[it] == Some((vector, lane))).count()
    }

    pub fn widest(&self) -> u32 {
        self.all.values().map(|data| data.elements.len() as u32).fold(1, u32::max)
    }
}

fn is_vector_length(length: usize) -> bool {
    length.is_power_of_two() && (FEWEST_LANES..=MOST_LANES).contains(&length)
}

/// Whether a load or a store can have a lane for each value. In private memory each lane has a copy of its own.
pub fn is_wide_access(data: &InstData) -> bool {
    let count = if matches!(data.op, Op::Store(_)) { data.args.len().saturating_sub(1) } else { data.results().len() };
    is_vector_length(count) && data.op.access().is_some_and(|it| !it.volatile && !it.surface.is_private())
}

fn is_lanewise(data: &InstData) -> bool {
    data.op.effect() == Effect::Pure && !data.args.is_empty() && !matches!(data.op, Op::ArgRead(_))
}

fn commutes(op: Op) -> bool {
    op.is_commutative() || op == Op::Fma
}

struct Search<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    found: Vectors,
    homes: SecondaryMap<Inst, Option<Block>>,
    /// The results and the parameters that each value goes into, in the order of the code.
    users: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    /// Each parameter's place in its block's list.
    indices: SecondaryMap<Value, usize>,
}

impl<'a> Search<'a> {
    fn new(func: &'a Function, cfg: &'a Cfg) -> Search<'a> {
        let (homes, users, indices) = Default::default();
        let mut search = Search { func, cfg, found: Vectors::default(), homes, users, indices };
        for &block in cfg.order() {
            func[block].params.iter().enumerate().for_each(|(index, &param)| search.indices[param] = index);
            for &inst in &func[block].insts {
                search.homes[inst] = Some(block);
                if is_lanewise(&func[inst]) {
                    func[inst].args.iter().for_each(|&arg| search.note_use(arg, func[inst].result()));
                }
            }
            for edge in func[block].terminator.edges() {
                edge.args.iter().zip(&func[edge.to].params).for_each(|(&arg, &param)| search.note_use(arg, param));
            }
        }
        search
    }

    fn note_use(&mut self, value: Value, user: Value) {
        if self.func.as_const(value).is_none() && self.users[value].len() < MOST_USERS {
            self.users[value].push(user);
        }
    }

    /// Tries the parameters of a loop's header that are in no vector yet, in runs that the loop updates alike.
    fn start_at_carried(&mut self, block: Block) {
        let (func, cfg) = (self.func, self.cfg);
        let Some(&latch) = cfg.predecessors(block).iter().find(|&&from| cfg.is_retreating(from, block)) else { return };
        let Some(edge) = func[latch].terminator.edges().iter().find(|edge| edge.to == block) else { return };
        let kind = |&(param, next): &(Value, Value)| {
            let update = func.producer(next).map(|data| (data.op, data.args.last().and_then(|&it| func.as_const(it))));
            (func.ty(param), update)
        };
        let carried = func[block].params.iter().copied().zip(edge.args.iter().copied());
        let free: Vec<_> = carried.filter(|&(param, _)| self.found.places[param].is_none()).collect();
        for mut run in free.chunk_by(|a, b| kind(a) == kind(b)) {
            while run.len() >= FEWEST_LANES {
                let (first, rest) = run.split_at(1 << run.len().min(MOST_LANES).ilog2());
                self.start(first.iter().map(|&(param, _)| param).collect());
                run = rest;
            }
        }
    }

    /// Makes a vector of these values if they allow it, and then all that follow from it.
    fn start(&mut self, elements: Values) {
        let mut next = self.found.all.len();
        self.add(elements);
        while next < self.found.all.len() {
            let vector = Vector(next as u32);
            self.sources(vector).into_iter().for_each(|source| self.add(source));
            for user in self.users[self.found.all[vector].elements[0]].clone() {
                if let Some(users) = self.users_like(vector, user) {
                    self.add(users);
                }
            }
            next += 1;
        }
    }

    fn add(&mut self, elements: Values) {
        let Some((model, members)) = self.members(&elements) else { return };
        let vector = self.found.all.next_key();
        let is_computed = self.func.producer(model).is_some_and(is_lanewise);
        let operands = if is_computed { self.operands(&members) } else { Vec::new() };
        for (lane, (&element, member)) in elements.iter().zip(members).enumerate().rev() {
            if element == member {
                self.found.places[element] = Some((vector, lane as u8));
            }
        }
        self.found.all.push(VectorData { elements, model, operands });
    }

    /// A model for a new vector of these, and the list with that in place of each stranger.
    fn members(&self, elements: &Values) -> Option<(Value, Values)> {
        let is_new = |value: Value| self.found.places[value].is_none();
        let (first, last) = (elements[0], elements[elements.len() - 1]);
        if self.func.producer(first).is_some_and(|it| is_wide_access(it) && it.results().eq(elements.iter().copied())) {
            return is_new(first).then(|| (first, elements.clone()));
        }
        // Identities are in the first lanes as a rule, and powers of two in the last.
        [last, elements[elements.len() - 2]].into_iter().find_map(|model| {
            let belongs = |lane: usize| {
                let value = elements[lane];
                is_new(value) && !elements[..lane].contains(&value) && self.are_alike(model, value)
            };
            let lanes = 0..elements.len();
            let strangers = lanes.clone().filter(|&lane| !belongs(lane)).count();
            let most = if self.func.producer(model).is_some() { elements.len() / 3 } else { 0 };
            let members = lanes.map(|lane| if belongs(lane) { elements[lane] } else { model });
            (is_new(model) && strangers <= most).then(|| (model, members.collect()))
        })
    }

    /// Whether one instruction, or one parameter, could stand for both.
    fn are_alike(&self, a: Value, b: Value) -> bool {
        let func = self.func;
        func.ty(a) == func.ty(b)
            && match (func.def(a), func.def(b)) {
                (ValueDef::Param(a), ValueDef::Param(b)) => a == b && a != Function::ENTRY,
                (ValueDef::Result(a), ValueDef::Result(b)) => {
                    is_lanewise(&func[a])
                        && (func[a].op, self.homes[a]) == (func[b].op, self.homes[b])
                        && func.ty(func[a].args[0]) == func.ty(func[b].args[0])
                }
                _ => false,
            }
    }

    /// How well two values would go in the same operand.
    fn likeness(&self, a: Value, b: Value) -> u32 {
        let vector = |value: Value| self.found.places[value].map(|(vector, _)| vector);
        if a == b || vector(a).is_some() && vector(a) == vector(b) { 2 } else { self.are_alike(a, b).into() }
    }

    /// The operands of `other`, in the order that suits those of `first` best.
    fn lined_up(&self, first: &InstData, other: &InstData) -> Values {
        let mut args = other.args.clone();
        let score = |a: usize, b: usize| self.likeness(first.args[0], args[a]) + self.likeness(first.args[1], args[b]);
        if commutes(first.op) && score(1, 0) > score(0, 1) {
            args.swap(0, 1);
        }
        args
    }

    fn operands(&self, elements: &[Value]) -> Vec<Values> {
        let insts: Vec<&InstData> = elements.iter().filter_map(|&value| self.func.producer(value)).collect();
        let rows: Vec<Values> = insts.iter().map(|data| self.lined_up(insts[0], data)).collect();
        (0..insts[0].args.len()).map(|index| rows.iter().map(|row| row[index]).collect()).collect()
    }

    /// The lists of values that a vector is made from.
    fn sources(&self, vector: Vector) -> Vec<Values> {
        let VectorData { elements, model, operands } = &self.found.all[vector];
        let ValueDef::Param(block) = self.func.def(*model) else { return operands.clone() };
        let edges = self.cfg.predecessors(block).iter().flat_map(|&from| self.func[from].terminator.edges());
        let edges = edges.filter(|edge| edge.to == block);
        edges.map(|edge| elements.iter().map(|&param| edge.args[self.indices[param]]).collect()).collect()
    }

    /// For each lane, a user of its element that does what `first` does with the first lane's.
    fn users_like(&self, vector: Vector, first: Value) -> Option<Values> {
        let mut users = Values::new();
        for (&element, lane) in self.found.all[vector].elements.iter().zip(0..) {
            let suits = |&user: &Value| {
                self.found.places[user].is_none()
                    && !users.contains(&user)
                    && self.are_alike(first, user)
                    && self.keeps_to_lane(first, user, lane)
            };
            let user =
                if lane == 0 { Some(first).filter(suits) } else { self.users[element].iter().copied().find(suits) };
            users.push(user?);
        }
        Some(users)
    }

    /// Whether `user` takes this lane of each vector whose first lane `first` takes.
    fn keeps_to_lane(&self, first: Value, user: Value, lane: u8) -> bool {
        let (Some(first), Some(user)) = (self.func.producer(first), self.func.producer(user)) else { return true };
        first.args.iter().zip(self.lined_up(first, user)).all(|(&model, arg)| match self.found.places[model] {
            Some((vector, 0)) => arg == model || self.found.all[vector].elements.get(usize::from(lane)) == Some(&arg),
            _ => true,
        })
    }
}
