// The functions that give a second result through a pointer, from their scalar forms on private memory.

@ T: floats; N: widths; A: writable; F: fract modf sincos
$T$N $F($T$N x, $A $T$N *second) {
    $T$N first, seconds;
    $T one;
    $each(; first$lane = __$F(x$lane, &one); seconds$lane = one);
    *second = seconds;
    return first;
}

@ T: floats; N: widths; A: writable; F: frexp lgamma_r
$T$N $F($T$N x, $A int$N *second) {
    $T$N first;
    int$N seconds;
    int one;
    $each(; first$lane = __$F(($wideT)x$lane, &one); seconds$lane = one);
    *second = seconds;
    return first;
}

@ T: floats; N: widths; A: writable
$T$N remquo($T$N x, $T$N y, $A int$N *quotient) {
    $T$N rest;
    int$N quotients;
    int one;
    $each(; rest$lane = __remquo(($wideT)x$lane, ($wideT)y$lane, &one); quotients$lane = one);
    *quotient = quotients;
    return rest;
}
