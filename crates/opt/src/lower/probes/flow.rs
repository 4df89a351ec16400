//! What a function's values are computed from, and what that tells the checker before the kernel runs.

use cranelift_entity::{EntitySet, SecondaryMap};
use cruller_ir::{Cfg, Effect, Function, InstData, Op, Query, Sameness, Space, Value, ValueDef};
use smallvec::SmallVec;

/// For each value, those that are computed straight from it, or that it is passed to along an edge.
pub struct Flow(SecondaryMap<Value, SmallVec<[Value; 2]>>);

impl Flow {
    pub fn new(func: &Function) -> Flow {
        let mut users = SecondaryMap::<Value, SmallVec<_>>::with_capacity(func.value_count());
        for &block in Cfg::new(func).order() {
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                data.args.iter().for_each(|&arg| users[arg].extend(data.results()));
            }
            for edge in func[block].terminator.edges() {
                edge.args.iter().zip(&func[edge.to].params).for_each(|(&arg, &param)| users[arg].push(param));
            }
        }
        Flow(users)
    }

    /// The sources, and all that depends on them.
    pub fn from(&self, sources: impl IntoIterator<Item = Value>) -> EntitySet<Value> {
        let (mut reached, mut pending) = (EntitySet::new(), Vec::from_iter(sources));
        while let Some(value) = pending.pop() {
            if reached.insert(value) {
                pending.extend_from_slice(&self.0[value]);
            }
        }
        reached
    }
}

/// Which values are the same for several work-items by their making, and not by chance.
pub struct Agreement {
    differs_within_group: EntitySet<Value>,
    differs_between_groups: EntitySet<Value>,
}

impl Agreement {
    pub fn new(func: &Function) -> Agreement {
        let loaded_from = |data: &InstData| matches!(data.op, Op::Load(_)).then(|| func.ty(data.args[0]).space());
        let is_own = |data: &&InstData| {
            matches!(data.op, Op::Query(Query::LocalId(_) | Query::SubGroupLocalId) | Op::Atomic(..) | Op::Call(_))
                || data.op.effect() == Effect::Lanes
                || loaded_from(data).flatten() == Some(Space::Private)
        };
        let is_groups = |data: &&InstData| {
            matches!(data.op, Op::Query(Query::GroupId(_)))
                || matches!(loaded_from(data).flatten(), Some(Space::Local | Space::Generic))
        };
        let flow = Flow::new(func);
        Agreement {
            differs_within_group: flow.from(func.all_insts().filter(is_own).flat_map(InstData::results)),
            differs_between_groups: flow.from(func.all_insts().filter(is_groups).flat_map(InstData::results)),
        }
    }

    pub fn of(&self, values: &[Value]) -> Option<Sameness> {
        let any_in = |set: &EntitySet<Value>| values.iter().any(|&value| set.contains(value));
        let sameness = if any_in(&self.differs_between_groups) { Sameness::Group } else { Sameness::Launch };
        (!any_in(&self.differs_within_group)).then_some(sameness)
    }
}

/// The constants that these values can be, through selects and edges. `None` if one can be anything else.
pub fn constants_behind(func: &Function, values: Vec<Value>) -> Option<Vec<u64>> {
    let (cfg, mut seen, mut pending, mut constants) = (Cfg::new(func), EntitySet::new(), values, Vec::new());
    while let Some(value) = pending.pop().map(|value| func.resolve(value)) {
        if !seen.insert(value) {
            continue;
        }
        match func.def(value) {
            ValueDef::Const(bits) => constants.push(bits),
            ValueDef::Param(block) if block != Function::ENTRY => {
                pending.extend(cfg.incoming(func, block, value));
            }
            _ => pending.extend(&func.producer(value).filter(|data| data.op == Op::Select)?.args[1..]),
        }
    }
    Some(constants)
}
