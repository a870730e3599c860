; pass: FindTables
; targets: x86-64-v3
; params: atomic@56

; The fence could publish something through the update.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %table) {
  fence release
  %old = atomicrmw add ptr %table, i32 1 monotonic
  ret i1 false
}
