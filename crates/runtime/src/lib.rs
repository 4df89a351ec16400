//! OpenCL's objects and rules, over a device trait.
