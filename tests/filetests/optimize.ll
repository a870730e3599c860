; pass: Optimize
; targets: sm_90
; params: read@56 write@64

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
  %a = load i32, ptr %in
  store i32 0, ptr %out
  %b = load i32, ptr %in
  %sum = add i32 %a, %b
  store i32 %sum, ptr %out
  ret i1 false
}
