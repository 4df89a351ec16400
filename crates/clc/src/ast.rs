//! The checked program. Every expression has its type, and every conversion is explicit.

use cranelift_entity::{EntityList, ListPool, PrimaryMap, entity_impl};
use cruller_ir::{Inline, KernelInfo, Target, Unroll};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::library;
use crate::operator::{BinaryOp, UnaryOp};
use crate::source::Loc;
use crate::symbol::Symbol;
use crate::types::{Qualified, Qualifiers, RecordId, Type, Types};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) struct $name(u32);
        entity_impl!($name);
    )*};
}
ids!(ExprId, StmtId, VarId, FunctionId, LabelId, BuiltinId);

pub(crate) type ExprList = EntityList<ExprId>;
pub(crate) type Arguments = SmallVec<[ExprId; 8]>;

#[derive(Clone, Copy)]
pub(crate) struct Expr {
    pub(crate) kind: ExprKind,
    pub(crate) ty: Type,
    /// Of the object that an lvalue names.
    pub(crate) qualifiers: Qualifiers,
    pub(crate) category: Category,
    /// The height of its tree.
    pub(crate) depth: u16,
    pub(crate) loc: Loc,
}

impl Expr {
    pub(crate) fn qualified(&self) -> Qualified {
        self.ty.with(self.qualifiers)
    }

    pub(crate) fn is_lvalue(&self) -> bool {
        self.category == Category::Lvalue
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Category {
    /// It names an object, which has an address.
    Lvalue,
    Rvalue,
}

/// Whether a sum may fuse with a product, as `#pragma FP_CONTRACT` says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contraction {
    Allowed,
    Forbidden,
}

/// Which value of its target an update has: `x++` has the old one, and `++x` and `x += 1` the new.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Yields {
    Old,
    New,
}

/// Up to 16 lane numbers of four bits each. The expression's type says how many.
#[derive(Clone, Copy, Default)]
pub(crate) struct Swizzle(u64);

impl Swizzle {
    pub(crate) fn lane(self, index: usize) -> usize {
        (self.0 >> (4 * index) & 15) as usize
    }
}

impl FromIterator<usize> for Swizzle {
    fn from_iter<I: IntoIterator<Item = usize>>(lanes: I) -> Swizzle {
        Swizzle(
            lanes.into_iter().take(16).enumerate().fold(0, |bits, (index, lane)| bits | (lane as u64) << (4 * index)),
        )
    }
}

/// Using an expression that names an object reads the object.
#[derive(Clone, Copy)]
pub(crate) enum ExprKind {
    /// A scalar's bits, as `fold.rs` keeps them. Also an address, a sampler or a null event.
    Const(u64),
    Var(VarId),
    /// A compound literal in a function: the variable, initialised afresh.
    Literal(VarId),
    Deref(ExprId),
    /// A part of a struct or union, at this offset.
    Member(ExprId, u32),
    /// An element of an array or a lane of a vector.
    Index(ExprId, ExprId),
    Swizzle(ExprId, Swizzle),
    /// The address of an object, or of an array's first element.
    Address(ExprId),
    /// To this expression's type: lane by lane, or from a scalar to every lane.
    Convert(ExprId),
    /// The same bytes, as this expression's type.
    Reinterpret(ExprId),
    Unary(UnaryOp, ExprId),
    /// Both operands have one type, except that a shift count has its own and that `&&` and `||` on scalars take
    /// two `bool`s.
    Binary {
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        contraction: Contraction,
    },
    /// A pointer, and a `ptrdiff_t` count of elements.
    Offset(ExprId, ExprId),
    Assign(ExprId, ExprId),
    /// Stores `value`, which reads the target through [`ExprKind::Updated`].
    Update {
        target: ExprId,
        value: ExprId,
        yields: Yields,
    },
    /// The target of the innermost [`ExprKind::Update`].
    Updated,
    /// The condition is a `bool`, or a vector whose top bits choose lane by lane.
    Conditional(ExprId, ExprId, ExprId),
    Comma(ExprId, ExprId),
    /// A vector of the lanes of these, in order.
    Vector(ExprList),
    /// Two vectors, then constants that count through the lanes of both.
    Shuffle(ExprList),
    Call(FunctionId, ExprList),
    Builtin(BuiltinId, ExprList),
    Printf(ExprList),
    /// A statement expression: a block, and the value that ends it.
    Block(StmtId, Option<ExprId>),
    /// The number by which the library knows this block's function as a kernel.
    BlockNumber(FunctionId),
    /// The name of a function. It can only be called.
    Callee(Symbol),
}

pub(crate) enum Stmt {
    Expr(ExprId),
    /// Runs a private variable's initialiser.
    Initialize(VarId),
    Block(EntityList<StmtId>),
    If(ExprId, StmtId, Option<StmtId>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(LabelId),
    /// Also `break` and `continue`.
    Goto(LabelId),
    Return(Option<ExprId>),
}

pub(crate) struct Loop {
    pub(crate) condition: Option<ExprId>,
    /// False for `do`.
    pub(crate) tests_first: bool,
    pub(crate) body: StmtId,
    pub(crate) step: Option<ExprId>,
    pub(crate) next: LabelId,
    pub(crate) end: LabelId,
    pub(crate) unroll: Unroll,
}

pub(crate) struct Switch {
    pub(crate) selector: ExprId,
    pub(crate) cases: Vec<Case>,
    pub(crate) default: LabelId,
    pub(crate) body: StmtId,
    pub(crate) end: LabelId,
}

pub(crate) struct Case {
    pub(crate) first: u64,
    /// The same as `first`, but for `case 1 ... 5`.
    pub(crate) last: u64,
    pub(crate) label: LabelId,
    pub(crate) loc: Loc,
}

/// An initialiser, flattened. A later part overrides an earlier one, and what none covers is zero.
#[derive(Default)]
pub(crate) struct Initializer {
    pub(crate) parts: SmallVec<[(u32, ExprId); 1]>,
    pub(crate) has_gaps: bool,
}

impl Initializer {
    pub(crate) fn of(value: ExprId) -> Initializer {
        Initializer { parts: [(0, value)].into(), has_gaps: false }
    }
}

/// The first contents of a variable that outlives a work-item. Bytes past the end are zero.
#[derive(Default)]
pub(crate) struct Data {
    pub(crate) bytes: Vec<u8>,
    pub(crate) pointers: Vec<(u32, VarId, i64)>,
}

pub(crate) struct Var {
    pub(crate) name: Symbol,
    pub(crate) loc: Loc,
    /// Its address space says where it lives.
    pub(crate) ty: Qualified,
    pub(crate) align: u32,
    pub(crate) initializer: Option<Initializer>,
    pub(crate) data: Option<Box<Data>>,
    /// The lanes of a read-only scalar, vector or sampler whose initialiser is constant.
    pub(crate) value: Option<Box<[u64]>>,
    pub(crate) is_external: bool,
    /// False while there is only an `extern` declaration.
    pub(crate) is_defined: bool,
    /// Whether anything assigns to it or takes its address.
    pub(crate) may_change: bool,
}

impl Var {
    pub(crate) fn new(name: Symbol, loc: Loc, ty: Qualified, align: u32) -> Var {
        Var {
            name,
            loc,
            ty,
            align,
            initializer: None,
            data: None,
            value: None,
            is_external: false,
            is_defined: true,
            may_change: false,
        }
    }

    /// Whether it is a scalar or a vector that nothing changes.
    pub(crate) fn keeps_first_value(&self) -> bool {
        !self.may_change && !self.ty.qualifiers.is_volatile && !self.ty.ty.is_aggregate()
    }

    pub(crate) fn is_read_only(&self) -> bool {
        !self.ty.qualifiers.is_volatile
            && (self.ty.qualifiers.is_const || self.ty.space() == cruller_ir::Space::Constant)
    }
}

pub(crate) type Parameters = SmallVec<[Type; 4]>;

pub(crate) struct Function {
    pub(crate) name: Symbol,
    pub(crate) loc: Loc,
    pub(crate) parameters: Parameters,
    pub(crate) result: Type,
    pub(crate) is_static: bool,
    /// Whether every declaration says `inline` and none `extern`, so that other objects do not see it.
    pub(crate) is_inline_only: bool,
    pub(crate) is_overloadable: bool,
    pub(crate) never_returns: bool,
    pub(crate) inline: Inline,
    pub(crate) kernel: Option<Box<KernelInfo>>,
    /// The function of the same name that was declared before it.
    pub(crate) previous_overload: Option<FunctionId>,
    pub(crate) body: Option<Body>,
}

pub(crate) struct Body {
    pub(crate) parameters: Vec<VarId>,
    pub(crate) block: StmtId,
    /// Whether it has a label or a `case`, through which a jump could pass over an initialiser.
    pub(crate) has_entries: bool,
    /// The closing brace, if control can reach it.
    pub(crate) reached_end: Option<Loc>,
}

/// An overload from the library, with its signature in the front end's types.
pub(crate) struct Builtin {
    pub(crate) overload: library::Overload,
    pub(crate) parameters: Parameters,
    pub(crate) result: Type,
}

/// The user's program, and as much of the library as has been read.
///
/// An expression or a statement never changes once it is added. Later declarations add to variables and functions.
pub(crate) struct Unit {
    pub(crate) types: Types,
    exprs: PrimaryMap<ExprId, Expr>,
    expr_lists: ListPool<ExprId>,
    stmts: PrimaryMap<StmtId, Stmt>,
    stmt_lists: ListPool<StmtId>,
    labels: PrimaryMap<LabelId, ()>,
    pub(crate) vars: PrimaryMap<VarId, Var>,
    pub(crate) functions: PrimaryMap<FunctionId, Function>,
    builtins: PrimaryMap<BuiltinId, Builtin>,
    /// The function of each block, by the record of what it captures. It takes that record first.
    closures: FxHashMap<RecordId, FunctionId>,
    builtin_names: FxHashMap<Symbol, std::ops::Range<u32>>,
}

impl Unit {
    pub(crate) fn new(target: &Target, tokens: usize) -> Unit {
        Unit {
            types: Types::new(target),
            exprs: PrimaryMap::with_capacity(tokens * 3 / 4),
            expr_lists: ListPool::new(),
            stmts: PrimaryMap::with_capacity(tokens / 8),
            stmt_lists: ListPool::new(),
            labels: PrimaryMap::new(),
            vars: PrimaryMap::new(),
            functions: PrimaryMap::new(),
            builtins: PrimaryMap::new(),
            closures: FxHashMap::default(),
            builtin_names: FxHashMap::default(),
        }
    }

    pub(crate) fn list(&self, list: ExprList) -> &[ExprId] {
        list.as_slice(&self.expr_lists)
    }

    pub(crate) fn statements(&self, list: EntityList<StmtId>) -> &[StmtId] {
        list.as_slice(&self.stmt_lists)
    }

    pub(crate) fn add_expr(&mut self, expr: Expr) -> ExprId {
        self.exprs.push(expr)
    }

    pub(crate) fn add_stmt(&mut self, stmt: Stmt) -> StmtId {
        self.stmts.push(stmt)
    }

    pub(crate) fn add_list(&mut self, exprs: &[ExprId]) -> ExprList {
        ExprList::from_slice(exprs, &mut self.expr_lists)
    }

    pub(crate) fn add_block(&mut self, statements: &[StmtId]) -> StmtId {
        self.stmts.push(Stmt::Block(EntityList::from_slice(statements, &mut self.stmt_lists)))
    }

    /// One statement that runs these in order.
    pub(crate) fn sequence(&mut self, statements: &[StmtId]) -> StmtId {
        if let [only] = statements { *only } else { self.add_block(statements) }
    }

    pub(crate) fn add_label(&mut self) -> LabelId {
        self.labels.push(())
    }

    pub(crate) fn as_const(&self, expr: ExprId) -> Option<u64> {
        match self[expr].kind {
            ExprKind::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Notes that a record holds what the block `function` captures.
    pub(crate) fn add_closure(&mut self, record: RecordId, function: FunctionId) {
        self.closures.insert(record, function);
    }

    /// The function of the block that has this type, if a block does.
    pub(crate) fn closure(&self, ty: Type) -> Option<FunctionId> {
        if let Type::Record(id) = ty { self.closures.get(&id).copied() } else { None }
    }

    pub(crate) fn builtin(&self, id: BuiltinId) -> &Builtin {
        &self.builtins[id]
    }

    /// The library's overloads of a name. It is asked once.
    pub(crate) fn builtins_named(
        &mut self,
        name: Symbol,
        text: &str,
        target: &Target,
    ) -> impl ExactSizeIterator<Item = BuiltinId> + Clone + use<> {
        let range = self.builtin_names.entry(name).or_insert_with(|| {
            let first = self.builtins.len() as u32;
            let overloads = library::overloads(text, target);
            self.builtins.reserve(overloads.len());
            for overload in overloads {
                let parameters = overload.params.iter().map(|&source| self.types.import(source)).collect();
                self.builtins.push(Builtin { parameters, result: self.types.import(overload.result), overload });
            }
            first..self.builtins.len() as u32
        });
        range.clone().map(BuiltinId)
    }
}

impl std::ops::Index<ExprId> for Unit {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id]
    }
}

impl std::ops::Index<StmtId> for Unit {
    type Output = Stmt;

    fn index(&self, id: StmtId) -> &Stmt {
        &self.stmts[id]
    }
}
