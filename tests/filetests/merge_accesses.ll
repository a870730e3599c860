; pass: MergeAccesses
; targets: sm_90, gfx942
; params: read@56 write@64

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
  %from = getelementptr [2 x float], ptr %in, i64 %x
  %next = getelementptr i8, ptr %from, i64 4
  %a = load float, ptr %from, align 4
  %b = load float, ptr %next, align 4
  %sum = fadd float %a, %b
  store float %sum, ptr %out
  ret i1 false
}
