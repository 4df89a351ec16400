//! Our batches, compared with those that Mesa 22.3 sends for a shader with shared memory and a barrier.

use std::sync::Arc;
use std::time::Duration;

use cruller_hw::Model;
use cruller_hw::cmd::{Command, PipeFlags, PostSync};
use cruller_runtime::HostMemory;
use cruller_runtime::device::Failure;
use parking_lot::Mutex;

use crate::device::GenDevice;
use crate::transport::{Batch, Object, Purpose, Soft, Traits, Transport};
use crate::{Config, Engine, self_test};

/// The software GPU, timed like hardware, keeping the last batch's commands.
struct Recorder(Soft, Arc<Mutex<Vec<u32>>>);

impl Transport for Recorder {
    fn traits(&self) -> Traits {
        Traits { has_clock: true, ..self.0.traits() }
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

    fn submit(&self, batch: &Batch<'_>) -> Result<Option<Duration>, Failure> {
        let bytes = batch.uses[0].object.host.slice(0, batch.command_bytes as usize).to_vec();
        *self.1.lock() = bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect();
        self.0.submit(batch)
    }
}

/// The dwords of each command of the self-test's batch.
fn commands(model: Model) -> Vec<Vec<u32>> {
    let (part, recorded) = (model.default_part(), Arc::default());
    let transport = Recorder(Soft::new(Config::new(part, Engine::Interpret), None), Arc::clone(&recorded));
    assert_eq!(self_test::run(&GenDevice::new(part, Box::new(transport), None)), Ok(()), "{model}");
    let batch = recorded.lock();
    let mut rest = &batch[..];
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
        let commands = commands(model);
        let position = |name: u32| commands.iter().position(|command| command[0] >> 16 == name).unwrap();
        let select = position(0x6904);
        assert_eq!([commands[select - 2][1], commands[select - 1][1]], [0x10_1021, invalidate], "{model}");
        let thread_dword = if model.has_wide_addresses() { 3 } else { 2 };
        assert_eq!(commands[position(0x7000)][thread_dword], dispatcher, "{model}");
    }
}

#[test]
fn every_wait_keeps_the_hardwares_rules() {
    for model in Model::ALL {
        let (generation, commands) = (model.generation(), commands(model));
        let decoded: Vec<_> = commands.iter().map(|dwords| Command::decode(generation, dwords).unwrap().0).collect();
        let mut timestamps = 0;
        for pair in decoded.windows(2) {
            let after_stall = matches!(pair[0], Command::PipeControl(wait) if wait.flags.any(PipeFlags::STALL));
            match pair[1] {
                Command::PipeControl(wait) => {
                    assert!(wait.flags.any(PipeFlags::STALL) && !wait.is_lone_stall(generation), "{model}: {wait:?}");
                    assert!(!(wait.flags.any(PipeFlags::FLUSH_DATA) && wait.flags.any(PipeFlags::INVALIDATE_TEXTURE)));
                    if wait.post_sync != PostSync::None {
                        assert!(after_stall, "{model}: {pair:?}");
                        timestamps += 1;
                    }
                }
                Command::PipelineSelect(_) | Command::StateBaseAddress(_) | Command::VfeState(_) => {
                    assert!(after_stall, "{model}: {pair:?}");
                }
                _ => {}
            }
        }
        assert_eq!(timestamps, 2, "{model}");
    }
}
