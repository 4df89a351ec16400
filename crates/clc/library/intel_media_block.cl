// cl_intel_media_block_io. Element `i` of a region, counted row by row, is component `i / lanes` of lane `i % lanes`.

@ T,X: uchar,uc ushort,us uint,ui; A: read_only read_write; needs cl_intel_media_block_io
$T __media_read_$X($A image2d_t image, int2 start, int width, uint index) {
    return __read_bytes(image, start.x + (int)(index % width) * ($bitsT / 8), start.y + (int)(index / width), $bitsT / 8);
}

// A row is whole words, so the lanes that share a word are neighbours. The first of them writes it.
@ T,X: uchar,uc ushort,us uint,ui; A: read_only write_only read_write; needs cl_intel_media_block_io
void __media_write_$X($A image2d_t image, int2 start, int2 size, uint index, $T value) {
    uint apart = 32 / $bitsT, word = value;
    for (uint i = 1; i < apart; i++)
        word |= __shuffle((uint)value, __lane() + i) << $bitsT * i;
    int row = index / size.x;
    __write_word(image, start.x + (int)(index % size.x) * ($bitsT / 8), row < size.y ? start.y + row : -1, word, apart);
}

@ T,X: uchar,uc ushort,us uint,ui; N: ~ 2 4 8 16; A: read_only read_write; needs cl_intel_media_block_io
$T$N intel_sub_group_media_block_read_$X$N(int2 start, int width, int height, $A image2d_t image) {
    int2 at = __block_at(start);
    return ($T$N)($each(, __media_read_$X(image, at, width, __lane() + $index * __lanes())));
}

@ T,X: uchar,uc ushort,us uint,ui; N: ~ 2 4 8 16; A: read_only write_only read_write; needs cl_intel_media_block_io
void intel_sub_group_media_block_write_$X$N(int2 start, int width, int height, $T$N data, $A image2d_t image) {
    int2 at = __block_at(start);
    $each(; __media_write_$X(image, at, (int2)(width, height), __lane() + $index * __lanes(), data$lane));
}
