// options: -Werror -DN=0
// Nothing here is worth a warning.
#include <opencl-c-base.h>

enum Kind { SMALL, LARGE, HUGE = LARGE };
constant int table[2] = {1, 2};

__attribute__((noreturn)) void hang(void) { for (;;) {} }
__attribute__((nomerge, no_builtin, minsize)) static int hinted(__attribute__((noescape)) int *p) { return *p; }

int covered(enum Kind kind) {
    switch (kind) {
    case SMALL: return 1;
    case LARGE: return 2;
    }
}

int never_falls_off(int x) {
    if (x == 1) return 1;
    if (x == 2) hang();
    else __builtin_unreachable();
}

int loops(int x) {
    do {
        if (x++ > 9) return x;
    } while (1);
}

kernel void k(global int *out) {
    int x = N ? 8 / N : 3;
    char c = N > 0 ? 1000 : 1;
    if (N) x = table[N - 1] + 8 % N;
    if (!N) x++; else x = table[5];
    for (int i = 0; N != 0; i++) x /= N;
    x += N && 8 / N;
    x += x > 1 && N && 8 / N;
    x += sizeof(table[7]);
    switch (N) {
    case 1: x = 1 / N;
    case 0: break;
    }
    N && hinted(&x);
    int rounded = 3 * 0.5f;
    *out = covered(x) + never_falls_off(x) + loops(x) + c + rounded;
    return;
    *out = 1 / N;
}

#pragma clang diagnostic ignored "-Wparentheses"
kernel void silenced(global int *out) {
    if (out[0] = out[1]) out[2] = 0;
}
