//! OpenCL C to Cruller's IR, and the built-in library.
