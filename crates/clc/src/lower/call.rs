//! Calls of the user's functions, of built-ins and of `printf`.

use cruller_ir::{BuiltinKey, Op, Pointee, Scalar, SourceType, Value, Values};
use smallvec::smallvec;

use super::memory::Place;
use super::statement::FunctionLowering;
use crate::ast::{BuiltinId, ExprId, ExprKind, ExprList, FunctionId};
use crate::library::{self, Overload};
use crate::types::Type;

impl FunctionLowering<'_, '_, '_> {
    /// `result` is where an aggregate result goes.
    pub(super) fn call(
        &mut self,
        expr: ExprId,
        function: FunctionId,
        arguments: ExprList,
        result: Option<Place>,
    ) -> Values {
        let mut values: Values = result.map(|place| place.address).into_iter().collect();
        for &argument in self.unit.list(arguments) {
            values.extend(self.argument(argument));
        }
        let loc = self.unit[expr].loc;
        self.locate(loc);
        if let Some(overload) = self.redeclared_builtin(function) {
            return self.expand_overload(&overload, &values);
        }
        let callee = self.outer.function(self.unit, function, loc);
        self.outer.calls[self.id].push((callee, loc));
        self.builder.multi(Op::Call(callee), &values, &self.outer.module.functions[callee].results)
    }

    fn argument(&mut self, argument: ExprId) -> Values {
        let node = &self.unit[argument];
        if !node.ty.is_aggregate() {
            return self.value(argument);
        }
        // A call's result is in a temporary already, which the callee is free to change.
        if let ExprKind::Call(..) = node.kind {
            return smallvec![self.place(argument).address];
        }
        let copy = self.temporary(node.ty);
        self.evaluate_into(copy, argument);
        smallvec![copy.address]
    }

    /// The built-in that a function is, if the program only repeats its prototype.
    fn redeclared_builtin(&self, id: FunctionId) -> Option<Overload> {
        let function = &self.unit.functions[id];
        if function.body.is_some() {
            return None;
        }
        let params = function.parameters.iter().map(|&ty| self.source_type(ty)).collect::<Option<_>>()?;
        let key = BuiltinKey { name: self.outer.session.names.get(function.name).to_owned(), params };
        library::find(&key, self.outer.session.target)
            .filter(|found| Some(found.result) == self.source_type(function.result))
    }

    fn source_type(&self, ty: Type) -> Option<SourceType> {
        Some(match ty {
            Type::Void => SourceType::Void,
            Type::Number(scalar, lanes) => SourceType::Number(scalar, lanes),
            Type::Image { dim, access, depth } => SourceType::Image { dim, access, depth },
            Type::Sampler => SourceType::Sampler,
            Type::Event => SourceType::Event,
            _ => {
                let pointee = self.unit.types.pointee(ty)?;
                let to = match pointee.ty {
                    Type::Void => Pointee::Void,
                    Type::Number(scalar, lanes) => Pointee::Number(scalar, lanes),
                    Type::Atomic(scalar) => Pointee::Atomic(scalar),
                    _ => return None,
                };
                SourceType::Pointer(pointee.space(), to)
            }
        })
    }

    pub(super) fn builtin_call(&mut self, expr: ExprId, builtin: BuiltinId, arguments: ExprList) -> Values {
        let values = self.concatenation(arguments);
        self.locate(self.unit[expr].loc);
        let implementation = self.outer.implementation_of(self.unit, builtin);
        self.outer.expand(&implementation, &mut self.builder, &values)
    }

    fn expand_overload(&mut self, overload: &Overload, arguments: &[Value]) -> Values {
        let implementation = self.outer.implementation(overload);
        self.outer.expand(&implementation, &mut self.builder, arguments)
    }

    pub(super) fn divide_rounded(&mut self, operands: [Value; 2]) -> Value {
        let key = BuiltinKey { name: "__divide_rounded".into(), params: vec![SourceType::Number(Scalar::Float, 1); 2] };
        let overload = library::find(&key, self.outer.session.target).expect("the library offers it on every target");
        self.expand_overload(&overload, &operands)[0]
    }

    pub(super) fn printf(&mut self, expr: ExprId, arguments: ExprList) -> Values {
        let values = self.concatenation(arguments);
        self.locate(self.unit[expr].loc);
        smallvec![self.builder.op(Op::Printf, &values)]
    }
}
