//! Finds calls that recurse, which OpenCL C forbids.

use cranelift_entity::SecondaryMap;
use cruller_ir::FuncId;

use super::Lowering;

#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    New,
    Open,
    Closed,
}

/// How many functions of a cycle its error names.
const NAMED: usize = 8;

impl Lowering<'_, '_> {
    pub(super) fn check_recursion(&mut self) {
        let mut visits = SecondaryMap::<FuncId, Visit>::new();
        for root in self.module.functions.keys() {
            // Each open function, and how many of its calls have been followed.
            let mut path = vec![(root, 0)];
            while let Some((caller, next)) = path.last_mut() {
                let call = self.calls[*caller].get(*next).copied().filter(|_| visits[*caller] != Visit::Closed);
                visits[*caller] = if call.is_some() { Visit::Open } else { Visit::Closed };
                *next += 1;
                match call {
                    None => drop(path.pop()),
                    Some((callee, loc)) if visits[callee] == Visit::Open => {
                        let cycle: Vec<_> = path.iter().map(|&(id, _)| id).skip_while(|&id| id != callee).collect();
                        let message = format!("OpenCL C forbids recursion: {}", self.describe_cycle(&cycle));
                        self.session.diagnostics.error(loc, message);
                        return;
                    }
                    Some((callee, _)) => path.push((callee, 0)),
                }
            }
        }
    }

    fn describe_cycle(&self, cycle: &[FuncId]) -> String {
        let name = |&id: &FuncId| format!("`{}`", self.module.functions[id].name);
        if let [only] = cycle {
            return format!("{} calls itself", name(only));
        }
        let mut names: Vec<String> = cycle.iter().take(NAMED).map(name).collect();
        names.extend((cycle.len() > NAMED).then(|| "…".to_owned()));
        format!("{} calls {}", names.join(" calls "), name(&cycle[0]))
    }
}
