; pass: ApproximateMath
; targets: sm_90, gfx942, spir64
; params: read@56 write@64

declare float @tercet.export.expf(float)

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
  %a = load float, ptr %in
  %b = call float @tercet.export.expf(float %a)
  store float %b, ptr %out
  ret i1 false
}
