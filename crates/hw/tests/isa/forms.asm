// One of each form of instruction. A line that ends in a list of models is for those alone.
top:
(W) jmpi end
(W&~f0.1) jmpi top
(W&f0.0.any16h) jmpi r5.0
(f0.0) if (16|M0) end end
(f0.0) if.b (16|M0) end end // bdw skl icl
else (16|M0) end end // bdw skl icl
else (16|M0) end // hsw
endif (16|M0) end
(f1.0) while (16|M0) top
(~f1.1) break (8|M8) end end
cont (16|M0) end end
halt (16|M0) end end
goto (32|M0) end end // bdw skl icl
join (16|M16) end // bdw skl icl
call (16|M0) r10.2 end
call (16|M0) r10.2 r5.1
calla (16|M0) r10.2 top
ret (16|M0) r10.2
(W) wait n0.0<0;1,0>:ud
nop
mov (8|M0) r[a0.1,-32]<1>:d r[a0.2,36]<1,0>:d
mov (8|M0) r1.0<1>:d r[a0.2,-512]<4,1>:d
add (8|M0) r1.0<1>:w r[a0.7,510]<8;8,1>:w r[a0.3,-2]<0;1,0>:w
mov (8|M0) r1.0<1>:w -3:w
mov (8|M0) r1.0<1>:w 0x76543210:v
mov (8|M0) r1.0<1>:uw 0xFEDCBA98:uv
mov (8|M0) r1.0<1>:f 0x76543210:vf
mov (8|M0) r1.0<1>:f 1.5e+20:f
mov (8|M0) r1.0<1>:f qnan(0x1):f
mov (8|M0) r1.0<1>:f -snan(0x21):f
mov (8|M0) r1.0<1>:f -inf:f
mov (8|M0) r1.0<1>:f -0.0:f
mov (8|M0) r1.0<1>:df 0.1:df // bdw skl
mov (8|M0) r1.0<1>:hf 0.5:hf // bdw skl icl
mov (4|M4) r1.0<1>:q -5:q // bdw skl
mov (4|M28) r1.0<1>:uq 0xFFFFFFFF00000001:uq // bdw skl
mov (8|M0) r1.1<4>:ub r2.3<16;4,2>:b
and (8|M0) (ne)f1.1 null<1>:d ~r1.0<8;8,1>:d 0xFF:uw // bdw skl icl
(f0.0.allv) add (8|M0) (sat)acc0.0<1>:f -(abs)acc1.0<8;8,1>:f r1.2<0;1,0>:f {AccWrEn,NoDDClr,NoDDChk,Atomic,Breakpoint}
(W) mov (1|M0) a0.1<1>:ud sr0.1<0;1,0>:ud
(W) mov (1|M0) f1.1<1>:uw ce<0;1,0>:uw
(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x4C0:uw {Switch}
(W) add (1|M0) ip<1>:ud ip<0;1,0>:ud 32:d
(W) mov (2|M0) r1.0<1>:ud tm0.0<2;2,1>:ud
cmp (16|M16) (un)f1.0 r3.0<1>:f r5.0<8;8,1>:f r7.0<8;8,1>:f
sel (8|M0) (ge)f0.0 r3.0<1>:f r5.0<8;8,1>:f r7.0<8;8,1>:f
f32to16 (8|M0) r3.0<2>:w r5.0<8;8,1>:f // hsw
(f1.0) mad (16|M0) (sat)r1.0<1>:f r2.0<2;1>:f -r4.3<0;0>:f (abs)r6.4<1>:f
(W) mad (1|M0) r1.6<1>:f r2.1<0;0>:f -r4.3<0;0>:f r6.4<0>:f // hsw bdw skl
(W) mad (1|M0) r1.3<1>:df r2.1<0;0>:df -r4.2<0;0>:df r6.3<0>:df // hsw bdw skl
mad (8|M0) r1.0<1>:hf r2.1<0;0>:hf -r4.2<0;0>:f r6.8<1>:hf // skl icl
lrp (8|M8) r1.0<1>:f r2.0<2;1>:f r4.0<2;1>:f r6.7<0>:f // hsw bdw skl
bfe (8|M0) r1.0<1>:ud r2.0<0;0>:ud r4.0<0;0>:ud r6.0<1>:ud
csel (8|M0) (lt)f0.0 r1.0<1>:f r2.0<2;1>:f r4.0<2;1>:f r6.0<1>:f // bdw skl icl
madm (4|M4) r1.mme1:df r2.nomme:df -r3.mme0:df r4.mme7:df // bdw skl
math.invm (4|M0) (eo)f0.1 r1.mme0:df r2.nomme:df r3.nomme:df // bdw skl
math.rsqtm (8|M0) (eo)f0.0 r1.mme0:f r2.nomme:f // bdw skl
math.inv (8|M0) r1.0<1>:f r2.0<8;8,1>:f
math.idiv (8|M0) r1.0<1>:d r2.0<8;8,1>:d r3.0<8;8,1>:d
send (16|M0) r13:w r11 0xC a0.0
send (16|M0) r13:uw r11:f 0xC 0x04405C01
send (8|M0) r13:uw r11 0x12340002 0x04420001 // skl icl
sends (16|M0) r13:w r11 r20 a0.2 a0.0 // skl icl
sends (16|M0) null:w r11 r20 0x1234008C 0x04025E01 // skl icl
rol (16|M0) r1.0<1>:ud r3.0<8;8,1>:ud 7:uw // icl
ror (8|M0) r1.0<1>:uw r3.0<8;8,1>:uw r4.0<0;1,0>:uw // icl
(W) mad (1|M0) r1.6<1>:f r2.1<0;0>:f -r4.3<0;0>:f r6.4<0>:f // icl
mad (16|M0) acc0.0<1>:f r2.0<8;1>:f acc1.0<4;1>:f r6.0<1>:f // icl
mad (8|M0) r1.0<2>:w -5:w r4.1<8;4>:w r6.0<2>:uw // icl
mad (8|M0) r1.0<1>:d r2.0<4;2>:d r4.0<8;1>:ud 0xFFFE:uw // icl
mad (8|M0) r1.0<1>:hf 0.5:hf r4.0<8;1>:hf r6.0<1>:hf // icl
mov (8|M0) r1.0<1>:f 1.0:f {NoPreempt} // icl
end:
(W) send (8|M0) null:uw r127 0x27 0x02000010 {EOT}
