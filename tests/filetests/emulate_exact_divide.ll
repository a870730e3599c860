; pass: EmulateExactDivide
; targets: spir64, spir64 lacking, spir64:-exact-divide
; params: read@56 write@64

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
  %a = load float, ptr %in
  %b = fdiv float 1.0, %a
  store float %b, ptr %out
  ret i1 false
}
