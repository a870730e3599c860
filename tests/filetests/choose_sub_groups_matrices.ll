; pass: ChooseSubGroups
; targets: sm_75, sm_80, gfx942, gfx1100, spir64_gen:pvc
; params: write@56
; sub-group: 32

declare i1 @tercet.marker.has_matrix_unit()

; A matrix unit takes a whole sub-group of the hardware, and gfx942's has 64 lanes.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %has = call i1 @tercet.marker.has_matrix_unit()
  store i1 %has, ptr %out
  ret i1 false
}
