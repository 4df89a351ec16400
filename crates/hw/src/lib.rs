//! Facts about Intel Gen7 to Gen9 GPUs, as tables.
