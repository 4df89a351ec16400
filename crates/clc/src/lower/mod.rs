//! From the checked program to IR. Only what the roots reach is lowered, and only then is the library read.

mod arithmetic;
mod builtin;
mod call;
mod declared;
mod expression;
mod memory;
mod recursion;
mod statement;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use cruller_ir::{self as ir, BlockStub, BuiltinKey, FuncId, GlobalData, Kernel, Linkage, Module, Relocation, Space};
use rustc_hash::FxHashMap;

use crate::ast::{BuiltinId, Data, FunctionId, Unit, VarId};
use crate::diagnostic::Result;
use crate::session::Session;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::Type;
use crate::{library, limits, parse, preprocess};
use builtin::Implementation;
pub(crate) use declared::define_builtins;
use statement::FunctionLowering;

/// The kernels and, in an object for linking, everything that other objects can see.
pub(crate) fn program(session: &mut Session, unit: &mut Unit) -> Result<Module> {
    let for_linking = session.options.for_linking;
    let mut lowering = Lowering::new(session);
    for (id, function) in unit.functions.iter().filter(|(_, function)| function.body.is_some()) {
        if let Some(info) = &function.kernel {
            let function = lowering.function(unit, id, Loc::NONE);
            lowering.module.kernels.push(Kernel { function, info: (**info).clone() });
        } else if for_linking && !function.is_static && !function.is_inline_only {
            lowering.function(unit, id, Loc::NONE);
        }
    }
    for (id, var) in &unit.vars {
        if for_linking && var.is_external && var.is_defined {
            lowering.global(unit, id, Loc::NONE);
        }
    }
    lowering.finish(unit)
}

pub(crate) fn builtins(session: &mut Session, unit: &mut Unit, keys: &[BuiltinKey]) -> Result<Module> {
    let mut lowering = Lowering::new(session);
    for key in keys {
        match library::find(key, lowering.session.target) {
            Some(overload) => drop(lowering.builtin_function(&overload)),
            None => drop(lowering.session.diagnostics.error(Loc::NONE, format!("the device has no built-in `{key}`"))),
        }
    }
    lowering.finish(unit)
}

/// Something that is declared in the module and still needs its contents.
enum Pending {
    Function(FuncId, FunctionId),
    /// A built-in, with the source of its definition.
    Source(FuncId, String),
    Relocations(ir::Global, VarId),
}

struct Lowering<'l, 'a> {
    session: &'l mut Session<'a>,
    module: Module,
    /// What the finished functions have left of [`limits::INSTRUCTIONS`].
    room: usize,
    /// This is a checking build.
    checks: bool,
    pending: Vec<Pending>,
    functions: FxHashMap<FunctionId, FuncId>,
    block_stubs: FxHashMap<FunctionId, FuncId>,
    globals: FxHashMap<VarId, ir::Global>,
    files: FxHashMap<Symbol, u16>,
    implementations: FxHashMap<BuiltinKey, Rc<Implementation>>,
    implementations_by_id: FxHashMap<BuiltinId, Rc<Implementation>>,
    builtin_functions: FxHashMap<BuiltinKey, FuncId>,
    /// Each function's calls, with where they are.
    calls: SecondaryMap<FuncId, Vec<(FuncId, Loc)>>,
}

impl<'l, 'a> Lowering<'l, 'a> {
    fn new(session: &'l mut Session<'a>) -> Self {
        Lowering {
            checks: session.target.has(ir::Target::CHECKS),
            session,
            module: Module::default(),
            room: limits::INSTRUCTIONS,
            pending: Vec::new(),
            functions: FxHashMap::default(),
            block_stubs: FxHashMap::default(),
            globals: FxHashMap::default(),
            files: FxHashMap::default(),
            implementations: FxHashMap::default(),
            implementations_by_id: FxHashMap::default(),
            builtin_functions: FxHashMap::default(),
            calls: SecondaryMap::new(),
        }
    }

    fn finish(mut self, unit: &mut Unit) -> Result<Module> {
        // Working in batches, in order, reports problems in the order of the source.
        while !self.pending.is_empty() {
            for pending in std::mem::take(&mut self.pending) {
                match pending {
                    Pending::Function(id, function) => FunctionLowering::run(&mut self, unit, id, function),
                    Pending::Source(id, source) => {
                        let function = self.read_library(unit, id, &source)?;
                        FunctionLowering::run(&mut self, unit, id, function);
                    }
                    Pending::Relocations(global, var) => self.relocate(unit, global, var),
                }
            }
        }
        self.check_recursion();
        if self.session.target.has(ir::Target::SOURCES) {
            self.keep_sources();
        }
        self.session.diagnostics.status_since(0).map(|()| self.module)
    }

    /// Copies the text of the files that have code.
    fn keep_sources(&mut self) {
        let sources = &self.session.sources;
        let lines = sources.lines().filter_map(|line| {
            let text = String::from_utf8_lossy(sources.line_bytes(&line)).into_owned();
            Some(ir::SourceLine { file: *self.files.get(&line.file)?, line: line.number, text })
        });
        self.module.lines = lines.collect();
        self.module.lines.sort_by_key(|line| (line.file, line.line));
        self.module.lines.dedup_by_key(|line| (line.file, line.line));
    }

    fn read_library(&mut self, unit: &mut Unit, id: FuncId, source: &str) -> Result<FunctionId> {
        let dialect = self.session.library_dialect();
        let tokens = preprocess::library_tokens(self.session, source);
        let function = tokens.and_then(|tokens| parse::parse(self.session, unit, &tokens, dialect)).ok().flatten();
        function.ok_or_else(|| {
            let message =
                format!("Cruller's own `{}` does not compile; please report this", self.module.functions[id].name);
            self.session.diagnostics.error(Loc::NONE, message)
        })
    }

    /// The IR type of each lane of a value that is not an aggregate.
    fn lane_type(&self, unit: &Unit, ty: Type) -> ir::Type {
        match ty {
            Type::Number(scalar, _) | Type::Atomic(scalar) => scalar.ty(),
            Type::Wide { .. } | Type::Opaque(_) => ir::Type::I64,
            Type::Pipe { .. } => ir::Type::Ptr(Space::Global),
            Type::Event => self.session.target.size_type(),
            _ => unit.types.pointee(ty).map_or(ir::Type::I32, |pointee| ir::Type::Ptr(pointee.space())),
        }
    }

    fn signature(&self, unit: &Unit, parameters: &[Type], result: Type) -> (Vec<ir::Type>, Vec<ir::Type>) {
        let flatten = |&ty: &Type| {
            let (lane, count) = if ty.is_aggregate() {
                (ir::Type::Ptr(Space::Private), 1)
            } else {
                (self.lane_type(unit, ty), ty.lanes())
            };
            std::iter::repeat_n(lane, count)
        };
        let (hidden, returned) = if result.is_aggregate() { (Some(&result), None) } else { (None, Some(&result)) };
        (
            hidden.into_iter().chain(parameters).flat_map(flatten).collect(),
            returned.into_iter().flat_map(flatten).collect(),
        )
    }

    /// The module's function for one of the user's, which is used at `site`.
    fn function(&mut self, unit: &Unit, id: FunctionId, site: Loc) -> FuncId {
        if let Some(&known) = self.functions.get(&id) {
            return known;
        }
        let function = &unit.functions[id];
        let mut name = self.session.names.get(function.name).to_owned();
        if function.is_overloadable && function.kernel.is_none() {
            let types: Vec<_> =
                function.parameters.iter().map(|&ty| unit.types.display(ty, &self.session.names)).collect();
            name = format!("{name}({})", types.join(", "));
        }
        let is_own =
            function.body.is_some() && (function.is_static || function.is_inline_only) && function.kernel.is_none();
        let (parameters, results) = self.signature(unit, &function.parameters, function.result);
        let mut declaration = ir::Function::declare(
            name,
            if is_own { Linkage::Internal } else { Linkage::External },
            parameters,
            results,
        );
        declaration.inline = function.inline;
        let declared = self.module.functions.push(declaration);
        self.functions.insert(id, declared);
        if function.body.is_some() {
            self.pending.push(Pending::Function(declared, id));
        } else if function.is_static || !self.session.options.for_linking {
            self.report_undefined(function.name, site, function.loc);
        }
        declared
    }

    /// The function that gives the number of a block as a kernel.
    fn block_stub(&mut self, unit: &Unit, id: FunctionId, site: Loc) -> FuncId {
        if let Some(&known) = self.block_stubs.get(&id) {
            return known;
        }
        let marker = library::find(&BlockStub::marker(), self.session.target).expect("a target with blocks has it");
        let (marker, captures) = (self.builtin_function(&marker), unit.functions[id].parameters[0]);
        let (size, align) = (unit.types.size(captures), unit.types.align(captures.into()));
        let stub = BlockStub { block: self.function(unit, id, site), size, align }.add_to(&mut self.module, marker);
        self.block_stubs.insert(id, stub);
        stub
    }

    fn report_undefined(&mut self, name: Symbol, site: Loc, declaration: Loc) {
        let message = format!("`{}` is used but never defined", self.session.names.get(name));
        self.session.diagnostics.error(site, message);
        self.session.diagnostics.note(declaration, "it is declared here");
    }

    /// The module's variable for one that is not private, which is used at `site`.
    fn global(&mut self, unit: &Unit, id: VarId, site: Loc) -> ir::Global {
        if let Some(&known) = self.globals.get(&id) {
            return known;
        }
        let var = &unit.vars[id];
        if !var.is_defined && !self.session.options.for_linking {
            self.report_undefined(var.name, site, var.loc);
        }
        let bytes = var.is_defined.then(|| var.data.as_ref().map_or_else(Vec::new, |data| data.bytes.clone()));
        let global = self.add_global(unit, id, var.ty.space(), bytes);
        self.globals.insert(id, global);
        if var.data.as_ref().is_some_and(|data| !data.pointers.is_empty()) {
            self.pending.push(Pending::Relocations(global, id));
        }
        global
    }

    fn add_global(&mut self, unit: &Unit, id: VarId, space: Space, init: Option<Vec<u8>>) -> ir::Global {
        let var = &unit.vars[id];
        let name = self.session.names.get(var.name);
        self.module.globals.push(GlobalData {
            name: if name.is_empty() { "literal" } else { name }.to_owned(),
            linkage: if var.is_external { Linkage::External } else { Linkage::Internal },
            space,
            size: unit.types.size(var.ty.ty),
            align: var.align,
            init,
            relocations: Vec::new(),
        })
    }

    fn relocate(&mut self, unit: &Unit, global: ir::Global, var: VarId) {
        let Some(Data { pointers, .. }) = unit.vars[var].data.as_deref() else { return };
        for &(offset, target, addend) in pointers {
            let target = self.global(unit, target, unit.vars[var].loc);
            self.module.globals[global].relocations.push(Relocation { offset, target, addend });
        }
    }

    fn file_index(&mut self, name: Symbol) -> u16 {
        *self.files.entry(name).or_insert_with(|| {
            self.module.files.push(self.session.names.get(name).to_owned());
            u16::try_from(self.module.files.len() - 1).unwrap_or(0)
        })
    }
}
