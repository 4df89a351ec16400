== nearest texels, the border, and a tiny negative coordinate
set r3:f 0.999 3.5 4 -0.5 -1e-7 1
set r4:f 0 1.5 0 0 1 2
send (8|M0) r20:f r2 @sample.0
want r20:f 0 7 9 9 4 9
want r21:f 0 0 0
want r23:f 1 1

== a format without alpha has an opaque border | ivb byt hsw skl bxt
set r3:f 4
set r4:f 0
send (8|M0) r20:f r2 @sample.0
want r23:f 1

== Gen8 takes the alpha of R32_FLOAT from the border colour | bdw chv
set r3:f 4
set r4:f 0
send (8|M0) r20:f r2 @sample.0
want r23:f 0

== linear weights come in 256ths
set r3:f 1 1.25 0.503 -7 9
set r4:f 0.5 1 0.5 0.75 9
send (8|M0) r20:f r2 @sample.1
want r20:f 0.5 2.75 0 1 7

== normalised coordinates wrap and mirror
set r3:f 1.1 -0.1 2.3
send (8|M0) r20:f r2 @sample.2
send (8|M0) r24:f r2 @sample.3
want r20:f 0 3 1
want r24:f 3 0 1

== ld and resinfo
set r2:d 3 4 -1
send (8|M0) r20:f r2 @ld
send (8|M0) r24:f r3 @resinfo
want r20:f 3 0 0
want r24:d 4
want r25:d 2

== Gen7 has no border for integers | ivb byt
set r3:f -1
send (8|M0) r20:f r2 @sample_integers
fault no border colour

== typed reads and atomics obey the header's mask and the image's edge
set r2:ud 0 0 0 0 0 0 0 0xb
set r3:ud 1 4 0 3
set r4:ud 2 0 0 15
set r5:ud 10 10 10 10
send (8|M0) r21:ud r2 @typed_add
send (8|M0) r20:ud r2 @read.typed
want r20:ud 119 0 0 173
want r21:ud 109 0 0 163
want m0:ud 100 101 102 103 104

== a typed write converts
set r2:ud 0 0 0 0 0 0 0 3
set r3:ud 1 4
set r5:f 1
set r6:f 0.5
set r7:f -3
set r8:f 0.2
send (8|M0) null:ud r2 @write.typed
want m0:ud 100 0x330080ff 102 103 104

== a typed read cannot convert
send (8|M0) r20:ud r2 @read.typed_unorm
fault has no typed Read

== a media block repeats the edge | hsw bdw chv skl bxt
set r2:d 8 -1 0x1000f
(W) send (8|M0) r20:ud r2 @read.media
want r20:ud 102 103 103 103 102 103 103 103
