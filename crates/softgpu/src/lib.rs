//! An Intel Gen GPU in software.
