; pass: LowerCollectives
; targets: sm_80, gfx90a
; params: word@56 word@64 word@72 write@80
; group: 128

declare { i64, i64 } @tercet.marker.multiply_f16(i64, i64, i64, float, float, float, float)
declare { i64, i64 } @tercet.marker.multiply_bf16(i64, i64, i64, float, float, float, float)

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %a0, i64 %a1, i64 %b, ptr %out) {
  %f16 = call { i64, i64 } @tercet.marker.multiply_f16(i64 %a0, i64 %a1, i64 %b, float 0.0, float 1.0, float 2.0, float 3.0)
  store volatile { i64, i64 } %f16, ptr %out
  %bf16 = call { i64, i64 } @tercet.marker.multiply_bf16(i64 %a0, i64 %a1, i64 %b, float 0.0, float 1.0, float 2.0, float 3.0)
  store volatile { i64, i64 } %bf16, ptr %out
  ret i1 false
}
