//! How each built-in that is called turns into instructions.

use std::rc::Rc;

use cruller_ir::{
    self as ir, BlockStub, Builder, BuiltinKey, FuncId, Linkage, Module, Op, Target, Terminator, Value, Values,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::declarations::Declarations;
use crate::ast::{BuiltinId, FunctionId, Unit};
use crate::library::{self, Body, Flags, Overload, Primitive};
use crate::options::Options;
use crate::session::Session;
use crate::source::Loc;

pub(super) enum Implementation {
    Call(FuncId),
    Inline(Primitive),
    /// `scalar` once for each lane. `widths` has the lanes of each argument.
    Lanes {
        scalar: Rc<Implementation>,
        widths: SmallVec<[usize; 6]>,
        count: usize,
    },
}

impl Implementation {
    pub(super) fn emit(&self, builder: &mut Builder, module: &Module, target: &Target, arguments: &[Value]) -> Values {
        match self {
            Implementation::Call(id) => builder.multi(Op::Call(*id), arguments, &module.functions[*id].results),
            Implementation::Inline(primitive) => primitive.emit(builder, target, arguments),
            Implementation::Lanes { scalar, widths, count } => {
                let one_lane = |lane: usize| {
                    let starts = widths.iter().scan(0, |next, &width| Some(std::mem::replace(next, *next + width)));
                    let picked: Values =
                        starts.zip(widths).map(|(start, width)| arguments[start + lane % width]).collect();
                    scalar.emit(builder, module, target, &picked)
                };
                (0..*count).flat_map(one_lane).collect()
            }
        }
    }
}

/// The built-ins that the module has used so far.
pub(super) struct Builtins<'a> {
    options: &'a Options,
    target: &'a Target,
    by_key: FxHashMap<BuiltinKey, Rc<Implementation>>,
    /// The same, found more quickly.
    by_id: FxHashMap<BuiltinId, Rc<Implementation>>,
    functions: FxHashMap<BuiltinKey, FuncId>,
    block_stubs: FxHashMap<FunctionId, FuncId>,
}

impl<'a> Builtins<'a> {
    pub(super) fn new(options: &'a Options, target: &'a Target) -> Self {
        let (by_key, by_id, functions, block_stubs) = Default::default();
        Builtins { options, target, by_key, by_id, functions, block_stubs }
    }

    pub(super) fn implementation_of(
        &mut self,
        declarations: &mut Declarations,
        unit: &Unit,
        id: BuiltinId,
    ) -> Rc<Implementation> {
        if let Some(known) = self.by_id.get(&id) {
            return known.clone();
        }
        let implementation = self.implementation(declarations, &unit.builtin(id).overload);
        self.by_id.insert(id, implementation.clone());
        implementation
    }

    pub(super) fn implementation(
        &mut self,
        declarations: &mut Declarations,
        overload: &Overload,
    ) -> Rc<Implementation> {
        let key = overload.key();
        if let Some(known) = self.by_key.get(&key) {
            return known.clone();
        }
        let (options, target) = (self.options, self.target);
        let flags = Flags {
            relaxed_math: options.unsafe_math || options.fast_relaxed_math,
            finite_math: options.finite_math || options.fast_relaxed_math,
            correctly_rounded: options.correctly_rounded_divide_sqrt,
        };
        let implementation = Rc::new(match overload.body(target, flags) {
            _ if options.only_declares.is_some_and(|picks| picks(&key)) => {
                Implementation::Call(self.declare(&mut declarations.module, overload))
            }
            Body::Primitive(primitive) => Implementation::Inline(primitive),
            Body::Lanes(scalar) => Implementation::Lanes {
                scalar: self.implementation(declarations, &scalar),
                widths: overload.params.iter().map(|parameter| parameter.flatten(target).count()).collect(),
                count: overload.result.flatten(target).count(),
            },
            Body::Source(source) => {
                let id = self.declare(&mut declarations.module, overload);
                declarations.define_from_source(id, source);
                Implementation::Call(id)
            }
        });
        self.by_key.insert(key, implementation.clone());
        implementation
    }

    fn declare(&mut self, module: &mut Module, overload: &Overload) -> FuncId {
        let key = overload.key();
        let parameters = overload.params.iter().flat_map(|parameter| parameter.flatten(self.target)).collect();
        let results = overload.result.flatten(self.target).collect();
        let id = module.functions.push(ir::Function::declare(
            key.to_string(),
            Linkage::Builtin(key.clone()),
            parameters,
            results,
        ));
        self.functions.insert(key, id);
        id
    }

    /// A function for the overload, even if calls of it are usually expanded in place.
    pub(super) fn function(&mut self, declarations: &mut Declarations, overload: &Overload) -> FuncId {
        let implementation = self.implementation(declarations, overload);
        if let Some(&known) = self.functions.get(&overload.key()) {
            return known;
        }
        let module = &mut declarations.module;
        let id = self.declare(module, overload);
        let mut builder = Builder::new(std::mem::take(&mut module.functions[id]));
        let parameters = builder.params();
        let results = implementation.emit(&mut builder, module, self.target, &parameters);
        builder.terminate(Terminator::Return(results));
        builder.func.inline = ir::Inline::Always;
        module.functions[id] = builder.func;
        id
    }

    /// The function that gives the number of a block as a kernel.
    pub(super) fn block_stub(
        &mut self,
        session: &mut Session,
        declarations: &mut Declarations,
        unit: &Unit,
        id: FunctionId,
        site: Loc,
    ) -> FuncId {
        if let Some(&known) = self.block_stubs.get(&id) {
            return known;
        }
        let marker = library::find(&BlockStub::marker(), self.target).expect("a target with blocks has it");
        let (marker, captures) = (self.function(declarations, &marker), unit.functions[id].parameters[0]);
        let (size, align) = (unit.types.size(captures), unit.types.align(captures.into()));
        let block = declarations.function(session, unit, id, site);
        let stub = BlockStub { block, size, align }.add_to(&mut declarations.module, marker);
        self.block_stubs.insert(id, stub);
        stub
    }
}

pub(super) fn report_missing(session: &mut Session, key: &BuiltinKey) {
    session.error(Loc::NONE, format!("the device has no built-in `{key}`"));
}
