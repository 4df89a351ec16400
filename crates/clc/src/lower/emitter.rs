//! Appends instructions and blocks to one function. It never walks the tree.

use cruller_ir::{
    self as ir, Block, Builder, BuiltinKey, FuncId, Linkage, Op, Scalar, SourceType, Space, Terminator, Value, Values,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::arithmetic::resize;
use super::builtin::Implementation;
use super::memory::{Lvalue, Memory, Place};
use super::program::Program;
use super::representation::Representation;
use crate::ast::{BuiltinId, Function, FunctionId, LabelId, Unit, VarId};
use crate::library::{self, Overload};
use crate::limits;
use crate::lint::Lint;
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Sign, Type};

pub(super) struct Emitter<'e, 'p, 'a> {
    pub(super) builder: Builder,
    program: &'e mut Program<'p, 'a>,
    unit: &'e Unit,
    id: FuncId,
    is_library: bool,
    is_checking_build: bool,
    labels: FxHashMap<LabelId, Block>,
}

impl<'e, 'p, 'a: 'e> Emitter<'e, 'p, 'a> {
    /// Starts the body of the module's function `id`.
    pub(super) fn new(program: &'e mut Program<'p, 'a>, unit: &'e Unit, id: FuncId, function: &Function) -> Self {
        let mut declaration = program.declarations.module.functions[id].clone();
        declaration.inline = function.inline;
        Emitter {
            is_library: matches!(declaration.linkage, Linkage::Builtin(_)),
            is_checking_build: program.session.target.has(ir::Target::CHECKS),
            builder: Builder::new(declaration),
            program,
            unit,
            id,
            labels: FxHashMap::default(),
        }
    }

    /// Puts the function in the module.
    pub(super) fn finish(self, loc: Loc) {
        if self.is_full() {
            let message = format!("the program exceeds the limit of {} instructions", limits::INSTRUCTIONS);
            self.program.session.diagnostics.fatal(loc, message);
        }
        self.program.room = self.program.room.saturating_sub(self.size());
        self.program.declarations.module.functions[self.id] = self.builder.func;
    }

    fn size(&self) -> usize {
        self.builder.func.inst_count() + self.builder.func.blocks.len()
    }

    /// From then on the build has failed, and the rest of the program is skipped.
    pub(super) fn is_full(&self) -> bool {
        self.size() > self.program.room
    }

    pub(super) fn is_checking_build(&self) -> bool {
        self.is_checking_build
    }

    /// Whether a checker will follow the values that this function leaves unset.
    pub(super) fn watches_unset_values(&self) -> bool {
        self.is_checking_build && !self.is_library
    }

    /// Whether the IR keeps variables' names and arrays' lengths.
    pub(super) fn describes_variables(&self) -> bool {
        self.is_checking_build || self.program.session.options.describes_variables
    }

    pub(super) fn warning(&mut self, lint: Lint, loc: Loc, message: &str) {
        if !self.is_library {
            self.program.session.diagnostics.warning(lint, loc, message);
        }
    }

    pub(super) fn representation(&self) -> Representation<'e> {
        Representation::new(&self.unit.types, self.program.session.target)
    }

    /// Gives the instructions that follow this place in the user's source.
    #[inline]
    pub(super) fn locate(&mut self, loc: Loc) {
        let Program { session, declarations, locator, .. } = &mut *self.program;
        if let Some(loc) = locator.locate(session, &mut declarations.module, loc) {
            self.builder.loc = loc;
        }
    }

    pub(super) fn new_block(&mut self) -> Block {
        self.builder.func.add_block()
    }

    pub(super) fn label(&mut self, label: LabelId) -> Block {
        *self.labels.entry(label).or_insert_with(|| self.builder.func.add_block())
    }

    /// Goes on in `block`, once the current one has ended.
    pub(super) fn switch_to(&mut self, block: Block) {
        self.builder.block = block;
    }

    /// Falls into `block`, and goes on there.
    pub(super) fn enter(&mut self, block: Block) {
        self.builder.jump(block, &[]);
        self.switch_to(block);
    }

    /// Places a label that only earlier code can jump to.
    pub(super) fn enter_if_used(&mut self, label: LabelId) {
        if let Some(&block) = self.labels.get(&label) {
            self.enter(block);
        }
    }

    /// Ends the block. Any code that follows is unreachable, up to the next label.
    pub(super) fn leave(&mut self, terminator: Terminator) {
        self.builder.terminate(terminator);
        self.builder.block = self.new_block();
    }

    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Values {
        let ty = self.representation().lane_type(ty);
        if bits == 0 || ty.space().is_none() {
            return smallvec![self.builder.constant(ty, bits)];
        }
        let address = self.builder.constant(self.representation().size_type(), bits);
        smallvec![self.builder.typed(Op::IntToPtr, &[address], ty)]
    }

    /// One lane of an arithmetic operator, as the build's options want it.
    pub(super) fn arithmetic(&mut self, op: Op, a: Value, b: Value) -> Value {
        let options = self.program.session.options;
        let is_user_division = op == Op::FDiv && self.builder.ty(a) == ir::Type::F32 && !self.is_library;
        let (op, b) = match op {
            Op::Shl | Op::ShrS | Op::ShrU => (op, resize(&mut self.builder, b, ir::Type::I32, Sign::Unsigned)),
            _ if is_user_division && options.correctly_rounded_divide_sqrt => return self.divide_rounded([a, b]),
            _ if is_user_division && (options.unsafe_math || options.fast_relaxed_math) => {
                (Op::FMul, self.builder.op(Op::Rcp, &[b]))
            }
            _ => (op, b),
        };
        self.builder.op(op, &[a, b])
    }

    fn divide_rounded(&mut self, operands: [Value; 2]) -> Value {
        let key = BuiltinKey { name: "__divide_rounded".into(), params: vec![SourceType::Number(Scalar::Float, 1); 2] };
        let overload = library::find(&key, self.program.session.target).expect("the library offers it on every target");
        self.call_overload(&overload, &operands)[0]
    }

    pub(super) fn memory(&mut self) -> Memory<'_> {
        let representation = self.representation();
        Memory::new(&mut self.builder, representation)
    }

    pub(super) fn read(&mut self, object: Lvalue) -> Values {
        // A checker would object to the lanes between, which may be another work-item's, or not written yet.
        if self.is_checking_build { self.memory().read_exactly(object) } else { self.memory().read(object) }
    }

    /// Makes an address in the entry block, where every use can see it.
    fn entry_address(&mut self, op: Op, space: Space) -> Value {
        let block = std::mem::replace(&mut self.builder.block, ir::Function::ENTRY);
        let address = self.builder.typed(op, &[], ir::Type::Ptr(space));
        self.builder.block = block;
        address
    }

    /// New private memory.
    pub(super) fn slot(&mut self, ty: Type, align: u32, name: Option<Symbol>) -> Place {
        let slot = self.builder.slot(self.unit.types.size(ty).max(1), align);
        self.builder.func.slots[slot].name = name.map(|name| self.program.session.text(name).into());
        Place::new(self.entry_address(Op::SlotAddr(slot), Space::Private), align)
    }

    pub(super) fn temporary(&mut self, ty: Type) -> Place {
        self.slot(ty, self.unit.types.align(ty.into()), None)
    }

    /// Where a variable is that is not private, and is used at `site`.
    pub(super) fn global(&mut self, id: VarId, site: Loc) -> Place {
        let (var, global) =
            (&self.unit.vars[id], self.program.declarations.global(self.program.session, self.unit, id, site));
        Place::new(self.entry_address(Op::GlobalAddr(global), var.ty.space()), var.align)
    }

    /// New constant memory that holds a variable's first value.
    pub(super) fn table(&mut self, id: VarId, bytes: Vec<u8>) -> Place {
        let global =
            self.program.declarations.add_global(self.program.session, self.unit, id, Space::Constant, Some(bytes));
        Place::new(self.entry_address(Op::GlobalAddr(global), Space::Constant), self.unit.vars[id].align)
    }

    pub(super) fn call(&mut self, function: FunctionId, arguments: &[Value], site: Loc) -> Values {
        if let Some(overload) = self.redeclared_builtin(&self.unit.functions[function]) {
            return self.call_overload(&overload, arguments);
        }
        let Program { session, declarations, calls, .. } = &mut *self.program;
        let callee = declarations.function(session, self.unit, function, site);
        calls.add(self.id, callee, site);
        self.builder.multi(Op::Call(callee), arguments, &declarations.module.functions[callee].results)
    }

    /// The built-in that a function is, if the program only repeats its prototype.
    fn redeclared_builtin(&self, function: &Function) -> Option<Overload> {
        if function.body.is_some() {
            return None;
        }
        let (session, types) = (&self.program.session, &self.unit.types);
        let params = function.parameters.iter().map(|&ty| types.export(ty)).collect::<Option<_>>()?;
        let key = BuiltinKey { name: session.text(function.name).to_owned(), params };
        library::find(&key, session.target).filter(|found| Some(found.result) == types.export(function.result))
    }

    pub(super) fn call_builtin(&mut self, builtin: BuiltinId, arguments: &[Value]) -> Values {
        let implementation =
            self.program.builtins.implementation_of(&mut self.program.declarations, self.unit, builtin);
        self.expand(&implementation, arguments)
    }

    fn call_overload(&mut self, overload: &Overload, arguments: &[Value]) -> Values {
        let implementation = self.program.builtins.implementation(&mut self.program.declarations, overload);
        self.expand(&implementation, arguments)
    }

    fn expand(&mut self, implementation: &Implementation, arguments: &[Value]) -> Values {
        implementation.emit(
            &mut self.builder,
            &self.program.declarations.module,
            self.program.session.target,
            arguments,
        )
    }

    /// The number by which the library knows a block's function as a kernel.
    pub(super) fn block_number(&mut self, function: FunctionId, site: Loc) -> Values {
        let Program { session, declarations, builtins, .. } = &mut *self.program;
        let stub = builtins.block_stub(session, declarations, self.unit, function, site);
        self.builder.multi(Op::Call(stub), &[], &[ir::Type::I32])
    }
}
