//! What the runtime and the back ends are told about a kernel.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Arrangement, Checks, Habits, ImageAccess, ImageDim, Space, Variant};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)] // Program binaries keep the front end's fields by name. One that is added to `ArgInfo` needs a default too.
pub struct KernelInfo {
    pub name: String,
    pub args: Vec<ArgInfo>,
    pub required_work_group_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// How many sub-groups a work-group must have.
    pub required_sub_groups: Option<u32>,
    /// The attributes as `CL_KERNEL_ATTRIBUTES` gives them.
    pub attributes: String,
    /// Whether the local size must divide the global size, as before OpenCL C 2.0.
    pub uniform_work_groups: bool,
    /// Whether an argument whose type is named as a signed integer's may be unsigned, since SPIR-V did not say.
    pub lacks_signs: bool,

    // Front ends leave the rest at their defaults; lowering fills them in.
    /// Bytes of local memory that the kernel's own variables take, from offset 0. `local` arguments go after them.
    pub local_size: u32,
    /// Bytes of [`Surface::Private`](crate::Surface::Private) memory for each work-item.
    pub private_size: u32,
    /// The parts of that memory that are surfaces of their own.
    pub arrays: Vec<PrivateArray>,
    pub uses_barrier: bool,
    /// Whether nothing that the kernel does depends on its work-group. It sees its group's id, its local id and the
    /// global offset only as their sum in `get_global_id`, so a driver may cut the range as it likes.
    pub ignores_groups: bool,
    pub habits: Habits,
    /// The launch that this code was rearranged for, if any.
    pub variant: Option<Variant>,
    /// The operands of each `printf` call, the format first.
    ///
    /// The printf buffer starts with a `u32` that counts the bytes claimed after its first 8, and a `u32` with its
    /// capacity for records. A record is a `u64` place in this list, from 1, then a `u64` for each operand. A call claims
    /// its bytes by an atomic add, and writes nothing if they do not fit.
    pub printf_sites: Vec<Vec<PrintfOperand>>,
    /// Only a checking build has them.
    pub checks: Option<Checks>,
    /// The blocks that it and its descendants may enqueue.
    pub children: Vec<Child>,
    /// Whether it is such a block, which the application cannot name.
    ///
    /// It takes its root's arguments, with a placeholder for each that is no buffer or image. Then come what it
    /// captured, as one aggregate, and its `local` pointers.
    pub is_child: bool,
}

impl KernelInfo {
    /// The arguments that the application sets.
    pub fn given_args(&self) -> &[ArgInfo] {
        &self.args[..self.args.iter().take_while(|arg| arg.role != ArgRole::Nursery).count()]
    }

    /// Whether it uses device-side queues or events.
    pub fn has_nursery(&self) -> bool {
        self.given_args().len() < self.args.len()
    }

    /// How many real work-items stand for one of the application's.
    pub fn lanes_of_item(&self) -> u32 {
        let is_spread = self.variant.is_some_and(|variant| variant.arrangement == Arrangement::Spread);
        self.required_work_group_size.filter(|_| is_spread).map_or(1, |[lanes, ..]| lanes)
    }

    /// The work-items in a group of the required size.
    pub fn required_items(&self) -> Option<u64> {
        self.required_work_group_size.map(|size| size.into_iter().map(u64::from).fold(1, u64::saturating_mul))
    }
}

/// A block that a kernel may enqueue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Child {
    /// What the code calls it.
    pub number: u32,
    /// Its place among the program's kernels.
    pub kernel: u32,
}

/// A private variable that only one function's loads and stores reach, so that a back end may keep it where it likes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrivateArray {
    /// Of the room that private memory has for it. A multiple of 4.
    pub offset: u32,
    /// In bytes: whole elements.
    pub size: u32,
    /// The bytes of each value that is loaded or stored: 1, 2 or 4. With 4, a value may also be a pair of elements.
    pub element: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArgInfo {
    pub name: String,
    /// As `CL_KERNEL_ARG_TYPE_NAME` gives it.
    pub type_name: String,
    pub qualifiers: TypeQualifiers,
    pub kind: ArgKind,
    #[serde(default)]
    pub role: ArgRole,
}

/// What an argument is to the runtime, where that is more than its [`ArgKind`] is to the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgRole {
    #[default]
    Plain,
    /// A buffer that holds a pipe.
    Pipe(ImageAccess),
    /// A `ulong` that numbers a device-side queue.
    Queue,
    /// The buffer in which a kernel leaves the commands that it enqueues. The compiler adds it after the others.
    Nursery,
}

/// For a pointer, `is_const` and `is_volatile` describe what it points to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeQualifiers {
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// A scalar or a vector, of `size` bytes with any padding.
    Value {
        size: u32,
        lanes: u8,
    },
    /// A struct or union by value.
    Aggregate {
        size: u32,
        align: u32,
    },
    /// A pointer to `global` or `constant` memory.
    Buffer(Space),
    /// A pointer to `local` memory that needs this alignment.
    Local {
        align: u32,
    },
    Image {
        dim: ImageDim,
        access: ImageAccess,
        depth: bool,
    },
    Sampler,
}

/// How to read one scalar in a printf record. Each is zero-extended to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PrintfOperand {
    Int {
        bits: u8,
    },
    Float {
        bits: u8,
    },
    /// An offset into [`ProgramData::bytes`], from a `constant` pointer.
    String,
    Pointer,
    /// No argument, but where the program's data lies. It comes last in a call with a `Pointer`, since C++ has its
    /// string literals behind those.
    DataAddress,
}

/// The first contents of the buffer that holds a program's `constant` and `global` variables. Its kernels share it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramData {
    pub bytes: Vec<u8>,
    /// Offsets of pointers, to each of which the driver adds the buffer's address.
    pub relocations: Vec<u32>,
    /// How many of the bytes belong to `global` variables.
    pub writable_size: u32,
    /// Where the variables lie that the host knows by name.
    pub named: Vec<(String, std::ops::Range<u32>)>,
}

impl ProgramData {
    /// The offset of each pointer, and the offset that it points at.
    pub fn pointers(&self, pointer_bytes: usize) -> impl Iterator<Item = (u32, u64)> {
        self.relocations.iter().map(move |&offset| {
            let mut target = [0; 8];
            target[..pointer_bytes].copy_from_slice(&self.bytes[offset as usize..][..pointer_bytes]);
            (offset, u64::from_le_bytes(target))
        })
    }

    /// The contents for a buffer at `address`.
    pub fn placed_at(&self, address: u64, pointer_bytes: usize) -> Cow<'_, [u8]> {
        let mut bytes = Cow::from(&self.bytes);
        for (offset, target) in self.pointers(pointer_bytes) {
            let pointer = target.wrapping_add(address).to_le_bytes();
            bytes.to_mut()[offset as usize..][..pointer_bytes].copy_from_slice(&pointer[..pointer_bytes]);
        }
        bytes
    }
}

/// What the constant sampler operand of a lowered [`Op::ImageSample`](crate::Op::ImageSample) names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SamplerRef {
    /// These `CLK_` bits.
    Literal(u16),
    Arg(u16),
}

impl SamplerRef {
    const ARG: u64 = 1 << 16;

    pub fn from_handle(handle: u64) -> SamplerRef {
        if handle & Self::ARG == 0 { SamplerRef::Literal(handle as u16) } else { SamplerRef::Arg(handle as u16) }
    }

    pub fn handle(self) -> u64 {
        match self {
            SamplerRef::Literal(bits) => bits.into(),
            SamplerRef::Arg(index) => Self::ARG | u64::from(index),
        }
    }
}
