; pass: WidenMasks
; targets: x86-64-v3
; params: write@56

; The loop carries its mask in eight 32-bit lanes.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
start:
  br label %head
head:
  %active = phi <8 x i1> [ splat (i1 true), %start ], [ %still, %head ]
  %value = load volatile <8 x float>, ptr %out
  %small = fcmp olt <8 x float> %value, splat (float 4.0)
  %still = and <8 x i1> %active, %small
  %bits = bitcast <8 x i1> %still to i8
  %more = icmp ne i8 %bits, 0
  br i1 %more, label %head, label %done
done:
  %last = select <8 x i1> %active, <8 x float> %value, <8 x float> zeroinitializer
  store <8 x float> %last, ptr %out
  ret i1 false
}
