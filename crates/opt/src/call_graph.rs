//! Which functions some roots reach, and in what order to visit them.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_ir::{FuncId, Function, Op};

use crate::Error;

pub type Functions = PrimaryMap<FuncId, Function>;

pub struct CallGraph {
    /// Callees before their callers.
    pub order: Vec<FuncId>,
    /// How many calls to each function the reached ones hold.
    pub calls: SecondaryMap<FuncId, usize>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    Unseen,
    Open,
    Done,
}

pub fn callees(func: &Function) -> impl Iterator<Item = FuncId> {
    func.all_insts().filter_map(|data| if let Op::Call(callee) = data.op { Some(callee) } else { None })
}

impl CallGraph {
    pub fn new(functions: &Functions, roots: impl IntoIterator<Item = FuncId>) -> Result<CallGraph, Error> {
        let mut graph = CallGraph { order: Vec::new(), calls: SecondaryMap::new() };
        let mut visits = SecondaryMap::<FuncId, Visit>::new();
        for root in roots {
            // Each entry is a function to enter, or to leave once its callees are done.
            let mut stack = vec![(root, Visit::Open)];
            while let Some((id, step)) = stack.pop() {
                let func = &functions[id];
                match (visits[id], step) {
                    (Visit::Done, _) => continue,
                    (Visit::Open, Visit::Done) => graph.order.push(id),
                    (Visit::Open, _) => return Err(Error::Recursion(func.name.clone())),
                    (Visit::Unseen, _) if !func.is_defined() => return Err(Error::Undefined(func.name.clone())),
                    (Visit::Unseen, _) => {
                        stack.push((id, Visit::Done));
                        for callee in callees(func) {
                            graph.calls[callee] += 1;
                            stack.push((callee, Visit::Open));
                        }
                    }
                }
                visits[id] = step;
            }
        }
        Ok(graph)
    }
}

/// The functions that `entry` reaches, callees first.
pub fn keep_reached(mut functions: Functions, entry: FuncId) -> Result<Functions, Error> {
    let order = CallGraph::new(&functions, [entry])?.order;
    Ok(renumber(&order, |id| std::mem::take(&mut functions[id])).0)
}

/// Lists functions in an order that has callees first. Also gives each one's new id.
pub fn renumber(
    order: &[FuncId],
    mut take: impl FnMut(FuncId) -> Function,
) -> (Functions, SecondaryMap<FuncId, Option<FuncId>>) {
    let (mut functions, mut ids) = (Functions::new(), SecondaryMap::<FuncId, Option<FuncId>>::new());
    for &id in order {
        let mut func = take(id);
        func.change_insts(|data| {
            if let Op::Call(callee) = &mut data.op {
                *callee = ids[*callee].expect("callees come first");
            }
        });
        ids[id] = Some(functions.push(func));
    }
    (functions, ids)
}
