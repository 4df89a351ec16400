//! Calls of the built-ins of pipes and of device-side enqueue, whose types the library's signatures cannot have.
//!
//! Each becomes a call of the library's function of the same name after `__`, which takes plain numbers and pointers.

use cruller_ir::{ImageAccess, Scalar, Space};

use super::expression::Arguments;
use super::{Parser, block};
use crate::ast::{ExprId, ExprKind, FunctionId, Initializer};
use crate::diagnostic::{Reported, Result};
use crate::lexer::Token;
use crate::session::Dialect;
use crate::types::{Opaque, Qualifiers, Type};

const UINT: Type = Type::Number(Scalar::UInt, 1);
const ULONG: Type = Type::Number(Scalar::ULong, 1);

#[derive(Clone, Copy)]
pub(super) enum Operand {
    /// With this access, or with any.
    Pipe(Option<ImageAccess>),
    /// A pointer to one of the pipe's packets. The library also gets their size and alignment.
    Packet,
    Value(Type),
    /// A pointer to `clk_event_t`.
    Events,
    /// A block that could be enqueued. The library gets its number.
    Block,
    /// For the library's own signature to judge.
    Other,
}

/// What a built-in takes and gives.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// A list of operands for each number of arguments, and the result's type if that is opaque.
    Listed(&'static [&'static [Operand]], Option<Opaque>),
    EnqueueKernel,
}

impl Form {
    pub(super) fn named(name: &str, dialect: Dialect) -> Option<Form> {
        Form::of_pipes(name).filter(|_| dialect.pipes).or(Form::of_enqueue(name).filter(|_| dialect.device_enqueue))
    }

    pub(super) fn of_pipes(name: &str) -> Option<Form> {
        use Operand::{Packet, Pipe, Value};
        const READ: Operand = Pipe(Some(ImageAccess::Read));
        const WRITE: Operand = Pipe(Some(ImageAccess::Write));
        const ID: Operand = Value(Type::Opaque(Opaque::Reservation));
        let alone = ["work_group_", "sub_group_"].iter().find_map(|group| name.strip_prefix(group)).unwrap_or(name);
        Some(match (name, alone) {
            ("read_pipe", _) => Form::Listed(&[&[READ, Packet], &[READ, ID, Value(UINT), Packet]], None),
            ("write_pipe", _) => Form::Listed(&[&[WRITE, Packet], &[WRITE, ID, Value(UINT), Packet]], None),
            (_, "reserve_read_pipe") => Form::Listed(&[&[READ, Value(UINT)]], Some(Opaque::Reservation)),
            (_, "reserve_write_pipe") => Form::Listed(&[&[WRITE, Value(UINT)]], Some(Opaque::Reservation)),
            (_, "commit_read_pipe") => Form::Listed(&[&[READ, ID]], None),
            (_, "commit_write_pipe") => Form::Listed(&[&[WRITE, ID]], None),
            ("is_valid_reserve_id", _) => Form::Listed(&[&[ID]], None),
            ("get_pipe_num_packets" | "get_pipe_max_packets", _) => Form::Listed(&[&[Pipe(None)]], None),
            _ => return None,
        })
    }

    pub(super) fn of_enqueue(name: &str) -> Option<Form> {
        use Operand::{Block, Events, Other, Value};
        const QUEUE: Operand = Value(Type::Opaque(Opaque::Queue));
        const EVENT: Operand = Value(Type::Opaque(Opaque::DeviceEvent));
        const RANGE: Operand = Value(Type::Opaque(Opaque::Range));
        Some(match name {
            "enqueue_kernel" => Form::EnqueueKernel,
            "enqueue_marker" => Form::Listed(&[&[QUEUE, Value(UINT), Events, Events]], None),
            "get_default_queue" => Form::Listed(&[&[]], Some(Opaque::Queue)),
            "ndrange_1D" | "ndrange_2D" | "ndrange_3D" => {
                Form::Listed(&[&[Other], &[Other; 2], &[Other; 3]], Some(Opaque::Range))
            }
            "create_user_event" => Form::Listed(&[&[]], Some(Opaque::DeviceEvent)),
            "retain_event" | "release_event" | "is_valid_event" => Form::Listed(&[&[EVENT]], None),
            "set_user_event_status" => Form::Listed(&[&[EVENT, Value(Type::INT)]], None),
            "capture_event_profiling_info" => Form::Listed(&[&[EVENT, Value(Type::INT), Other]], None),
            "get_kernel_work_group_size" | "get_kernel_preferred_work_group_size_multiple" => {
                Form::Listed(&[&[Block]], None)
            }
            "get_kernel_sub_group_count_for_ndrange" | "get_kernel_max_sub_group_size_for_ndrange" => {
                Form::Listed(&[&[RANGE, Block]], None)
            }
            _ => return None,
        })
    }
}

/// One call, on its way to the library.
pub(super) struct Call<'c, 'p, 'a> {
    parser: &'c mut Parser<'p, 'a>,
    name: Token,
    /// The arguments for the library so far.
    passed: Arguments,
    /// The type of the packets of the pipe among them.
    packet: Type,
}

impl<'c, 'p, 'a> Call<'c, 'p, 'a> {
    pub(super) fn check(parser: &'c mut Parser<'p, 'a>, form: Form, name: Token, given: &[ExprId]) -> Result<ExprId> {
        let mut call = Call { parser, name, passed: Arguments::new(), packet: Type::Void };
        let Form::Listed(lists, opaque) = form else { return call.enqueue_kernel(given) };
        let operands = lists.iter().find(|list| list.len() == given.len()).ok_or_else(|| call.wrong_count())?;
        call.pass(operands, given)?;
        let result = call.finish(&format!("__{}", call.parser.text(name.symbol)))?;
        Ok(opaque.map_or(result, |opaque| call.parser.convert(result, Type::Opaque(opaque))))
    }

    /// Calls a function of the library with what has been passed.
    fn finish(&mut self, function: &str) -> Result<ExprId> {
        let symbol = self.parser.session.names.intern(function);
        self.parser.call_overloaded(Token { symbol, ..self.name }, None, std::mem::take(&mut self.passed))
    }

    fn wrong_count(&mut self) -> Reported {
        let message = format!("`{}` has the wrong number of arguments", self.parser.text(self.name.symbol));
        self.parser.error(self.name.loc, message)
    }

    fn expected(&mut self, what: &str, found: ExprId) -> Reported {
        let (name, ty) = (self.parser.text(self.name.symbol), self.parser.show(self.parser.ty(found)));
        self.parser.error(self.parser.loc(found), format!("`{name}` needs {what} here, not `{ty}`"))
    }

    fn pointer_to(&mut self, ty: Type, space: Space) -> Type {
        self.parser.unit.types.pointer_to(ty.with(Qualifiers::in_space(space)))
    }

    fn push(&mut self, value: ExprId, ty: Type) {
        self.passed.push(self.parser.convert(value, ty));
    }

    fn push_zero(&mut self, ty: Type) {
        self.passed.push(self.parser.node(ExprKind::Const(0), ty, self.name.loc));
    }

    fn push_layout(&mut self, ty: Type) {
        let types = &self.parser.unit.types;
        for bytes in [types.size(ty), types.align(ty.into())] {
            self.passed.push(self.parser.node(ExprKind::Const(bytes.into()), UINT, self.name.loc));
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
                Operand::Events => self.pass_pointer(value, Type::Opaque(Opaque::DeviceEvent), ULONG)?,
                Operand::Value(ty) => {
                    let value = self.parser.assigned(value, ty)?;
                    self.push(value, if let Type::Opaque(opaque) = ty { opaque.carrier() } else { ty });
                }
                Operand::Block => drop(self.pass_block(value)?),
                Operand::Other => self.passed.push(value),
            }
        }
        Ok(())
    }

    fn pass_pipe(&mut self, pipe: ExprId, wanted: Option<ImageAccess>) -> Result<()> {
        let ty = self.parser.ty(pipe);
        let is_allowed = matches!(ty, Type::Pipe { access, .. } if wanted.is_none_or(|wanted| wanted == access));
        let Some(packet) = self.parser.unit.types.packet(ty).filter(|_| is_allowed) else {
            return Err(self.expected(&wanted.map_or("a pipe".into(), |access| format!("a `{access}` pipe")), pipe));
        };
        self.packet = packet;
        let memory = self.pointer_to(UINT, Space::Global);
        self.push(pipe, memory);
        Ok(())
    }

    /// Passes a pointer to `wanted` as a generic one to `carrier`.
    fn pass_pointer(&mut self, pointer: ExprId, wanted: Type, carrier: Type) -> Result<()> {
        let pointee = self.parser.unit.types.pointee(self.parser.ty(pointer));
        let fits = pointee.is_some_and(|pointee| pointee.ty == wanted && pointee.space() != Space::Constant);
        if !fits && !self.parser.is_null(pointer) {
            return Err(self.expected(&format!("a generic pointer to `{}`", self.parser.show(wanted)), pointer));
        }
        let generic = self.pointer_to(carrier, Space::Generic);
        self.push(pointer, generic);
        Ok(())
    }

    fn pass_block(&mut self, block: ExprId) -> Result<FunctionId> {
        let unit = &self.parser.unit;
        let is_local = |&ty: &Type| unit.types.pointee(ty).is_some_and(|pointee| pointee.space() == Space::Local);
        let is_launchable = |&id: &FunctionId| {
            unit.functions[id].result == Type::Void && unit.functions[id].parameters[1..].iter().all(is_local)
        };
        let Some(id) = unit.closure(self.parser.ty(block)).filter(is_launchable) else {
            return Err(self.expected("a `void` block that takes only `local` pointers", block));
        };
        self.passed.push(self.parser.node(ExprKind::BlockNumber(id), UINT, self.name.loc));
        Ok(id)
    }

    /// queue `,` flags `,` range (`,` count `,` wait list `,` event)? `,` block (`,` local size)*
    fn enqueue_kernel(&mut self, given: &[ExprId]) -> Result<ExprId> {
        let is_block = |value: ExprId| self.parser.unit.closure(self.parser.ty(value)).is_some();
        let (head, events, block, sizes) = match *given {
            [queue, flags, range, count, list, event, block, ref sizes @ ..] if !is_block(count) => {
                ([range, queue, flags], Some([count, list, event]), block, sizes)
            }
            [queue, flags, range, block, ref sizes @ ..] => ([range, queue, flags], None, block, sizes),
            _ => return Err(self.wrong_count()),
        };
        self.pass(&[Type::Opaque(Opaque::Range), Type::Opaque(Opaque::Queue), Type::INT].map(Operand::Value), &head)?;
        let (id, captures) = (self.pass_block(block)?, self.parser.ty(block));
        if sizes.len() != self.parser.unit.functions[id].parameters.len() - 1 {
            return Err(self
                .parser
                .error(self.name.loc, "`enqueue_kernel` needs one size for each of the block's parameters"));
        }
        self.push_layout(captures);
        let command = self.finish("__describe")?;

        self.passed.push(command);
        let words = self.pointer_to(ULONG, Space::Generic);
        match events {
            Some(events) => self.pass(&[Operand::Value(UINT), Operand::Events, Operand::Events], &events)?,
            None => [UINT, words, words].into_iter().for_each(|ty| self.push_zero(ty)),
        }
        self.push_copy(captures, Initializer::of(block), Type::Void);
        let mut list = Initializer::default();
        for (&size, offset) in sizes.iter().zip((0..).step_by(8)) {
            list.parts.push((offset, self.parser.assigned(size, ULONG)?));
        }
        match sizes.len() as u32 {
            0 => self.push_zero(words),
            count => {
                let array = self.parser.array_of(ULONG, Some(count), self.name.loc)?;
                self.push_copy(array, list, ULONG);
            }
        }
        self.finish("__enqueue_kernel")
    }

    /// Passes a generic pointer to `carrier`, which leads to a private object with this value.
    fn push_copy(&mut self, ty: Type, value: Initializer, carrier: Type) {
        let copy = block::temporary(self.parser, ty, value, self.name.loc);
        let address = self.parser.pointer_into(copy, carrier.into(), self.name.loc);
        let generic = self.pointer_to(carrier, Space::Generic);
        self.push(address, generic);
    }
}
