; passes: drop_prefetches
; params: word@0

; The kernel is for every device, so the hint goes. The load stays.
define i32 @f(ptr %p, ptr %next) {
  call void @llvm.prefetch.p0(ptr %next, i32 0, i32 3, i32 1)
  %value = load i32, ptr %p
  ret i32 %value
}
