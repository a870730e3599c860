; pass: MakeReducible
; targets: gfx942
; params: write@56

; One branch chooses between the two entries of a loop, and each has a phi that needs its value.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
start:
  %odd = trunc i64 %x to i1
  br i1 %odd, label %left, label %right
left:
  %a = phi i64 [ 11, %start ], [ %next, %right ]
  %more = icmp ult i64 %a, %x
  br i1 %more, label %right, label %done
right:
  %b = phi i64 [ 22, %start ], [ %a, %left ]
  %next = add i64 %b, 1
  br label %left
done:
  store i64 %a, ptr %out
  ret i1 false
}
