; pass: WidenSubGroups
; targets: x86-64
; params: write@56
; sub-group: 4

declare i1 @tercet.marker.has_shuffles()
declare i32 @tercet.marker.shuffle(i32, i32)
declare void @tercet.marker.barrier(i32)

; A volatile access has no vector form, so the kernel is lowered again, and takes the other branch.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %own = load volatile i32, ptr %out
  %shuffles = call i1 @tercet.marker.has_shuffles()
  br i1 %shuffles, label %registers, label %memory
registers:
  %other = call i32 @tercet.marker.shuffle(i32 %own, i32 0)
  store i32 %other, ptr %out
  ret i1 false
memory:
  call void @tercet.marker.barrier(i32 1)
  ret i1 false
}
