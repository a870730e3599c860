; pass: MarkReadOnlyLoads
; targets: sm_90
; params: read@56 write@64

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
  %a = load i32, ptr %in
  %b = load i32, ptr %out
  %c = load volatile i32, ptr %in
  %ab = add i32 %a, %b
  %sum = add i32 %ab, %c
  store i32 %sum, ptr %out
  ret i1 false
}
