; pass: ChooseSubGroups
; targets: sm_90, spir64, spir64_gen:pvc, spir64_x86_64
; params: write@56
; sub-group: 32

declare i1 @tercet.marker.has_shuffles()
declare i64 @tercet.marker.sub_group_index()

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %shuffles = call i1 @tercet.marker.has_shuffles()
  %index = call i64 @tercet.marker.sub_group_index()
  %value = select i1 %shuffles, i64 %index, i64 -1
  store i64 %value, ptr %out
  ret i1 false
}
