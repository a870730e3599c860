; pass: ScopeAtomics
; targets: gfx942, spir64
; params: shared@56
; group: 64

declare ptr @tercet.marker.local_array(i64)

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %local = call ptr @tercet.marker.local_array(i64 0)
  %a = atomicrmw add ptr %local, i32 1 monotonic
  %b = atomicrmw add ptr %out, i32 %a monotonic
  ret i1 false
}
