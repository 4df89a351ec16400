//! A virtual i915 device for LD_PRELOAD: libcruller_vi915.so.
