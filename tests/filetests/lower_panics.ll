; pass: LowerPanics
; targets: sm_90
; params: word@56 write@64

declare void @tercet.panic(i32, ...) noreturn

define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %len, ptr %out) {
  %i = add i64 %x, 1
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %go, label %fail
fail:
  call void (i32, ...) @tercet.panic(i32 0)
  unreachable
go:
  store i64 %i, ptr %out
  ret i1 false
}
