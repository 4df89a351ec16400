// Written by derive.sollya.

@

// Relative error below 2^-22.
float __exp_polynomial(float x) {
    float p = 0x1.6cb262p-10f;
    p = fma(p, x, 0x1.121072p-7f);
    p = fma(p, x, 0x1.555568p-5f);
    p = fma(p, x, 0x1.5554d8p-3f);
    p = fma(p, x, 0x1p-1f);
    return p;
}

// Relative error below 2^-51.
double __exp_polynomial(double x) {
    double x2 = x * x;
    double even = 0x1.2894c41bbf252p-22;
    even = fma(even, x2, 0x1.a019b651c1eb2p-16);
    even = fma(even, x2, 0x1.6c16c1793f556p-10);
    even = fma(even, x2, 0x1.5555555553b9dp-5);
    even = fma(even, x2, 0x1.0000000000001p-1);
    double odd = 0x1.aea9dfdb21d04p-26;
    odd = fma(odd, x2, 0x1.71de5cfd0c6fp-19);
    odd = fma(odd, x2, 0x1.a01a018a637f9p-13);
    odd = fma(odd, x2, 0x1.1111111114a43p-7);
    odd = fma(odd, x2, 0x1.555555555554cp-3);
    return fma(odd, x, even);
}

// Relative error below 2^-24.
float __sinh_polynomial(float x) {
    float p = 0x1.720e84p-19f;
    p = fma(p, x, 0x1.a036dap-13f);
    p = fma(p, x, 0x1.1110c4p-7f);
    p = fma(p, x, 0x1.555556p-3f);
    return p;
}

// Relative error below 2^-54.
double __sinh_polynomial(double x) {
    double p = 0x1.b2502d89eb0bbp-41;
    p = fma(p, x, 0x1.612265e4b979p-33);
    p = fma(p, x, 0x1.ae6452c7cecbep-26);
    p = fma(p, x, 0x1.71de3a5f0db9dp-19);
    p = fma(p, x, 0x1.a01a01a00b33ep-13);
    p = fma(p, x, 0x1.111111111119ap-7);
    p = fma(p, x, 0x1.5555555555555p-3);
    return p;
}

// Relative error below 2^-23.
float __log_polynomial(float x) {
    float p = -0x1.3e6d66p-4f;
    p = fma(p, x, 0x1.05f278p-3f);
    p = fma(p, x, -0x1.0cbfeap-3f);
    p = fma(p, x, 0x1.22b4b6p-3f);
    p = fma(p, x, -0x1.547f42p-3f);
    p = fma(p, x, 0x1.99a262p-3f);
    p = fma(p, x, -0x1.00023p-2f);
    p = fma(p, x, 0x1.55555p-2f);
    p = fma(p, x, -0x1.fffffep-2f);
    return p;
}

// Relative error below 2^-55.
double __log_polynomial(double x) {
    double x2 = x * x, x4 = x2 * x2;
    double a = -0x1.97a50ea4a6292p-6;
    a = fma(a, x4, -0x1.b5969971edf2fp-5);
    a = fma(a, x4, -0x1.24899235590a1p-4);
    a = fma(a, x4, -0x1.9999999cda407p-4);
    a = fma(a, x4, -0x1.555555555cbap-3);
    double b = 0x1.b910edbc632c5p-5;
    b = fma(b, x4, 0x1.115922d427048p-4);
    b = fma(b, x4, 0x1.745d46565b9bep-4);
    b = fma(b, x4, 0x1.249249262f2d3p-3);
    b = fma(b, x4, 0x1.555555555555dp-2);
    double c = -0x1.fd0c8d05c226fp-5;
    c = fma(c, x4, -0x1.00c106b22dc81p-4);
    c = fma(c, x4, -0x1.55558351fa253p-4);
    c = fma(c, x4, -0x1.fffffffbc71bp-4);
    c = fma(c, x4, -0x1.fffffffffff95p-3);
    double d = 0x1.d45fa00096503p-5;
    d = fma(d, x4, 0x1.dd74a94efb25bp-5);
    d = fma(d, x4, 0x1.3b0ee7d2e3a23p-4);
    d = fma(d, x4, 0x1.c71c70bb38603p-4);
    d = fma(d, x4, 0x1.9999999997524p-3);
    return fma(fma(fma(a, x, d), x2, fma(c, x, b)), x, -0x1p-1);
}

// Relative error below 2^-21.
float __atanh_polynomial(float x) {
    float p = 0x1.d817d8p-3f;
    p = fma(p, x, 0x1.2479f4p-2f);
    p = fma(p, x, 0x1.9999a4p-2f);
    return p;
}

// Relative error below 2^-53.
double __atanh_polynomial(double x) {
    double x2 = x * x;
    double even = 0x1.e0180cb296582p-4;
    even = fma(even, x2, 0x1.3b13a9b632cc9p-3);
    even = fma(even, x2, 0x1.c71c71c74c622p-3);
    even = fma(even, x2, 0x1.999999999999ap-2);
    double odd = 0x1.dab5c0414dc2ap-4;
    odd = fma(odd, x2, 0x1.111556c9150ep-3);
    odd = fma(odd, x2, 0x1.745d173d08af3p-3);
    odd = fma(odd, x2, 0x1.24924924922fep-2);
    return fma(odd, x, even);
}

// Relative error below 2^-22.
float __sin_polynomial(float x) {
    float p = -0x1.9a9c42p-13f;
    p = fma(p, x, 0x1.110bcp-7f);
    p = fma(p, x, -0x1.555552p-3f);
    return p;
}

// Relative error below 2^-52.
double __sin_polynomial(double x) {
    double p = 0x1.5df23c3b85f47p-33;
    p = fma(p, x, -0x1.ae5fc039e9f79p-26);
    p = fma(p, x, 0x1.71de37467309dp-19);
    p = fma(p, x, -0x1.a01a019e3aca2p-13);
    p = fma(p, x, 0x1.1111111110a14p-7);
    p = fma(p, x, -0x1.5555555555554p-3);
    return p;
}

// Relative error below 2^-24.
float __cos_polynomial(float x) {
    float p = 0x1.9bb496p-16f;
    p = fma(p, x, -0x1.6c128p-10f);
    p = fma(p, x, 0x1.555554p-5f);
    return p;
}

// Relative error below 2^-54.
double __cos_polynomial(double x) {
    double p = -0x1.9064fcb6c1c7ap-37;
    p = fma(p, x, 0x1.1eeb43da1893fp-29);
    p = fma(p, x, -0x1.27e4f9f029aaep-22);
    p = fma(p, x, 0x1.a01a019f2a8ccp-16);
    p = fma(p, x, -0x1.6c16c16c16899p-10);
    p = fma(p, x, 0x1.5555555555555p-5);
    return p;
}

// Relative error below 2^-24.
float __atan_polynomial(float x) {
    float p = -0x1.3b6c6ap-9f;
    p = fma(p, x, 0x1.bd14p-7f);
    p = fma(p, x, -0x1.26cceep-5f);
    p = fma(p, x, 0x1.005ebp-4f);
    p = fma(p, x, -0x1.62baf8p-4f);
    p = fma(p, x, 0x1.c3f7fep-4f);
    p = fma(p, x, -0x1.246ce4p-3f);
    p = fma(p, x, 0x1.999832p-3f);
    p = fma(p, x, -0x1.555554p-2f);
    return p;
}

// Relative error below 2^-54.
double __atan_polynomial(double x) {
    double x2 = x * x, x4 = x2 * x2;
    double a = -0x1.8a1ab3a858121p-17;
    a = fma(a, x4, -0x1.acd7a7f94d5a4p-8);
    a = fma(a, x4, -0x1.142b2ce7874b5p-5);
    a = fma(a, x4, -0x1.aefeffa2a059ap-5);
    a = fma(a, x4, -0x1.745d16e4bbaddp-4);
    double b = 0x1.55d5dd52bade5p-9;
    b = fma(b, x4, 0x1.c2cad4aa811d3p-6);
    b = fma(b, x4, 0x1.8543df3e5c36ap-5);
    b = fma(b, x4, 0x1.3b13aa3c5fbeep-4);
    b = fma(b, x4, 0x1.999999999987dp-3);
    double c = -0x1.87a8b829caa1bp-11;
    c = fma(c, x4, -0x1.4a9f5a6b835bep-6);
    c = fma(c, x4, -0x1.60d8685c9c58ap-5);
    c = fma(c, x4, -0x1.1110b93cf7829p-4);
    c = fma(c, x4, -0x1.249249248a2dfp-3);
    double d = 0x1.1d0b7a1f78bb4p-13;
    d = fma(d, x4, 0x1.a05a430ecf81ap-7);
    d = fma(d, x4, 0x1.3d12a94dfad0ep-5);
    d = fma(d, x4, 0x1.e1dbb410a5d69p-5);
    d = fma(d, x4, 0x1.c71c71c3cae8bp-4);
    return fma(fma(fma(a, x, d), x2, fma(c, x, b)), x, -0x1.5555555555555p-2);
}

// Relative error below 2^-21.
float __asin_polynomial(float x) {
    float p = 0x1.3926d2p-5f;
    p = fma(p, x, 0x1.b1e3acp-6f);
    p = fma(p, x, 0x1.70bf2ap-5f);
    p = fma(p, x, 0x1.332688p-4f);
    p = fma(p, x, 0x1.55555ep-3f);
    return p;
}

// Relative error below 2^-52.
double __asin_polynomial(double x) {
    double x2 = x * x;
    double even = 0x1.da67306158cedp-6;
    even = fma(even, x2, 0x1.205df60f44093p-6);
    even = fma(even, x2, 0x1.52df0d2dbd8c6p-7);
    even = fma(even, x2, 0x1.c9d1cecf4e3b2p-7);
    even = fma(even, x2, 0x1.6e8bb2fe232fp-6);
    even = fma(even, x2, 0x1.6db6db6e4397cp-5);
    even = fma(even, x2, 0x1.5555555555556p-3);
    double odd = -0x1.f07d859b1366dp-7;
    odd = fma(odd, x2, 0x1.60a47d404f231p-8);
    odd = fma(odd, x2, 0x1.780cd7f8ffa92p-7);
    odd = fma(odd, x2, 0x1.1c4d1bf9d1d26p-6);
    odd = fma(odd, x2, 0x1.f1c71c14da09bp-6);
    odd = fma(odd, x2, 0x1.3333333332dcdp-4);
    return fma(odd, x, even);
}

// Relative error below 2^-24.
float __erf_polynomial(float x) {
    float p = 0x1.03a052p-14f;
    p = fma(p, x, -0x1.874dbp-11f);
    p = fma(p, x, 0x1.4f7c3cp-8f);
    p = fma(p, x, -0x1.b7480ep-6f);
    p = fma(p, x, 0x1.ce1fcep-4f);
    p = fma(p, x, -0x1.8126d2p-2f);
    p = fma(p, x, 0x1.20dd74p0f);
    return p;
}

// Relative error below 2^-56.
double __erf_polynomial(double x) {
    double x2 = x * x;
    double even = 0x1.d6e3ddfe74c4ep-27;
    even = fma(even, x2, 0x1.b97e44280c6a3p-20);
    even = fma(even, x2, 0x1.f9a2b7553177p-14);
    even = fma(even, x2, 0x1.565bccf7e2856p-8);
    even = fma(even, x2, 0x1.ce2f21a0408d1p-4);
    even = fma(even, x2, 0x1.20dd750429b6dp0);
    double odd = -0x1.ab15c51c36932p-31;
    odd = fma(odd, x2, -0x1.5bfe76383e803p-23);
    odd = fma(odd, x2, -0x1.f4ca204c77158p-17);
    odd = fma(odd, x2, -0x1.c02db0149d904p-11);
    odd = fma(odd, x2, -0x1.b82ce311ee09bp-6);
    odd = fma(odd, x2, -0x1.812746b0379b2p-2);
    return fma(odd, x, even);
}

// Relative error below 2^-22.
float __erfc_polynomial(float x) {
    float p = 0x1.8f81e2p-14f;
    p = fma(p, x, 0x1.9672a6p-9f);
    p = fma(p, x, -0x1.a51bbp-10f);
    p = fma(p, x, -0x1.b920cp-6f);
    p = fma(p, x, 0x1.e9f15ep-4f);
    p = fma(p, x, -0x1.3de66cp-2f);
    p = fma(p, x, 0x1.2e3176p-1f);
    p = fma(p, x, -0x1.c44c5ep-1f);
    p = fma(p, x, 0x1.12f22p0f);
    return p;
}

// Relative error below 2^-53.
double __erfc_polynomial(double x) {
    double x2 = x * x, x4 = x2 * x2;
    double a = -0x1.fd39c1fcd9706p-30;
    a = fma(a, x4, -0x1.b164c2a6f54b7p-22);
    a = fma(a, x4, -0x1.2512de6bcd33cp-16);
    a = fma(a, x4, -0x1.1f78ddcb4dedp-11);
    a = fma(a, x4, 0x1.e995f11b2141cp-4);
    double b = -0x1.c453a0f9b2591p-29;
    b = fma(b, x4, -0x1.d1f6252695fbcp-23);
    b = fma(b, x4, -0x1.3e44fdfb36876p-18);
    b = fma(b, x4, -0x1.2238dd6c72c54p-12);
    b = fma(b, x4, -0x1.b78993d587167p-6);
    b = fma(b, x4, -0x1.c44c471baa36ap-1);
    double c = 0x1.7c507473027f6p-25;
    c = fma(c, x4, 0x1.72a15a14f8442p-19);
    c = fma(c, x4, 0x1.c3249d9fd4659p-14);
    c = fma(c, x4, -0x1.3dd3e73f11874p-10);
    c = fma(c, x4, 0x1.2e326945de23cp-1);
    double d = 0x1.46b0243dd449cp-25;
    d = fma(d, x4, 0x1.089d452410998p-20);
    d = fma(d, x4, 0x1.fdf5c5153aac5p-16);
    d = fma(d, x4, 0x1.8dae39a2f4006p-9);
    d = fma(d, x4, -0x1.3deb21415e67ep-2);
    return fma(fma(fma(a, x, d), x2, fma(c, x, b)), x, 0x1.12f21ddd9f5e2p0);
}

// Relative error below 2^-24.
float __reciprocal_gamma_polynomial(float x) {
    float p = 0x1.17c004p-13f;
    p = fma(p, x, -0x1.a1e7acp-12f);
    p = fma(p, x, -0x1.9c57e8p-11f);
    p = fma(p, x, 0x1.07e784p-7f);
    p = fma(p, x, -0x1.2147bcp-6f);
    p = fma(p, x, -0x1.926e56p-6f);
    p = fma(p, x, 0x1.875c3ap-3f);
    p = fma(p, x, -0x1.dd5fb6p-3f);
    p = fma(p, x, -0x1.b0ee6ep-2f);
    p = fma(p, x, 0x1p0f);
    return p;
}

// Relative error below 2^-55.
double __reciprocal_gamma_polynomial(double x) {
    double p = 0x1.ea2740c612c78p-37;
    p = fma(p, x, 0x1.3cc86f110cadp-34);
    p = fma(p, x, -0x1.5ecdaec5f4557p-30);
    p = fma(p, x, 0x1.b212a1513e8b2p-28);
    p = fma(p, x, -0x1.5c5d59895a19fp-33);
    p = fma(p, x, -0x1.b95987b2f1f21p-23);
    p = fma(p, x, 0x1.674d2e0b9d5acp-20);
    p = fma(p, x, -0x1.5b7c2cbc49f7dp-19);
    p = fma(p, x, -0x1.265ee611574d5p-16);
    p = fma(p, x, 0x1.315653cb00673p-13);
    p = fma(p, x, -0x1.7a5da9e1c5728p-12);
    p = fma(p, x, -0x1.a5b3508eb6d73p-11);
    p = fma(p, x, 0x1.06e8179e5526fp-7);
    p = fma(p, x, -0x1.211985118dae4p-6);
    p = fma(p, x, -0x1.92449b66f1b4fp-6);
    p = fma(p, x, 0x1.875ac578227dp-3);
    p = fma(p, x, -0x1.dd603fb6ac12cp-3);
    p = fma(p, x, -0x1.b0ee6072093d4p-2);
    p = fma(p, x, 0x1p0);
    return p;
}

// Relative error below 2^-25.
float __lgamma_polynomial(float x) {
    float p = 0x1.ca8454p-15f;
    p = fma(p, x, -0x1.e2a808p-13f);
    p = fma(p, x, 0x1.1bd07ap-11f);
    p = fma(p, x, -0x1.39ec06p-10f);
    p = fma(p, x, 0x1.79dc3ep-9f);
    p = fma(p, x, -0x1.e3f746p-8f);
    p = fma(p, x, 0x1.5135c8p-6f);
    p = fma(p, x, -0x1.13dff4p-4f);
    p = fma(p, x, 0x1.4a34cap-2f);
    p = fma(p, x, 0x1.b0ee6p-2f);
    return p;
}

// Relative error below 2^-55.
double __lgamma_polynomial(double x) {
    double p = -0x1.2d004f0ff9cbap-28;
    p = fma(p, x, 0x1.077d86bd08e8cp-25);
    p = fma(p, x, -0x1.b47344befdbf5p-24);
    p = fma(p, x, 0x1.ef98928b95ff8p-23);
    p = fma(p, x, -0x1.f064497fba9cbp-22);
    p = fma(p, x, 0x1.fea58c63ea462p-21);
    p = fma(p, x, -0x1.10a19459e8eacp-19);
    p = fma(p, x, 0x1.2583e543edd97p-18);
    p = fma(p, x, -0x1.3cceaecc0d436p-17);
    p = fma(p, x, 0x1.5810cffcae9dap-16);
    p = fma(p, x, -0x1.78ddb837caa9p-15);
    p = fma(p, x, 0x1.a1278a3c6ff9fp-14);
    p = fma(p, x, -0x1.d3fd4fb2bb6c1p-13);
    p = fma(p, x, 0x1.0b36b00470064p-11);
    p = fma(p, x, -0x1.38ac5c273f0a6p-10);
    p = fma(p, x, 0x1.7add6eac0dcdbp-9);
    p = fma(p, x, -0x1.e404fc2198648p-8);
    p = fma(p, x, 0x1.51322ac7d98bp-6);
    p = fma(p, x, -0x1.13e001a5575d7p-4);
    p = fma(p, x, 0x1.4a34cc4a60fa4p-2);
    p = fma(p, x, 0x1.b0ee6072093cep-2);
    return p;
}

// Relative error below 2^-22.
float __stirling_polynomial(float x) {
    float p = -0x1.70711cp-12f;
    p = fma(p, x, 0x1.8f8c98p-11f);
    p = fma(p, x, -0x1.6be59ap-9f);
    p = fma(p, x, 0x1.555552p-4f);
    return p;
}

// Relative error below 2^-54.
double __stirling_polynomial(double x) {
    double p = 0x1.f72f55cf457abp5;
    p = fma(p, x, -0x1.174a4cff4138p7);
    p = fma(p, x, 0x1.1ec9dc982b24ap7);
    p = fma(p, x, -0x1.6ad49ec5fa7f4p6);
    p = fma(p, x, 0x1.3e8e1ca94a3abp5);
    p = fma(p, x, -0x1.a089365eb2cbp3);
    p = fma(p, x, 0x1.accc43f243ccap1);
    p = fma(p, x, -0x1.70d6e520d53f9p-1);
    p = fma(p, x, 0x1.1f2fe538b167bp-3);
    p = fma(p, x, -0x1.c5303ac08c78bp-6);
    p = fma(p, x, 0x1.9f8576fc70d4ep-8);
    p = fma(p, x, -0x1.f62c8ff30e09dp-10);
    p = fma(p, x, 0x1.b94d38f0c5df4p-11);
    p = fma(p, x, -0x1.3813736cfc424p-11);
    p = fma(p, x, 0x1.a01a0189b959dp-11);
    p = fma(p, x, -0x1.6c16c16c12d81p-9);
    p = fma(p, x, 0x1.5555555555555p-4);
    return p;
}
