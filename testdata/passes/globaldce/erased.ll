; RUN: rewright opt -p globaldce %s | grep -v '^;' | FileCheck --implicit-check-not=dead %s
; RUN: rewright verify -p globaldce %s

; CHECK: $group = comdat any
; CHECK: @pinned = internal global
; CHECK: @member = linkonce_odr global
; CHECK: @weak = weak global
; CHECK: @llvm.dbg.unit = internal global
; CHECK: @member_alias = linkonce_odr alias
; CHECK: @exported = alias
; CHECK: declare i32 @personality(...)
; CHECK: define linkonce_odr void @group() comdat
; CHECK: define internal void @behind_alias()
; CHECK: define void @root()

$group = comdat any
$dead_group = comdat any

@llvm.used = appending global [1 x ptr] [ptr @pinned], section "llvm.metadata"
@pinned = internal global i32 0
@dead_table = internal global ptr @dead_ping
@member = linkonce_odr global i32 0, comdat($group)
@weak = weak global i32 0
@dead_declaration = external global i32
@llvm.dbg.unit = internal global i32 0

@member_alias = linkonce_odr alias void (), ptr @group
@exported = alias void (), ptr @behind_alias
@dead_alias = internal alias void (), ptr @root

declare i32 @personality(...)

define linkonce_odr void @group() comdat {
  ret void
}

define linkonce_odr void @dead_group() comdat {
  ret void
}

define internal void @dead_ping() {
  %again = load ptr, ptr @dead_table
  call void @dead_ping()
  ret void
}

define internal void @behind_alias() {
  ret void
}

define void @root() personality ptr @personality {
  call void @group()
  store i32 1, ptr @llvm.dbg.unit
  ret void
}
