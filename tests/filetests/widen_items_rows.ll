; pass: WidenItems
; targets: x86-64:+widen
; params: read@56 write@64 word@72

; Each item sums a row. Whole tiles are loaded and transposed, and only the rest is gathered.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out, i64 %width) {
start:
  %first = mul i64 %x, %width
  %row = getelementptr double, ptr %in, i64 %first
  br label %add
add:
  %k = phi i64 [ 0, %start ], [ %next, %add ]
  %sum = phi double [ 0.0, %start ], [ %more, %add ]
  %from = getelementptr double, ptr %row, i64 %k
  %term = load double, ptr %from
  %more = fadd double %sum, %term
  %next = add i64 %k, 1
  %ends = icmp eq i64 %next, %width
  br i1 %ends, label %done, label %add
done:
  %to = getelementptr double, ptr %out, i64 %x
  store double %more, ptr %to
  ret i1 false
}
