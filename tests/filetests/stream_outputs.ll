; pass: StreamOutputs
; targets: x86-64-v3
; params: read@72 write@80 write@88
; elements: 32@80 32@88

; The first output is only written, and the second is also read.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out, ptr %sum) {
start:
  %from = getelementptr <8 x i32>, ptr %in, i64 %x
  %a = load <8 x i32>, ptr %from, align 4
  %to = getelementptr <8 x i32>, ptr %out, i64 %x
  store <8 x i32> %a, ptr %to, align 4
  %own = getelementptr <8 x i32>, ptr %sum, i64 %x
  %old = load <8 x i32>, ptr %own, align 4
  %new = add <8 x i32> %old, %a
  store <8 x i32> %new, ptr %own, align 4
  ret i1 false
}
