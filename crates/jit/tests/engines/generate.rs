//! Random programs: their data and their control flow.
//!
//! Each thread writes only its own part of the output, and of local memory between barriers, so nothing races.

use std::ops::Range;

use cruller_hw::Model;
use cruller_hw::cmd::WalkerSimd;
use cruller_hw::isa::GenType::*;
use cruller_hw::isa::*;
use cruller_hw::message::{Access, BlockSize, Channels, Message, Simd, Space};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::machine::{Case, LOCAL_BYTES, OUTPUT, barrier, end, grf, vector};
use cruller_jit::LARGE_PROGRAM;

/// `r1` holds the thread's number, and these its lanes' numbers.
pub const LANE_IDS: Range<u32> = 2..6;
/// The registers that random instructions use. The last four start alike in all threads.
pub const POOL: Range<u32> = 6..22;
pub const BASES: u32 = 24;
const COUNTERS: u32 = 25;
const LINK: u32 = 26;
pub const TEMPORARY: u32 = 28;
pub const PAYLOAD: u32 = 40;

/// A thread's part of the output: what its stores reach, then its registers at the end.
pub const STORED_BYTES: u32 = 1024;
const THREAD_BYTES: u32 = 2048;

type Label = usize;

pub struct Generator {
    pub random: SmallRng,
    pub model: Model,
    pub lanes: u32,
    pub code: Vec<Inst>,
    /// Runs of instructions that can be left out.
    pub statements: Vec<Range<usize>>,
    labels: Vec<usize>,
    targets: Vec<(usize, Label, Option<Label>)>,
    subroutine: Label,
}

/// Where the branches of a block go.
#[derive(Clone, Copy)]
struct Scope {
    depth: u32,
    /// The next `else`, `endif`, `while` or `join`.
    end: Option<Label>,
    /// The `while` of the loop around.
    latch: Option<Label>,
    may_call: bool,
}

fn scalar_op(op: Op, to: Place, a: Src, b: Src) -> Inst {
    Inst::binary(op, ExecSize::Simd1, Dst::new(to, UD), a, b).with_no_mask()
}

/// Gen7 needs a thread switch after some compares.
fn switched(inst: Inst) -> Inst {
    if matches!(inst.op, Op::Cmp | Op::Cmpn) { Inst { thread_control: ThreadControl::Switch, ..inst } } else { inst }
}

pub fn dword(place: Place) -> Src {
    Src::scalar(place, UD)
}

impl Generator {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.random_range(0..choices.len())]
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.random.random_ratio(percent, 100)
    }

    pub fn data(&mut self) -> u32 {
        const EDGES: &[u32] =
            &[0, 1, !0, 1 << 31, !0 >> 1, 0xffff, 0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 0x4f00_0000, 0x4f80_0000];
        match self.random.random_range(0..8) {
            0 => self.pick(EDGES),
            1 | 2 => self.random.random_range(-4..40_i32) as u32,
            3 | 4 => self.random.random_range(-300.0..300.0_f32).to_bits(),
            _ => self.random.random(),
        }
    }

    fn label(&mut self) -> Label {
        self.labels.push(0);
        self.labels.len() - 1
    }

    fn bind(&mut self, label: Label) {
        self.labels[label] = self.code.len();
    }

    fn branch(&mut self, op: Op, predicated: bool, jip: Label, uip: Option<Label>) {
        let size = if op == Op::Jmpi { ExecSize::Simd1 } else { self.size(self.lanes) };
        let mut inst = Inst::branch(op, size, 0, 0);
        if predicated {
            inst = self.predicated(inst);
        }
        self.targets.push((self.code.len(), jip, uip));
        self.code.push(inst);
    }

    pub fn size(&self, lanes: u32) -> ExecSize {
        ExecSize::from_lanes(lanes).unwrap()
    }

    /// Adds the instructions if all are valid.
    pub fn try_add(&mut self, insts: &[Inst]) -> bool {
        let insts: Vec<Inst> = insts.iter().copied().map(switched).collect();
        let is_valid = |inst: &Inst| {
            let decoded = encode(self.model, inst).ok().and_then(|bytes| decode(self.model, &bytes).ok());
            let mut forms = decoded.iter().map(|(decoded, _)| decoded).chain([inst]);
            decoded.is_some() && forms.all(|inst| validate(self.model, inst).iter().all(|rule| !rule.is_fault()))
        };
        let valid = insts.iter().all(is_valid);
        if valid {
            self.statements.push(self.code.len()..self.code.len() + insts.len());
            self.code.extend(insts);
        }
        valid
    }

    pub fn send(&self, message: Message, lanes: u32, response: u32, payload: u32) -> Option<Inst> {
        let response = (message.response_regs() > 0).then(|| Grf::new(response));
        Some(Inst::send(
            self.size(lanes),
            response,
            Grf::new(payload),
            None,
            message.encode(self.model.generation()).ok()?,
        ))
    }

    pub fn copy(to: u32, from: u32) -> Inst {
        Inst::mov(ExecSize::Simd8, Dst::new(grf(to, 0), UD), vector(from, UD)).with_no_mask()
    }

    fn block(&mut self, scope: Scope, statements: u32) {
        for _ in 0..statements {
            match self.random.random_range(0..100) {
                0..14 if scope.depth < 3 => self.compound(scope),
                14..22 if scope.latch.is_some() && scope.end.is_some() => {
                    self.comparison();
                    let op = self.pick(&[Op::Break, Op::Break, Op::Cont]);
                    self.branch(op, true, scope.end.unwrap(), scope.latch);
                }
                22..25 if scope.may_call => {
                    let predicated = self.chance(40);
                    self.branch(Op::Call, predicated, self.subroutine, None);
                    self.code.last_mut().unwrap().dst = Dst::new(grf(LINK, 0), D);
                }
                25..28 if scope.depth == 0 => {
                    self.code.extend(barrier());
                    self.message(true).map(|code| self.try_add(&code));
                    self.code.extend(barrier());
                }
                28..42 => _ = self.message(false).map(|code| self.try_add(&code)),
                42..52 => {
                    let code = self.idiom();
                    self.try_add(&code);
                }
                _ => while !self.arithmetic() {},
            }
        }
    }

    fn inner(&mut self, scope: Scope, end: Option<Label>, latch: Option<Label>) {
        let statements = self.random.random_range(0..6);
        self.block(Scope { depth: scope.depth + 1, end, latch, ..scope }, statements);
    }

    /// An `endif` or a `join`.
    fn rejoin(&mut self, op: Op, at: Label, scope: Scope) {
        let after = self.label();
        self.bind(at);
        self.branch(op, false, scope.end.unwrap_or(after), None);
        self.bind(after);
    }

    fn compound(&mut self, scope: Scope) {
        let [first, second, third] = [(); 3].map(|()| self.label());
        self.comparison();
        match self.random.random_range(0..7) {
            0 => {
                self.branch(Op::If, true, first, Some(first));
                self.inner(scope, Some(first), scope.latch);
                self.rejoin(Op::Endif, first, scope);
            }
            1 => {
                self.branch(Op::If, true, second, Some(third));
                self.inner(scope, Some(first), scope.latch);
                self.bind(first);
                self.branch(Op::Else, false, third, Some(third).filter(|_| Op::Else.has_uip(self.model.generation())));
                self.bind(second);
                self.inner(scope, Some(third), scope.latch);
                self.rejoin(Op::Endif, third, scope);
            }
            2 if Op::Goto.exists_on(self.model.generation()) => {
                self.branch(Op::Goto, true, first, Some(second));
                self.inner(scope, Some(first), None);
                self.branch(Op::Goto, true, first, Some(first));
                self.inner(scope, Some(first), None);
                self.rejoin(Op::Join, first, Scope { end: Some(second), ..scope });
                self.inner(scope, Some(second), None);
                self.rejoin(Op::Join, second, scope);
            }
            2 | 3 => {
                self.branch(Op::Jmpi, true, first, None);
                self.inner(scope, None, None);
                self.bind(first);
            }
            kind => self.counted_loop(scope, kind == 4, [first, second, third]),
        }
    }

    fn counted_loop(&mut self, scope: Scope, uniform: bool, [top, latch, _]: [Label; 3]) {
        let counter = grf(COUNTERS, 4 * (scope.depth + 4 * u32::from(!scope.may_call)));
        let turns = self.random.random_range(1..4_u32);
        self.code.push(scalar_op(Op::Mov, counter, turns.into(), Src::NULL));
        self.bind(top);
        self.code.push(scalar_op(Op::Add, counter, dword(counter), u32::MAX.into()));
        let halves = (0..self.lanes).step_by(8).map(|first| {
            let test = Inst::binary(
                Op::Cmp,
                ExecSize::Simd8,
                Dst::null(D),
                Src::scalar(counter, D),
                if uniform { 0 } else { -1 },
            );
            test.with_cond(if uniform { CondMod::Gt } else { CondMod::Le }, Flag::F0_0).with_channel_offset(first as u8)
        });
        let test: Vec<Inst> = halves.map(|inst| Inst { no_mask: uniform, ..switched(inst) }).collect();
        if uniform {
            self.inner(scope, None, None);
            self.code.extend(test);
            self.branch(Op::Jmpi, false, top, None);
        } else {
            self.code.extend(test);
            self.branch(Op::Break, false, latch, Some(latch));
        }
        self.code.last_mut().unwrap().predicate = Some(Predicate::NORMAL);
        if !uniform {
            self.inner(scope, Some(latch), Some(latch));
            self.bind(latch);
            let predicated = self.chance(50);
            self.branch(Op::While, predicated, top, None);
        }
    }

    fn prologue(&mut self, threads: u32) {
        let (global, local, thread) = (grf(BASES, 0), grf(BASES, 4), dword(grf(1, 0)));
        let (control, mode) =
            (Place::from(Arf::Control), self.pick(&[0x4c0, 0x4c0, 0x4c0, 0x440, 0x4d0, 0x4e0, 0x4f0_u32]));
        self.code.extend([
            Inst { thread_control: ThreadControl::Switch, ..scalar_op(Op::Or, control, dword(control), mode.into()) },
            scalar_op(Op::Mul, global, dword(grf(0, 4)), (threads as u16).into()),
            scalar_op(Op::Add, global, dword(global), thread),
            scalar_op(Op::Shl, global, dword(global), THREAD_BYTES.ilog2().into()),
            scalar_op(Op::Shl, local, thread, 10_u32.into()),
            scalar_op(Op::Mov, Flag::F0_0.into(), dword(grf(POOL.start, 0)), Src::NULL),
            scalar_op(Op::Mov, Flag::F1_0.into(), dword(grf(POOL.start, 4)), Src::NULL),
        ]);
        let channels = Channels::XYZW;
        let fill =
            Message::Untyped { access: Access::Write, space: Space::LOCAL, simd: Simd::Simd8, channels, header: false };
        let (to, own) = (Dst::new(grf(PAYLOAD, 0), UD), vector(PAYLOAD, UD));
        self.code.extend((1..5).map(|part| Self::copy(PAYLOAD + part, POOL.start + part)));
        self.code.push(Inst::binary(Op::Shl, ExecSize::Simd8, to, vector(LANE_IDS.start, UD), 4_u32).with_no_mask());
        self.code.push(Inst::binary(Op::And, ExecSize::Simd8, to, own, 127_u32).with_no_mask());
        self.code.push(Inst::binary(Op::Add, ExecSize::Simd8, to, own, dword(local)).with_no_mask());
        // Together the threads fill local memory, as the engines differ in what they leave there.
        for _ in 0..LOCAL_BYTES / threads / 128 {
            self.code.push(self.send(fill, 8, 0, PAYLOAD).unwrap().with_no_mask());
            self.code.push(Inst::binary(Op::Add, ExecSize::Simd8, to, own, 128_u32).with_no_mask());
        }
    }

    /// Stores some registers whole, some for the enabled channels, and leaves the rest dead.
    fn epilogue(&mut self) {
        let flags = [Flag::F0_0, Flag::F1_0].map(|flag| dword(flag.into()));
        for (index, flags) in (0..).zip(flags).take(self.random.random_range(0..3)) {
            self.code.push(scalar_op(Op::Mov, grf(POOL.start, 4 * index), flags, Src::NULL));
        }
        let (access, space) = (Access::Write, Space::Surface(OUTPUT));
        let whole = Message::Block { access, space, size: BlockSize::Regs(1), unaligned: false };
        let by_lanes =
            Message::Untyped { access, space, simd: Simd::Simd8, channels: Channels::first(1), header: false };
        let (to, own, offset) = (Dst::new(grf(PAYLOAD, 0), UD), vector(PAYLOAD, UD), grf(PAYLOAD, 8));
        let wholly = self.pick(&[0, 30, 100]);
        for register in POOL {
            let (place, mut code) = (STORED_BYTES + register * GRF_BYTES, vec![Self::copy(PAYLOAD, 0)]);
            code.push(scalar_op(Op::Add, grf(TEMPORARY, 0), dword(grf(BASES, 0)), place.into()));
            if self.chance(wholly) {
                code.push(scalar_op(Op::Shr, offset, dword(grf(TEMPORARY, 0)), 4_u32.into()));
                code.extend([
                    Self::copy(PAYLOAD + 1, register),
                    self.send(whole, 8, 0, PAYLOAD).unwrap().with_no_mask(),
                ]);
            } else {
                let lanewise = [
                    Inst::binary(Op::Shl, ExecSize::Simd8, to, vector(LANE_IDS.start, UD), 2_u32),
                    Inst::binary(Op::And, ExecSize::Simd8, to, own, 31_u32),
                    Inst::binary(Op::Add, ExecSize::Simd8, to, own, dword(grf(TEMPORARY, 0))),
                    Inst { no_mask: false, ..Self::copy(PAYLOAD + 1, register) },
                    self.send(by_lanes, 8, 0, PAYLOAD).unwrap(),
                ];
                code.extend(lanewise.map(|inst| inst.with_channel_offset((register % 2 * 8 % self.lanes) as u8)));
            }
            assert!(self.chance(20) || self.try_add(&code));
        }
        self.code.extend(end());
    }

    fn link(&mut self) {
        for &(index, jip, uip) in &self.targets {
            let distance = |label: Label| (self.labels[label] as i32 - index as i32) * INST_BYTES as i32;
            self.code[index].detail =
                Detail::Branch(Branch { jip: distance(jip), uip: uip.map_or(0, distance), control: false });
        }
    }
}

/// A case, and the runs of its code that can be left out.
pub fn case(seed: u64) -> (Case, Vec<Range<usize>>) {
    let (code, statements, targets) = Default::default();
    let random = SmallRng::seed_from_u64(seed);
    let mut g =
        Generator { random, model: Model::Skl, lanes: 0, code, statements, labels: vec![0], targets, subroutine: 0 };
    g.model = g.pick(&[Model::Skl, Model::Skl, Model::Bdw, Model::Hsw, Model::Ivb, Model::Bxt]);
    let simd = g.pick(&[WalkerSimd::Simd8, WalkerSimd::Simd16, WalkerSimd::Simd16, WalkerSimd::Simd32]);
    let simd = if !g.model.has_simd32() && simd == WalkerSimd::Simd32 { WalkerSimd::Simd16 } else { simd };
    g.lanes = simd.lanes();
    // With one thread, the JIT knows which lanes it has.
    let (threads, groups) = if seed % 4 == 2 { (1, 8) } else { (4, 2) };
    g.prologue(threads);
    if seed % 32 == 15 {
        g.code.extend(vec![Inst::nop(); LARGE_PROGRAM]);
    }
    g.block(Scope { depth: 0, end: None, latch: None, may_call: true }, 16);
    g.epilogue();
    g.bind(g.subroutine);
    g.block(Scope { depth: 2, end: None, latch: None, may_call: false }, 4);
    let link = Src::reg(grf(LINK, 0), Region::new(2, 2, 1), D);
    g.code.push(Inst::unary(Op::Ret, g.size(g.lanes), Dst::null(UD), link));
    g.link();

    let lanes = g.lanes;
    let own = |thread: u32| {
        let ids = [thread; 8].into_iter().chain((0..32).map(|lane| lane + thread * lanes));
        ids.chain((0..8 * (POOL.len() - 4)).map(|_| g.data())).collect()
    };
    let own = (0..threads).map(own).collect();
    let (shared, input) = ((0..32).map(|_| g.data()).collect(), (0..150).map(|_| g.data()).collect());
    let last_mask = g.pick(if threads == 1 { &[0x7, 0xf, 0xff] } else { &[u32::MAX, u32::MAX, 0x1f] });
    // The last thread's stores may be out of bounds.
    let output_bytes = (groups * threads * THREAD_BYTES - g.pick(&[0, THREAD_BYTES - 100])) as usize;
    (
        Case {
            model: g.model,
            code: g.code,
            simd,
            groups,
            last_mask,
            own,
            shared,
            input,
            output_bytes,
            ignores_strays: true,
            images: None,
        },
        g.statements,
    )
}
