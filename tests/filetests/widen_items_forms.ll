; pass: WidenItems
; targets: x86-64-v3
; params: read@56 write@64

; A cast that LLVM's loop vectoriser may or may not handle well, so the entry point has both forms.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
start:
  %from = getelementptr float, ptr %in, i64 %x
  %a = load float, ptr %from
  %b = call i32 @llvm.fptosi.sat.i32.f32(float %a)
  %to = getelementptr i32, ptr %out, i64 %x
  store i32 %b, ptr %to
  ret i1 false
}
