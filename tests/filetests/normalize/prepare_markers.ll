; passes: prepare_markers, forget_groups

declare void @tercet.marker.observe(ptr)
declare float @tercet.marker.add_f32(ptr, float)
declare void @tercet.marker.barrier(i32)
declare i64 @tercet.marker.local_index()

; The first two markers mean the same on every target. The others go in a kernel with no groups.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  call void @tercet.marker.observe(ptr %out)
  %old = call float @tercet.marker.add_f32(ptr %out, float 1.0)
  call void @tercet.marker.barrier(i32 0)
  %index = call i64 @tercet.marker.local_index()
  store i64 %index, ptr %out
  ret i1 false
}
