//! Our batches, compared with those that Mesa 22.3 sends for a shader with shared memory and a barrier.

use std::sync::Arc;

use cruller_compiler::{Compiler, Input, Options};
use cruller_hw::Model;
use cruller_hw::Part;
use cruller_hw::cmd::{Command, Pipeline};
use cruller_hw::errata::*;
use cruller_runtime::HostMemory;
use cruller_runtime::device::{Arg, BufferRange, Device, Failure, Launch, NdRange, Passed, Step, Submission};
use parking_lot::Mutex;

use crate::device::GenDevice;
use crate::transport::{Batch, Capabilities, Object, Purpose, Soft, Ticket, Transport};
use crate::{Config, Engine, self_test};

/// The software GPU, timed like hardware, keeping the last batch's commands.
struct Recorder(Soft, Arc<Mutex<Vec<u32>>>);

impl Transport for Recorder {
    fn capabilities(&self) -> Capabilities {
        Capabilities { has_clock: true, ..self.0.capabilities() }
    }

    fn allocate(&self, size: usize, purpose: Purpose) -> Result<Object, Failure> {
        self.0.allocate(size, purpose)
    }

    fn import(&self, host: &HostMemory) -> Option<Object> {
        self.0.import(host)
    }

    fn share(&self, host: &HostMemory) -> Result<Object, Failure> {
        self.0.share(host)
    }

    fn submit(&self, batch: &Batch<'_>) -> Result<Ticket, Failure> {
        let bytes = batch.uses[0].object.host.slice(0, batch.command_bytes as usize).to_vec();
        *self.1.lock() = bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect();
        self.0.submit(batch)
    }
}

/// The dwords of each command of the self-test's batch.
fn commands(part: Part) -> Vec<Vec<u32>> {
    let (model, recorded) = (part.model, Arc::default());
    let transport = Recorder(Soft::new(Config::new(part, Engine::Interpret), None), Arc::clone(&recorded));
    assert_eq!(self_test::run(&GenDevice::new(part, Box::new(transport), None)), Ok(()), "{model}");
    split(model, &recorded.lock())
}

fn split(model: Model, mut rest: &[u32]) -> Vec<Vec<u32>> {
    let next = || Some(rest.split_off(..Command::decode(model.generation(), rest).ok()?.1)?.to_vec());
    std::iter::from_fn(next).collect()
}

#[test]
fn the_set_up_is_mesas() {
    // The flags of the invalidating PIPE_CONTROL, and the dword of MEDIA_VFE_STATE with the thread count.
    for (model, invalidate, dispatcher) in [
        // Mesa uses only 64 of the 128 threads, where Beignet uses them all.
        (Model::Ivb, 0x10_0c0e, 0x3f_00c4 + (64 << 16)),
        (Model::Byt, 0x10_0c0e, 0x1f_00c4),
        (Model::Hsw, 0x10_0c0e, 0x8b_00c4),
        (Model::Bdw, 0x10_0c0e, 0xa7_02c0),
        (Model::Chv, 0x10_0c0e, 0x53_02c0),
        (Model::Skl, 0x10_0c0c, 0xa7_0280),
        (Model::Bxt, 0x10_0c0c, 0x6b_0280),
    ] {
        let commands = commands(model.default_part());
        let position = |name: u32| commands.iter().position(|command| command[0] >> 16 == name).unwrap();
        let select = position(0x6904);
        let drain = position(0x7a00);
        assert_eq!([commands[drain][1], commands[select - 1][1]], [0x10_1021, invalidate], "{model}");
        let thread_dword = if model.has_wide_addresses() { 3 } else { 2 };
        assert_eq!(commands[position(0x7000)][thread_dword], dispatcher, "{model}");
    }
}

/// The name of the first erratum that a batch would meet.
fn first_erratum(part: &Part, commands: &[Vec<u32>]) -> Option<&'static str> {
    let (mut watch, mut pipeline) = (Watch::new(Scrutiny::Full), Pipeline::ThreeD);
    commands.iter().find_map(|dwords| {
        let (command, _) = Command::decode(part.generation(), dwords).unwrap();
        let verdict = watch.check(part, pipeline, &command);
        if let Command::PipelineSelect(select) = command {
            pipeline = select.pipeline;
        }
        verdict.err().map(|erratum| erratum.name)
    })
}

/// A change to the command at an index, or to one beside it.
type Spoil = fn(&mut Vec<Vec<u32>>, usize);

#[test]
fn a_batch_without_a_workaround_is_refused() {
    const SELECT: u32 = 0x6904;
    const CONTROL: u32 = 0x7a00;
    const BASES: u32 = 0x6101;
    const WALKER: u32 = 0x7105;
    let drop_next: Spoil = |commands, at| drop(commands.remove(at + 1));
    let drop_previous: Spoil = |commands, at| drop(commands.remove(at - 1));
    // Each erratum names its source.
    let cases: [(&Erratum, &str, u32, Spoil); 17] = [
        (&DISPATCHER_AFTER_SELECT, "bdw", SELECT, drop_next),
        (&DISPATCHER_AFTER_SELECT, "chv", SELECT, drop_next),
        (&BARRIER_MODE, "glk", SELECT, drop_next),
        (&COLOR_CALC_BEFORE_SELECT, "skl", 0x780e, |commands, at| drop(commands.remove(at))),
        (&L3_ERROR_HANG, "kbl", SELECT, |commands, at| commands[at + 2][2] &= !(1 << 9)),
        (&SCOREBOARD_BEFORE_INVALIDATE, "bdw", BASES, drop_next),
        (&FLUSH_BEFORE_BASES, "skl", BASES, drop_previous),
        (&GENERAL_SIZE, "bdw", BASES, |commands, at| commands[at][12] = 1),
        (&BINDLESS_SIZE, "kbl", BASES, |commands, at| commands[at][16] = 0),
        (&MID_THREAD_PREEMPTION, "skl", 0x1100, |commands, at| commands[at][2] = 0x6_0000),
        (&CURBE_SIZE, "byt", 0x7000, |commands, at| commands[at][4] = 994),
        (&STALL_AFTER_CURBE, "kbl", 0x7001, drop_next),
        (&SECOND_STATE_FLUSH, "skl", WALKER, drop_next),
        (&STATE_FLUSH_AFTER_WALKER, "bxt", WALKER, drop_next),
        (&EMPTY_WALKER, "bdw", WALKER, |commands, at| commands[at][7] = 0),
        (&WALKER_ROWS, "ivb", WALKER, |commands, at| (commands[at][3], commands[at][6]) = (1, 2)),
        (&STALL_BEFORE_WRITE, "kbl", CONTROL, drop_previous),
    ];
    for (erratum, name, header, spoil) in cases {
        let part = name.parse().unwrap();
        let mut commands = commands(part);
        assert_eq!(first_erratum(&part, &commands), None, "{name}");
        let at = commands.iter().rposition(|command| command[0] >> 16 == header).unwrap();
        spoil(&mut commands, at);
        assert_eq!(first_erratum(&part, &commands), Some(erratum.name), "{name}");
    }
}

/// Submits launches that each add 1 to a cell, and gives how many were started, how they went, the cells and the batch.
/// A cell is a buffer of its own, and `None` is an address in no buffer.
fn bump(cells: &[Option<usize>]) -> (usize, Passed, [u8; 2], Vec<Vec<u32>>) {
    const SOURCE: &[u8] = b"kernel void k(global uchar *x, ulong stray) { ++*(stray ? (global uchar *)stray : x); }";
    const PLAIN: &[u8] = b"kernel void k(global uchar *x, ulong unused) { ++*x; }";
    let (part, recorded) = (Model::Bxt.default_part(), Arc::default());
    let transport = Recorder(Soft::new(Config::new(part, Engine::Interpret), None), Arc::clone(&recorded));
    let device = GenDevice::new(part, Box::new(transport), None);
    let source = Input::Source(if cells.contains(&None) { SOURCE } else { PLAIN });
    let program = Compiler::new(device.machine().clone()).build(source, &Options::default()).program.unwrap();
    let kernel = device.load(program.executable().unwrap()).unwrap().kernel(0).unwrap();
    let buffers = [(); 2].map(|()| device.allocate(4).unwrap());
    buffers.iter().for_each(|buffer| buffer.fill(0..4, &[0]).unwrap());

    let args = |cell: &Option<usize>| {
        let range = BufferRange::new(&*buffers[cell.unwrap_or(0)], 0, 4);
        [Arg::Buffer(Some(range)), Arg::Value(if cell.is_some() { &[0; 8] } else { &[8, 0, 0, 0, 0, 0, 0, 0] })]
    };
    let args: Vec<_> = cells.iter().map(args).collect();
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
    let launch = |args| Launch { range, args, grants: &[], local_size: 0, indirect: &[], printf: None, timed: false };
    let steps: Vec<_> = args.iter().map(|args| Step::Launch(&*kernel, launch(args))).collect();
    let stream = device.stream().unwrap().unwrap();
    let started = stream.submit(&Submission { steps: &steps, after: &[], timed: false }).unwrap();
    let passed = started.fence.wait();
    let cells = buffers.each_ref().map(|buffer| buffer.host().unwrap().to_vec()[0]);
    (started.steps, passed, cells, split(part.model, &recorded.lock()))
}

#[test]
fn a_launch_waits_only_for_one_that_shares_a_buffer_and_a_repeat_loads_nothing() {
    let (steps, passed, cells, commands) = bump(&[Some(0), Some(1), Some(0), Some(0)]);
    assert_eq!((steps, passed.failure, cells), (4, None, [3, 1]));
    let letter = |command: &Vec<u32>| match command[0] >> 16 {
        0x7105 => Some('W'),
        0x7002 => Some('d'),
        0x7a00 => Some('|'),
        0x6101 | 0x7000 => Some('!'),
        _ => None,
    };
    let mut outline: Vec<char> = commands.iter().filter_map(letter).skip_while(|&letter| letter != 'd').collect();
    outline.dedup();
    // Descriptors, walkers and waits, with no new bases or dispatcher.
    assert_eq!(String::from_iter(outline), "dWdW|dW|W|");
    assert_eq!(first_erratum(&Model::Bxt.default_part(), &commands), None);
}

#[test]
fn the_software_gpu_blames_one_launch_of_a_batch_and_leaves_the_rest_unstarted() {
    let (steps, passed, cells, _) = bump(&[Some(0), Some(1), None, Some(1)]);
    assert_eq!((steps, passed.failure.map(|(step, _)| step), cells), (3, Some(2), [1, 1]));
}
