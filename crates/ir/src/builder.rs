//! Appends instructions to a function.

use smallvec::{SmallVec, smallvec};

use crate::{
    Access, Block, Edge, Function, Inst, IntCond, Loc, Op, Shape, Sign, Slot, SlotData, Space, Terminator, Type, Value,
    Values,
};

/// Owns the function while it is being built, so that a front end can keep one in its own state.
pub struct Builder {
    pub func: Function,
    /// Where instructions go.
    pub block: Block,
    /// The source location that they get.
    pub loc: Loc,
}

impl Builder {
    /// Starts the body of a declaration, in an entry block that has its parameters.
    pub fn new(mut func: Function) -> Builder {
        let block = func.add_block();
        for ty in func.params.clone() {
            func.add_param(block, ty);
        }
        Builder { func, block, loc: Loc::NONE }
    }

    /// The function's parameters.
    pub fn params(&self) -> Values {
        self.func[Function::ENTRY].params.clone()
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.constant(ty, bits)
    }

    pub fn inst(&mut self, op: Op, args: &[Value], results: &[Type]) -> Inst {
        let inst = self.func.add_inst(op, Values::from_slice(args), results, self.loc);
        self.func[self.block].insts.push(inst);
        inst
    }

    /// An instruction with any number of results.
    pub fn multi(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let inst = self.inst(op, args, results);
        self.func[inst].results().collect()
    }

    /// An instruction with one result of the given type.
    pub fn typed(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let inst = self.inst(op, args, &[ty]);
        self.func[inst].result()
    }

    /// An instruction whose result type follows from its operands: arithmetic, comparisons, `select`, `ptr_add`.
    pub fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = self.func.result_type(op, args);
        self.typed(op, args, ty)
    }

    /// The same, on a value and a constant.
    pub fn op_const(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let constant = self.func.second_operand(op, value, bits);
        self.op(op, &[value, constant])
    }

    /// An unsigned integer as another type.
    pub fn zext_or_trunc(&mut self, value: Value, to: Type) -> Value {
        self.resize(value, to, Sign::Unsigned)
    }

    /// A signed integer as another type.
    pub fn sext_or_trunc(&mut self, value: Value, to: Type) -> Value {
        self.resize(value, to, Sign::Signed)
    }

    /// Extends or truncates an integer, if it has another type.
    pub fn resize(&mut self, value: Value, to: Type, sign: Sign) -> Value {
        match Op::resize(self.ty(value), to, sign) {
            Some(op) => self.typed(op, &[value], to),
            None => value,
        }
    }

    pub fn slot(&mut self, size: u32, align: u32) -> Slot {
        self.func.slots.push(SlotData { size, align, name: None })
    }

    pub fn slot_addr(&mut self, slot: Slot) -> Value {
        self.typed(Op::SlotAddr(slot), &[], Type::Ptr(Space::Private))
    }

    pub fn load(&mut self, access: Access, address: Value, ty: Type, count: usize) -> Values {
        let types: SmallVec<[Type; 16]> = smallvec![ty; count];
        self.multi(Op::Load(access), &[address], &types)
    }

    pub fn store(&mut self, access: Access, address: Value, values: &[Value]) {
        let args: Values = std::iter::once(address).chain(values.iter().copied()).collect();
        self.inst(Op::Store(access), &args, &[]);
    }

    /// Ends the current block. What comes next needs another block.
    pub fn terminate(&mut self, terminator: Terminator) {
        self.func[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.terminate(Terminator::Jump(Edge { to, args: Values::from_slice(args) }));
    }

    pub fn branch(&mut self, condition: Value, then: impl Into<Edge>, otherwise: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [then.into(), otherwise.into()]));
    }

    /// Ends the current block with a search among `cases`, which are distinct bit patterns of the selector's type.
    pub fn switch(&mut self, selector: Value, cases: &mut [(u64, Edge)], default: &Edge) {
        /// Up to here, testing each case in turn takes no more comparisons than halving.
        const LINEAR: usize = 4;
        let ty = self.ty(selector);
        cases.sort_by_key(|(bits, _)| bits & ty.mask());
        if cases.len() > LINEAR {
            let (low, high) = cases.split_at_mut(cases.len() / 2);
            let pivot = self.constant(ty, high[0].0);
            let below = self.op(Op::ICmp(IntCond::LtU), &[selector, pivot]);
            let blocks = [self.func.add_block(), self.func.add_block()];
            self.branch(below, blocks[0], blocks[1]);
            for (block, half) in blocks.into_iter().zip([low, high]) {
                self.block = block;
                self.switch(selector, half, default);
            }
            return;
        }
        for (bits, edge) in cases {
            let case = self.constant(ty, *bits);
            let equal = self.op(Op::ICmp(IntCond::Eq), &[selector, case]);
            let next = self.func.add_block();
            self.branch(equal, edge.clone(), next);
            self.block = next;
        }
        self.terminate(Terminator::Jump(default.clone()));
    }
}

impl Function {
    /// A constant of the type that `op` takes after `first`.
    pub fn second_operand(&mut self, op: Op, first: Value, bits: u64) -> Value {
        let ty = if op.shape() == Shape::Shift { Type::I32 } else { self.ty(first) };
        self.constant(ty, bits)
    }

    /// The result type of an operation whose operands decide it.
    pub fn result_type(&self, op: Op, args: &[Value]) -> Type {
        match op {
            Op::ICmp(_) | Op::FCmp(_) | Op::InSpace(_) => Type::I1,
            Op::Ballot | Op::FirstLane | Op::Printf => Type::I32,
            Op::Select | Op::Atomic(..) => self.ty(args[1]),
            _ => self.ty(args[0]),
        }
    }
}

impl Op {
    /// The conversion from one integer type to another, unless they are the same.
    pub fn resize(from: Type, to: Type, sign: Sign) -> Option<Op> {
        match from.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => None,
            std::cmp::Ordering::Greater => Some(Op::Trunc),
            std::cmp::Ordering::Less => Some(if sign == Sign::Signed { Op::SExt } else { Op::ZExt }),
        }
    }
}
