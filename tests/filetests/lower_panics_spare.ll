; pass: LowerPanics
; targets: spirv1.2 unshuffled
; params: word@56 write@64
; group: 64

declare void @tercet.marker.barrier(i32)
declare i64 @tercet.marker.local_index()
declare void @tercet.panic(i32, ...) noreturn

; An item that is not the first to panic fills the spare record, and so needs no branch.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %len, ptr %out) {
  %i = call i64 @tercet.marker.local_index()
  %ok = icmp ult i64 %i, %len
  br i1 %ok, label %go, label %fail
fail:
  call void (i32, ...) @tercet.panic(i32 0)
  unreachable
go:
  call void @tercet.marker.barrier(i32 0)
  store i64 1, ptr %out
  ret i1 false
}
