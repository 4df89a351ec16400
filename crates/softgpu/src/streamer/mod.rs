//! The command streamer: it reads a batch and carries out each command before it reads the next.

mod defects;
mod mi;
mod preemption;
mod ready;
mod walker;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use cruller_hw::Gen;
use cruller_hw::cmd::{
    Command, PipeControl, PipeFlags, Pipeline, PipelineSelect, PostSync, StateBaseAddress, VfeState,
};
use cruller_hw::errata::{Scrutiny, Watch};
use cruller_hw::mmio::Register;
use rustc_hash::FxHashMap;

use crate::gpu::Gpu;
use crate::worker::Worker;
use cruller_eu::cancel::Cancel;
use cruller_eu::fault::contain_panic;
use cruller_eu::fault::{Fault, FaultKind};
use cruller_eu::memory::AddressSpace;
use cruller_eu::observe::Observer;

/// A hardware context: the registers and pipeline state that one batch leaves for the next.
#[derive(Default)]
pub struct Context {
    /// Makes batches drop their register writes, as Gen7 does for one that the kernel has not vetted.
    pub drops_register_writes: bool,
    pub observer: Option<Observer>,
    /// Makes batches translate their kernels, and run none.
    pub rehearses: bool,
    /// Which errata batches are checked for. Without it, only the interpreter checks, and for the common ones.
    pub scrutiny: Option<Scrutiny>,
    /// If another context wants the GPU: counts the places at which batches could give way to it.
    pub chances_to_preempt: Option<Arc<AtomicU64>>,
    registers: FxHashMap<Register, u32>,
    predicate: bool,
    pipeline: Pipeline,
    bases: StateBaseAddress,
    vfe: Option<VfeState>,
    curbe: Vec<u8>,
    descriptors: Vec<u32>,
    /// The memory of the thread that runs the batch, made at the first launch.
    worker: Option<Worker>,
}

impl Context {
    pub fn new() -> Self {
        Self::default()
    }

    /// How long kernels have run since this was last asked. Decoding and translating them does not count.
    pub fn take_running_time(&mut self) -> std::time::Duration {
        self.worker.as_mut().map(|worker| std::mem::take(&mut worker.running_time)).unwrap_or_default()
    }
}

struct Streamer<'a> {
    gpu: &'a Gpu,
    generation: Gen,
    context: &'a mut Context,
    memory: &'a AddressSpace,
    cancel: &'a Cancel,
    /// The address of the next command, until the batch ends.
    next: Option<u64>,
    /// Where the end of a second-level batch leads.
    return_to: Option<u64>,
    watch: Option<Watch>,
    has_walked: bool,
    ready: Option<ready::Ready>,
}

impl Gpu {
    /// Runs the batch at GPU address `batch` to its end. The calling thread takes part in each launch.
    pub fn run(&self, context: &mut Context, memory: &AddressSpace, batch: u64, cancel: &Cancel) -> Result<(), Fault> {
        let generation = self.config.part.generation();
        let watch = context.scrutiny.or(self.config.interprets().then_some(Scrutiny::Common)).map(Watch::new);
        let mut streamer = Streamer {
            gpu: self,
            generation,
            context,
            memory,
            cancel,
            next: Some(batch),
            return_to: None,
            watch,
            has_walked: false,
            ready: None,
        };
        let mut dwords = Vec::with_capacity(32);
        contain_panic(|| {
            while let Some(address) = streamer.next {
                streamer.step(address, &mut dwords).map_err(|fault| Fault { command: Some(address), ..fault })?;
            }
            Ok(())
        })
    }
}

/// Whether a walker after this command sees the same states and code as one before it.
fn keeps_state(command: &Command) -> bool {
    match command {
        Command::Walker(_) | Command::MediaStateFlush(_) => true,
        Command::PipeControl(control) => {
            !control.flags.intersects(PipeFlags::INVALIDATE_STATE | PipeFlags::INVALIDATE_INSTRUCTION)
        }
        _ => false,
    }
}

fn bad_state(reason: impl ToString) -> FaultKind {
    FaultKind::BadState(reason.to_string())
}

impl Streamer<'_> {
    fn step(&mut self, address: u64, dwords: &mut Vec<u32>) -> Result<(), Fault> {
        self.cancel.check()?;
        let header = self.read_dword(address)?;
        dwords.resize(Command::length(self.generation, header).map_err(bad_state)?, 0);
        self.memory.read_dwords(address, dwords)?;
        let (command, length) = Command::decode(self.generation, dwords).map_err(bad_state)?;
        if !self.context.rehearses {
            log::trace!("{command:?}");
        }
        self.next = Some(address + 4 * length as u64);
        if let Some(watch) = &mut self.watch {
            watch.check(&self.gpu.config.part, self.context.pipeline, &command).map_err(bad_state)?;
        }
        self.give_way();
        self.ready.take_if(|_| !keeps_state(&command));
        match command {
            Command::Walker(walker) => self.walk_in_turns(walker),
            _ => Ok(self.execute(command)?),
        }
    }

    fn execute(&mut self, command: Command) -> Result<(), FaultKind> {
        match command {
            Command::BatchBufferEnd => self.next = self.return_to.take(),
            Command::BatchBufferStart(start) if start.predicated && !self.context.predicate => {}
            Command::BatchBufferStart(start) => {
                let after = self.next.replace(start.address);
                if start.second_level {
                    self.return_to = after;
                }
            }
            Command::PipelineSelect(select) => self.select(select),
            Command::StateBaseAddress(bases) => self.set_bases(bases),
            Command::VfeState(vfe) => self.context.vfe = Some(vfe),
            Command::CurbeLoad(load) => {
                self.context.curbe.resize(load.bytes as usize, 0);
                self.memory.read(self.context.bases.dynamic + u64::from(load.offset), &mut self.context.curbe)?;
            }
            Command::InterfaceDescriptorLoad(load) => {
                self.context.descriptors.resize(load.bytes as usize / 4, 0);
                let address = self.context.bases.dynamic + u64::from(load.offset);
                self.memory.read_dwords(address, &mut self.context.descriptors)?;
            }
            Command::PipeControl(control) => self.post_sync(control)?,
            _ => self.execute_mi(command)?,
        }
        Ok(())
    }

    fn select(&mut self, select: PipelineSelect) {
        if !self.generation.masks_pipeline_select() || select.mask & 3 == 3 {
            self.context.pipeline = select.pipeline;
        }
    }

    fn set_bases(&mut self, new: StateBaseAddress) {
        let bases = &mut self.context.bases;
        for (base, set, address) in [
            (&mut bases.general, new.set_general, new.general),
            (&mut bases.surface, new.set_surface, new.surface),
            (&mut bases.dynamic, new.set_dynamic, new.dynamic),
            (&mut bases.indirect, new.set_indirect, new.indirect),
            (&mut bases.instruction, new.set_instruction, new.instruction),
        ] {
            if set {
                *base = address;
            }
        }
    }

    fn post_sync(&mut self, control: PipeControl) -> Result<(), FaultKind> {
        // Order: whoever sees this write also sees the work before it.
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        let value = match control.post_sync {
            PostSync::None => return Ok(()),
            PostSync::Value => control.value,
            PostSync::DepthCount => 0,
            PostSync::Timestamp => self.gpu.timestamp(),
        };
        // The status page and the global address space belong to the kernel.
        if control.flags.intersects(PipeFlags::STORE_DATA_INDEX | PipeFlags::WRITE_REGISTER | PipeFlags::GLOBAL_GTT) {
            return Ok(());
        }
        self.memory.write(control.address, &value.to_le_bytes())
    }

    fn read_dword(&self, address: u64) -> Result<u32, FaultKind> {
        let mut dword = [0];
        self.memory.read_dwords(address, &mut dword)?;
        Ok(dword[0])
    }
}
