//! Random graphs of commands give what running them one by one would, however a device joins them into submissions.

use std::sync::Arc;

use cruller_runtime::device::Device;
use cruller_runtime::{
    ArgValue, Command, CommandBuffer, Context, Dispatch, Error, Event, Kernel, Memory, MemoryFlags, Place, Program,
    Queue, QueueFlags, Status, WorkSize,
};
use cruller_testkit::{Engine, Model, Setup};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const CELLS: usize = 64;

/// Between them they need local memory, a private array, constants, flat addresses and arguments in memory.
const SOURCE: &str = "
typedef struct { uint pad[400], n; } Wide;
constant uint FACTORS[] = {3, 5};
kernel void add(global uint *to, global uint *from, uint n) { int i = get_global_id(0); to[i] += from[i] * FACTORS[n & 1] + n; }
__attribute__((reqd_work_group_size(64, 1, 1))) kernel void mirror(global uint *to, global uint *from, uint n) {
    local uint cells[64];
    int i = get_global_id(0);
    cells[63 - i] = from[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    to[i] = cells[i] ^ n;
}
kernel void stash(global uint *to, global uint *from, uint n) {
    volatile uint own[300];
    volatile uintptr_t address = (uintptr_t)from;
    int i = get_global_id(0);
    own[n % 300] = ((global uint *)address)[i];
    to[i] -= own[n % 300];
}
kernel void wide(global uint *to, global uint *from, Wide w) { int i = get_global_id(0); to[i] = from[i] + w.pad[from[i] % 400] + w.n; }";
const KERNELS: [&str; 4] = ["add", "mirror", "stash", "wide"];

type Cells = [u32; CELLS];

/// What a kernel leaves in a cell. The kinds after the kernels are a copy and a fill.
fn expected(kind: usize, to: Cells, from: Cells, n: u32) -> Cells {
    std::array::from_fn(|i| match kind {
        0 => to[i].wrapping_add(from[i].wrapping_mul([3, 5][n as usize & 1])).wrapping_add(n),
        1 => from[CELLS - 1 - i] ^ n,
        2 => to[i].wrapping_sub(from[i]),
        3 => from[i].wrapping_add(n).wrapping_add(n),
        4 => from[i],
        _ => n,
    })
}

const WHOLE: WorkSize = WorkSize { global: &[CELLS], local: None, offset: None };

fn bind(kernel: &Kernel, [to, from]: [&Arc<Memory>; 2], n: u32) {
    let value = n.to_le_bytes().repeat(if kernel.info().name == "wide" { 401 } else { 1 });
    let args = [ArgValue::Memory(to), ArgValue::Memory(from), ArgValue::Bytes(&value)];
    args.into_iter().enumerate().for_each(|(index, arg)| kernel.set_arg(index, arg).unwrap());
}

struct Rig {
    queues: Vec<Arc<Queue>>,
    kernels: [Arc<Kernel>; 4],
}

impl Rig {
    fn new(device: &Arc<dyn Device>, flags: &[QueueFlags]) -> Rig {
        let context = Context::new(device.clone());
        let program = Program::from_source(&context, SOURCE);
        program.build(&[], "").unwrap_or_else(|_| panic!("{}", program.log()));
        let queues = flags.iter().map(|&flags| Queue::with(&context, device, flags).unwrap()).collect();
        Rig { queues, kernels: KERNELS.map(|name| Kernel::new(&program, name).unwrap()) }
    }

    fn buffer(&self) -> Arc<Memory> {
        Memory::buffer_from(self.queues[0].context(), &[0; 4 * CELLS]).unwrap()
    }

    fn command(&self, queue: &Queue, kind: usize, [to, from]: [&Arc<Memory>; 2], n: u32) -> Command {
        let Some(kernel) = self.kernels.get(kind) else {
            return match kind {
                4 => Command::copy(queue, Place::whole(to), Place::whole(from)).unwrap(),
                _ => Command::fill(queue, Place::whole(to), &n.to_le_bytes()).unwrap(),
            };
        };
        bind(kernel, [to, from], n);
        Command::launch(queue, kernel, WHOLE).unwrap()
    }

    fn read(&self, buffer: &Arc<Memory>) -> Cells {
        let bytes = self.queues[0].read(buffer).unwrap();
        std::array::from_fn(|cell| u32::from_le_bytes(bytes.as_chunks().0[cell]))
    }
}

/// Each command waits for the last to use its buffers. Some also wait for a user event, and some of those fail.
fn random_graph(rig: &Rig, seed: u64) {
    let (mut random, context) = (SmallRng::seed_from_u64(seed), rig.queues[0].context());
    let mut buffers: Vec<(Arc<Memory>, Cells, Option<Arc<Event>>)> =
        (0..4).map(|_| (rig.buffer(), [0; CELLS], None)).collect();
    let (mut queue, mut gates, mut doomed, mut links) = (&rig.queues[0], Vec::new(), Vec::new(), Vec::new());
    for _ in 0..400 {
        if random.random_ratio(1, 15) {
            queue = &rig.queues[random.random_range(0..rig.queues.len())];
        }
        let (to, kind, n) = (random.random_range(0..4), random.random_range(0..6), random.random());
        let from = (to + random.random_range(1..4)) % 4;
        if kind == 5 && random.random() {
            buffers[to].0 = Memory::buffer(context, MemoryFlags::default(), 4 * CELLS, None).unwrap();
        }
        let mut after: Vec<_> = [to, from].iter().filter_map(|&index| buffers[index].2.clone()).collect();
        let fails = kind != 5 && random.random_ratio(1, 60);
        if fails || random.random_ratio(1, 40) {
            after.push(Event::user(context));
            gates.push((after[after.len() - 1].clone(), if fails { Status(-1) } else { Status::COMPLETE }));
        }
        let event = queue.enqueue(rig.command(queue, kind, [&buffers[to].0, &buffers[from].0], n), &after).unwrap();
        links.extend(after.into_iter().map(|earlier| (earlier, event.clone())));
        if fails {
            doomed.push(event);
        } else {
            buffers[to].1 = expected(kind, buffers[to].1, buffers[from].1, n);
            (buffers[to].2, buffers[from].2) = (Some(event.clone()), Some(event));
        }
        if random.random_ratio(1, 50) {
            gates.drain(..).rev().for_each(|(gate, status)| gate.set_status(status).unwrap());
        }
    }
    gates.into_iter().for_each(|(gate, status)| gate.set_status(status).unwrap());
    rig.queues.iter().for_each(|queue| queue.finish().unwrap());
    assert!(doomed.iter().all(|event| event.wait() == Err(Error::FailedEventInWaitList)), "seed {seed}");
    assert!(buffers.iter().all(|(buffer, cells, _)| rig.read(buffer) == *cells), "seed {seed}");
    let profiles = links.iter().filter_map(|(earlier, later)| earlier.profile().ok().zip(later.profile().ok()));
    for (earlier, later) in profiles {
        assert!([later.queued, later.submitted, later.started, later.ended].is_sorted(), "seed {seed}: {later:?}");
        assert!(earlier.ended <= later.started, "seed {seed}: {earlier:?}, {later:?}");
    }
}

/// Records random commands of these kinds, and replays them on every queue, with a launch changed now and then.
fn random_replays(rig: &Rig, seed: u64, kinds: &[usize]) {
    let mut random = SmallRng::seed_from_u64(seed);
    let (buffers, mut cells) = ([(); 4].map(|()| rig.buffer()), [[0; CELLS]; 4]);
    let (recorded, mut commands, mut launches) = (CommandBuffer::new(rig.queues[0].clone()), vec![], vec![]);
    for index in 0..150 {
        let (to, kind, n) = (random.random_range(0..4), kinds[random.random_range(0..kinds.len())], random.random());
        let from = (to + random.random_range(1..4)) % 4;
        if let Some(kernel) = rig.kernels.get(kind) {
            bind(kernel, [&buffers[to], &buffers[from]], n);
            launches.push((index, recorded.record_launch(kernel, WHOLE).unwrap().1));
        } else {
            recorded.record(rig.command(&rig.queues[0], kind, [&buffers[to], &buffers[from]], n)).unwrap();
        }
        commands.push((kind, to, from, n));
    }
    recorded.finalize().unwrap();
    let mut last = Vec::new();
    for (round, queue) in rig.queues.iter().cycle().take(12).enumerate() {
        if round % 5 == 4 {
            let (index, launch) = &launches[random.random_range(0..launches.len())];
            let (_, to, from, n) = &mut commands[*index];
            *n = random.random();
            let change = |dispatch: &mut Dispatch| {
                bind(&dispatch.kernel, [&buffers[*to], &buffers[*from]], *n);
                Ok(())
            };
            recorded.update([(launch.clone(), change)]).unwrap();
        }
        last = vec![queue.enqueue(recorded.replay(queue).unwrap(), &last).unwrap()];
        for &(kind, to, from, n) in &commands {
            cells[to] = expected(kind, cells[to], cells[from], n);
        }
    }
    last[0].wait().unwrap();
    assert_eq!(buffers.each_ref().map(|buffer| rig.read(buffer)), cells, "seed {seed}");
}

pub fn check(device: &Arc<dyn Device>) {
    std::thread::scope(|scope| {
        for first in [0, 10] {
            scope.spawn(move || {
                let plain = QueueFlags::empty();
                let rig = Rig::new(
                    device,
                    &[plain, plain, QueueFlags::OUT_OF_ORDER, QueueFlags::PROFILING, QueueFlags::all()],
                );
                (first..first + 3).for_each(|seed| random_graph(&rig, seed));
                // Launches alone keep every change visible at the end, where a fill would hide it.
                random_replays(&rig, first, if first == 0 { &[0, 2] } else { &[0, 0, 1, 2, 3, 4, 5] });
            });
        }
    });
}

/// Enqueues launches, with fills and copies between them, behind a gate, opens it, and waits.
pub fn chain(device: &Arc<dyn Device>, launches: u32) -> Result<(), Error> {
    let rig = Rig::new(device, &[QueueFlags::empty()]);
    let (queue, [total, term, spare]) = (&rig.queues[0], [(); 3].map(|()| rig.buffer()));
    let gate = Event::user(queue.context());
    queue.enqueue(Command::marker(), std::slice::from_ref(&gate))?;
    let mut cells = [0; CELLS];
    for n in 0..launches {
        for (kind, buffers) in [(5, [&spare, &term]), (4, [&term, &spare]), (0, [&total, &term])] {
            queue.enqueue(rig.command(queue, kind, buffers, n), &[])?;
        }
        cells = expected(0, cells, [n; CELLS], n);
    }
    gate.set_status(Status::COMPLETE)?;
    queue.finish()?;
    assert_eq!(rig.read(&total), cells);
    Ok(())
}

#[test]
fn random_graphs_agree_with_their_commands_one_by_one() {
    check(&Setup::new(Model::Skl, Engine::Jit).device());
}
