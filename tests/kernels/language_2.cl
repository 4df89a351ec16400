//! options -cl-std=CL3.0
//! needs __opencl_c_generic_address_space
global int base = 100;
int steps[3] = {1, 2, 3};
int *global last_step = &steps[2];
atomic_int visits = ATOMIC_VAR_INIT(10);

typedef struct { int *at; int scale; } View;

int scaled(View view) { return *view.at * view.scale; }
int space_of(int *pointer) { return to_global(pointer) ? 1 : to_local(pointer) ? 2 : to_private(pointer) ? 3 : 0; }
int next_ticket(void) { static int tickets = 7; return tickets++; }

//! run anywhere global=16 local=16
//!   out int[16] i % 4 == 0 ? 201 : i % 4 == 1 ? 20 * i + 2 : i % 4 == 2 ? 3 - 20 * i : 0
kernel void anywhere(global int *out) {
    local int shared[16];
    int i = get_local_id(0), own = -10 * i;
    shared[i] = 10 * i;
    int *choices[] = {&base, shared + i, &own, NULL}, *chosen = choices[i % 4];
    out[i] = (chosen ? scaled((View){chosen, 2}) : 0) + space_of(chosen);
}

//! run variables global=1
//!   out int[5] 7, 8, 10, 13, 6
kernel void variables(global int *out) {
    out[0] = next_ticket();
    out[1] = next_ticket();
    out[2] = atomic_fetch_add(&visits, *last_step);
    out[3] = atomic_load(&visits);
    *last_step *= 2;
    out[4] = steps[out[0] - 5];
}

// The only pointer into local or private memory that is not traced goes through an integer.
//! run through_integers global=4 local=4
//!   out int[4] 11 * i
kernel void through_integers(global int *out) {
    local int shared[4];
    int i = get_local_id(0), own = i;
    shared[i] = 10 * i;
    volatile uintptr_t kept[] = {(uintptr_t)(int *)&own, (uintptr_t)(shared + i)};
    out[i] = *(int *)kept[0] + *(int *)kept[1];
}
