== sums wrap, or saturate when asked
set r2:d 2147483647 -2147483648 5 -5
set r3:d 1 -1 -7 7
add (4|M0) r20.0<1>:d r2.0<4;4,1>:d r3.0<4;4,1>:d
add (4|M0) (sat)r21.0<1>:d r2.0<4;4,1>:d r3.0<4;4,1>:d
add (4|M0) (sat)r22.0<4>:ub r2.0<4;4,1>:d -r3.0<4;4,1>:d
avg (4|M0) r23.0<1>:d r2.0<4;4,1>:d (abs)r3.0<4;4,1>:d
want r20:d -2147483648 2147483647 -2 2
want r21:d 2147483647 -2147483648 -2 2
want r22:ud 255 0 12 0
want r23:d 1073741824 -1073741823 6 1

== shift counts keep five bits
set r2:d -8 -8 1 -8
set r3:d 1 33 31 32
shl (4|M0) r20.0<1>:d r2.0<4;4,1>:d r3.0<4;4,1>:d
asr (4|M0) r21.0<1>:d r2.0<4;4,1>:d r3.0<4;4,1>:d
shr (4|M0) r22.0<1>:ud r2.0<4;4,1>:ud r3.0<4;4,1>:ud
want r20:d -16 -16 0x80000000 -8
want r21:d -4 -4 0 -8
want r22:ud 0x7ffffffc 0x7ffffffc 0 0xfffffff8

== qwords shift by six bits, and hold a whole product | bdw skl
set r2:q 1 -1
set r3:d 33 -3
shl (2|M0) r20.0<1>:q r2.0<2;2,1>:q 97:w
mul (2|M0) r21.0<1>:q r3.0<2;2,1>:d 2000000000:d
want r20:q 0x200000000 0xfffffffe00000000
want r21:q 66000000000 -6000000000

== mul reads one word of its second source | ivb byt hsw
set r2:d 3 0x10002
mul (1|M0) r20.0<1>:d r2.0<0;1,0>:d r2.1<0;1,0>:d
want r20:d 6

== mach finishes the product that mul began | ivb byt hsw bdw skl
set r2:d -2 0x12345678
set r3:d 0x40000001 0x7fedcba9
mul (8|M0) acc0.0<1>:d r2.0<8;8,1>:d r3.0<16;8,2>:uw
mach (8|M0) r20.0<1>:d r2.0<8;8,1>:d r3.0<8;8,1>:d {AccWrEn}
mov (8|M0) r21.0<1>:d acc0.0<8;8,1>:d
want r20:d -1 0x918dfd5
want r21:d 0x7ffffffe 0x1a363d38

== mach alone
set r2:d 3
mach (8|M0) r20.0<1>:d r2.0<0;1,0>:d r2.0<0;1,0>:d {AccWrEn}
fault mach without its mul

== mach in a second quarter | ivb byt
mul (8|M8) acc0.0<1>:d r2.0<8;8,1>:d r3.0<16;8,2>:uw
mach (8|M8) r20.0<1>:d r2.0<8;8,1>:d r3.0<8;8,1>:d {AccWrEn}
fault uses acc1

== carries and borrows go to the accumulator
set r2:ud 0xffffffff 1
addc (8|M0) r20.0<1>:ud r2.0<8;8,1>:ud 2:ud {AccWrEn}
mov (8|M0) r21.0<1>:ud acc0.0<8;8,1>:ud
subb (8|M0) r22.0<1>:ud r2.0<8;8,1>:ud 2:ud {AccWrEn}
mov (8|M0) r23.0<1>:ud acc0.0<8;8,1>:ud
want r20:ud 1 3
want r21:ud 1 0
want r22:ud 0xfffffffd 0xffffffff
want r23:ud 0 1

== bit searches and counts
set r2:ud 0 1 0xffff0000 0xffffffff
lzd (4|M0) r20.0<1>:ud r2.0<4;4,1>:ud
fbh (4|M0) r21.0<1>:ud r2.0<4;4,1>:ud
fbh (4|M0) r22.0<1>:ud r2.0<4;4,1>:d
fbl (4|M0) r23.0<1>:ud r2.0<4;4,1>:ud
cbit (4|M0) r24.0<1>:ud r2.0<4;4,1>:ud
bfrev (4|M0) r25.0<1>:ud r2.0<4;4,1>:ud
want r20:d 32 31 0 0
want r21:d -1 31 0 0
want r22:d -1 31 16 -1
want r23:d -1 0 16 0
want r24:d 0 1 16 32
want r25:ud 0 0x80000000 0xffff 0xffffffff

== bit fields
set r2:d 4 0 8
set r3:d 8 3 28
set r4:ud 0x87654f21 0x87654f21 0x87654f21
bfe (8|M0) r20.0<1>:ud r2.0<2;1>:ud r3.0<2;1>:ud r4.0<1>:ud
bfe (8|M0) r21.0<1>:d r2.0<2;1>:d r3.0<2;1>:d r4.0<1>:d
bfi1 (8|M0) r22.0<1>:ud r2.0<8;8,1>:ud r3.0<8;8,1>:ud
bfi2 (8|M0) r23.0<1>:ud r22.0<2;1>:ud r2.0<2;1>:ud r4.0<1>:ud
want r20:d 15 0 8
want r21:d -1 0 -8
want r22:ud 0xf00 0 0xf0000000
want r23:ud 0x87654421 0x87654f21 0x87654f21

== the modifier of a logic operation inverts | bdw chv skl bxt
set r2:d 12
and (1|M0) r20.0<1>:d ~r2.0<0;1,0>:d 15:d
want r20:d 3

== division truncates, and never traps
set r2:d -7 7 -2147483648 5
set r3:d 2 -2 -1 0
math.iqot (4|M0) r20.0<1>:d r2.0<4;4,1>:d r3.0<4;4,1>:d
math.irem (4|M0) r21.0<1>:d r2.0<4;4,1>:d r3.0<4;4,1>:d
want r20:d -3 -3 -2147483648 2147483647
want r21:d -1 1 0

== a comparison takes each source at its value, and writes only its lanes of the flag
set r2:d -1 1 2 3
(W) mov (1|M0) f0.0<1>:uw 0xff00:uw
cmp (4|M0) (lt)f0.0 r20.0<1>:d r2.0<4;4,1>:d 2:ud
(W) mov (1|M0) r21.0<1>:uw f0.0<0;1,0>:uw
(f0.0) sel (4|M0) r22.0<1>:d r2.0<4;4,1>:d 9:d
add (4|M0) (eq)f0.0 null<1>:d r2.0<4;4,1>:d -3:d
(W) mov (1|M0) r21.1<1>:uw f0.0<0;1,0>:uw
want r20:d -1 -1 0 0
want r21:uw 0xff03 0xff08
want r22:d -1 1 9 9
