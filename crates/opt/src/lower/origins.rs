//! Traces each pointer of a kernel to the memory that it points into, through subroutines too.

use cranelift_entity::SecondaryMap;
use cruller_ir::{Cfg, FuncId, Function, InstData, Op, Slot, Space, Surface, Terminator, Value};
use rustc_hash::FxHashSet;

use crate::Env;
use crate::call_graph::Functions;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    In(Surface),
    /// A by-value kernel argument that is only read, where it arrived.
    ByValue(u16),
    /// A generic pointer whose space is known only at run time.
    Tagged,
}

impl Origin {
    pub fn of_buffer(surface: Surface, env: &Env) -> Origin {
        Origin::In(if env.target.surfaces { surface } else { Surface::Flat })
    }

    /// All that a pointer's type says.
    pub fn of_space(space: Space) -> Origin {
        match space {
            Space::Global | Space::Constant => Origin::In(Surface::Flat),
            Space::Local => Origin::In(Surface::Local),
            Space::Private => Origin::In(Surface::Private),
            Space::Generic => Origin::Tagged,
        }
    }

    pub fn space(self) -> Space {
        match self {
            Origin::In(Surface::Local) => Space::Local,
            Origin::In(Surface::Private | Surface::Array(_)) | Origin::ByValue(_) => Space::Private,
            Origin::In(_) => Space::Global,
            Origin::Tagged => Space::Generic,
        }
    }

    fn is_array(self) -> bool {
        matches!(self, Origin::In(Surface::Array(_)))
    }

    fn join(self, other: Origin) -> Origin {
        match self.space() == other.space() {
            _ if self == other => self,
            true => Origin::of_space(self.space()),
            false => Origin::Tagged,
        }
    }
}

/// A pointer parameter of the kernel.
#[derive(Clone, Copy)]
pub struct Root {
    pub param: Value,
    pub arg: u16,
    pub origin: Origin,
}

/// The origins of one function's values. Only pointers have one.
#[derive(Clone, Default)]
pub struct FunctionOrigins {
    values: SecondaryMap<Value, Option<Origin>>,
    pub params: Vec<Option<Origin>>,
    pub results: Vec<Option<Origin>>,
}

impl FunctionOrigins {
    pub fn of(&self, func: &Function, value: Value) -> Option<Origin> {
        match func.as_const(value) {
            Some(_) => func.ty(value).space().map(Origin::of_space),
            None => self.values[value],
        }
    }
}

/// The number of each slot that is a [`Surface::Array`].
pub type ArrayNumbers = SecondaryMap<FuncId, SecondaryMap<Slot, Option<u16>>>;

#[derive(Default)]
pub struct Origins {
    functions: SecondaryMap<FuncId, FunctionOrigins>,
    /// By-value arguments that cannot be read in place.
    pub escaping_args: Vec<u16>,
    arrays: ArrayNumbers,
    /// Those that a pointer of another origin may reach, or another function, or a volatile or atomic access.
    pub escaping_arrays: FxHashSet<u16>,
    /// The spaces of the pointers that are stored, cast to integers or joined with those of other spaces.
    untraced_spaces: FxHashSet<Space>,
    changed: bool,
}

impl Origins {
    /// The kernel's entry is the last function.
    pub fn new(functions: &Functions, roots: &[Root], env: &Env) -> Origins {
        Origins::with_arrays(functions, roots, ArrayNumbers::new(), env)
    }

    /// Takes these slots for surfaces of their own.
    pub fn with_arrays(functions: &Functions, roots: &[Root], arrays: ArrayNumbers, env: &Env) -> Origins {
        let mut origins = Origins { arrays, changed: true, ..Origins::default() };
        for (id, func) in functions {
            origins.functions[id].values = func.value_table(None);
            origins.functions[id].params = vec![None; func.params.len()];
            origins.functions[id].results = vec![None; func.results.len()];
        }
        let entry = functions.keys().next_back().expect("the kernel is listed");
        roots.iter().for_each(|root| origins.functions[entry].values[root.param] = Some(root.origin));
        let graphs: Vec<Cfg> = functions.values().map(Cfg::new).collect();
        while std::mem::take(&mut origins.changed) {
            for ((id, func), cfg) in functions.iter().zip(&graphs).rev() {
                origins.visit(id, func, cfg, env);
            }
            if !origins.changed {
                origins.settle_missing_results(functions);
            }
        }
        origins
    }

    /// A function that never returns says nothing about its results.
    fn settle_missing_results(&mut self, functions: &Functions) {
        for (id, func) in functions {
            for (index, ty) in func.results.iter().enumerate() {
                if self.functions[id].results[index].is_none() {
                    self.admit(ty.space().map(Origin::of_space), |functions| &mut functions[id].results[index]);
                }
            }
        }
    }

    pub fn of_function(&self, id: FuncId) -> &FunctionOrigins {
        &self.functions[id]
    }

    /// The spaces that a [`Origin::Tagged`] pointer may point into. Most kernels only ever load global ones.
    pub fn tagged_spaces(&self) -> Vec<Space> {
        let own = [Space::Private, Space::Local].into_iter().filter(|space| self.untraced_spaces.contains(space));
        own.chain([Space::Global]).collect()
    }

    fn escape(&mut self, origin: Option<Origin>) {
        match origin {
            Some(Origin::ByValue(arg)) if !self.escaping_args.contains(&arg) => self.escaping_args.push(arg),
            Some(Origin::In(Surface::Array(number))) => _ = self.escaping_arrays.insert(number),
            _ => {}
        }
    }

    /// Lets the place that `place` picks hold pointers from `origin` too.
    fn admit(
        &mut self,
        origin: Option<Origin>,
        place: impl Fn(&mut SecondaryMap<FuncId, FunctionOrigins>) -> &mut Option<Origin>,
    ) {
        let Some(origin) = origin else { return };
        let old = *place(&mut self.functions);
        let joined = old.map_or(origin, |old| old.join(origin));
        *place(&mut self.functions) = Some(joined);
        self.changed |= old != Some(joined);
        if joined == Origin::Tagged {
            self.untraced_spaces.extend(old.into_iter().chain([origin]).map(Origin::space));
        }
        [old, Some(origin)].into_iter().filter(|&side| side != Some(joined)).for_each(|side| self.escape(side));
    }

    fn flow(&mut self, id: FuncId, origin: Option<Origin>, to: Value) {
        self.admit(origin, |functions| &mut functions[id].values[to]);
    }

    fn visit(&mut self, id: FuncId, func: &Function, cfg: &Cfg, env: &Env) {
        for (index, &param) in func[Function::ENTRY].params.iter().enumerate() {
            self.flow(id, self.functions[id].params[index], param);
        }
        for &block in cfg.order() {
            func[block].insts.iter().for_each(|&inst| self.visit_inst(id, func, &func[inst], env));
            for edge in func[block].terminator.edges() {
                for (&arg, &param) in edge.args.iter().zip(&func[edge.to].params) {
                    self.flow(id, self.functions[id].of(func, arg), param);
                }
            }
            if let Terminator::Return(values) = &func[block].terminator {
                for (index, &value) in values.iter().enumerate() {
                    self.admit(self.functions[id].of(func, value), |functions| &mut functions[id].results[index]);
                }
            }
        }
    }

    fn visit_inst(&mut self, id: FuncId, func: &Function, data: &InstData, env: &Env) {
        let origin = |origins: &Origins, value: Value| origins.functions[id].of(func, value);
        match data.op {
            Op::PtrAdd | Op::Select | Op::Shuffle => {
                data.args.iter().for_each(|&arg| self.flow(id, origin(self, arg), data.result()))
            }
            Op::SpaceCast => {
                let (from, space) =
                    (origin(self, data.args[0]), func.ty(data.result()).space().unwrap_or(Space::Generic));
                let fits = |from: &Origin| space == Space::Generic || from.space() == Origin::of_space(space).space();
                let to = from.map(|from| Some(from).filter(fits).unwrap_or(Origin::of_space(space)));
                self.escape(from.filter(|_| from != to));
                self.flow(id, to, data.result());
            }
            Op::GlobalAddr(global) if env.globals[global].space != Space::Local => {
                self.flow(id, Some(Origin::of_buffer(Surface::Data, env)), data.result());
            }
            Op::SlotAddr(slot) => {
                let surface = self.arrays[id][slot].map_or(Surface::Private, Surface::Array);
                self.flow(id, Some(Origin::In(surface)), data.result());
            }
            Op::Call(callee) => {
                for (index, &arg) in data.args.iter().enumerate() {
                    self.escape(origin(self, arg).filter(|origin| origin.is_array()));
                    self.admit(origin(self, arg), |functions| &mut functions[callee].params[index]);
                }
                for (index, result) in data.results().enumerate() {
                    self.flow(id, self.functions[callee].results[index], result);
                }
            }
            op => {
                let compares_like =
                    matches!(op, Op::ICmp(_)) && origin(self, data.args[0]) == origin(self, data.args[1]);
                let followed = match op {
                    Op::Load(access) | Op::Store(access)
                        if origin(self, data.args[0]).is_some_and(Origin::is_array) =>
                    {
                        usize::from(!access.volatile)
                    }
                    Op::Load(_) | Op::InSpace(_) => 1,
                    _ if compares_like => 2,
                    _ => 0,
                };
                if !matches!(op, Op::ICmp(_) | Op::InSpace(_)) {
                    for &kept in &data.args[usize::from(op.access().is_some())..] {
                        self.untraced_spaces.extend(origin(self, kept).map(Origin::space));
                    }
                }
                data.args[followed..].iter().for_each(|&arg| self.escape(origin(self, arg)));
                data.results().for_each(|result| self.flow(id, func.ty(result).space().map(Origin::of_space), result));
            }
        }
    }
}
