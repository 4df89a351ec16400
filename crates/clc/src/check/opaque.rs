//! Calls of the built-ins of pipes and of device-side enqueue.
//!
//! Each becomes a call of the library's function of the same name after `__`, which takes plain numbers and pointers.

use cruller_ir::{ImageAccess, Space};

use super::call;
use super::checker::Checker;
use super::conversion::{convert, implicit};
use super::types::array_of;
use super::value::{pointer_into, temporary};
use crate::ast::{Arguments, ExprId, ExprKind, FunctionId, Initializer};
use crate::constant::is_null;
use crate::diagnostic::{Reported, Result};
use crate::intrinsic::opaque::{Form, Operand};
use crate::lexer::Token;
use crate::types::{Opaque, Qualifiers, Type};

pub(super) fn call(checker: &mut Checker, form: Form, name: Token, given: &[ExprId]) -> Result<ExprId> {
    let mut call = Call { checker, name, passed: Arguments::new(), packet: Type::Void };
    let Form::Listed(lists, opaque) = form else { return call.enqueue_kernel(given) };
    let Some(operands) = lists.iter().find(|list| list.len() == given.len()) else {
        return Err(call::wrong_count(checker.session, name));
    };
    call.pass(operands, given)?;
    let result = call.finish(&format!("__{}", call.checker.text(name.symbol)))?;
    Ok(opaque.map_or(result, |opaque| convert(checker, result, Type::Opaque(opaque))))
}

/// One call, on its way to the library.
struct Call<'k, 'c, 'a> {
    checker: &'k mut Checker<'c, 'a>,
    name: Token,
    /// The arguments for the library so far.
    passed: Arguments,
    /// The type of the packets of the pipe among them.
    packet: Type,
}

impl Call<'_, '_, '_> {
    /// Calls a function of the library with what has been passed.
    fn finish(&mut self, function: &str) -> Result<ExprId> {
        call::builtin(self.checker, function, self.name, std::mem::take(&mut self.passed))
    }

    fn expected(&mut self, what: &str, found: ExprId) -> Reported {
        let (name, ty) = (self.checker.text(self.name.symbol), self.checker.show(self.checker.ty(found)));
        self.checker.error(self.checker.loc(found), format!("`{name}` needs {what} here, not `{ty}`"))
    }

    fn pointer_to(&mut self, ty: Type, space: Space) -> Type {
        self.checker.unit.types.pointer_to(ty.with(Qualifiers::in_space(space)))
    }

    fn push(&mut self, value: ExprId, ty: Type) {
        self.passed.push(convert(self.checker, value, ty));
    }

    fn push_zero(&mut self, ty: Type) {
        self.passed.push(self.checker.constant(0, ty, self.name.loc));
    }

    fn push_layout(&mut self, ty: Type) {
        let types = &self.checker.unit.types;
        for bytes in [types.size(ty), types.align(ty.into())] {
            self.passed.push(self.checker.constant(bytes.into(), Type::UINT, self.name.loc));
        }
    }

    fn pass(&mut self, operands: &[Operand], given: &[ExprId]) -> Result<()> {
        for (&operand, &value) in operands.iter().zip(given) {
            match operand {
                Operand::Pipe(access) => self.pass_pipe(value, access)?,
                Operand::Packet => {
                    self.pass_pointer(value, self.packet, Type::Void)?;
                    self.push_layout(self.packet);
                }
                Operand::Events => self.pass_pointer(value, Type::Opaque(Opaque::DeviceEvent), Type::ULONG)?,
                Operand::Value(ty) => {
                    let value = implicit(self.checker, value, ty)?;
                    self.push(value, if let Type::Opaque(opaque) = ty { opaque.carrier() } else { ty });
                }
                Operand::Block => drop(self.pass_block(value)?),
                Operand::Other => self.passed.push(value),
            }
        }
        Ok(())
    }

    fn pass_pipe(&mut self, pipe: ExprId, wanted: Option<ImageAccess>) -> Result<()> {
        let ty = self.checker.ty(pipe);
        let is_allowed = matches!(ty, Type::Pipe { access, .. } if wanted.is_none_or(|wanted| wanted == access));
        let Some(packet) = self.checker.unit.types.packet(ty).filter(|_| is_allowed) else {
            return Err(self.expected(&wanted.map_or("a pipe".into(), |access| format!("a `{access}` pipe")), pipe));
        };
        self.packet = packet;
        let memory = self.pointer_to(Type::UINT, Space::Global);
        self.push(pipe, memory);
        Ok(())
    }

    /// Passes a pointer to `wanted` as a generic one to `carrier`.
    fn pass_pointer(&mut self, pointer: ExprId, wanted: Type, carrier: Type) -> Result<()> {
        let pointee = self.checker.unit.types.pointee(self.checker.ty(pointer));
        let fits = pointee.is_some_and(|pointee| pointee.ty == wanted && pointee.space() != Space::Constant);
        if !fits && !is_null(self.checker.unit, pointer) {
            return Err(self.expected(&format!("a generic pointer to `{}`", self.checker.show(wanted)), pointer));
        }
        let generic = self.pointer_to(carrier, Space::Generic);
        self.push(pointer, generic);
        Ok(())
    }

    fn pass_block(&mut self, block: ExprId) -> Result<FunctionId> {
        let unit = &self.checker.unit;
        let is_local = |&ty: &Type| unit.types.pointee(ty).is_some_and(|pointee| pointee.space() == Space::Local);
        let is_launchable = |&id: &FunctionId| {
            unit.functions[id].result == Type::Void && unit.functions[id].parameters[1..].iter().all(is_local)
        };
        let Some(id) = unit.closure(self.checker.ty(block)).filter(is_launchable) else {
            return Err(self.expected("a `void` block that takes only `local` pointers", block));
        };
        self.passed.push(self.checker.rvalue(ExprKind::BlockNumber(id), Type::UINT, self.name.loc));
        Ok(id)
    }

    /// queue `,` flags `,` range (`,` count `,` wait list `,` event)? `,` block (`,` local size)*
    fn enqueue_kernel(&mut self, given: &[ExprId]) -> Result<ExprId> {
        let is_block = |value: ExprId| self.checker.unit.closure(self.checker.ty(value)).is_some();
        let (head, events, block, sizes) = match *given {
            [queue, flags, range, count, list, event, block, ref sizes @ ..] if !is_block(count) => {
                ([range, queue, flags], Some([count, list, event]), block, sizes)
            }
            [queue, flags, range, block, ref sizes @ ..] => ([range, queue, flags], None, block, sizes),
            _ => return Err(call::wrong_count(self.checker.session, self.name)),
        };
        self.pass(&[Type::Opaque(Opaque::Range), Type::Opaque(Opaque::Queue), Type::INT].map(Operand::Value), &head)?;
        let (id, captures) = (self.pass_block(block)?, self.checker.ty(block));
        if sizes.len() != self.checker.unit.functions[id].parameters.len() - 1 {
            let message = "`enqueue_kernel` needs one size for each of the block's parameters";
            return Err(self.checker.error(self.name.loc, message));
        }
        self.push_layout(captures);
        let command = self.finish("__describe")?;

        self.passed.push(command);
        let words = self.pointer_to(Type::ULONG, Space::Generic);
        match events {
            Some(events) => self.pass(&[Operand::Value(Type::UINT), Operand::Events, Operand::Events], &events)?,
            None => [Type::UINT, words, words].into_iter().for_each(|ty| self.push_zero(ty)),
        }
        self.push_copy(captures, Initializer::of(block), Type::Void);
        let mut list = Initializer::default();
        for (&size, offset) in sizes.iter().zip((0..).step_by(size_of::<u64>())) {
            list.parts.push((offset, implicit(self.checker, size, Type::ULONG)?));
        }
        match sizes.len() as u32 {
            0 => self.push_zero(words),
            count => {
                let array = array_of(self.checker, Type::ULONG, Some(count), self.name.loc)?;
                self.push_copy(array, list, Type::ULONG);
            }
        }
        self.finish("__enqueue_kernel")
    }

    /// Passes a generic pointer to `carrier`, which leads to a private object with this value.
    fn push_copy(&mut self, ty: Type, value: Initializer, carrier: Type) {
        let copy = temporary(self.checker, ty, value, self.name.loc);
        let address = pointer_into(self.checker, copy, carrier.into(), self.name.loc);
        let generic = self.pointer_to(carrier, Space::Generic);
        self.push(address, generic);
    }
}
