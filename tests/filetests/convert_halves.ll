; pass: ConvertHalves
; targets: x86-64, x86-64-v3, sm_50, spir64, spir64:+fp16
; params: read@56 write@64

declare i16 @tercet.export.f32_to_f16(float)

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
  %a = load float, ptr %in
  %b = call i16 @tercet.export.f32_to_f16(float %a)
  store i16 %b, ptr %out
  ret i1 false
}
