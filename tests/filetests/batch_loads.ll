; pass: BatchLoads
; targets: sm_90
; params: word@56 read@64 write@72
; group: 64

declare void @tercet.panic(i32, ...) noreturn nomerge
declare ptr @tercet.marker.local_array(i64)

; The first load and the store to local memory pass the first check. The store to a buffer passes none.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %len, ptr %in, ptr %out) {
  %tile = call ptr @tercet.marker.local_array(i64 0)
  %first = load i32, ptr %in
  store i32 %first, ptr %tile
  %inside = icmp ult i64 %x, %len
  br i1 %inside, label %next, label %outside
next:
  %address = getelementptr i32, ptr %in, i64 %x
  %second = load i32, ptr %address
  store i32 %second, ptr %out
  %odd = trunc i64 %x to i1
  br i1 %odd, label %done, label %even
done:
  ret i1 false
outside:
  call void (i32, ...) @tercet.panic(i32 0, i64 %x)
  unreachable
even:
  call void (i32, ...) @tercet.panic(i32 0)
  unreachable
}
