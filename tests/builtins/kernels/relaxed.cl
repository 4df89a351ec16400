static bool near(float x, float y) { return fabs(x - y) <= 0x1p-11f * fmax(fabs(y), 1.0f); }

KERNEL {
    float two = 2 + scratch[0];
    CHECK(near(exp(two), 7.389056f) && near(exp2(two + 0.5f), 5.656854f) && near(exp10(two), 100));
    CHECK(near(log(two), 0.6931472f) && near(log2(3 * two), 2.584963f) && near(log10(two), 0.30103f));
    CHECK(near(sin(two), 0.9092974f) && near(cos(two), -0.4161468f) && near(tan(two), -2.18504f));
    CHECK(near(pow(-two, 3.0f), -8) && near(pown(two, -2), 0.25f) && near(rootn(-4 * two, 3), -2));
    CHECK(near(mix(two, 10.0f, 0.25f), 4) && near(length((float2)(3, 2 * two)), 5) && near(asinh(two), 1.443635f));
    CHECK(near(native_powr(two, 1.5f), 2.828427f) && near(native_divide(3.0f, two), 1.5f));
}
