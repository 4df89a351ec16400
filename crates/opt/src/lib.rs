//! Cruller's optimisation and lowering passes.
