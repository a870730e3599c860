; pass: LegalizeForSpirv
; targets: spir64, spir64:+SPV_EXT_shader_atomic_float_add
; params: read@56 shared@64

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
  %a = load i128, ptr %in
  %b = add i128 %a, 1
  store i128 %b, ptr %out
  %old = atomicrmw fadd ptr %out, float 1.0 monotonic
  ret i1 false
}
