; A comdat is one group however its name is spelled.
; RUN: rewright opt -p globaldce %s | grep -v '^;' | FileCheck --implicit-check-not=dead %s

; CHECK: @escaped =
; CHECK: @respelled =

$"caf\C3\A9" = comdat any
$a = comdat any
$dead = comdat any

@"caf\C3\A9" = linkonce_odr global i32 1, comdat
@escaped = linkonce_odr global i32 1, comdat($"caf\C3\A9")
@a = linkonce_odr global i32 1, comdat
@respelled = linkonce_odr global i32 1, comdat($"\61")
@dead = linkonce_odr global i32 1, comdat
@root = global [2 x ptr] [ptr @"caf\C3\A9", ptr @a]
