//! The flags of a memory object.

use opencl_sys as cl;

use crate::{Error, HostMemory, Result, ensure, require};

const NO_ACCESS: u64 = cl::CL_MEM_NO_ACCESS_INTEL as u64;
/// Objects made from this one may allow more than it does.
const UNRESTRICTED: u64 = 1 << 25;
/// Intel's requests for host memory and for sizes past the limit, which change nothing here.
const HINTS: u64 = cl::CL_MEM_FORCE_HOST_MEMORY_INTEL | 1 << 23;
const KERNEL_ACCESS: u64 = NO_ACCESS | cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: u64 = cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;

/// A valid set of `CL_MEM_` flags. The default lets kernels and the host read and write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryFlags(u64);

impl MemoryFlags {
    pub const COPY_HOST: MemoryFlags = MemoryFlags(cl::CL_MEM_COPY_HOST_PTR);
    pub const USE_HOST: MemoryFlags = MemoryFlags(cl::CL_MEM_USE_HOST_PTR);

    pub fn new(bits: u64) -> Result<MemoryFlags> {
        let known = bits & !(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT | UNRESTRICTED | HINTS) == 0;
        let single = (bits & KERNEL_ACCESS).count_ones() <= 1 && (bits & HOST_ACCESS).count_ones() <= 1;
        let placed = bits & cl::CL_MEM_USE_HOST_PTR == 0 || bits & PLACEMENT == cl::CL_MEM_USE_HOST_PTR;
        let refusal = |fault: &str| Error::InvalidValue.because(format!("the flags {bits:#x} {fault}"));
        ensure(known, || refusal("have a bit that is no CL_MEM_ flag"))?;
        ensure(single, || refusal("name two kinds of access").fix("use CL_MEM_READ_WRITE to allow both"))?;
        ensure(placed, || refusal("join CL_MEM_USE_HOST_PTR with CL_MEM_COPY_HOST_PTR or CL_MEM_ALLOC_HOST_PTR"))?;
        Ok(MemoryFlags(bits))
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    fn lacks(self, bits: u64) -> bool {
        self.0 & bits == 0
    }

    pub(crate) fn uses_host(self) -> bool {
        !self.lacks(cl::CL_MEM_USE_HOST_PTR)
    }

    pub(crate) fn kernels_read(self) -> bool {
        self.lacks(cl::CL_MEM_WRITE_ONLY | NO_ACCESS)
    }

    pub fn kernels_write(self) -> bool {
        self.lacks(cl::CL_MEM_READ_ONLY | NO_ACCESS)
    }

    pub(crate) fn host_reads(self) -> bool {
        self.lacks(cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_NO_ACCESS)
    }

    pub(crate) fn host_writes(self) -> bool {
        self.lacks(cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS)
    }

    /// A host pointer must be given exactly when a flag asks for one.
    pub(crate) fn check_host_pointer(self, host: Option<&HostMemory>) -> Result<()> {
        let is_wanted = !self.lacks(cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR);
        match host {
            Some(_) if !is_wanted => Err(Error::InvalidHostPointer
                .because("a host pointer is given, but no flag says what to do with it")
                .fix("add CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR to the flags")),
            None if is_wanted => {
                Err(Error::InvalidHostPointer.because("the flags ask for a host pointer, but it is null"))
            }
            _ => Ok(()),
        }
    }

    /// The flags of a pipe, which kernels read and write and the host cannot reach.
    pub(crate) fn of_pipe(self) -> Result<MemoryFlags> {
        const PIPE: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_HOST_NO_ACCESS;
        require(self.lacks(!PIPE), Error::InvalidValue)?;
        Ok(if self == MemoryFlags::default() { MemoryFlags(PIPE) } else { self })
    }

    /// The flags of an object inside `parent`: it inherits what it leaves unsaid, and may not allow more.
    pub(crate) fn within(self, parent: MemoryFlags) -> Result<MemoryFlags> {
        let pick =
            |group| if self.lacks(group) && parent.lacks(UNRESTRICTED) { parent.0 & group } else { self.0 & group };
        let child = MemoryFlags(pick(KERNEL_ACCESS) | pick(HOST_ACCESS) | parent.0 & PLACEMENT);
        let rights = [Self::kernels_read, Self::kernels_write, Self::host_reads, Self::host_writes];
        let narrower = rights.iter().all(|allows| allows(parent) || !allows(child));
        let refusal = |fault: &str| Error::InvalidValue.because(format!("the flags {:#x} {fault}", self.0));
        ensure(self.lacks(PLACEMENT), || refusal("have a _HOST_PTR flag, which only the parent may have"))?;
        ensure(narrower || !parent.lacks(UNRESTRICTED), || refusal("allow an access that the parent's forbid"))?;
        Ok(child)
    }
}
