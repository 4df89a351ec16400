== mad rounds once
set r2:f -1 0x3f800001 0x3f7ffffe
mad (8|M0) r20.0<1>:f r2.0<0;0>:f r2.1<0;0>:f r2.2<0>:f
want r20:f 0xa8800000

== lrp weighs its second source by its first | ivb byt hsw bdw chv skl bxt
set r2:f 0.25 8 4
lrp (8|M0) r20.0<1>:f r2.0<0;0>:f r2.1<0;0>:f r2.2<0>:f
want r20:f 5

== rounding to whole numbers
set r2:f 2.5 -2.5 -0.25 3.75
rnde (4|M0) r20.0<1>:f r2.0<4;4,1>:f
rndd (4|M0) r21.0<1>:f r2.0<4;4,1>:f
rndu (4|M0) r22.0<1>:f r2.0<4;4,1>:f
rndz (4|M0) r23.0<1>:f r2.0<4;4,1>:f
frc (4|M0) r24.0<1>:f r2.0<4;4,1>:f
want r20:f 2 -2 -0 4
want r21:f 2 -3 -1 3
want r22:f 3 -2 -0 4
want r23:f 2 -2 -0 3
want r24:f 0.5 0.5 0.75 0.75

== conversion to an integer truncates and saturates
set r2:f -1.9 3e9 -3e9 nan
mov (4|M0) r20.0<1>:d r2.0<4;4,1>:f
mov (4|M0) r21.0<1>:ud r2.0<4;4,1>:f
mov (4|M0) r22.0<2>:w r2.0<4;4,1>:f
mov (4|M0) (sat)r23.0<1>:f r2.0<4;4,1>:f
want r20:d -1 2147483647 -2147483648 0
want r21:ud 0 3000000000 0 0
want r22:w -1 0 32767 0 -32768 0 0 0
want r23:f 0 1 0 0

== minimum and maximum pass over a NaN, and only `ne` holds of one
set r2:f nan 1 1 nan
set r3:f 2 nan 2 nan
sel (4|M0) (lt)f0.0 r20.0<1>:f r2.0<4;4,1>:f r3.0<4;4,1>:f
sel (4|M0) (ge)f0.0 r21.0<1>:f r2.0<4;4,1>:f r3.0<4;4,1>:f
cmp (4|M0) (le)f0.0 r22.0<1>:f r2.0<4;4,1>:f r3.0<4;4,1>:f
cmp (4|M0) (ne)f0.0 r23.0<1>:f r2.0<4;4,1>:f r2.0<4;4,1>:f
want r20:f 2 1 1 nan
want r21:f 2 1 2 nan
want r22:d 0 0 -1 0
want r23:d -1 0 0 -1

== cr0 chooses the rounding: up, down, then towards zero
set r2:d 16777217 -16777217
set r3:f 1 -1
(W) xor (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x10:uw {Switch}
mov (2|M0) r20.0<1>:f r2.0<2;2,1>:d
add (2|M0) r21.0<1>:f r3.0<2;2,1>:f 1e-30:f
(W) xor (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x30:uw {Switch}
mov (2|M0) r22.0<1>:f r2.0<2;2,1>:d
add (2|M0) r23.0<1>:f r3.0<2;2,1>:f 1.0:f
(W) xor (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x10:uw {Switch}
mov (2|M0) r24.0<1>:f r2.0<2;2,1>:d
want r20:f 16777218 -16777216
want r21:f 0x3f800001 0xbf7fffff
want r22:f 16777216 -16777218
want r23:f 2 -0
want r24:f 16777216 -16777216

== arithmetic flushes denormals until cr0 keeps them, and a move never does | bdw chv skl bxt
set r2:f 0x00000004 0x80800000
mov (2|M0) r20.0<1>:f r2.0<2;2,1>:f
mul (2|M0) r21.0<1>:f r2.0<2;2,1>:f 0.5:f
(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x80:uw {Switch}
mul (2|M0) r22.0<1>:f r2.0<2;2,1>:f 0.5:f
want r20:ud 4 0x80800000
want r21:f 0 -0
want r22:ud 2 0x80400000

== Gen7 always flushes floats | ivb byt hsw
set r2:f 0x00000004
(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x80:uw {Switch}
mul (1|M0) r20.0<1>:f r2.0<0;1,0>:f 2.0:f
want r20:f 0

== Gen7 converts halves by instructions of their own | ivb byt hsw
set r2:f 1 65520 6e-8 -0.1
f32to16 (8|M0) r20.0<2>:w r2.0<8;8,1>:f
f16to32 (8|M0) r21.0<1>:f r20.0<16;8,2>:w
want r20:uw 0x3c00 _ 0x7c00 _ 1 _ 0xae66
want r21:f 1 inf 0x33800000 -0.0999755859375

== halves | bdw chv skl bxt
set r2:hf 0x3c00 0x7bff 0x6800
add (4|M0) r20.0<1>:hf r2.0<4;4,1>:hf 1.0:hf
mov (4|M0) r21.0<1>:f r20.0<4;4,1>:hf
want r21:f 2 65504 2048

== csel tests its third source | bdw chv skl bxt
set r2:f -1 0 nan
set r3:f 5 6
csel (8|M0) (lt)f0.0 r20.0<1>:f r3.0<0;0>:f r3.1<0;0>:f r2.0<1>:f
want r20:f 5 6 6

== extended math
set r2:f 4 0.25 0 -1
math.inv (4|M0) r20.0<1>:f r2.0<4;4,1>:f
math.sqt (4|M0) r21.0<1>:f r2.0<4;4,1>:f
math.rsqt (4|M0) r22.0<1>:f r2.0<4;4,1>:f
math.log (4|M0) r23.0<1>:f r2.0<4;4,1>:f
math.exp (4|M0) r24.0<1>:f r2.0<4;4,1>:f
math.cos (4|M0) r25.0<1>:f r2.0<4;4,1>:f
math.pow (4|M0) r26.0<1>:f r2.0<4;4,1>:f r21.0<4;4,1>:f
want r20:f 0.25 4 inf -1
want r21:f 2 0.5 0 nan
want r22:f 0.5 2 inf nan
want r23:f 2 -2 -inf nan
want r24:f 16 _ 1 0.5
want r25:f _ _ 1
want r26:f 16 0.5

== the divide macro rounds correctly, though its reciprocal is out of range | bdw chv skl bxt
set r2:df 1 1e-310 1 1
set r3:df 3 3e-320 0 1.9999999999999998
set r5:df 1 1 1 1
(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0xC0:uw {Switch}
math.invm (4|M0) (eo)f0.1 r20.mme0:df r2.nomme:df r3.nomme:df
(~f0.1) madm (4|M0) r10.mme1:df r4.nomme:df r2.nomme:df r20.mme0:df
(~f0.1) madm (4|M0) r11.mme2:df r5.nomme:df -r3.nomme:df r20.mme0:df
(~f0.1) madm (4|M0) r12.mme3:df r2.nomme:df -r3.nomme:df r10.mme1:df
(~f0.1) madm (4|M0) r13.mme4:df r20.mme0:df r11.mme2:df r20.mme0:df
(~f0.1) madm (4|M0) r14.mme5:df r5.nomme:df -r3.nomme:df r13.mme4:df
(~f0.1) madm (4|M0) r20.mme6:df r20.mme0:df r11.mme2:df r13.mme4:df
(~f0.1) madm (4|M0) r10.mme7:df r10.mme1:df r12.mme3:df r13.mme4:df
(~f0.1) madm (4|M0) r13.mme0:df r13.mme4:df r20.mme6:df r14.mme5:df
(~f0.1) madm (4|M0) r12.mme1:df r2.nomme:df -r3.nomme:df r10.mme7:df
(~f0.1) madm (4|M0) r20.nomme:df r10.mme7:df r12.mme1:df r13.mme0:df
want r20:df 0.3333333333333333 3333370443.1375165 inf 0.5000000000000001
