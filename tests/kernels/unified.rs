//! Unified memory, on every kind of device.

use std::sync::Arc;

use cruller_runtime::device::SharedKind;
use cruller_runtime::{
    ArgValue, Command, HostMemory, Kernel, Memory, MemoryFlags, Place, Queue, SharedPointer, SharedRequest, WorkSize,
};
use cruller_testkit::{Arg, Engine, Model, Program, Setup};

pub const SOURCE: &str = "
    kernel void follow(global ulong *table) { atomic_add((global int *)table[get_global_id(0)], get_global_id(0)); }
    kernel void count(global int *first, int skipped) { first[(int)get_global_id(0) + skipped] = get_global_id(0) + 1; }";

/// An argument as `clSetKernelArgMemPointerINTEL` sets it.
struct Pointer(usize);

impl Arg for Pointer {
    fn set(&self, kernel: &Kernel, index: usize) -> cruller_runtime::Result<()> {
        let found = kernel.program().context().find_shared(self.0);
        kernel.set_arg(index, found.map_or(ArgValue::Address(self.0 as u64), ArgValue::Shared))
    }
}

fn allocate(queue: &Queue, kind: SharedKind, size: usize) -> SharedPointer {
    let device = (kind != SharedKind::Host).then(|| queue.device());
    queue.context().allocate_shared(SharedRequest { device, ..SharedRequest::new(kind, size) }).unwrap()
}

fn ints(bytes: &[u8]) -> Vec<i32> {
    bytes.as_chunks().0.iter().map(|&int| i32::from_le_bytes(int)).collect()
}

fn fill(queue: &Arc<Queue>, pointer: &SharedPointer, value: i32) {
    queue
        .run(
            Command::fill(queue, Place::shared(pointer.clone(), pointer.rest()).unwrap(), &value.to_le_bytes())
                .unwrap(),
        )
        .unwrap();
}

fn read(queue: &Arc<Queue>, pointer: &SharedPointer) -> Vec<i32> {
    let copy = HostMemory::allocate(pointer.rest(), 4).unwrap();
    let from = Place::shared(pointer.clone(), pointer.rest()).unwrap();
    queue.run(Command::copy(queue, Place::host(copy.clone()), from).unwrap()).unwrap();
    assert!(pointer.host().is_none_or(|host| host.to_vec() == copy.to_vec()));
    ints(&copy.to_vec())
}

const KINDS: [SharedKind; 3] = [SharedKind::Host, SharedKind::Device, SharedKind::Shared];

/// For a program that was built from [`SOURCE`].
pub fn check(program: &Program) {
    let queue = program.queue();
    pointers_may_lie_anywhere(program);
    // So many that most share their blocks.
    let cells: Vec<_> = KINDS.into_iter().cycle().take(300).map(|kind| allocate(queue, kind, 4)).collect();
    cells.iter().for_each(|cell| fill(queue, cell, 1000));
    let table: Vec<_> = cells.iter().map(|cell| cell.address() as u64).collect();
    program.run("follow", &[cells.len()], None, &[&program.buffer(&table)]);
    assert!(cells.iter().flat_map(|cell| read(queue, cell)).eq(1000..1300));
    pointers_may_lie_anywhere(program);

    let contents = HostMemory::copy_of(&[5, 0, 0, 0, 6, 0, 0, 0]).ok();
    let buffer = Memory::buffer_with_address(queue.context(), MemoryFlags::COPY_HOST, 8, contents).unwrap();
    let address = buffer.address().unwrap() as u64;
    program.run("follow", &[3], None, &[&program.buffer(&[address, address + 4, address])]);
    assert_eq!(ints(&queue.read(&buffer).unwrap()), [7, 7]);
}

fn pointers_may_lie_anywhere(program: &Program) {
    for kind in KINDS {
        let numbers = allocate(program.queue(), kind, 32);
        for distance in [0, 3, 8, -1, 9] {
            fill(program.queue(), &numbers, 0);
            let pointer = Pointer(numbers.address().wrapping_add_signed(4 * distance as isize));
            program.run("count", &[8], None, &[&pointer, &-distance]);
            assert_eq!(read(program.queue(), &numbers), [1, 2, 3, 4, 5, 6, 7, 8], "{kind:?} at {distance}");
        }
    }
}

#[test]
fn kernels_reach_each_kind() {
    for engine in [Engine::Interpret, Engine::Jit] {
        check(&Setup::new(Model::Skl, engine).build(SOURCE, ""));
    }
}

#[test]
fn the_software_gpu_reaches_nothing_else() {
    let program = Setup { on_nvidia: false, ..Setup::new(Model::Skl, Engine::Jit) }.build(SOURCE, "");
    let (queue, one) = (program.queue(), WorkSize { global: &[1], ..WorkSize::default() });
    let unshared = HostMemory::allocate(4, 4).unwrap();
    let freed = allocate(queue, SharedKind::Shared, 4).address();
    assert!(queue.context().free_shared(freed, &KINDS).is_some());
    for address in [unshared.address(), freed] {
        let reason = program.try_run("count", one, &[&Pointer(address), &0]).unwrap_err();
        assert!(reason.contains(&format!("{address:#x}")), "{reason}");
    }
    assert_eq!(unshared.to_vec(), [0; 4]);

    // An argument reaches no other allocation, even one of its own block.
    let neighbours: Vec<_> = (0..100).map(|_| allocate(queue, SharedKind::Shared, 4)).collect();
    program.run("count", &[4096], None, &[&Pointer(neighbours[70].address()), &-2048]);
    assert!(neighbours.iter().flat_map(|cell| read(queue, cell)).eq((0..100).map(|at| if at == 70 {
        2049
    } else {
        0
    })));
}
