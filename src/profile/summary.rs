//! Adds up a kernel's launches, by instruction and by source line. The field names are those of the JSON.

use std::collections::BTreeMap;

use cruller_debug::{Cost, Listing, Memory, SourceFile, Timed, Traffic};
use serde::Serialize;

use crate::text::{counted, grouped};

/// The sums for some instructions.
#[derive(Clone, Default)]
struct Sum {
    cycles: f64,
    runs: u64,
    lanes: u64,
    traffic: BTreeMap<Memory, Traffic>,
}

impl Sum {
    fn add(&mut self, cost: &Cost) {
        self.cycles += cost.cycles;
        self.runs += cost.runs;
        self.lanes += cost.lanes;
        if let Some((memory, more)) = cost.traffic {
            let traffic = self.traffic.entry(memory).or_default();
            (traffic.read, traffic.written) = (traffic.read + more.read, traffic.written + more.written);
        }
    }

    fn usage(self, simd_width: u32) -> Usage {
        let occupancy = self.lanes as f64 / (self.runs * u64::from(simd_width)).max(1) as f64;
        Usage { instructions: self.runs, occupancy, traffic: self.traffic }
    }
}

/// A kernel's launches so far.
pub struct Totals {
    listing: Listing,
    launches: u64,
    work_items: u64,
    threads: u64,
    groups: u64,
    followed_groups: u64,
    cycles: u64,
    busy: BTreeMap<String, f64>,
    whole: Sum,
    by_line: BTreeMap<Option<(u16, u32)>, Sum>,
    by_instruction: Vec<Sum>,
}

#[derive(Serialize)]
pub struct Kernel {
    pub name: String,
    pub model: String,
    pub simd_width: u32,
    pub launches: u64,
    pub work_items: u64,
    pub threads: u64,
    pub groups: u64,
    /// If these are fewer, the figures are estimated from a sample.
    pub followed_groups: u64,
    pub cycles: u64,
    pub spill_bytes: u32,
    pub private_bytes: u32,
    pub utilisation: BTreeMap<String, f64>,
    #[serde(flatten)]
    pub usage: Usage,
    /// In the order of the source.
    pub lines: Vec<Line>,
    pub assembly: Vec<Instruction>,
    #[serde(skip)]
    pub files: Vec<SourceFile>,
}

#[derive(Serialize)]
pub struct Usage {
    /// Executed, by threads.
    pub instructions: u64,
    /// The share of their lanes that were active.
    pub occupancy: f64,
    pub traffic: BTreeMap<Memory, Traffic>,
}

/// The instructions of no line have an entry too.
#[derive(Serialize)]
pub struct Line {
    #[serde(skip)]
    pub source: Option<(u16, u32)>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub text: Option<String>,
    pub cycles: f64,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Serialize)]
pub struct Instruction {
    #[serde(skip)]
    pub source: Option<(u16, u32)>,
    pub offset: u32,
    pub label: Option<String>,
    pub text: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub cycles: f64,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Totals {
    pub fn new(listing: Listing) -> Totals {
        Totals {
            by_instruction: vec![Sum::default(); listing.instructions.len()],
            by_line: listing.instructions.iter().map(|listed| (listed.source, Sum::default())).collect(),
            listing,
            launches: 0,
            work_items: 0,
            threads: 0,
            groups: 0,
            followed_groups: 0,
            cycles: 0,
            busy: BTreeMap::new(),
            whole: Sum::default(),
        }
    }

    pub fn add(&mut self, launch: &Timed) {
        self.launches += 1;
        self.work_items += launch.work_items;
        self.threads += launch.threads;
        self.groups += launch.groups;
        self.followed_groups += launch.followed_groups;
        self.cycles += launch.cycles;
        launch.busy.iter().for_each(|(unit, busy)| *self.busy.entry(unit.clone()).or_default() += busy);
        let instructions = &self.listing.instructions;
        for cost in &launch.costs {
            let Ok(index) = instructions.binary_search_by_key(&cost.offset, |listed| listed.offset) else { continue };
            self.whole.add(cost);
            self.by_instruction[index].add(cost);
            self.by_line.entry(instructions[index].source).or_default().add(cost);
        }
    }

    pub fn summarise(self) -> Kernel {
        let Listing { kernel, model, simd_width, spill_bytes, private_bytes, files, instructions, .. } = self.listing;
        let file_of = |source: Option<(u16, u32)>| files.get(usize::from(source?.0));
        let place = |source| (file_of(source).map(|file| file.name.clone()), source.map(|(_, line)| line));
        let lines = self.by_line.into_iter().map(|(source, sum)| {
            let (file, line) = place(source);
            let text = file_of(source).zip(line).and_then(|(file, line)| {
                let index = file.lines.binary_search_by_key(&line, |(number, _)| *number).ok()?;
                Some(file.lines[index].1.clone())
            });
            Line { source, file, line, text, cycles: sum.cycles, usage: sum.usage(simd_width) }
        });
        let assembly = instructions.into_iter().zip(self.by_instruction).map(|(listed, sum)| {
            let (source, (file, line)) = (listed.source, place(listed.source));
            let text = listed.text.split_whitespace().collect::<Vec<_>>().join(" ");
            let (offset, label) = (listed.offset, listed.label);
            Instruction { source, offset, label, text, file, line, cycles: sum.cycles, usage: sum.usage(simd_width) }
        });
        Kernel {
            name: kernel,
            launches: self.launches,
            work_items: self.work_items,
            threads: self.threads,
            groups: self.groups,
            followed_groups: self.followed_groups,
            cycles: self.cycles,
            utilisation: self.busy.into_iter().map(|(unit, busy)| (unit, busy / self.cycles.max(1) as f64)).collect(),
            usage: self.whole.usage(simd_width),
            lines: lines.collect(),
            assembly: assembly.collect(),
            model,
            simd_width,
            spill_bytes,
            private_bytes,
            files,
        }
    }
}

pub const NO_LINE: &str = "(prologue, epilogue and library subroutines)";

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}

impl Kernel {
    pub fn share(&self, cycles: f64) -> f64 {
        cycles / self.cycles.max(1) as f64
    }

    pub fn extent(&self) -> String {
        let launches = counted(self.launches, "launch", "launches");
        let (items, instructions) = (counted(self.work_items, "work-item", "work-items"), self.usage.instructions);
        let extent = format!("{launches}, {items}, {} instructions executed", grouped(instructions));
        if self.followed_groups == self.groups {
            return extent;
        }
        format!(
            "{extent}; estimated from a sample of {} of {} groups",
            grouped(self.followed_groups),
            grouped(self.groups)
        )
    }

    pub fn spills(&self) -> String {
        if self.spill_bytes == 0 { "none".into() } else { format!("{} a thread", size(self.spill_bytes.into())) }
    }

    /// The units that were used, the busiest first.
    pub fn busy_units(&self) -> Vec<(&str, f64)> {
        let used = self.utilisation.iter().filter(|&(_, &share)| share > 0.0);
        let mut units: Vec<_> = used.map(|(unit, &share)| (unit.as_str(), share)).collect();
        units.sort_by(|a, b| b.1.total_cmp(&a.1));
        units
    }
}

impl Usage {
    /// To and from every memory.
    pub fn bytes(&self) -> u64 {
        self.traffic.values().map(|traffic| traffic.read + traffic.written).sum()
    }
}
