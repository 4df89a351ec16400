//! The requests, made through libc as a driver makes them. The test program has the hooks linked in.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};

use cruller_hw::Gen;
use cruller_hw::cmd::{BATCH_BUFFER_END, Emit, SemaphoreCompare, SemaphoreWait, StoreDataImm};
use cruller_hw::i915::*;
use libc::{EFAULT, EINVAL, ENOENT};

use crate::faults::Faults;
use crate::{Errno, PAGE, Result};

struct Node(File);

/// An object of one page, mapped.
struct Page {
    handle: u32,
    dwords: *mut u32,
}

impl Page {
    fn get(&self, index: usize) -> u32 {
        // SAFETY: the page stays mapped, and the tests use its first dwords.
        unsafe { self.dwords.add(index).read_volatile() }
    }

    fn set(&self, index: usize, value: u32) {
        // SAFETY: as in `get`.
        unsafe { self.dwords.add(index).write_volatile(value) }
    }

    fn listed(&self) -> ExecObject {
        ExecObject { handle: self.handle, ..Default::default() }
    }

    fn pinned(&self, offset: u64) -> ExecObject {
        ExecObject { offset, flags: object::PINNED, ..self.listed() }
    }
}

fn map(file: &File, offset: u64) -> *mut u32 {
    map_with(libc::PROT_READ | libc::PROT_WRITE, file, offset).unwrap()
}

fn map_with(rights: i32, file: &File, offset: u64) -> Result<*mut u32> {
    // SAFETY: a new mapping at an address of the kernel's choice.
    let at = unsafe {
        libc::mmap(std::ptr::null_mut(), PAGE as usize, rights, libc::MAP_SHARED, file.as_raw_fd(), offset as i64)
    };
    if at == libc::MAP_FAILED { Err(Errno::last()) } else { Ok(at.cast()) }
}

impl Node {
    fn open() -> Self {
        Self(File::options().read(true).write(true).open("/dev/dri/renderD128").unwrap())
    }

    fn ask<R: Request>(&self, mut request: R) -> Result<R> {
        // SAFETY: the argument is the request's own type, and the tests point only at live arrays.
        let result = unsafe { libc::ioctl(self.0.as_raw_fd(), R::NUMBER.into(), &raw mut request) };
        if result == 0 { Ok(request) } else { Err(Errno::last()) }
    }

    fn page(&self) -> Page {
        let handle = self.ask(GemCreate { size: 1, ..Default::default() }).unwrap().handle;
        let offset = self.ask(GemMmapOffset { handle, flags: mmap_offset::WB, ..Default::default() }).unwrap().offset;
        Page { handle, dwords: map(&self.0, offset) }
    }

    fn batch(&self, command: impl Emit) -> Page {
        let (page, mut dwords) = (self.page(), Vec::new());
        command.emit(Gen::Gen9, &mut dwords);
        dwords.into_iter().chain([BATCH_BUFFER_END]).enumerate().for_each(|(index, dword)| page.set(index, dword));
        page
    }

    fn submit(&self, objects: &mut [ExecObject], request: Execbuffer) -> Result {
        self.ask(Execbuffer { buffers_ptr: objects.as_mut_ptr() as u64, buffer_count: objects.len() as u32, ..request })
            .map(drop)
    }

    fn export(&self, page: &Page, flags: i32) -> File {
        let fd = self.ask(PrimeHandleToFd { handle: page.handle, flags: flags as u32, fd: 0 }).unwrap().fd;
        // SAFETY: the descriptor is new, and the test's own.
        unsafe { File::from_raw_fd(fd) }
    }

    fn wait(&self, page: &Page, timeout_ns: i64) -> Result {
        self.ask(GemWait { bo_handle: page.handle, flags: 0, timeout_ns }).map(drop)
    }
}

#[test]
fn unpinned_buffers_move_and_relocations_follow_them() {
    let node = Node::open();
    let (target, batch) = (node.page(), node.batch(StoreDataImm { value: 7, ..Default::default() }));
    let mut relocation = Relocation { target_handle: target.handle, delta: 8, offset: 4, ..Default::default() };
    let relocated = ExecObject { relocation_count: 1, relocs_ptr: &raw mut relocation as u64, ..batch.listed() };
    let mut objects = [target.listed(), relocated];
    let addresses = [(); 2].map(|()| {
        target.set(2, 0);
        node.submit(&mut objects, Execbuffer::default()).unwrap();
        node.wait(&target, -1).unwrap();
        assert_eq!(target.get(2), 7);
        objects[0].offset
    });
    assert_ne!(addresses[0], addresses[1]);
    assert_eq!(relocation.presumed_offset, addresses[1]);
}

#[test]
fn bad_submissions_are_refused_as_the_kernel_refuses_them() {
    let node = Node::open();
    let (data, batch, plain) = (node.page(), node.batch(StoreDataImm::default()), Execbuffer::default());
    let relocation = Relocation { target_handle: data.handle, ..Default::default() };
    let relocations = [
        Relocation { target_handle: 99, ..relocation },
        Relocation { offset: PAGE - 4, ..relocation },
        Relocation { offset: 2, ..relocation },
        Relocation { read_domains: domain::CPU, ..relocation },
    ];
    let relocated =
        |index| ExecObject { relocation_count: 1, relocs_ptr: &raw const relocations[index] as u64, ..batch.listed() };
    for (index, (mut objects, request, error)) in [
        ([data.listed(), batch.listed()], Execbuffer { batch_len: 4, ..plain }, EINVAL),
        ([data.listed(), batch.listed()], Execbuffer { batch_len: 2 * PAGE as u32, ..plain }, EINVAL),
        ([data.listed(), batch.listed()], Execbuffer { rsvd1: 5, ..plain }, ENOENT),
        ([data.listed(), batch.listed()], Execbuffer { flags: 1 << 40, ..plain }, EINVAL),
        ([batch.listed(), batch.listed()], plain, EINVAL),
        ([ExecObject { handle: 99, ..data.listed() }, batch.listed()], plain, ENOENT),
        ([data.listed(), ExecObject { flags: object::WRITE, ..batch.listed() }], plain, EINVAL),
        ([ExecObject { alignment: 3 * PAGE, ..data.listed() }, batch.listed()], plain, EINVAL),
        ([ExecObject { flags: object::NEEDS_GTT, ..data.listed() }, batch.listed()], plain, EINVAL),
        ([data.pinned(PAGE), batch.pinned(PAGE)], plain, EINVAL),
        ([data.pinned(PAGE + 64), batch.listed()], plain, EINVAL),
        ([data.pinned(1 << 40), batch.listed()], plain, EINVAL),
        ([data.listed(), relocated(0)], plain, ENOENT),
        ([data.listed(), relocated(1)], plain, EINVAL),
        ([data.listed(), relocated(2)], plain, EINVAL),
        ([data.listed(), relocated(3)], plain, EINVAL),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(node.submit(&mut objects, request), Err(Errno(error)), "case {index}");
    }
}

#[test]
fn user_pages_must_be_aligned_mapped_and_writable() {
    let node = Node::open();
    let (page, batch) = (node.page(), node.batch(StoreDataImm::default()));
    let borrow = |user_ptr, flags| node.ask(GemUserptr { user_ptr, user_size: PAGE, flags, handle: 0 });
    assert_eq!(borrow(page.dwords as u64 + 8, 0), Err(Errno(EINVAL)));
    assert_eq!(borrow(PAGE, userptr::PROBE), Err(Errno(EFAULT)));
    // SAFETY: the page is this test's own, and is not written again.
    assert_eq!(unsafe { libc::mprotect(page.dwords.cast(), PAGE as usize, libc::PROT_READ) }, 0);
    let listed = ExecObject { handle: borrow(page.dwords as u64, 0).unwrap().handle, ..Default::default() };
    assert_eq!(node.submit(&mut [listed, batch.listed()], Execbuffer::default()), Err(Errno(EFAULT)));
}

#[test]
fn one_protected_page_among_user_pages_is_refused() {
    let (node, size) = (Node::open(), 3 * PAGE);
    let handle = node.ask(GemCreate { size, ..Default::default() }).unwrap().handle;
    let user_ptr = node.ask(GemMmap { handle, size, ..Default::default() }).unwrap().addr_ptr;
    let pin = || {
        let handle = node.ask(GemUserptr { user_ptr, user_size: size, ..Default::default() })?.handle;
        node.ask(GemSetDomain { handle, read_domains: domain::CPU, write_domain: 0 }).map(drop)
    };
    assert_eq!(pin(), Ok(()));
    // SAFETY: the page is this test's own, and is never written.
    assert_eq!(unsafe { libc::mprotect((user_ptr + PAGE) as *mut _, PAGE as usize, libc::PROT_READ) }, 0);
    assert_eq!(pin(), Err(Errno(EFAULT)));
}

#[test]
fn a_wait_times_out_while_the_batch_runs() {
    let node = Node::open();
    let until_one = SemaphoreWait { compare: SemaphoreCompare::Equal, polling: true, value: 1, address: PAGE };
    let (gate, batch) = (node.page(), node.batch(until_one));
    node.submit(&mut [gate.pinned(PAGE), batch.listed()], Execbuffer::default()).unwrap();
    let early = node.wait(&batch, 1_000_000);
    gate.set(0, 1);
    assert_eq!((early, node.wait(&batch, -1)), (Err(Errno(libc::ETIME)), Ok(())));
}

#[test]
fn a_fault_resets_its_context_and_bans_an_unrecoverable_one() {
    let node = Node::open();
    let (batch, ctx_id) = (node.batch(StoreDataImm::default()), node.ask(ContextCreate::default()).unwrap().ctx_id);
    let hang = || node.submit(&mut [batch.listed()], Execbuffer { rsvd1: ctx_id.into(), ..Default::default() });
    hang().and_then(|()| node.wait(&batch, -1)).unwrap();
    node.ask(ContextSetParam { ctx_id, size: 0, param: context_param::RECOVERABLE, value: 0 }).unwrap();
    hang().and_then(|()| node.wait(&batch, -1)).unwrap();
    assert_eq!(hang(), Err(Errno(libc::EIO)));
    let resets = |ctx_id| node.ask(ResetStats { ctx_id, ..Default::default() }).unwrap().batch_active;
    assert_eq!((resets(ctx_id), resets(0)), (2, 0));
}

#[test]
fn three_quick_hangs_ban_a_context_and_more_ban_its_client() {
    let node = Node::open();
    let batch = node.batch(StoreDataImm::default());
    for _ in 0..2 {
        let ctx_id = node.ask(ContextCreate::default()).unwrap().ctx_id;
        let request = Execbuffer { rsvd1: ctx_id.into(), ..Default::default() };
        let hang = |()| node.submit(&mut [batch.listed()], request).and_then(|()| node.wait(&batch, -1));
        assert_eq!([(); 4].map(hang), [Ok(()), Ok(()), Ok(()), Err(Errno(libc::EIO))]);
    }
    assert_eq!(node.ask(ContextCreate::default()), Err(Errno(libc::EIO)));
    assert!(Node::open().ask(ContextCreate::default()).is_ok());
}

#[test]
fn a_dma_buf_maps_for_writing_only_if_it_was_exported_so() {
    let node = Node::open();
    let exported = node.export(&node.page(), libc::O_CLOEXEC);
    assert_eq!(map_with(libc::PROT_READ | libc::PROT_WRITE, &exported, 0), Err(Errno(libc::EACCES)));
    assert!(map_with(libc::PROT_READ, &exported, 0).is_ok());
}

#[test]
fn an_exported_object_outlives_its_file() {
    let (first, second) = (Node::open(), Node::open());
    let page = first.page();
    page.set(0, 42);
    first.ask(GemSetTiling { handle: page.handle, tiling_mode: tiling::Y, stride: 128, swizzle_mode: 0 }).unwrap();
    let exported = first.export(&page, libc::O_RDWR);
    let fd = exported.as_raw_fd();
    drop(first);
    let _sweeps = Node::open();
    let import = |fd| second.ask(PrimeFdToHandle { fd, ..Default::default() }).map(|imported| imported.handle);
    let handle = import(fd).unwrap();
    assert_eq!((import(fd), import(second.0.as_raw_fd())), (Ok(handle), Err(Errno(EINVAL))));
    assert_eq!(second.ask(GemGetTiling { handle, ..Default::default() }).unwrap().tiling_mode, tiling::Y);
    assert_eq!(Page { handle, dwords: map(&exported, 0) }.get(0), 42);
}

#[test]
fn faults_are_parsed_and_counted() {
    let faults: Faults = "interrupt=2,hang=2".parse().unwrap();
    assert_eq!([(); 4].map(|()| faults.interrupt.periodically()), [false, true, false, true]);
    assert_eq!([(); 4].map(|()| faults.hang.once()), [false, true, false, false]);
    assert!(!faults.memory.once());
    for bad in ["interrupt=1", "hang", "fire=3"] {
        assert!(bad.parse::<Faults>().unwrap_err().contains(bad));
    }
}
