//! The products of each model: PCI ids, and how many execution units and threads they have.

use std::str::FromStr;

use crate::Gen;
use crate::Model::{self, Bdw, Bxt, Byt, Chv, Ehl, Hsw, Icl, Ivb, Skl};
use crate::abi::THREAD_ID_MASK;
use crate::isa::rules;

/// One GPU as sold. From Haswell on, a unit may have execution units fused off; only the kernel knows which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub pci_id: u16,
    pub model: Model,
    /// The code name and size, such as "Skylake GT2".
    pub name: &'static str,
    pub slices: u32,
    pub subslices_per_slice: u32,
    pub eus_per_subslice: u32,
    pub threads_per_eu: u32,
    /// Ticks of the command streamer's timestamp in a second.
    pub timestamp_hz: u64,
    /// Only in software: it runs this many threads, and a work-group may take any of them.
    pooled_threads: Option<u32>,
}

/// Model, name, \[slices, subslices a slice, EUs a subslice, threads an EU\], PCI ids.
/// Sources: Mesa's `crocus_pci_ids.h`, `iris_pci_ids.h` and `intel_device_info.c`; Beignet's `cl_device_id.c`.
/// Cherry Trail's parts share their ids, so its row is the smallest of them.
#[rustfmt::skip]
const PARTS: &[(Model, &str, [u32; 4], &[u16])] = &[
    (Ivb, "Ivy Bridge GT1", [1, 1, 6, 6], &[0x0152, 0x0156, 0x015a]),
    (Ivb, "Ivy Bridge GT2", [1, 2, 8, 8], &[0x0162, 0x0166, 0x016a]),
    (Byt, "Bay Trail", [1, 1, 4, 8], &[0x0155, 0x0157, 0x0f31, 0x0f32, 0x0f33]),
    (Hsw, "Haswell GT1", [1, 1, 10, 7], &[
        0x0402, 0x0406, 0x040a, 0x040b, 0x040e, 0x0a02, 0x0a06, 0x0a0a, 0x0a0b, 0x0a0e, 0x0c02, 0x0c06,
        0x0c0a, 0x0c0b, 0x0c0e, 0x0d02, 0x0d06, 0x0d0a, 0x0d0b, 0x0d0e,
    ]),
    (Hsw, "Haswell GT2", [1, 2, 10, 7], &[
        0x0412, 0x0416, 0x041a, 0x041b, 0x041e, 0x0a12, 0x0a16, 0x0a1a, 0x0a1b, 0x0a1e, 0x0c12, 0x0c16,
        0x0c1a, 0x0c1b, 0x0c1e, 0x0d12, 0x0d16, 0x0d1a, 0x0d1b, 0x0d1e,
    ]),
    (Hsw, "Haswell GT3", [2, 2, 10, 7], &[
        0x0422, 0x0426, 0x042a, 0x042b, 0x042e, 0x0a22, 0x0a26, 0x0a2a, 0x0a2b, 0x0a2e, 0x0c22, 0x0c26,
        0x0c2a, 0x0c2b, 0x0c2e, 0x0d22, 0x0d26, 0x0d2a, 0x0d2b, 0x0d2e,
    ]),
    (Bdw, "Broadwell GT1", [1, 2, 6, 7], &[0x1602, 0x1606, 0x160a, 0x160b, 0x160d, 0x160e]),
    (Bdw, "Broadwell GT2", [1, 3, 8, 7], &[0x1612, 0x1616, 0x161a, 0x161b, 0x161d, 0x161e]),
    (Bdw, "Broadwell GT3", [2, 3, 8, 7], &[0x1622, 0x1626, 0x162a, 0x162b, 0x162d, 0x162e]),
    (Chv, "Cherry Trail", [1, 2, 6, 7], &[0x22b0, 0x22b1, 0x22b2, 0x22b3]),
    (Skl, "Skylake GT1", [1, 2, 6, 7], &[0x1902, 0x1906, 0x190a, 0x190b, 0x190e]),
    (Skl, "Skylake GT2", [1, 3, 8, 7], &[
        0x1912, 0x1913, 0x1915, 0x1916, 0x1917, 0x191a, 0x191b, 0x191d, 0x191e, 0x1921,
    ]),
    (Skl, "Skylake GT3", [2, 3, 8, 7], &[0x1923, 0x1926, 0x1927, 0x192b, 0x192d]),
    (Skl, "Skylake GT4", [3, 3, 8, 7], &[0x192a, 0x1932, 0x193a, 0x193b, 0x193d]),
    (Skl, "Kaby Lake GT1", [1, 2, 6, 7], &[0x5902, 0x5906, 0x5908, 0x590a, 0x590b, 0x590e]),
    (Skl, "Kaby Lake GT1.5", [1, 3, 6, 7], &[0x5913, 0x5915]),
    (Skl, "Kaby Lake GT2", [1, 3, 8, 7], &[
        0x5912, 0x5916, 0x5917, 0x591a, 0x591b, 0x591c, 0x591d, 0x591e, 0x5921, 0x87c0,
    ]),
    (Skl, "Kaby Lake GT3", [2, 3, 8, 7], &[0x5923, 0x5926, 0x5927]),
    (Skl, "Kaby Lake GT4", [3, 3, 8, 7], &[0x593b]),
    (Skl, "Coffee Lake GT1", [1, 2, 6, 7], &[
        0x3e90, 0x3e93, 0x3e99, 0x3e9c, 0x3ea1, 0x3ea4, 0x9b21, 0x9ba0, 0x9ba2, 0x9ba4, 0x9ba5, 0x9ba8,
        0x9baa, 0x9bab, 0x9bac,
    ]),
    (Skl, "Coffee Lake GT2", [1, 3, 8, 7], &[
        0x3e91, 0x3e92, 0x3e94, 0x3e96, 0x3e98, 0x3e9a, 0x3e9b, 0x3ea0, 0x3ea3, 0x3ea9, 0x87ca, 0x9b41,
        0x9bc0, 0x9bc2, 0x9bc4, 0x9bc5, 0x9bc6, 0x9bc8, 0x9bca, 0x9bcb, 0x9bcc, 0x9be6, 0x9bf6,
    ]),
    (Skl, "Coffee Lake GT3", [2, 3, 8, 7], &[0x3ea2, 0x3ea5, 0x3ea6, 0x3ea7, 0x3ea8]),
    (Bxt, "Broxton 3x6", [1, 3, 6, 6], &[0x0a84, 0x1a84, 0x5a84]),
    (Bxt, "Broxton 2x6", [1, 2, 6, 6], &[0x1a85, 0x5a85]),
    (Bxt, "Gemini Lake 3x6", [1, 3, 6, 6], &[0x3184]),
    (Bxt, "Gemini Lake 2x6", [1, 2, 6, 6], &[0x3185]),
    (Icl, "Ice Lake GT0.5", [1, 1, 8, 7], &[0x8a71]),
    (Icl, "Ice Lake GT1", [1, 4, 8, 7], &[0x8a56, 0x8a58, 0x8a5b, 0x8a5d]),
    (Icl, "Ice Lake GT1.5", [1, 6, 8, 7], &[0x8a54, 0x8a57, 0x8a59, 0x8a5a, 0x8a5c]),
    (Icl, "Ice Lake GT2", [1, 8, 8, 7], &[0x8a50, 0x8a51, 0x8a52, 0x8a53]),
    (Ehl, "Elkhart Lake 2x4", [1, 2, 4, 7], &[0x4541]),
    (Ehl, "Elkhart Lake 2x8", [1, 2, 8, 7], &[0x4555]),
    (Ehl, "Elkhart Lake 4x4", [1, 4, 4, 7], &[0x4551]),
    (Ehl, "Elkhart Lake 4x5", [1, 4, 5, 7], &[0x4557]),
    (Ehl, "Elkhart Lake 4x8", [1, 4, 8, 7], &[0x4500, 0x4571]),
    (Ehl, "Jasper Lake 2x8", [1, 2, 8, 7], &[0x4e55]),
    (Ehl, "Jasper Lake 4x4", [1, 4, 4, 7], &[0x4e51]),
    (Ehl, "Jasper Lake 4x5", [1, 4, 5, 7], &[0x4e57]),
    (Ehl, "Jasper Lake 4x6", [1, 4, 6, 7], &[0x4e61]),
    (Ehl, "Jasper Lake 4x8", [1, 4, 8, 7], &[0x4e71]),
];

/// Later relatives that are accepted by name, each with a typical part.
const RELATIVES: [(&str, u16); 4] = [("kbl", 0x5912), ("cfl", 0x3e92), ("glk", 0x3184), ("jsl", 0x4e71)];

impl Part {
    /// Intel's PCI vendor id.
    pub const VENDOR_ID: u16 = 0x8086;

    /// What the walker can count to.
    pub const MOST_GROUP_THREADS: u32 = 64;

    /// Every supported part.
    pub fn all() -> impl Iterator<Item = Part> {
        PARTS.iter().flat_map(|&(model, name, [slices, subslices_per_slice, eus_per_subslice, threads_per_eu], ids)| {
            ids.iter().map(move |&pci_id| Part {
                pci_id,
                model,
                name,
                slices,
                subslices_per_slice,
                eus_per_subslice,
                threads_per_eu,
                timestamp_hz: model.timestamp_hz(),
                pooled_threads: None,
            })
        })
    }

    pub fn from_pci_id(pci_id: u16) -> Option<Part> {
        Part::all().find(|part| part.pci_id == pci_id)
    }

    /// This part as the kernel counted it. A subslice is taken to have no more EUs than the smallest has.
    pub fn with_counts(mut self, subslices: u32, eus: u32) -> Part {
        if self.model.has_readable_fuses() && subslices != 0 && eus >= subslices {
            self.eus_per_subslice = eus / subslices;
            // Broadwell's thread ids still count the subslices that are fused off.
            if self.model != Bdw {
                self.subslices_per_slice = subslices.div_ceil(self.slices);
            }
        }
        self
    }

    /// This part with the rate of its timestamp as the kernel gives it, which is 0 from a kernel too old to say.
    pub fn with_timestamp_hz(self, hertz: u32) -> Part {
        if hertz == 0 { self } else { Part { timestamp_hz: hertz.into(), ..self } }
    }

    /// This part without the bounds of its subslices, and with room for so many of the largest work-groups at once, as far
    /// as thread ids reach.
    pub fn with_room_for(self, groups: usize) -> Part {
        let wanted = groups.saturating_mul(Part::MOST_GROUP_THREADS as usize).min(THREAD_ID_MASK as usize + 1);
        Part { pooled_threads: Some(self.thread_ids().max(wanted as u32)), ..self }
    }

    pub const fn subslices(&self) -> u32 {
        self.slices * self.subslices_per_slice
    }

    pub const fn eus(&self) -> u32 {
        self.subslices() * self.eus_per_subslice
    }

    /// How many hardware threads can run at once.
    pub fn threads(&self) -> u32 {
        self.pooled_threads.unwrap_or(self.eus() * self.threads_per_eu)
    }

    /// The most threads in one work-group.
    pub fn max_group_threads(&self) -> u32 {
        self.pooled_threads.unwrap_or(self.eus_per_subslice * self.threads_per_eu).min(Part::MOST_GROUP_THREADS)
    }

    /// The power of two that fits the widest threads, up to what OpenCL programs expect at most.
    pub fn max_work_group_size(&self) -> u32 {
        (1 << (self.max_group_threads() * rules::widest_thread(self.generation())).ilog2()).min(1024)
    }

    /// The most registers that `MEDIA_VFE_STATE` may give the CURBE and the dispatcher's own entries.
    /// Sources: Beignet, commit 43138b8d; Ivy Bridge PRM, vol. 2 part 2, p. 53, which also names a limit of 480 without
    /// saying whose it is.
    pub fn max_curbe_registers(&self) -> u32 {
        let has_small_urb = matches!(self.model, Ivb | Byt) && self.subslices() == 1;
        if has_small_urb && self.pooled_threads.is_none() { 992 } else { 2016 }
    }

    pub fn is_gemini_lake(&self) -> bool {
        matches!(self.pci_id, 0x3184 | 0x3185)
    }

    /// One more than the highest id that a thread can get. Scratch is indexed by that id, and ids are sparse.
    /// Source: `init_max_scratch_ids` in Mesa's `intel_device_info.c`.
    pub fn thread_ids(&self) -> u32 {
        self.pooled_threads.unwrap_or(match self.model {
            Hsw => self.subslices() * 16 * 8,
            Bdw => self.subslices() * 8 * 7,
            Chv => 2 * 8 * 7,
            Skl => self.slices * 4 * 8 * 7,
            Bxt => 4 * 6 * 6,
            Icl | Ehl => 8 * 8 * 8,
            Ivb | Byt => self.threads(),
        })
    }

    pub const fn generation(&self) -> Gen {
        self.model.generation()
    }
}

impl Model {
    /// The part that the software GPU plays when only the model is named.
    pub fn default_part(self) -> Part {
        let pci_id = [0x0162, 0x0f31, 0x0412, 0x1616, 0x22b0, 0x1912, 0x5a84, 0x8a52, 0x4571][self as usize];
        Part::from_pci_id(pci_id).expect("every model's default part is in the table")
    }
}

/// A name that is neither a model nor the PCI id of a supported GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "unknown GPU model `{0}`: expected ivb, byt, hsw, bdw, chv, skl, bxt, icl, ehl, kbl, cfl, glk, jsl or a PCI id such as 0x1912"
)]
pub struct UnknownModel(String);

impl FromStr for Part {
    type Err = UnknownModel;

    /// Takes a model's name, `kbl`, `cfl`, `glk`, `jsl`, or a PCI id in hexadecimal.
    fn from_str(text: &str) -> Result<Self, UnknownModel> {
        let name = text.trim().to_ascii_lowercase();
        if let Some(model) = Model::ALL.into_iter().find(|model| model.name() == name) {
            return Ok(model.default_part());
        }
        let relative = RELATIVES.iter().find(|(relative, _)| *relative == name).map(|&(_, pci_id)| pci_id);
        relative
            .or_else(|| u16::from_str_radix(name.strip_prefix("0x").unwrap_or(&name), 16).ok())
            .and_then(Part::from_pci_id)
            .ok_or_else(|| UnknownModel(text.to_owned()))
    }
}

impl FromStr for Model {
    type Err = UnknownModel;

    fn from_str(text: &str) -> Result<Self, UnknownModel> {
        text.parse::<Part>().map(|part| part.model)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_ids_parse() {
        for model in Model::ALL {
            assert_eq!(model.name().parse(), Ok(model));
        }
        for (text, model) in [("KBL", Skl), ("cfl", Skl), ("glk", Bxt), ("0x0A16", Hsw), ("22b1", Chv), ("jsl", Ehl)] {
            assert_eq!(text.parse(), Ok(model), "{text}");
        }
        for text in ["", "tgl", "0x9a49", "0x11912"] {
            assert!(text.parse::<Model>().is_err(), "{text}");
        }
    }

    #[test]
    fn fuses_change_the_group_size_but_not_the_thread_ids() {
        for (model, subslices, eus, group_threads) in
            [(Hsw, 2, 12, 42), (Chv, 2, 16, 56), (Skl, 3, 23, 49), (Bdw, 2, 16, 56)]
        {
            let fused = model.default_part().with_counts(subslices, eus);
            assert_eq!(fused.max_group_threads(), group_threads);
            assert_eq!(fused.thread_ids(), model.default_part().thread_ids());
        }
    }

    #[test]
    fn every_part_has_one_row_and_room_for_512_work_items() {
        for part in Part::all() {
            assert_eq!(Part::from_pci_id(part.pci_id), Some(part));
            assert!(matches!(part.max_work_group_size(), 512 | 1024), "{part:?}");
            assert!(part.thread_ids() >= part.threads(), "{part:?}");
        }
    }
}
