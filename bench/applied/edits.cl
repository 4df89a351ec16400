// The edit distance from each word to one query.
__kernel void edits(__global int *out, __global const char *words, __constant char *query, int length) {
    __global const char *word = words + get_global_id(0) * length;
    int row[33];
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 1; i <= length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int above = row[j];
            row[j] = min(min(above, row[j - 1]) + 1, diagonal + (word[i - 1] != query[j - 1]));
            diagonal = above;
        }
    }
    out[get_global_id(0)] = row[length];
}
