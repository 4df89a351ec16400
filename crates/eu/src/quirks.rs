//! Ways in which one GPU differs from others of its model.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    /// The memory controller flips bit 6 of tiled surfaces' addresses, as where two channels are interleaved.
    pub swizzles_tiles: bool,
    pub defect: Option<Defect>,
}

/// Something that silicon might do otherwise than its sources say. Each is what one probe of `cruller doctor --full`
/// looks for, and exists to show that the probe can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    /// A walker numbers its groups from 0, whatever its start.
    WalkerStart,
    /// Only the first registers of the CURBE arrive.
    Payload,
    /// A subslice holds half its threads, so that a larger group waits at its barrier for ever.
    LargestGroup,
    /// Thread ids lie above those that have memory.
    ThreadIds,
    /// Flat addresses reach nothing.
    FlatAddresses,
    /// Every format takes its alpha from the border colour, and channels are not selected.
    Border,
    /// Images lie in memory with bit 6 swizzled, and nobody is told.
    ImageLayout,
    /// The sampler does not see what its own kernel wrote.
    ImageFence,
    /// Denormal floats are always flushed.
    Denormals,
    /// Threads start by rounding towards zero.
    Rounding,
    /// A walker that can be pre-empted runs its first group twice.
    Preemption,
    /// A batch's later walkers are lost.
    Chain,
    /// What the GPU writes to the application's own pages never gets there.
    HostMemory,
    /// The clock ticks four times too fast.
    Clock,
}

impl Defect {
    /// Each has the name of its probe.
    pub const NAMED: [(&str, Defect); 14] = [
        ("walker-start", Defect::WalkerStart),
        ("payload", Defect::Payload),
        ("largest-group", Defect::LargestGroup),
        ("thread-ids", Defect::ThreadIds),
        ("flat-addresses", Defect::FlatAddresses),
        ("border", Defect::Border),
        ("image-layout", Defect::ImageLayout),
        ("image-fence", Defect::ImageFence),
        ("denormals", Defect::Denormals),
        ("rounding", Defect::Rounding),
        ("preemption", Defect::Preemption),
        ("chain", Defect::Chain),
        ("host-memory", Defect::HostMemory),
        ("clock", Defect::Clock),
    ];
}

impl Quirks {
    pub fn has(self, defect: Defect) -> bool {
        self.defect == Some(defect)
    }
}
