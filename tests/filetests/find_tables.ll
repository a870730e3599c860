; pass: FindTables
; targets: x86-64-v3
; params: atomic@56 atomic@80 atomic@104 atomic@128 atomic@152 atomic@176 write@200

define internal void @take(ptr %cell) noinline {
  %old = atomicrmw sub ptr %cell, i32 1 monotonic
  ret void
}

; Only `%copied` and `%fixed` qualify.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %copied, ptr %fixed, ptr %mixed, ptr %used, ptr %loaded, ptr %escapes, ptr %out) {
  %bin = getelementptr i32, ptr %copied, i64 %x
  %a = atomicrmw add ptr %bin, i32 2 monotonic
  call void @take(ptr %copied)
  %second = getelementptr i8, ptr %fixed, i64 4
  %b = atomicrmw umin ptr %fixed, i32 3 monotonic
  %c = atomicrmw umax ptr %second, i32 3 monotonic
  %d = atomicrmw add ptr %mixed, i32 4 monotonic
  %e = atomicrmw xor ptr %mixed, i32 4 monotonic
  %f = atomicrmw add ptr %used, i32 5 monotonic
  %g = atomicrmw add ptr %loaded, i32 %f monotonic
  %h = load atomic i32, ptr %loaded monotonic, align 4
  %i = atomicrmw add ptr %escapes, i32 %h monotonic
  store ptr %escapes, ptr %out
  ret i1 false
}
