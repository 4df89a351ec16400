// cruller build v2-source.cl -cl-fast-relaxed-math -o v2-source.bin
constant int table[] = {9, 2, 3};
constant int *constant entries[] = {table, table + 2};

typedef struct { float values[400]; int count; } Row;

__attribute__((noinline)) static int count_of(global int *x) { return x[1]; }

kernel void k(global int *x) {
    Row row = {0};
    row.values[*x] = sin(x[2] / (float)x[3]) * x[4] + x[5];
    int2 masks = vload2(0, x) < 3;
    if (x + x[6] < x + 8)
        row.count++;
    int never = 0;
    if (never)
        printf("%d", *entries[*x]);
    barrier(CLK_GLOBAL_MEM_FENCE);
    *x = table[*x] + row.values[count_of(x)] + masks.y + (x[7] > 0);
}
