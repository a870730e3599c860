; pass: CheckWholeRange
; targets: spirv1.2
; params: word@56 word@64 write@72
; group: 64

declare void @tercet.marker.barrier(i32)
declare i64 @tercet.marker.local_index()
declare void @tercet.panic(i32, ...) noreturn nomerge

; The last row that is checked is the lesser of the last group's last one and `rows - 1`.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %rows, i64 %len, ptr %out) {
start:
  %item = call i64 @tercet.marker.local_index()
  %own = lshr i64 %item, 4
  %top = shl i64 %x, 2
  %row = add i64 %top, %own
  %wanted = icmp ult i64 %row, %rows
  br i1 %wanted, label %check, label %wait
check:
  %inside = icmp ult i64 %row, %len
  br i1 %inside, label %store, label %fail
store:
  %place = getelementptr i64, ptr %out, i64 %row
  store i64 %x, ptr %place
  br label %wait
wait:
  call void @tercet.marker.barrier(i32 0)
  ret i1 false
fail:
  call void (i32, ...) @tercet.panic(i32 0)
  unreachable
}
