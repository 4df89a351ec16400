// Compares each function with a loop over the bits. Every work-item has another field, empty and whole ones included.
#define FIELDS(T, U, I, BITS) {                                                         \
    T base = noise, insert = noise >> 3;                                                \
    uint count = me % 5 ? me % (BITS + 1) : BITS, offset = me * 7 % (BITS - count + 1); \
    U inserted = 0, field = 0, extended = 0, reversed = 0;                              \
    for (uint bit = 0; bit < BITS; bit++) {                                             \
        inserted |= (U)((bit - offset < count ? insert >> (bit - offset) : base >> bit) & 1) << bit; \
        field |= (U)(bit < count ? base >> (offset + bit) & 1 : 0) << bit;              \
        extended |= (U)(count ? base >> (offset + min(bit, count - 1)) & 1 : 0) << bit; \
        reversed |= (U)(base >> (BITS - 1 - bit) & 1) << bit;                           \
    }                                                                                   \
    CHECK(bitfield_insert(base, insert, offset, count) == (T)inserted);                 \
    CHECK(bitfield_extract_unsigned(base, offset, count) == field);                     \
    CHECK(bitfield_extract_signed((T##2)(0, base), offset, count).y == (I)extended);    \
    CHECK(bit_reverse(base) == (T)reversed);                                            \
}

KERNEL {
    uint me = get_global_linear_id();
    ulong noise = (me + 1) * 0x9e3779b97f4a7c15ul;
    FIELDS(char, uchar, char, 8)
    FIELDS(ushort, ushort, short, 16)
    FIELDS(int, uint, int, 32)
    FIELDS(ulong, ulong, long, 64)

    // The bytes are 2, 3, 255 or -1, and 128 or -128.
    uint packed = 0x80ff0302 + (me >> 16);
    CHECK(dot(as_uchar4(packed), as_uchar4(packed)) == 13 + 255 * 255 + 128 * 128);
    CHECK(dot_4x8packed_ss_int(packed, packed) == 14 + 128 * 128);
    CHECK(dot_4x8packed_us_int(packed, 0xff000001) == 2 - 128 && dot_4x8packed_su_int(packed, 0xff000001) == 2 - 128 * 255);
    CHECK(dot_acc_sat_4x8packed_uu_uint(packed, 1, UINT_MAX - me) == (me < 2 ? UINT_MAX : UINT_MAX - me + 2));
    CHECK(dot_acc_sat(as_char4(packed), (uchar4)(1), INT_MIN + 100) == INT_MIN);
}
