// options: -w -cl-std=CL2.0
#define IS(e, T) _Static_assert(_Generic((e), T: 1, default: 0), #e " is " #T)

global int counter = 3;
int table[4];
int *global into_table = &table[2];
atomic_uint tickets = ATOMIC_VAR_INIT(1);
typedef struct { global int *data; int length; } Slice;

int next(void) { static int calls; return ++calls; }
void add(int *to, const int *from) { *to += *from; }

kernel void spaces(global int *out, local int *scratch, Slice slice, global int *global *indirect) {
    int own = next(), *anywhere = own ? out : (int *)scratch;
    IS(anywhere, generic int *);
    IS(&own, private int *);
    IS(own ? anywhere : out, generic int *);
    IS(to_local(anywhere), local int *);
    add(out, &own);
    add(scratch, into_table);
    add(&counter, slice.data);
    if (anywhere == out && to_global(anywhere) != NULL) *(global int *)anywhere = **indirect;
    __builtin_memcpy(&own, out, sizeof own);
    __builtin_memset(scratch, 0, 8);
    out[1] = atomic_fetch_add_explicit(&tickets, own, memory_order_relaxed, memory_scope_device);
    float whole, part = fract(1.5f, &whole);
    vstore2((int2)(whole, part), 0, anywhere);
}

kernel void in_place(read_write image2d_t image) {
    write_imagef(image, (int2)(0), read_imagef(image, (int2)(1)));
}
