; pass: WidenItems
; targets: x86-64:+widen
; params: read@56 write@64

; Lanes part, and the division must not see the idle ones' zeros.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
start:
  %from = getelementptr i32, ptr %in, i64 %x
  %a = load i32, ptr %from
  %some = icmp ne i32 %a, 0
  br i1 %some, label %divide, label %done
divide:
  %b = udiv i32 100, %a
  br label %done
done:
  %c = phi i32 [ %b, %divide ], [ 7, %start ]
  %to = getelementptr i32, ptr %out, i64 %x
  store i32 %c, ptr %to
  ret i1 false
}
