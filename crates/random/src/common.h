// What every random kernel may use. It reads the same as OpenCL C and as GNU C.
#define GROUP 24
#define SLOTS 8
#define ITEM ((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0))
#define ITEMS ((uint)(get_local_size(0) * get_local_size(1) * get_local_size(2)))

typedef struct { uchar a; int b; short c[3]; ulong d; float e; } Record;
typedef union { ulong whole[2]; uint words[4]; ushort halves[8]; uchar bytes[16]; } Overlay;
typedef struct __attribute__((packed)) { uchar tag; uint word; ulong wide; } Packed;
typedef struct { uchar b[8]; short h[8]; uint w[8]; ulong q[4]; } Small;
typedef struct { uchar b[64]; short h[64]; uint w[128]; ulong q[32]; } Large;

// Keeps a float finite, far from the denormals, and free of a negative zero.
#define TAME(T, x) (fmin(fmax((T)(x), (T)-1e6f), (T)1e6f) + 1024.0f - 1024.0f)
#define MIX(hash, x) (hash) = ((hash) << 7 | (hash) >> 57) ^ (ulong)(x)
