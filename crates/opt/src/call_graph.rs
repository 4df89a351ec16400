//! Which functions some roots reach, and in what order to visit them.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use cruller_ir::{FuncId, Function, Op};

use crate::Error;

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
    pub fn new(
        functions: &PrimaryMap<FuncId, Function>,
        roots: impl IntoIterator<Item = FuncId>,
    ) -> Result<CallGraph, Error> {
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
