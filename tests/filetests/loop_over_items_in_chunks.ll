; pass: LoopOverItems
; targets: x86-64
; params: read@64 write@72
; group: 256
; implicit: yes

declare i1 @tercet.marker.runs_chunks()
declare i1 @tercet.marker.is_item()
declare i64 @tercet.marker.first_chunk()
declare ptr @tercet.marker.chunk_scratch(i64)
declare void @tercet.marker.run_row(i64, i64, i64, i64, i64)
declare i64 @tercet.marker.tile_slot()
declare i64 @tercet.marker.local_index()

; The code for groups goes, and the other two roles each become a function.
define i1 @tercet.body(i64 %x, i64 %y, i64 %z, ptr %in, ptr %out) {
  %runs_chunks = call i1 @tercet.marker.runs_chunks()
  br i1 %runs_chunks, label %chunks, label %groups
groups:
  %index = call i64 @tercet.marker.local_index()
  store i64 %index, ptr %out
  ret i1 false
chunks:
  %scratch = call ptr @tercet.marker.chunk_scratch(i64 256)
  %is_item = call i1 @tercet.marker.is_item()
  br i1 %is_item, label %item, label %walk
item:
  %from = getelementptr i8, ptr %in, i64 %x
  %value = load i8, ptr %from
  %slot = call i64 @tercet.marker.tile_slot()
  %to = getelementptr i8, ptr %scratch, i64 %slot
  store i8 %value, ptr %to
  ret i1 false
walk:
  %chunk = call i64 @tercet.marker.first_chunk()
  %first = shl i64 %chunk, 8
  call void @tercet.marker.run_row(i64 %first, i64 0, i64 0, i64 0, i64 256)
  %total = load i8, ptr %scratch
  store i8 %total, ptr %out
  ret i1 false
}
