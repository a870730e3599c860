; pass: ExpandFloatUpdates
; targets: x86-64-v3
; params: atomic@56 write@80

; The sum is left to LLVM.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %table, ptr %out) {
  %value = load double, ptr %out
  %old = atomicrmw fmax ptr %table, double %value monotonic
  %sum = atomicrmw fadd ptr %table, double %old monotonic
  ret i1 false
}
