; pass: PlaceLocalMemory
; targets: sm_90, gfx942, spir64
; params: word@56 word@64
; group: 64

declare ptr @tercet.marker.local_array(i64)

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %first, i64 %second) {
  %a = call ptr @tercet.marker.local_array(i64 %first)
  %b = call ptr @tercet.marker.local_array(i64 %second)
  store i32 1, ptr %a
  store i32 2, ptr %b
  ret i1 false
}
