; pass: AlignLoops
; targets: x86-64
; params: word@56 write@64

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %rounds, ptr %out) {
start:
  br label %head
head:
  %round = phi i64 [ 0, %start ], [ %next, %head ]
  %place = getelementptr i64, ptr %out, i64 %round
  store volatile i64 %x, ptr %place
  %next = add i64 %round, 1
  %more = icmp ult i64 %next, %rounds
  br i1 %more, label %head, label %done
done:
  ret i1 false
}
