; pass: PeelLoops
; targets: spirv1.2
; params: word@56 write@64

; Only the first round can leave by the switch. The later ones keep the test that changes.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %rounds, ptr %out) {
start:
  br label %head
head:
  %round = phi i64 [ 0, %start ], [ %next, %latch ]
  %place = getelementptr i64, ptr %out, i64 %round
  %old = load i64, ptr %place
  store i64 %x, ptr %place
  switch i64 %x, label %latch [
    i64 0, label %left
    i64 1, label %left
    i64 7, label %done
  ]
latch:
  %next = add i64 %round, 1
  %more = icmp ult i64 %next, %rounds
  br i1 %more, label %head, label %left
left:
  %last = phi i64 [ %old, %head ], [ %old, %head ], [ %next, %latch ]
  store i64 %last, ptr %out
  br label %done
done:
  ret i1 false
}
