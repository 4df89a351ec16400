//! SPIR-V to Cruller's IR.
