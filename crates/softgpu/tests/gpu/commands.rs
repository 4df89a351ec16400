//! The command streamer.

use cruller_hw::Model;
use cruller_hw::cmd::*;
use cruller_hw::mmio::Register;
use cruller_softgpu::{Access, AddressSpace, Engine, FaultKind};

use crate::rig::{BATCH, BUFFER, Rig};

const OUT: u64 = BUFFER as u64;

fn complaint(model: Model, build: impl FnOnce(&mut Rig) -> &mut Rig) -> String {
    build(&mut Rig::new(model, Engine::Interpret)).submit().unwrap_err().to_string()
}

fn control(flags: PipeFlags) -> PipeControl {
    PipeControl { flags, ..Default::default() }
}

#[test]
fn registers_outlive_a_batch_and_take_part_in_arithmetic() {
    let (first, second) = (Register::GENERAL_PURPOSE, Register(Register::GENERAL_PURPOSE.0 + 8));
    let mut rig = Rig::new(Model::Hsw, Engine::Interpret);
    rig.emit(LoadRegisterImm { register: first, value: 5 }).submit().unwrap();
    rig.emit(LoadRegisterMem { register: second, address: OUT, global_gtt: false });
    // Load both sources, subtract, and store the result in the first register.
    rig.batch.extend([0x0d00_0003, 0x0800_8001, 0x0800_8400, 0x1010_0000, 0x1800_0031]);
    rig.emit(StoreRegisterMem { register: first, address: OUT + 4, ..Default::default() }).submit().unwrap();
    assert_eq!(rig.dwords(BUFFER, 2), [100, 95]);
}

#[test]
fn a_second_level_batch_returns() {
    let mut rig = Rig::new(Model::Skl, Engine::Interpret);
    let mut inner = std::mem::take(&mut rig.emit(StoreDataImm { address: OUT, value: 1, global_gtt: false }).batch);
    inner.push(BATCH_BUFFER_END);
    rig.dwords(BATCH + 0x800, inner.len()).copy_from_slice(&inner);
    rig.emit(BatchBufferStart { address: u64::from(BATCH) + 0x800, second_level: true, ..Default::default() });
    rig.emit(CopyMemMem { source: OUT, destination: OUT + 4 });
    rig.emit(PipeControl { post_sync: PostSync::Value, address: OUT + 8, value: 3 << 32 | 2, ..Default::default() });
    rig.submit().unwrap();
    assert_eq!(rig.dwords(BUFFER, 5), [1, 1, 2, 3, 104]);
}

#[test]
fn a_false_predicate_skips_a_walker() {
    for (compare, expected) in [(PredicateCompare::False, 100), (PredicateCompare::SourcesEqual, 101)] {
        let mut rig = Rig::new(Model::Ivb, Engine::Interpret);
        rig.walker.predicated = true;
        rig.prepare("(W) send (1|M0) r20:ud r2 @atomic.inc");
        rig.emit(Predicate { compare, combine: PredicateCombine::Set, load: PredicateLoad::Load });
        rig.walk().submit().unwrap();
        assert_eq!(rig.dwords(BUFFER, 1), [expected]);
    }
}

#[test]
fn missing_stalls_and_flushes_are_faults() {
    let reload = InterfaceDescriptorLoad::default();
    let vfe = VfeState { max_threads: 1, ..Default::default() };
    let l3 = LoadRegisterImm { register: Register::L3_CONTROL, value: 0 };
    let both = control(PipeFlags::STALL | PipeFlags::FLUSH_DATA | PipeFlags::INVALIDATE_TEXTURE);
    let flush = control(PipeFlags::FLUSH_DATA);
    for (found, wanted) in [
        (complaint(Model::Skl, |rig| rig.prepare("").walk().emit(reload)), "MEDIA_STATE_FLUSH must"),
        (complaint(Model::Skl, |rig| rig.prepare("").walk().emit(vfe)), "before MEDIA_VFE_STATE"),
        (complaint(Model::Skl, |rig| rig.prepare("").walk().emit(l3)), "before the L3"),
        (complaint(Model::Bdw, |rig| rig.prepare("").walk().emit(PipelineSelect::default())), "change of pipeline"),
        (complaint(Model::Bdw, |rig| rig.prepare("").emit(control(PipeFlags::STALL))), "must also flush"),
        (complaint(Model::Hsw, |rig| rig.prepare("").walk().emit(both)), "flushes and invalidates"),
        (complaint(Model::Ivb, |rig| rig.prepare("").emit(flush).emit(flush).emit(flush).emit(flush)), "every fourth"),
    ] {
        assert!(found.contains(wanted), "{found}");
    }
}

#[test]
fn a_walker_needs_its_state() {
    let changed = |change: fn(&mut Rig)| {
        complaint(Model::Bdw, |rig| {
            change(rig);
            rig.prepare("").walk()
        })
    };
    for (found, wanted) in [
        (complaint(Model::Skl, |rig| rig.walk()), "MEDIA_VFE_STATE must come"),
        (complaint(Model::Bdw, |rig| rig.prepare("").emit(PipelineSelect::default()).walk()), "GPGPU pipeline"),
        (changed(|rig| rig.context.drops_register_writes = true), "L3 has no part"),
        (changed(|rig| rig.vfe.urb_entries = 0), "URB entry"),
        (changed(|rig| rig.vfe.curbe_registers = 2), "more payload"),
        (changed(|rig| rig.walker.descriptor = 1), "not loaded"),
        (changed(|rig| rig.walker.threads_y = 2), "differ in thread count"),
        (changed(|rig| rig.descriptor.kernel = 0), "address 0x0 is in none"),
    ] {
        assert!(found.contains(wanted), "{found}");
    }
}

#[test]
fn a_fault_names_its_command() {
    let mut rig = Rig::new(Model::Skl, Engine::Jit);
    rig.batch.push(NOOP);
    let fault = rig.emit(StoreDataImm { address: 8, value: 1, global_gtt: false }).submit().unwrap_err();
    assert_eq!((fault.kind, fault.command), (FaultKind::BadAddress(8), Some(u64::from(BATCH) + 4)));
}

#[test]
fn buffers_keep_their_bounds_and_rights() {
    let (mut host, mut space) = ([7u8; 32], AddressSpace::new());
    let start = host.as_mut_ptr();
    let mut map = |address: u64, offset, access| {
        // SAFETY: each piece lies in the array, which is next used after the address space.
        unsafe { space.map(address, start.add(offset), 8, access) }
    };
    map(0x108, 8, Access::ReadWrite).unwrap();
    map(0x100, 0, Access::ReadWrite).unwrap();
    map(0x110, 16, Access::Read).unwrap();
    assert!(map(0x114, 24, Access::Read).is_err());
    space.write(0x106, &[1; 4]).unwrap();
    assert_eq!(space.write(0x110, &[1]), Err(FaultKind::BadAddress(0x110)));
    assert_eq!(space.read(0x116, &mut [0; 4]), Err(FaultKind::BadAddress(0x116)));
    assert_eq!(host[5..11], [7, 1, 1, 1, 1, 7]);
}

#[test]
fn the_alternative_float_mode_is_refused() {
    let found = complaint(Model::Skl, |rig| {
        rig.descriptor.alternative_floats = true;
        rig.prepare("").walk()
    });
    assert!(found.contains("alternative float mode"), "{found}");
}
