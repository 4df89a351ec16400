static bool near(float x, float y) { return fabs(x - y) <= 4 * FLT_EPSILON * fabs(y); }

KERNEL {
    // Zero, at run time.
    float o = scratch[0];
    uint me = get_local_linear_id();

    CHECK(dot((float4)(1, 2, 3, 4) + o, (float4)(5, 6, 7, 8)) == 70);
    CHECK(all(cross((float4)(1, 2, 3, 9) + o, (float4)(4, 5, 6, 9)) == (float4)(-3, 6, -3, 0)));
    CHECK(near(length((float2)(3e30f, 4e30f) + o), 5e30f));
    CHECK(near(length((float3)(2e-30f, 3e-30f, 6e-30f) + o), 7e-30f));
    CHECK(near(distance((float2)(1, 1), (float2)(4, 5) + o), 5) && near(fast_length((float2)(3, 4) + o), 5));
    CHECK(near(normalize((float2)(3e-30f, 4e-30f) + o).y, 0.8f) && all(normalize((float3)(o)) == 0));
    CHECK(all(normalize((float2)(-INFINITY, 5) + o) == (float2)(-1, 0)) && all(isnan(normalize((float2)(NAN, o)))));
    CHECK(all(mix((float2)(2, 4), (float2)(6, 0), 0.25f + o) == 3) && smoothstep(1.0f, 3.0f, 2 + o) == 0.5f);
    CHECK(all(step(2 + o, (float3)(1, 2, 3)) == (float3)(0, 1, 1)));
    CHECK(all(clamp((int3)(-5, 1, 9), (int)o, 2) == (int3)(0, 1, 2)));

    float4 odd = (float4)(NAN, -INFINITY, -0.0f, 1) - o;
    CHECK(all(isnan(odd) == (int4)(-1, 0, 0, 0)) && all(isinf(odd) == (int4)(0, -1, 0, 0)) && isnan(odd.x) == 1);
    CHECK(all(isnormal(odd) == (int4)(0, 0, 0, -1)) && all(signbit(odd.yzw) == (int3)(-1, -1, 0)));
    CHECK(all(islessgreater(odd, (float4)(0)) == (int4)(0, -1, 0, -1)) && isnan(nan((uint)o)));
    CHECK(all(select((short2)(1), (short2)(2), (ushort2)(0x8000, 0x7fff) + (ushort)o) == (short2)(2, 1)));
    CHECK(any((char3)(1, -1, 0) + (char)o) && !all((char3)(1, -1, 0) + (char)o));
    CHECK(as_int(nextafter(1 + o, 2.0f)) == as_int(1.0f) + 1 && as_int(nextafter(-1 + o, 2.0f)) == as_int(-1.0f) - 1);
    CHECK(as_uint(nextafter(o, -1.0f)) == 0x80000001 && nextafter(INFINITY, o) == FLT_MAX && isnan(nextafter(o, NAN)));
    CHECK(fract(o - 1e-20f, &(float){0}) < 1);
    CHECK(upsample((short)(o - 2), (ushort)0x8001) == (int)0xfffe8001 && mad24(-3, (int)me, 7) == 7 - 3 * (int)me);

    uint8 tens = (uint8)(0, 10, 20, 30, 40, 50, 60, 70);
    CHECK(all(shuffle(tens, (uint2)(me, 3)) == (uint2)(me % 8 * 10, 30)));
    CHECK(shuffle2(tens, tens + 80, (uint4)(me)).w == me % 16 * 10);

    int3 exponents;
    CHECK(all(frexp((float3)(1, 6, 0) + o, &exponents) == (float3)(0.5f, 0.75f, 0)));
    CHECK(all(exponents == (int3)(1, 3, 0)));

    ushort bits[8] = {0};
    vstore3((ushort3)(0x3c00, 0xc000, 0x0001), 1, bits + me % 2);
    CHECK(all(vload_half3(1, (private half *)bits + me % 2) == (float3)(1, -2, 0x1p-24f)) && !bits[6 + me % 2]);
    global half *halves = (global half *)(scratch + 4 + 4 * get_global_linear_id());
    vstore_half(7.0f, 7, halves);
    vstorea_half3((float3)(1, 2, 3), 1, halves);
    CHECK(all(vloada_half4(1, halves) == (float4)(1, 2, 3, 7)) && vloada_half3(1, halves).z == 3);
}
