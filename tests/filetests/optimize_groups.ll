; pass: OptimizeGroups
; targets: x86-64
; params: write@56
; group: 64

declare void @tercet.marker.barrier(i32)
declare i64 @tercet.marker.local_index()

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %slot = alloca i64
  %i = call i64 @tercet.marker.local_index()
  store i64 %i, ptr %slot
  call void @tercet.marker.barrier(i32 0)
  %kept = load i64, ptr %slot
  store i64 %kept, ptr %out
  ret i1 false
}
