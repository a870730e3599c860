; pass: SelectFloatUpdates
; targets: x86-64-v3, sm_70
; params: atomic@56

declare i1 @tercet.marker.has_float_updates()
declare float @tercet.marker.min_f32(ptr, float)

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %table) {
  %is_whole = call i1 @tercet.marker.has_float_updates()
  br i1 %is_whole, label %whole, label %by_bits
whole:
  %float = call float @tercet.marker.min_f32(ptr %table, float 1.0)
  ret i1 false
by_bits:
  %bits = atomicrmw min ptr %table, i32 1065353216 monotonic
  ret i1 false
}
