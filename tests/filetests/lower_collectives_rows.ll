; pass: LowerCollectives
; targets: spirv1.2, sm_90
; params: write@56
; group: 64
; width: 16

declare i64 @tercet.marker.local_index()

; SPIR-V has the group's rows along its axis 1.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %index = call i64 @tercet.marker.local_index()
  store i64 %index, ptr %out
  ret i1 false
}
