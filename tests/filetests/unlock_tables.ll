; pass: UnlockTables
; targets: x86-64-v3
; params: atomic@56

; The update of the first element leaves the loop over items, and the other stays.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %table) {
  %bin = getelementptr i32, ptr %table, i64 %x
  %a = atomicrmw add ptr %bin, i32 2 syncscope("tercet-copied") monotonic
  %b = atomicrmw sub ptr %table, i32 1 syncscope("tercet-copied") monotonic
  ret i1 false
}
