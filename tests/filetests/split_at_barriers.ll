; pass: SplitAtBarriers
; targets: x86-64
; params: write@56
; group: 8

declare void @tercet.marker.barrier(i32)
declare i64 @tercet.marker.local_index()

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %i = call i64 @tercet.marker.local_index()
  %at = getelementptr i32, ptr %out, i64 %i
  %kept = load i32, ptr %at
  call void @tercet.marker.barrier(i32 0)
  %next = add i32 %kept, 1
  store i32 %next, ptr %at
  ret i1 false
}
