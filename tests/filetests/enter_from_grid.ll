; pass: EnterFromGrid
; targets: sm_90, gfx942, spir64
; params: write@56

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %at = getelementptr i8, ptr %out, i64 %x
  store i8 1, ptr %at
  ret i1 false
}
