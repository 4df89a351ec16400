//! One instruction.

use super::control::AccessMode;
use super::{CondMod, Dst, ExecSize, Flag, GenType, Grf, Layout, MathFn, Op, Place, Predicate, Src, ThreadControl};

/// A branch's targets, in bytes from the start of the branch itself, on every generation and for `jmpi` too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Branch {
    /// Where the thread goes when no lane is left to run the next instruction; for `while`, `jmpi` and `call`, the
    /// target.
    pub jip: i32,
    /// Where the lanes that took the branch resume. Zero for the instructions that have none.
    pub uip: i32,
    /// The branch control bit of `if`, `else` and `goto` from Gen8 on: `.b` in assembly text.
    pub control: bool,
}

super::coded_enum! {
    /// The shared function that receives a message. Source: Mesa's `elk_eu_defines.h`.
    pub enum Sfid {
        Null = 0, "null";
        Sampler = 2, "sampler";
        Gateway = 3, "gateway";
        SamplerCache = 4, "sampler cache";
        RenderCache = 5, "render cache";
        Urb = 6, "URB";
        ThreadSpawner = 7, "thread spawner";
        MotionEstimation = 8, "motion estimation";
        ConstantCache = 9, "constant cache";
        DataCache0 = 10, "data cache 0";
        PixelInterpolator = 11, "pixel interpolator";
        DataCache1 = 12, "data cache 1";
        CheckRefinement = 13, "check and refinement";
    }
}

/// A message descriptor or extended descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Descriptor {
    Imm(u32),
    /// Read at run time from this dword of `a0`. The descriptor proper can only be in dword 0.
    Address(u8),
}

/// The fields of a send. The payloads are `src[0]` and, for `sends`, `src[1]`; the response goes to `dst`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SendInfo {
    pub sfid: Sfid,
    /// The thread ends with this message.
    pub eot: bool,
    pub desc: Descriptor,
    /// Bits 9:6 are the length of the second payload. Bits 5:0 are zero here: they are `sfid` and `eot`.
    pub ex_desc: Descriptor,
}

/// The fields that only some layouts have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    None,
    Math(MathFn),
    Branch(Branch),
    Send(SendInfo),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub exec_size: ExecSize,
    /// The thread's lane that is this instruction's first, for the execution mask and flags: 0, 4, … 28.
    pub channel_offset: u8,
    /// Ignore the execution mask. The predicate still applies.
    pub no_mask: bool,
    pub predicate: Option<Predicate>,
    pub cond: Option<CondMod>,
    /// The flag that `predicate` reads and that `cond` or an early-out writes.
    pub flag: Flag,
    pub saturate: bool,
    /// Where the mode exists, always set for three sources, `invm` and `rsqrtm`.
    /// Operands describe their lanes fully in either mode.
    pub align16: bool,
    /// Also write the accumulator, as `mach`, `addc` and `subb` need.
    pub acc_write: bool,
    pub no_dd_clear: bool,
    pub no_dd_check: bool,
    pub thread_control: ThreadControl,
    pub breakpoint: bool,
    pub dst: Dst,
    /// Unused slots hold [`Src::NULL`].
    pub src: [Src; 3],
    pub detail: Detail,
}

impl Inst {
    /// An instruction with null operands and every option off.
    pub fn new(op: Op, exec_size: ExecSize) -> Inst {
        Inst {
            op,
            exec_size,
            channel_offset: 0,
            no_mask: false,
            predicate: None,
            cond: None,
            flag: Flag::F0_0,
            saturate: false,
            align16: op.layout() == Layout::ThreeSrc,
            acc_write: false,
            no_dd_clear: false,
            no_dd_check: false,
            thread_control: ThreadControl::Normal,
            breakpoint: false,
            dst: Dst::null(GenType::UD),
            src: [Src::NULL; 3],
            detail: if op.is_branch() { Detail::Branch(Branch::default()) } else { Detail::None },
        }
    }

    pub fn nop() -> Inst {
        Inst::new(Op::Nop, ExecSize::Simd1)
    }

    pub fn unary(op: Op, exec_size: ExecSize, dst: Dst, src: impl Into<Src>) -> Inst {
        Inst::binary(op, exec_size, dst, src, Src::NULL)
    }

    pub fn mov(exec_size: ExecSize, dst: Dst, src: impl Into<Src>) -> Inst {
        Inst::unary(Op::Mov, exec_size, dst, src)
    }

    pub fn binary(op: Op, exec_size: ExecSize, dst: Dst, a: impl Into<Src>, b: impl Into<Src>) -> Inst {
        Inst { dst, src: [a.into(), b.into(), Src::NULL], ..Inst::new(op, exec_size) }
    }

    /// `b` is [`Src::NULL`] for a function of one argument.
    pub fn math(function: MathFn, exec_size: ExecSize, dst: Dst, a: impl Into<Src>, b: impl Into<Src>) -> Inst {
        let inst = Inst::binary(Op::Math, exec_size, dst, a, b);
        Inst { detail: Detail::Math(function), align16: function.is_macro(), ..inst }
    }

    /// Any instruction with a JIP. `call` also needs its `dst`.
    pub fn branch(op: Op, exec_size: ExecSize, jip: i32, uip: i32) -> Inst {
        let detail = Detail::Branch(Branch { jip, uip, control: false });
        Inst { detail, no_mask: op == Op::Jmpi, ..Inst::new(op, exec_size) }
    }

    /// A `send`, or a `sends` if there is a second payload. The response is typed as words, as Mesa types it, so
    /// that SIMD16 does not count as two instructions.
    pub fn send(exec_size: ExecSize, response: Option<Grf>, payload: Grf, second: Option<Grf>, info: SendInfo) -> Inst {
        let op = if second.is_some() { Op::Sends } else { Op::Send };
        let source = |grf| Src::scalar(grf, GenType::UD);
        Inst {
            dst: Dst::new(response.map_or(Place::NULL, Place::from), GenType::UW),
            src: [source(payload), second.map_or(Src::NULL, source), Src::NULL],
            detail: Detail::Send(info),
            ..Inst::new(op, exec_size)
        }
    }

    pub fn with_no_mask(self) -> Inst {
        Inst { no_mask: true, ..self }
    }

    pub fn with_acc_write(self) -> Inst {
        Inst { acc_write: true, ..self }
    }

    pub fn with_channel_offset(self, channel_offset: u8) -> Inst {
        Inst { channel_offset, ..self }
    }

    pub fn with_predicate(self, flag: Flag, predicate: Predicate) -> Inst {
        Inst { flag, predicate: Some(predicate), ..self }
    }

    pub fn with_cond(self, cond: CondMod, flag: Flag) -> Inst {
        Inst { flag, cond: Some(cond), ..self }
    }

    pub fn lanes(&self) -> u32 {
        self.exec_size.lanes()
    }

    /// The sources that the instruction reads.
    pub fn sources(&self) -> &[Src] {
        let count = match self.detail {
            Detail::Math(function) => function.srcs(),
            Detail::Branch(_) => usize::from(!self.src[0].is_null()),
            _ => self.op.info().srcs.into(),
        };
        &self.src[..count]
    }

    pub fn math_fn(&self) -> Option<MathFn> {
        match self.detail {
            Detail::Math(function) => Some(function),
            _ => None,
        }
    }

    pub fn targets(&self) -> Option<Branch> {
        match self.detail {
            Detail::Branch(branch) => Some(branch),
            _ => None,
        }
    }

    pub fn send_info(&self) -> Option<SendInfo> {
        match self.detail {
            Detail::Send(info) => Some(info),
            _ => None,
        }
    }

    pub fn ends_thread(&self) -> bool {
        self.send_info().is_some_and(|info| info.eot)
    }

    /// Whether the operands name special accumulators.
    pub fn is_macro(&self) -> bool {
        self.op == Op::Madm || self.math_fn().is_some_and(MathFn::is_macro)
    }

    pub(super) fn access_mode(&self) -> AccessMode {
        if self.align16 { AccessMode::Align16 } else { AccessMode::Align1 }
    }

    /// Whether `flag` means anything to the instruction.
    pub fn uses_flag(&self) -> bool {
        self.predicate.is_some() || self.cond.is_some() || self.writes_flag()
    }

    /// Whether the instruction writes `flag`, by a condition modifier or an early-out.
    pub fn writes_flag(&self) -> bool {
        (self.cond.is_some() && !matches!(self.op, Op::Sel | Op::Csel)) || self.math_fn().is_some_and(MathFn::is_macro)
    }
}
