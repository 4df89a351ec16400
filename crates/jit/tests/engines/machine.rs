//! Launches instructions on either engine, with no batch.

use cruller_hw::cmd::{StateBaseAddress, VfeState, Walker, WalkerSimd};
use cruller_hw::isa::{self, Arf, Compaction, Dst, ExecSize, GRF_BYTES, GenType, Grf, Inst, Op, Place, Region, Src};
use cruller_hw::message::{Bti, Message};
use cruller_hw::state::{Format, InterfaceDescriptor, LocalMemorySize, SamplerState, SurfaceState};
use cruller_hw::{Gen, Layout, Model, Part};

use cruller_eu::cancel::Cancel;
use cruller_eu::dispatch::{Dispatch, Payload, SurfaceTable};
use cruller_eu::fault::Fault;
use cruller_eu::memory::{Access, AddressSpace};
use cruller_eu::program::Program;
use cruller_eu::{clock::Timer, dispatch::Seat, interp::Interpreter, math::MathSkew};
use cruller_jit::{Backend, Options, Refusal, Store, Translations, Workspace};

pub const INPUT: Bti = Bti(0);
pub const OUTPUT: Bti = Bti(1);
pub const INPUT_IMAGE: Bti = Bti(2);
pub const OUTPUT_IMAGE: Bti = Bti(3);
/// Where the input is. It straddles a multiple of 4 GiB.
pub const INPUT_ADDRESS: u64 = (1 << 32) - 256;
pub const LOCAL_BYTES: u32 = 4096;

const STATES_ADDRESS: u64 = 0x1000;
const CODE_ADDRESS: u64 = 0x1000_0000;
pub const OUTPUT_ADDRESS: u64 = 0x2000_0000;

#[derive(Clone)]
pub struct Case {
    pub model: Model,
    pub code: Vec<Inst>,
    pub simd: WalkerSimd,
    pub groups: u32,
    pub last_mask: u32,
    /// The registers from `r1` on, for each thread, and then those that all threads share.
    pub own: Vec<Vec<u32>>,
    pub shared: Vec<u32>,
    pub input: Vec<u32>,
    pub output_bytes: usize,
    pub ignores_strays: bool,
    /// The input and the output as images, with a sampler.
    pub images: Option<([SurfaceState; 2], SamplerState)>,
}

pub fn grf(number: u32, offset: u32) -> Place {
    Place::grf_at(number * GRF_BYTES + offset)
}

pub fn vector(number: u32, ty: GenType) -> Src {
    Src::reg(grf(number, 0), Region::strided(1), ty)
}

/// A SIMD8 send for Gen9.
pub fn send(message: Message, response: Option<Grf>, payload: u32) -> Inst {
    Inst::send(ExecSize::Simd8, response, Grf::new(payload), None, message.encode(Gen::Gen9).unwrap())
}

pub fn barrier() -> [Inst; 2] {
    let notification = Src::scalar(Arf::Notification, GenType::UD);
    let wait = Inst::unary(Op::Wait, ExecSize::Simd1, Dst::new(Arf::Notification, GenType::UD), notification);
    [send(Message::Barrier, None, 0), wait].map(Inst::with_no_mask)
}

pub fn end() -> [Inst; 2] {
    let header = Inst::mov(ExecSize::Simd8, Dst::new(Grf::new(127), GenType::UD), vector(0, GenType::UD));
    [header, send(Message::EndOfThread, None, 127)].map(Inst::with_no_mask)
}

impl Case {
    /// One group of full threads, with no buffers to speak of.
    pub fn new(model: Model, simd: WalkerSimd, code: Vec<Inst>, own: Vec<Vec<u32>>) -> Case {
        let (shared, input) = (Vec::new(), vec![0]);
        Case {
            model,
            code,
            simd,
            groups: 1,
            last_mask: u32::MAX,
            own,
            shared,
            input,
            output_bytes: 4,
            ignores_strays: false,
            images: None,
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        isa::encode_program(self.model, &self.code, Compaction::Off).unwrap()
    }

    /// The output buffer afterwards.
    pub fn interpret(&self) -> Result<Vec<u32>, Fault> {
        self.run(None, &Cancel::new())
    }

    /// What every back end gives.
    pub fn translate(&self) -> Result<Vec<u32>, Fault> {
        let outcomes: Vec<_> =
            Backend::all().into_iter().map(|backend| self.run(Some(backend), &Cancel::new())).collect();
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "the back ends differ: {outcomes:x?}");
        outcomes[0].clone()
    }

    /// With no back end, it is interpreted.
    pub fn run(&self, backend: Option<Backend>, cancel: &Cancel) -> Result<Vec<u32>, Fault> {
        self.run_with(backend, cancel, None).unwrap()
    }

    pub fn run_with(
        &self,
        backend: Option<Backend>,
        cancel: &Cancel,
        store: Option<&dyn Store>,
    ) -> Result<Result<Vec<u32>, Fault>, Refusal> {
        let generation = self.model.generation();
        let (mut code, mut input, mut output) = (self.bytes(), self.input.clone(), vec![0; self.output_bytes / 4]);
        let mut states = [0; 96];
        states[..4].copy_from_slice(&[64, 128, 192, 256]);
        if let Some(([read, written], sampler)) = self.images {
            SurfaceState { address: 2 * OUTPUT_ADDRESS, ..read }.pack(generation, &mut states[48..64]);
            SurfaceState { address: OUTPUT_ADDRESS, ..written }.pack(generation, &mut states[64..80]);
            sampler.pack(generation, &mut states[88..92]);
        }
        // Before Gen8 a surface's address has 32 bits, so the input is mapped twice.
        SurfaceState::buffer(Format::Raw, 2 * OUTPUT_ADDRESS, 4 * input.len() as u64)
            .pack(generation, &mut states[16..32]);
        SurfaceState::buffer(Format::Raw, OUTPUT_ADDRESS, self.output_bytes as u64)
            .pack(generation, &mut states[32..48]);
        let mut memory = AddressSpace::new();
        let input = (input.as_mut_ptr().cast(), 4 * input.len());
        for (address, (host, len)) in [
            (STATES_ADDRESS, (states.as_mut_ptr().cast(), size_of_val(&states))),
            (CODE_ADDRESS, (code.as_mut_ptr(), code.len())),
            (OUTPUT_ADDRESS, (output.as_mut_ptr().cast(), self.output_bytes)),
            (2 * OUTPUT_ADDRESS, input),
            (INPUT_ADDRESS, input),
        ] {
            // SAFETY: the vectors outlive the launch, and are not touched during it.
            unsafe { memory.map(address, host, len, Access::ReadWrite) }.unwrap();
        }
        let (part, timer) = (self.model.default_part(), Timer::start(self.model));
        let program = match Program::load(self.model, memory.span_from(CODE_ADDRESS)) {
            Ok(program) => program,
            Err(fault) => return Ok(Err(fault)),
        };
        let dispatch = self.dispatch((&part, &timer), &memory, cancel, &program);
        let (mut seat, groups) = (Seat::default(), 0..dispatch.groups());
        let outcome = match backend {
            None => Interpreter::default().run(&dispatch, &mut seat, &mut Vec::new(), groups),
            Some(backend) => {
                let launch = Translations::default().prepare(&dispatch, Options { backend, verify: true }, store)?;
                launch.run(&dispatch, &seat, &mut Workspace::default(), groups)
            }
        };
        Ok(outcome.map(|()| output))
    }

    fn dispatch<'a>(
        &self,
        (part, timer): (&'a Part, &'a Timer),
        memory: &'a AddressSpace,
        cancel: &'a Cancel,
        program: &'a Program,
    ) -> Dispatch<'a> {
        let (threads, own) = (self.own.len() as u32, self.own[0].len() / 8);
        let bytes =
            self.own.iter().flat_map(|own| own.iter().chain(&self.shared)).flat_map(|dword| dword.to_le_bytes());
        let local_memory = LocalMemorySize::at_least(self.model.generation(), LOCAL_BYTES).unwrap();
        Dispatch {
            observer: None,
            quirks: Default::default(),
            bases: StateBaseAddress { surface: STATES_ADDRESS, dynamic: STATES_ADDRESS, ..Default::default() },
            vfe: VfeState { max_threads: 64, ..Default::default() },
            descriptor: InterfaceDescriptor {
                threads,
                barrier: true,
                samplers: 352,
                local_memory,
                ..Default::default()
            },
            walker: Walker {
                simd: self.simd,
                threads_x: threads,
                threads_y: 1,
                threads_z: 1,
                end_x: self.groups,
                end_y: 1,
                end_z: 1,
                right_mask: self.last_mask,
                bottom_mask: u32::MAX,
                ..Default::default()
            },
            payload: Payload { bytes: bytes.collect(), registers: own + self.shared.len() / 8, per_thread: 0..own },
            strict: false,
            surfaces: SurfaceTable::default(),
            part,
            timer,
            math_skew: MathSkew::None,
            ignores_strays: self.ignores_strays,
            timed: false,
            memory,
            cancel,
            program,
        }
    }
}
