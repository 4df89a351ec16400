//! Finds calls that recurse, which OpenCL C forbids.

use cranelift_entity::SecondaryMap;
use cruller_ir::{FuncId, Module};

use crate::session::Session;
use crate::source::Loc;

#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    New,
    Open,
    Closed,
}

/// How many functions of a cycle its error names.
const NAMED: usize = 8;

/// Each function's calls, with where they are.
#[derive(Default)]
pub(super) struct CallGraph(SecondaryMap<FuncId, Vec<(FuncId, Loc)>>);

impl CallGraph {
    pub(super) fn add(&mut self, caller: FuncId, callee: FuncId, site: Loc) {
        self.0[caller].push((callee, site));
    }

    /// Reports the first cycle that a depth-first search finds.
    pub(super) fn report_recursion(&self, session: &mut Session, module: &Module) {
        let mut visits = SecondaryMap::<FuncId, Visit>::new();
        for root in module.functions.keys() {
            // Each open function, and how many of its calls have been followed.
            let mut path = vec![(root, 0)];
            while let Some((caller, next)) = path.last_mut() {
                let call = self.0[*caller].get(*next).copied().filter(|_| visits[*caller] != Visit::Closed);
                visits[*caller] = if call.is_some() { Visit::Open } else { Visit::Closed };
                *next += 1;
                match call {
                    None => drop(path.pop()),
                    Some((callee, loc)) if visits[callee] == Visit::Open => {
                        let cycle: Vec<_> = path.iter().map(|&(id, _)| id).skip_while(|&id| id != callee).collect();
                        session.error(loc, format!("OpenCL C forbids recursion: {}", describe_cycle(module, &cycle)));
                        return;
                    }
                    Some((callee, _)) => path.push((callee, 0)),
                }
            }
        }
    }
}

fn describe_cycle(module: &Module, cycle: &[FuncId]) -> String {
    let name = |&id: &FuncId| format!("`{}`", module.functions[id].name);
    if let [only] = cycle {
        return format!("{} calls itself", name(only));
    }
    let mut names: Vec<String> = cycle.iter().take(NAMED).map(name).collect();
    names.extend((cycle.len() > NAMED).then(|| "…".to_owned()));
    format!("{} calls {}", names.join(" calls "), name(&cycle[0]))
}
