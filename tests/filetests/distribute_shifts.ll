; pass: DistributeShifts
; targets: spirv1.2
; params: write@56
; group: 64

; Only the first shift is taken apart: the second sum is no whole number of rows, and the third may wrap.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %out) {
  %index = load volatile i64, ptr %out
  %whole = add nuw i64 %index, 64
  store volatile i64 %whole, ptr %out
  %first = lshr i64 %whole, 5
  store volatile i64 %first, ptr %out
  %part = add nuw i64 %index, 48
  store volatile i64 %part, ptr %out
  %second = lshr i64 %part, 5
  store volatile i64 %second, ptr %out
  %wrapping = add i64 %index, 96
  store volatile i64 %wrapping, ptr %out
  %third = lshr i64 %wrapping, 5
  store volatile i64 %third, ptr %out
  ret i1 false
}
