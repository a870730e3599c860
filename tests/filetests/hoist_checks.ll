; pass: HoistChecks
; targets: sm_90
; params: word@56 read@64 write@72

declare void @tercet.panic(i32, ...) noreturn nomerge

; The checks in the loop start over, and its way round is kept. One that a product decides stays as it is,
; as does the one after the store.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, i64 %len, ptr %in, ptr %out) {
start:
  br label %head
head:
  %at = phi i64 [ %x, %start ], [ %next, %latch ]
  %place = getelementptr i64, ptr %in, i64 %at
  %index = load i64, ptr %place
  %valid = icmp ult i64 %index, %len
  br i1 %valid, label %test, label %invalid
test:
  %found = icmp eq i64 %index, %x
  br i1 %found, label %scale, label %latch
latch:
  %next = add i64 %at, 1
  %inside = icmp ult i64 %next, %len
  br i1 %inside, label %head, label %outside
scale:
  %float = uitofp i64 %at to float
  %product = fmul contract float %float, 3.0
  %small = fcmp olt float %product, 100.0
  br i1 %small, label %second, label %even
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
