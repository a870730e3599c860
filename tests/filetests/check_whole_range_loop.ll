; pass: CheckWholeRange
; targets: spirv1.2
; params: word@56 word@64 write@72

declare void @tercet.panic(i32, ...) noreturn nomerge

; The copy has neither the switch nor the loop's check. The last round is `rounds - 1`.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %rounds, i64 %len, ptr %out) {
start:
  switch i64 %len, label %head [ i64 0, label %fail
                                 i64 1, label %fail ]
head:
  %round = phi i64 [ 0, %start ], [ %next, %latch ]
  %index = add i64 %round, %x
  %inside = icmp ult i64 %index, %len
  br i1 %inside, label %latch, label %fail
latch:
  %place = getelementptr i64, ptr %out, i64 %index
  store i64 %x, ptr %place
  %next = add i64 %round, 1
  %last = icmp eq i64 %next, %rounds
  br i1 %last, label %done, label %head
done:
  ret i1 false
fail:
  call void (i32, ...) @tercet.panic(i32 0)
  unreachable
}
