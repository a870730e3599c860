; pass: UnswitchLoops
; targets: spirv1.2
; params: word@56 write@64

; Whether the item is odd is tested once, and not in each round.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %rounds, ptr %out) {
start:
  %odd = trunc i64 %x to i1
  br label %head
head:
  %round = phi i64 [ 0, %start ], [ %next, %latch ]
  br i1 %odd, label %write, label %latch
write:
  %place = getelementptr i64, ptr %out, i64 %round
  store i64 %x, ptr %place
  br label %latch
latch:
  %next = add i64 %round, 1
  %more = icmp ult i64 %next, %rounds
  br i1 %more, label %head, label %done
done:
  ret i1 false
}
