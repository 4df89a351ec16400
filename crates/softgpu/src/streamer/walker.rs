//! From a walker and the state before it to a dispatch.

use cruller_hw::Layout;
use cruller_hw::cmd::{Pipeline, VfeState, Walker};
use cruller_hw::errata::{SAMPLER_PREEMPTION, Scrutiny};
use cruller_hw::isa::rules::PREFETCH_BYTES;
use cruller_hw::message::Message;
use cruller_hw::mmio::Register;
use cruller_hw::state::InterfaceDescriptor;

use super::ready::Ready;
use super::{Streamer, bad_state};
use crate::kernels;
use crate::launch::{launch, translate};
use cruller_eu::dispatch::{Dispatch, Payload, SurfaceTable};
use cruller_eu::fault::{Fault, FaultKind};
use cruller_eu::observe::Observer;
use cruller_eu::thread::{REG_BYTES, REG_FILE_BYTES};

impl Streamer<'_> {
    pub(super) fn walk(&mut self, mut walker: Walker) -> Result<(), Fault> {
        if walker.predicated && !self.context.predicate {
            return Ok(());
        }
        if walker.indirect_dimensions {
            [walker.end_x, walker.end_y, walker.end_z] = Register::DISPATCH_DIMENSIONS.map(|end| self.register(end));
        }
        let vfe = self.context.vfe.ok_or_else(|| bad_state("MEDIA_VFE_STATE must come before a walker"))?;
        let mut descriptor = self.descriptor(walker.descriptor)?;
        self.spoil(&mut walker, &mut descriptor)?;
        if descriptor.alternative_floats {
            return Err(FaultKind::Unsupported("the alternative float mode".into()).into());
        }
        let threads = walker.threads_x * walker.threads_y * walker.threads_z;
        self.check_launch(&vfe, &descriptor, threads).map_err(bad_state)?;

        let (gpu, memory, cancel, bases) = (self.gpu, self.memory, self.cancel, self.context.bases);
        let ready = self.ready.take().filter(|ready| ready.walker == walker);
        let observer = self.context.observer.as_ref();
        let is_probed = matches!(observer, Some(Observer::Probes(_)));
        let (strict, entry) = (gpu.config.interprets() && !is_probed, bases.instruction + descriptor.kernel);
        let code = memory.span_from(entry);
        if code.is_empty() {
            return Err(FaultKind::BadAddress(entry).into());
        }
        let Ready { kernel, payload, surfaces, mut translated, .. } = match ready {
            Some(ready) => ready,
            None => Ready {
                walker,
                payload: self.payload(&walker, &vfe, &descriptor, threads as usize)?,
                kernel: kernels::find(gpu.config.part.model, code)?,
                surfaces: SurfaceTable::default(),
                translated: None,
            },
        };
        let program = &kernel.program;
        if strict && code.len() < program.bytes.len() as u64 + PREFETCH_BYTES as u64 {
            return Err(bad_state("instruction prefetch runs past the end of the kernel's buffer").into());
        }
        let lacks_header = |message| matches!(message, Some(Message::Sample { header: false, .. }));
        if self.context.scrutiny == Some(Scrutiny::Full)
            && self.yields_between_groups()
            && SAMPLER_PREEMPTION.affects(&gpu.config.part)
            && program.code.iter().any(|inst| lacks_header(inst.message))
        {
            return Err(bad_state(SAMPLER_PREEMPTION).into());
        }
        let dispatch = Dispatch {
            part: &gpu.config.part,
            timer: &gpu.timer,
            math_skew: gpu.config.math_skew,
            quirks: gpu.config.quirks,
            // A checker reports a stray access itself, and wants to see what follows.
            ignores_strays: is_probed,
            timed: gpu.config.stats.is_some() || matches!(observer, Some(Observer::Timings(_))),
            memory,
            cancel,
            program,
            bases,
            vfe,
            descriptor,
            walker,
            payload,
            strict,
            surfaces,
            observer,
        };
        if self.context.rehearses {
            return Ok(translate(&gpu.config, &kernel, &dispatch).map(drop)?);
        }
        launch(&gpu.config, &kernel, &dispatch, &mut translated, self.context.worker.get_or_insert_default())?;
        let Dispatch { payload, surfaces, .. } = dispatch;
        self.ready = Some(Ready { walker, kernel, payload, surfaces, translated });
        Ok(())
    }

    fn descriptor(&self, index: u32) -> Result<InterfaceDescriptor, FaultKind> {
        let mut loaded = self.context.descriptors.chunks_exact(InterfaceDescriptor::dwords(self.generation));
        let dwords = loaded.nth(index as usize).ok_or_else(|| bad_state("the walker's descriptor is not loaded"))?;
        InterfaceDescriptor::unpack(self.generation, dwords).map_err(bad_state)
    }

    fn check_launch(&self, vfe: &VfeState, descriptor: &InterfaceDescriptor, threads: u32) -> Result<(), &'static str> {
        let part = &self.gpu.config.part;
        let has_local = descriptor.local_memory.bytes() != 0;
        let (together, needs_counts) = (has_local || descriptor.barrier, self.generation.forbids_zero_counts());
        let local_enabled = self.register(Register::local_memory_switch(self.generation)) & 1 == 1;
        let most = if together { part.max_group_threads().min(vfe.max_threads) } else { 1024 };
        let rules = [
            (self.context.pipeline == Pipeline::Gpgpu, "a walker needs the GPGPU pipeline"),
            (!self.generation.has_gpgpu_mode() || vfe.gpgpu_mode, "a walker needs MEDIA_VFE_STATE's GPGPU mode"),
            (!needs_counts || vfe.urb_entries != 0, "MEDIA_VFE_STATE must give at least one URB entry"),
            (!needs_counts || descriptor.threads != 0, "the descriptor's thread count is 0"),
            (!descriptor.barrier || descriptor.threads == threads, "descriptor and walker differ in thread count"),
            (threads <= most, "the work-group has more threads than a subslice"),
            (
                !has_local || local_enabled || self.generation.has_separate_local_memory(),
                "the kernel has local memory, but the L3 has no part set aside for it",
            ),
        ];
        rules.into_iter().find(|(kept, _)| !kept).map_or(Ok(()), |(_, reason)| Err(reason))
    }

    /// In memory the cross-thread block comes first, then a block for each thread. The CURBE delivers them in that
    /// order, as Mesa expects; indirect data arrives with the thread's own block first, as Intel's compiler expects.
    fn payload(
        &self,
        walker: &Walker,
        vfe: &VfeState,
        descriptor: &InterfaceDescriptor,
        threads: usize,
    ) -> Result<Payload, FaultKind> {
        let (cross, own) = (descriptor.cross_thread_registers as usize, descriptor.per_thread_registers as usize);
        if (1 + cross + own) * REG_BYTES > REG_FILE_BYTES {
            return Err(bad_state("the payload is larger than the register file"));
        }
        let (needed, indirect) = ((cross + own * threads) * REG_BYTES, walker.indirect_bytes != 0);
        let mut indirect_data = Vec::new();
        let data = if indirect {
            indirect_data.resize(needed.min(walker.indirect_bytes as usize), 0);
            self.memory.read(self.context.bases.indirect + u64::from(walker.indirect_offset), &mut indirect_data)?;
            indirect_data.get(..needed)
        } else {
            let room = self.context.curbe.len().min(vfe.curbe_registers as usize * REG_BYTES);
            self.context.curbe[..room].get(descriptor.curbe_offset as usize * REG_BYTES..).and_then(|d| d.get(..needed))
        };
        let data = data.ok_or_else(|| bad_state("the descriptor reads more payload than was loaded or has room"))?;
        let (shared, blocks) = data.split_at(cross * REG_BYTES);
        let mut bytes = Vec::with_capacity(threads * (cross + own) * REG_BYTES);
        for thread in 0..threads {
            let block = &blocks[thread * own * REG_BYTES..][..own * REG_BYTES];
            for part in if indirect { [block, shared] } else { [shared, block] } {
                bytes.extend_from_slice(part);
            }
        }
        Ok(Payload { bytes, registers: cross + own, per_thread: if indirect { 0..own } else { cross..cross + own } })
    }
}
