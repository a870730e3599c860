; pass: HoistChecks
; targets: sm_90
; params: word@56 read@64 write@72

declare void @tercet.panic(i32, ...) noreturn nomerge

; The first two checks start over, and the one after the store stays as it is.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %len, ptr %in, ptr %out) {
  %inside = icmp ult i64 %x, %len
  br i1 %inside, label %first, label %outside
first:
  %index = load i64, ptr %in
  %valid = icmp ult i64 %index, %len
  br i1 %valid, label %second, label %invalid
second:
  store i64 %index, ptr %out
  %odd = trunc i64 %index to i1
  br i1 %odd, label %done, label %even
done:
  ret i1 false
outside:
  call void (i32, ...) @tercet.panic(i32 0, i64 %x)
  unreachable
invalid:
  call void (i32, ...) @tercet.panic(i32 0, i64 %index)
  unreachable
even:
  call void (i32, ...) @tercet.panic(i32 0)
  unreachable
}
