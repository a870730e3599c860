; pass: CheckWholeRange
; targets: spirv1.2, spirv1.2 offset
; params: word@56 word@64 write@72
; dimensions: 2

declare void @tercet.panic(i32, ...) noreturn nomerge

; The copy has no check of the index. It keeps the one that only some items come to.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %width, i64 %len, ptr %out) {
start:
  %row = mul i64 %y, %width
  %index = sub i64 %row, %x
  %outside = icmp ule i64 %len, %index
  br i1 %outside, label %fail, label %store
store:
  %place = getelementptr i64, ptr %out, i64 %index
  store i64 %x, ptr %place
  %first = icmp eq i64 %x, 0
  br i1 %first, label %done, label %later
later:
  %before = add i64 %x, -1
  %inside = icmp ult i64 %before, %width
  br i1 %inside, label %done, label %fail
done:
  ret i1 false
fail:
  call void (i32, ...) @tercet.panic(i32 0)
  unreachable
}
