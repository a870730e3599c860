; pass: MultiplyByReciprocals
; targets: x86-64
; params: word@56 word@64 write@72

; Only the division whose divisor is invariant in the loop changes.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %rounds, i64 %size, ptr %out) {
start:
  br label %head
head:
  %round = phi i64 [ 0, %start ], [ %next, %head ]
  %next = add i64 %round, 1
  %slot = urem i64 %round, %size
  %share = udiv i64 %x, %next
  %place = getelementptr i64, ptr %out, i64 %slot
  store volatile i64 %share, ptr %place
  %more = icmp ult i64 %next, %rounds
  br i1 %more, label %head, label %done
done:
  ret i1 false
}
