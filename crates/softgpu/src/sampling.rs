//! Chooses the work-groups that a profile follows on the interpreter. The others run on the JIT.
//!
//! The groups are cut into stretches as they come. One of each stretch is followed, and stands for all of it. The
//! stretches are as long as it takes to stay within a budget if every group costs as much as the costliest so far.
//! By their mean, a cheap start would spend the budget before the costly groups came.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use cruller_eu::dispatch::Dispatch;
use cruller_eu::interp::Counts;

/// Instructions to interpret in a kernel's first launch. Its nth launch adds an nth of this.
const BUDGET: i64 = 1_000_000;
/// How many groups of a first launch are followed, whatever they cost.
const FEWEST_AT_FIRST: u64 = 8;

/// What a kernel's launches so far have left.
#[derive(Default)]
pub(crate) struct History {
    launches: i64,
    credit: i64,
    latest: Option<Estimate>,
}

struct Estimate {
    groups: u64,
    threads: u32,
    counts: Counts,
}

impl History {
    /// With its budget spent, a kernel's launch is taken to be like its latest, and no group is followed.
    pub fn start(&mut self, dispatch: &Dispatch) -> Sample {
        self.launches += 1;
        self.credit = BUDGET.min(self.credit + BUDGET / self.launches);
        let (groups, fewest) = (dispatch.groups(), if self.launches == 1 { FEWEST_AT_FIRST } else { 1 });
        let sample = Sample { groups, fewest, budget: self.credit, ..Sample::default() };
        match self.latest.as_ref().filter(|latest| self.credit <= 0 && latest.threads == dispatch.threads()) {
            Some(latest) => {
                Sample { planned: groups, counts: latest.counts.scaled(groups as f64 / latest.groups as f64), ..sample }
            }
            None => sample,
        }
    }

    pub fn finish(&mut self, dispatch: &Dispatch, sample: Sample) {
        self.credit -= sample.spent;
        if sample.followed > 0 {
            self.latest = Some(Estimate { groups: sample.groups, threads: dispatch.threads(), counts: sample.counts });
        }
    }
}

/// Of one launch.
#[derive(Default)]
pub(crate) struct Sample {
    groups: u64,
    fewest: u64,
    budget: i64,
    spent: i64,
    /// The most that one group has spent.
    costliest: u64,
    /// Where the stretches so far end.
    planned: u64,
    /// The groups that are yet to be followed, and how many each stands for.
    chosen: BTreeMap<u64, u64>,
    pub followed: u64,
    /// Estimated, for all the groups.
    pub counts: Counts,
}

impl Sample {
    /// Takes the first of some groups that is to be followed, with its weight.
    pub fn next_in(&mut self, groups: Range<u64>) -> Option<(u64, u64)> {
        while self.planned < groups.end && self.chosen.range(groups.clone()).next().is_none() {
            let length = self.stretch();
            // A fixed place in each stretch could fall in the same column of every row.
            let mut hasher = DefaultHasher::new();
            self.planned.hash(&mut hasher);
            self.chosen.insert(self.planned + hasher.finish() % length, length);
            self.planned += length;
        }
        self.chosen.extract_if(groups, |_, _| true).next()
    }

    fn stretch(&self) -> u64 {
        let Some(affordable) = ((self.budget - self.spent).max(0) as u64).checked_div(self.costliest) else { return 1 };
        let left = self.groups - self.planned;
        (left / affordable.max(1)).clamp(1, self.groups.div_ceil(self.fewest))
    }

    pub fn add(&mut self, counts: &Counts, weight: u64) {
        self.followed += 1;
        self.costliest = self.costliest.max(counts.instructions);
        self.spent += counts.instructions as i64;
        self.counts += counts.scaled(weight as f64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cheap_start_leaves_budget_for_costly_groups_after_it() {
        const GROUPS: u64 = 4096;
        let cost = |group: u64| if (1500..2500).contains(&group) { 10_000 } else { 200 };
        let mut sample = Sample { groups: GROUPS, fewest: 1, budget: BUDGET, ..Sample::default() };
        let mut start = 0;
        while let Some((group, weight)) = sample.next_in(start..GROUPS) {
            let counts = Counts { instructions: cost(group), ..Counts::default() };
            sample.add(&counts, weight);
            start = group + 1;
        }
        let exact: u64 = (0..GROUPS).map(cost).sum();
        assert!(sample.counts.instructions.abs_diff(exact) < exact / 20, "{} for {exact}", sample.counts.instructions);
        assert!(sample.spent <= BUDGET);
    }
}
