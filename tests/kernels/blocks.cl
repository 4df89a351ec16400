//! options -cl-std=CL2.0
//! needs __opencl_c_device_enqueue
constant int base = 7;
int (^constant from_base)(int) = ^(int x) { return base + x; };
typedef struct { int low, high; } Pair;
typedef Pair (^Split)(int);

// A block keeps the values that its variables had where it was written, through blocks within it too.
//! run captures global=4
//!   out int[4] 7 + 100 * i + 3 * i + 5 + 20
kernel void captures(global int *out) {
    int i = get_global_id(0), scale = 3;
    const int count = 2;
    Split split = ^Pair(int x) {
        int parts[count] = {^{ return scale * i; }(), x};
        return (Pair){parts[0], parts[1]};
    };
    scale = 100;
    int (^sum)(void) = ^{ return scale * i + split(5).low + split(5).high; };
    scale = 0;
    out[i] = from_base(sum());
    ^{ out[i] += 20; }();
}
