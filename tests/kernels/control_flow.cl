//! run collatz global=12 offset=1
//!   out int[12] 0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14, 9
kernel void collatz(global int *out) {
    int steps = 0;
    for (uint n = get_global_id(0); n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    out[get_global_id(0) - 1] = steps;
}

//! run exits global=50
//!   out int[50] i % 7 == 0 ? -1 : (i < 20 ? (i + 1) / 2 : 10) * ((i < 20 ? (i + 1) / 2 : 10) - 1)
kernel void exits(global int *out) {
    int i = get_global_id(0), sum = 0;
    if (i % 7 == 0) {
        out[i] = -1;
        return;
    }
    for (int k = 0; k < 20; k++) {
        if (k >= i) break;
        if (k & 1) continue;
        sum += k;
    }
    out[i] = sum;
}

//! run cases global=20
//!   out int[20] i % 5 == 0 ? 11 : i % 5 == 1 ? 10 : i % 5 == 3 ? 100 : 1000
kernel void cases(global int *out) {
    int i = get_global_id(0), x = 0;
    switch (i % 5) {
    case 0: x += 1;
    case 1: x += 10; break;
    case 3: x += 100; break;
    default: x += 1000;
    }
    out[i] = x;
}

// A loop with two entries.
//! run irreducible global=20
//!   out int[20] 11 * (i + 1) - i % 2
kernel void irreducible(global int *out) {
    int i = get_global_id(0), x = 0, turns = 0;
    if (i & 1) goto second;
first:
    x += 1;
second:
    x += 10;
    if (turns++ < i) goto first;
    out[i] = x;
}
