; pass: WidenItems
; targets: x86-64
; params: word@56 read@64 write@72

; Between the places where the index wraps, the load is of consecutive words.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %len, ptr %in, ptr %out) {
start:
  %next = add i64 %x, 1
  %wrapped = urem i64 %next, %len
  %from = getelementptr i32, ptr %in, i64 %wrapped
  %a = load i32, ptr %from
  %to = getelementptr i32, ptr %out, i64 %x
  store i32 %a, ptr %to
  ret i1 false
}
