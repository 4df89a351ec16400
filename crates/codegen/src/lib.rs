//! Cruller's IR to Gen machine code.
