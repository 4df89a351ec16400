// Relational functions and shuffles. The operators already give 1 for a scalar and -1 for a lane.

@ T: floats; N: widths; F,O: equal,== notequal,!= greater,> greaterequal,>= less,< lessequal,<=
$truthT$N is$F($T$N x, $T$N y) { return x $O y; }

@ T: floats; N: widths
$truthT$N islessgreater($T$N x, $T$N y) { return (x < y) | (x > y); }
$truthT$N isordered($T$N x, $T$N y) { return (x == x) & (y == y); }
$truthT$N isunordered($T$N x, $T$N y) { return (x != x) | (y != y); }
$truthT$N isnan($T$N x) { return x != x; }
$truthT$N isinf($T$N x) { return fabs(x) == ($T)INFINITY; }
$truthT$N isfinite($T$N x) { return fabs(x) < ($T)INFINITY; }
$truthT$N isnormal($T$N x) { return isfinite(x) & (fabs(x) >= as_$T(($uT)(($uT)1 << $fractionT))); }
$truthT$N signbit($T$N x) { return as_$iT$N(x) < ($iT)0; }

@ T: signed; N: widths
int any($T$N x) { return ($each(| x$lane)) < 0; }
int all($T$N x) { return ($each(& x$lane)) < 0; }

@ T: ints; lanes
$T bitselect($T a, $T b, $T c) { return a ^ ((a ^ b) & c); }

@ T: floats; lanes
$T bitselect($T a, $T b, $T c) { return as_$T(bitselect(as_$uT(a), as_$uT(b), as_$uT(c))); }

@ T: numbers; N: widths
$T$N select($T$N a, $T$N b, $iT$N c) { return c ? b : a; }
$T$N select($T$N a, $T$N b, $uT$N c) { return as_$iT$N(c) ? b : a; }

// A tree of selects, of which a constant index leaves nothing.
@ T: numbers
$T __pick($T2 x, uint index) { return index & 1 ? x.y : x.x; }

@ T: numbers; N: 4 8 16
$T __pick($T$N x, uint index) { return __pick(index & $N / 2 ? x.hi : x.lo, index); }

@ T: numbers; N: 2 4 8 16; M: 2 4 8 16
$T$N shuffle($T$M x, $uT$N mask) { return ($T$N)($each(, __pick(x, (uint)mask$lane))); }

$T$N shuffle2($T$M x, $T$M y, $uT$N mask) {
    return (mask & ($uT)$M) != ($uT)0 ? shuffle(y, mask) : shuffle(x, mask);
}
