//! The kernels that have run, decoded and translated. Each lives as long as the memory that holds its bytes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use cruller_eu::fault::Fault;
use cruller_eu::memory::Span;
use cruller_eu::program::Program;
use cruller_hw::Model;
use cruller_jit::Translations;
use parking_lot::Mutex;

use crate::sampling::History;

pub(crate) struct Kernel {
    model: Model,
    pub program: Program,
    pub translations: Translations,
    /// How long a work-group took in the last launch; 0 before the first.
    pub nanos_per_group: AtomicU64,
    /// Of its launches under a profiler.
    pub history: Mutex<History>,
}

/// By the host address of the entry point.
static KERNELS: Mutex<BTreeMap<usize, Arc<Kernel>>> = Mutex::new(BTreeMap::new());

/// The kernel at the start of `memory`. Drivers write new code over old, so the bytes are compared each time.
pub(crate) fn find(model: Model, memory: Span) -> Result<Arc<Kernel>, Fault> {
    let known = KERNELS.lock().get(&memory.host().addr()).cloned();
    if let Some(kernel) = known.filter(|kernel| kernel.model == model && memory.starts_with(&kernel.program.bytes)) {
        return Ok(kernel);
    }
    let program = Program::load(model, memory)?;
    let (translations, nanos_per_group, history) = Default::default();
    let kernel = Arc::new(Kernel { model, program, translations, nanos_per_group, history });
    KERNELS.lock().insert(memory.host().addr(), Arc::clone(&kernel));
    Ok(kernel)
}

/// Stands for host memory that may hold kernels. Dropping it frees what the software GPU has made of them.
pub struct CodeMemory(pub Range<usize>);

impl Drop for CodeMemory {
    fn drop(&mut self) {
        // Unmapping their code can wait until the lock is free.
        let _kernels: Vec<_> = KERNELS.lock().extract_if(self.0.clone(), |_, _| true).collect();
    }
}

#[cfg(test)]
mod tests {
    use cruller_hw::isa::{Compaction, ExecSize, Grf, Inst, encode_program};
    use cruller_hw::message::Message;

    use super::*;

    fn code(nops: usize) -> Vec<u8> {
        let message = Message::EndOfThread.encode(Model::Skl.generation()).unwrap();
        let end = Inst::send(ExecSize::Simd8, None, Grf::new(127), None, message).with_no_mask();
        encode_program(Model::Skl, &[vec![Inst::nop(); nops], vec![end]].concat(), Compaction::Off).unwrap()
    }

    fn kernel_in(bytes: &mut [u8]) -> Arc<Kernel> {
        // SAFETY: the span is used only during the call.
        find(Model::Skl, unsafe { Span::from_host(bytes.as_mut_ptr(), bytes.len()) }).unwrap()
    }

    #[test]
    fn any_number_of_kernels_stay_until_their_memory_goes() {
        let mut buffers = vec![code(1); 1000];
        let kernels: Vec<_> = buffers.iter_mut().map(|bytes| Arc::downgrade(&kernel_in(bytes))).collect();
        for (bytes, kernel) in buffers.iter_mut().zip(kernels) {
            assert_eq!(Arc::as_ptr(&kernel_in(bytes)), kernel.as_ptr());
            drop(CodeMemory(bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()));
            assert!(kernel.upgrade().is_none());
        }
    }

    #[test]
    fn new_bytes_in_the_same_place_are_a_new_kernel() {
        let mut bytes = code(2);
        assert_eq!(kernel_in(&mut bytes).program.code.len(), 3);
        bytes[..code(1).len()].copy_from_slice(&code(1));
        assert_eq!(kernel_in(&mut bytes).program.code.len(), 2);
    }
}
