//! Cruller's SSA form.
