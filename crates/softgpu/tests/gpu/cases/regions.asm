== regions and vector immediates
set r2:w 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
mov (8|M0) r20.0<1>:w r2.1<4;2,1>:w
mov (8|M0) r21.0<2>:w r2.2<1;4,0>:w
mov (8|M0) r22.0<1>:w 0xF8765432:v
mov (4|M0) r23.0<1>:f 0xC0403000:vf
want r20:w 1 2 5 6 9 10 13 14
want r21:w 2 0 2 0 2 0 2 0 3 0 3 0
want r22:w 2 3 4 5 6 7 -8 -1
want r23:f 0 1 2 -2

== a dword destination takes every second element of a vector
add (4|M0) r20.0<1>:ud r2.0<0;1,0>:uw 0x0C080400:uv
want r20:ud 0 4 8 12

== sources are read before the destination is written
set r20:d 1 2 3 4 5 6 7 8
mov (4|M0) r20.1<1>:d r20.0<4;4,1>:d
want r20:d 1 1 2 3 4 6

== Align16 swizzles and masks | ivb byt hsw bdw chv skl bxt
set r2:f 1 2 3 4 5 6 7 8
mov (8|M0) r20.0<1>.xw:f r2.0<4;4,1>.wzyx:f {Align16}
want r20:f 4 0 0 1 8 0 0 5

== the dispatch mask holds lanes back, from the instruction's first channel on
mask 1000000110
mov (8|M0) r20.0<1>:d 1:d
mov (8|M8) r21.0<1>:d 1:d
(W) mov (8|M0) r22.0<1>:d 1:d
(W) mov (1|M0) r23.0<1>:ud sr0.2<0;1,0>:ud
want r20:d 0 1 1 0
want r21:d 0 1 0 0
want r22:d 1 1 1 1
want r23:ud 0x206

== any and all read the flags of disabled lanes too
mask 1
(W) mov (1|M0) f1.0<1>:uw 0x0080:uw
(f1.0.any8h) mov (8|M0) r20.0<1>:d 1:d
(~f1.0.all8h) mov (8|M0) r21.0<1>:d 1:d
(f1.0.any4h) mov (8|M0) r22.0<1>:d 1:d
want r20:d 1 0
want r21:d 1 0
want r22:d 0 0

== each lane has an address in a0
set r2:uw 124 96 100 100 96 96 96 96
set r3:d 10 11 12 13 14 15 16 17
(W) mov (8|M0) a0.0<1>:uw r2.0<8;8,1>:uw
mov (8|M0) r20.0<1>:d r[a0.0,0]<1,0>:d
(W) mov (1|M0) a0.0<1>:uw 672:uw
mov (2|M0) r[a0.0,4]<1>:d r3.0<2;2,1>:d
want r20:d 17 10 11 11
want r21:d 0 10 11 0

== smov moves the lanes that its immediate names | bdw chv skl bxt
set r3:f 1.5 2.5
set r20:f 0 0 0 0 0 0 0 0
(W) mov (2|M0) a0.0<1>:uw 640:uw
smov (8|M0) r[a0.0]<1>:f r3.0<0;1,0>:f 0x1:uw
smov (8|M0) r[a0.1]<1>:f r3.1<0;1,0>:f 0x6:uw
want r20:f 1.5 2.5 2.5 0 0 0 0 0

== an indirect offset loses its carry | ivb byt hsw
set r3:d 10 0 0 0 0 0 0 0 20
(W) mov (1|M0) a0.0<1>:uw 124:uw
mov (1|M0) r20.0<1>:d r[a0.0,4]<0;1,0>:d
want r20:d 10

== an indirect offset carries | bdw chv skl bxt
set r3:d 10 0 0 0 0 0 0 0 20
(W) mov (1|M0) a0.0<1>:uw 124:uw
mov (1|M0) r20.0<1>:d r[a0.0,4]<0;1,0>:d
want r20:d 20

== an indirect write beyond the registers
(W) mov (1|M0) a0.0<1>:uw 4092:uw
mov (2|M0) r[a0.0,0]<1>:d 0:d
fault outside its register file
