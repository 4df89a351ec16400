//! How each built-in that is called turns into instructions.

use std::rc::Rc;

use cruller_ir::{self as ir, Builder, FuncId, Linkage, Op, Terminator, Value, Values};
use smallvec::SmallVec;

use super::{Lowering, Pending};
use crate::ast::{BuiltinId, Unit};
use crate::library::{Body, Flags, Overload, Primitive};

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

impl Lowering<'_, '_> {
    pub(super) fn implementation_of(&mut self, unit: &Unit, id: BuiltinId) -> Rc<Implementation> {
        if let Some(known) = self.implementations_by_id.get(&id) {
            return known.clone();
        }
        let implementation = self.implementation(&unit.builtins[id].overload);
        self.implementations_by_id.insert(id, implementation.clone());
        implementation
    }

    pub(super) fn implementation(&mut self, overload: &Overload) -> Rc<Implementation> {
        let key = overload.key();
        if let Some(known) = self.implementations.get(&key) {
            return known.clone();
        }
        let (options, target) = (self.session.options, self.session.target);
        let flags = Flags {
            relaxed_math: options.unsafe_math || options.fast_relaxed_math,
            finite_math: options.finite_math || options.fast_relaxed_math,
            correctly_rounded: options.correctly_rounded_divide_sqrt,
        };
        let implementation = Rc::new(match overload.body(target, flags) {
            _ if options.only_declares.is_some_and(|picks| picks(&key)) => {
                Implementation::Call(self.declare_builtin(overload))
            }
            Body::Primitive(primitive) => Implementation::Inline(primitive),
            Body::Lanes(scalar) => Implementation::Lanes {
                scalar: self.implementation(&scalar),
                widths: overload.params.iter().map(|parameter| parameter.flatten(target).count()).collect(),
                count: overload.result.flatten(target).count(),
            },
            Body::Source(source) => {
                let id = self.declare_builtin(overload);
                self.pending.push(Pending::Source(id, source));
                Implementation::Call(id)
            }
        });
        self.implementations.insert(key, implementation.clone());
        implementation
    }

    fn declare_builtin(&mut self, overload: &Overload) -> FuncId {
        let (key, target) = (overload.key(), self.session.target);
        let parameters = overload.params.iter().flat_map(|parameter| parameter.flatten(target)).collect();
        let results = overload.result.flatten(target).collect();
        let id = self.module.functions.push(ir::Function::declare(
            key.to_string(),
            Linkage::Builtin(key.clone()),
            parameters,
            results,
        ));
        self.builtin_functions.insert(key, id);
        id
    }

    /// A function for the overload, even if calls of it are usually expanded in place.
    pub(super) fn builtin_function(&mut self, overload: &Overload) -> FuncId {
        let implementation = self.implementation(overload);
        if let Some(&known) = self.builtin_functions.get(&overload.key()) {
            return known;
        }
        let id = self.declare_builtin(overload);
        let mut builder = Builder::new(std::mem::take(&mut self.module.functions[id]));
        let parameters = builder.params();
        let results = self.expand(&implementation, &mut builder, &parameters);
        builder.terminate(Terminator::Return(results));
        builder.func.inline = ir::Inline::Always;
        self.module.functions[id] = builder.func;
        id
    }

    pub(super) fn expand(&self, implementation: &Implementation, builder: &mut Builder, arguments: &[Value]) -> Values {
        match implementation {
            Implementation::Call(id) => builder.multi(Op::Call(*id), arguments, &self.module.functions[*id].results),
            Implementation::Inline(primitive) => primitive.emit(builder, self.session.target, arguments),
            Implementation::Lanes { scalar, widths, count } => (0..*count)
                .flat_map(|lane| {
                    let starts = widths.iter().scan(0, |next, &width| Some(std::mem::replace(next, *next + width)));
                    let picked: Values =
                        starts.zip(widths).map(|(start, width)| arguments[start + lane % width]).collect();
                    self.expand(scalar, builder, &picked)
                })
                .collect(),
        }
    }
}
