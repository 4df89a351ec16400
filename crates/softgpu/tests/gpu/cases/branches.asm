== if and else, nested | bdw chv skl bxt
set r2:d 0 1 2 3
cmp (8|M0) (lt)f0.0 r9.0<1>:d r2.0<8;8,1>:d 2:d
(f0.0) if (16|M0) other done
mov (8|M0) r20.0<1>:d 1:d
cmp (8|M0) (gt)f0.0 r9.0<1>:d r2.0<8;8,1>:d 5:d
(f0.0) if (16|M0) inner inner
(W) mov (1|M0) r21.0<1>:d 7:d
inner:
endif (16|M0) half
half:
else (16|M0) done done
other:
mov (8|M0) r20.0<1>:d 2:d
done:
endif (16|M0) after
after:
add (8|M0) r20.0<1>:d r20.0<8;8,1>:d 10:d
mask 1111
want r20:d 11 11 12 12 0
want r21:d 0

== lanes leave a loop by break, and skip a turn by cont
mask 1111
set r2:d 1 2 5 3
top:
add (8|M0) r20.0<1>:d r20.0<8;8,1>:d 1:d
cmp (8|M0) (ge)f0.0 r9.0<1>:d r20.0<8;8,1>:d r2.0<8;8,1>:d
(f0.0) break (16|M0) bottom bottom
and (8|M0) (ne)f0.0 r9.0<1>:d r20.0<8;8,1>:d r2.0<8;8,1>:d
(f0.0) cont (16|M0) bottom bottom
add (8|M0) r21.0<1>:d r21.0<8;8,1>:d 1:d
bottom:
while (16|M0) top
add (8|M0) r20.0<1>:d r20.0<8;8,1>:d 10:d
want r20:d 11 12 15 13
want r21:d 0 1 1 0

== goto takes the failing lanes forwards to their join, and the passing lanes backwards | bdw chv skl bxt
mask 1111
set r2:d 0 3 1 0
cmp (8|M0) (eq)f0.0 r9.0<1>:d r2.0<8;8,1>:d 0:d
(~f0.0) goto (16|M0) meet meet
top:
add (8|M0) r20.0<1>:d r20.0<8;8,1>:d 5:d
add (8|M0) (gt)f0.0 r2.0<1>:d r2.0<8;8,1>:d -1:d
(f0.0) goto.b (16|M0) meet top
meet:
join (16|M0) after
after:
add (8|M0) r20.0<1>:d r20.0<8;8,1>:d 1:d
want r20:d 1 16 6 1

== Gen11's goto takes the passing lanes forwards, and all if it has no predicate | icl ehl
mask 1111
set r2:d 0 3 1 0
cmp (8|M0) (eq)f0.0 r9.0<1>:d r2.0<8;8,1>:d 0:d
(f0.0) goto (16|M0) zero zero
mov (8|M0) r20.0<1>:d 5:d
goto (16|M0) zero meet
zero:
join (16|M0) meet
mov (8|M0) r20.0<1>:d 7:d
meet:
join (16|M0) after
after:
add (8|M0) r20.0<1>:d r20.0<8;8,1>:d 1:d
want r20:d 8 6 6 8

== jmpi moves the whole thread
(W) mov (1|M0) f0.0<1>:uw 2:uw
(W&f0.0) jmpi first
mov (8|M0) r20.0<1>:d 1:d
first:
(W&f0.0.any2h) jmpi second
mov (8|M0) r21.0<1>:d 1:d
second:
(W) add (1|M0) ip<1>:ud ip<0;1,0>:ud 32:d
mov (8|M0) r22.0<1>:d 1:d
want r20:d 1
want r21:d 0
want r22:d 0

== a subroutine runs for the lanes that call it, and returns when all have
mask 1111
(W) jmpi main
twice:
add (8|M0) r20.0<1>:d r20.0<8;8,1>:d 1:d
(f1.0) ret (16|M0) r10.0
add (8|M0) r20.0<1>:d r20.0<8;8,1>:d 1:d
ret (16|M0) r10.0
main:
(W) mov (1|M0) f0.0<1>:uw 6:uw
(W) mov (1|M0) f1.0<1>:uw 4:uw
(f0.0) call (16|M0) r10.0 twice
add (8|M0) r20.0<1>:d r20.0<8;8,1>:d 10:d
want r20:d 10 12 11 10

== a thread that spins lets the rest of its group run
threads 2
mask 1
set r3:d 77
(W) cmp (1|M0) (ne)f0.0 r9.0<1>:d r1.0<0;1,0>:d 0:d
(W&f0.0) jmpi give
spin:
(W) send (1|M0) r20:ud r2 @atomic.umax
(W) cmp (1|M0) (ne)f0.0 r9.0<1>:d r20.0<0;1,0>:d 77:d
(W&f0.0) jmpi spin
give:
(W) send (1|M0) r21:ud r2 @atomic.mov
want r20:d 77

== a barrier holds a thread until the others have arrived or ended
threads 3
set r3:d 55
(W) cmp (1|M0) (eq)f0.0 r9.0<1>:d r1.0<0;1,0>:d 1:d
(W&f0.0) jmpi end
(W) cmp (1|M0) (eq)f0.0 r9.0<1>:d r1.0<0;1,0>:d 2:d
(W&f0.0) send (1|M0) null:ud r2 @write
(W) mov (8|M0) r10.0<1>:ud r0.2<0;1,0>:ud
(W) send (1|M0) null:ud r10 @barrier
(W) wait n0.0<0;1,0>:ud
(W) send (1|M0) r20:ud r2 @read
end:
want r20:d 55

== Gen9's barrier id has one more bit | skl bxt
(W) and (8|M0) r10.0<1>:ud r0.2<0;1,0>:ud 0x0F000000:ud
(W) send (1|M0) null:ud r10 @barrier
(W) wait n0.0<0;1,0>:ud
fault another group's barrier

== a wait without a barrier
(W) wait n0.0<0;1,0>:ud
fault never ends
