// The `native_` functions, which are the hardware's, and the `half_` functions, which may be 8192 units off.

@ lanes; P: native half
float $P_rsqrt(float x) = rsqrt;
float $P_sqrt(float x) = sqrt;
float $P_exp2(float x) = exp2;
float $P_exp(float x) { return native_exp2(x * M_LOG2E_F); }

@ lanes; T: float; P: native half
float $P_exp10(float x) { return native_exp2(x * ${LOG2_10}); }

@ lanes; T: float
float native_log2(float x) = log2;
float native_sin(float x) = sin;
float native_cos(float x) = cos;
float native_powr(float x, float y) = pow;
float native_log(float x) { return native_log2(x) * ${LN2}; }
float native_log10(float x) { return native_log2(x) * ${LOG10_2}; }
float native_recip(float x) = rcp;
float half_recip(float x) { return half_divide(1.0f, x); }
float native_tan(float x) { return native_sin(x) * native_recip(native_cos(x)); }
float native_divide(float x, float y) { return x * native_recip(y); }
float half_divide(float x, float y) = fdiv;
float half_powr(float x, float y) { return powr(x, y); }

// The hardware bounds only the absolute error of these, which is too little near their zeros.
@ lanes; F: log log2 log10 sin cos tan
float half_$F(float x) { return $F(x); }
