; pass: CheckWholeRange
; targets: spirv1.2, spirv1.2 unshuffled
; params: word@56 word@64
; group: 64

declare void @tercet.marker.barrier(i32)
declare void @tercet.panic(i32, ...) noreturn nomerge

; The lengths can be seen only once the loop over them is unrolled. Until then there is no copy.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %a, i64 %b) {
start:
  %lens = alloca [2 x i64]
  store i64 %a, ptr %lens
  %second = getelementptr i64, ptr %lens, i64 1
  store i64 %b, ptr %second
  br label %head
head:
  %at = phi i64 [ 0, %start ], [ %next, %check ]
  %more = icmp ult i64 %at, 2
  br i1 %more, label %check, label %wait
check:
  %place = getelementptr i64, ptr %lens, i64 %at
  %len = load i64, ptr %place
  %next = add i64 %at, 1
  %inside = icmp ult i64 %x, %len
  br i1 %inside, label %head, label %fail
wait:
  call void @tercet.marker.barrier(i32 0)
  ret i1 false
fail:
  call void (i32, ...) @tercet.panic(i32 0)
  unreachable
}
