//! WebAssembly's instructions, by family.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::items::Space;
use crate::braces::expand_braces;
use crate::{Effects, Sym, Type};

#[derive(Clone, Copy, Debug)]
pub(super) struct Opcode {
    pub name: Sym,
    pub form: Form,
    pub effects: Effects,
}

/// The syntax of an opcode's immediates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Bare,
    /// A label's name and a block type. `try_table` has catch clauses too.
    Opener,
    /// `else`, `catch_all` or `finally`.
    Clause,
    Catch,
    End,
    Delegate,
    Label,
    Labels,
    /// A label and two reference types.
    LabelAndTypes,
    Local,
    Item(Space),
    /// An optional table, then a signature.
    Indirect,
    Number(Type),
    /// An optional memory, then `offset=` and `align=`, then an optional lane.
    Access,
    /// Any number of indices, kept as source text.
    Indices,
    /// A heap type or a reference type, kept as source text.
    Reference,
    /// An optional `(result ...)`.
    Select,
    Vector,
}

impl Form {
    /// Whether the instruction begins, divides or ends a construct.
    pub fn is_structural(self) -> bool {
        matches!(self, Form::Opener | Form::Clause | Form::Catch | Form::End | Form::Delegate)
    }

    /// Whether the instruction divides or ends a construct.
    pub fn continues_construct(self) -> bool {
        self.is_structural() && self != Form::Opener
    }

    pub fn ends_construct(self) -> bool {
        matches!(self, Form::End | Form::Delegate)
    }
}

pub(super) fn find_by_name(name: &[u8]) -> Option<Opcode> {
    TABLE.by_name.get(name).copied()
}

pub(super) fn find_by_sym(opcode: Sym) -> Option<Opcode> {
    TABLE.by_sym.get(&opcode).copied()
}

pub(super) fn get_form(opcode: Sym) -> Form {
    find_by_sym(opcode).map_or(Form::Indices, |opcode| opcode.form)
}

pub(super) fn opcode_names() -> impl Iterator<Item = &'static str> {
    TABLE.names.iter().copied()
}

struct Table {
    names: Vec<&'static str>,
    by_name: FxHashMap<&'static [u8], Opcode>,
    by_sym: FxHashMap<Sym, Opcode>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let family = |(names, form, effects)| {
        expand_braces(names).into_iter().map(move |name| Opcode { name: Sym::new(&name), form, effects })
    };
    let opcodes: Vec<Opcode> = list_families().into_iter().flat_map(family).collect();
    Table {
        names: opcodes.iter().map(|opcode| opcode.name.as_str()).collect(),
        by_name: opcodes.iter().map(|&opcode| (opcode.name.as_str().as_bytes(), opcode)).collect(),
        by_sym: opcodes.iter().map(|&opcode| (opcode.name, opcode)).collect(),
    }
});

/// No opcode is a terminator, since a function is one block. An opcode without effects still uses
/// the operand stack, so no instruction can be dropped or moved on its own.
#[rustfmt::skip]
fn list_families() -> Vec<(&'static str, Form, Effects)> {
    use Form::*;
    let pure = Effects::empty();
    let pinned = Effects::PINNED;
    let traps = Effects::TRAPS;
    let reads = Effects::READS;
    let writes = Effects::WRITES;
    let load = reads | traps;
    let store = writes | traps;
    let update = reads | writes | traps;
    let exit = Effects::BARRIER | pinned;
    let call = Effects::CALL | Effects::THROWS | update;
    vec![
        ("block loop if try try_table", Opener, pinned),
        ("else finally", Clause, pinned),
        ("catch_all", Clause, pinned | Effects::PAD),
        ("catch", Catch, pinned | Effects::PAD),
        ("end", End, pinned),
        ("delegate", Delegate, pinned),
        ("br", Label, exit),
        ("br_if br_on_{,non_}null", Label, pinned),
        ("br_on_cast{,_fail}", LabelAndTypes, pinned),
        ("br_table", Labels, exit),
        ("return", Bare, exit),
        ("unreachable", Bare, exit | traps),
        ("throw", Item(Space::Tag), exit | Effects::THROWS),
        ("rethrow", Label, exit | Effects::THROWS),
        ("throw_ref", Bare, exit | Effects::THROWS),
        ("call", Item(Space::Func), call),
        ("return_call", Item(Space::Func), call | exit),
        ("call_indirect", Indirect, call),
        ("return_call_indirect", Indirect, call | exit),
        ("call_ref", Indices, call),
        ("return_call_ref", Indices, call | exit),

        ("nop drop", Bare, pure),
        ("select", Select, pure),
        ("local.get", Local, reads),
        ("local.{set,tee}", Local, writes),
        ("global.get", Item(Space::Global), reads),
        ("global.set", Item(Space::Global), writes),
        ("i32.const", Number(Type::I32), pure),
        ("i64.const", Number(Type::I64), pure),
        ("f32.const", Number(Type::F32), pure),
        ("f64.const", Number(Type::F64), pure),
        ("v128.const", Vector, pure),

        ("{i32,i64,f32,f64,v128}.load {i32,i64}.load{8,16}_{s,u} i64.load32_{s,u} v128.load{8x8,16x4,32x2}_{s,u} \
          v128.load{8,16,32,64}_{splat,lane} v128.load{32,64}_zero", Access, load),
        ("{i32,i64,f32,f64,v128}.store {i32,i64}.store{8,16} i64.store32 v128.store{8,16,32,64}_lane", Access, store),
        ("{i32,i64}.atomic.{load,load8_u,load16_u,store,store8,store16} i64.atomic.{load32_u,store32} \
          {i32,i64}.atomic.rmw.{add,sub,and,or,xor,xchg,cmpxchg} {i32,i64}.atomic.rmw{8,16}.{add,sub,and,or,xor,xchg,cmpxchg}_u \
          i64.atomic.rmw32.{add,sub,and,or,xor,xchg,cmpxchg}_u memory.atomic.{notify,wait32,wait64}", Access, update | pinned),
        ("atomic.fence", Bare, update | pinned),
        ("{memory,table}.size table.get", Indices, load),
        ("{memory,table}.{grow,fill,copy,init} table.set {data,elem}.drop", Indices, update),

        ("{i32,i64}.{add,sub,mul,and,or,xor,shl,shr_s,shr_u,rotl,rotr,eq,ne,eqz,clz,ctz,popcnt,extend8_s,extend16_s} \
          {i32,i64}.{lt,gt,le,ge}_{s,u} {i32,i64}.trunc_sat_{f32,f64}_{s,u} {f32,f64}.convert_{i32,i64}_{s,u} \
          {f32,f64}.{add,sub,mul,div,min,max,copysign,eq,ne,lt,gt,le,ge,abs,neg,sqrt,ceil,floor,trunc,nearest} \
          i32.{wrap_i64,reinterpret_f32} i64.{extend_i32_s,extend_i32_u,extend32_s,reinterpret_f64} \
          f32.{demote_f64,reinterpret_i32} f64.{promote_f32,reinterpret_i64} i64.{add128,sub128,mul_wide_s,mul_wide_u}", Bare, pure),
        ("{i32,i64}.{div,rem,trunc_f32,trunc_f64}_{s,u}", Bare, traps),

        ("ref.func", Item(Space::Func), pure),
        ("ref.{null,test}", Reference, pure),
        ("ref.cast", Reference, traps),
        ("ref.{is_null,eq,i31} any.convert_extern extern.convert_any", Bare, pure),
        ("ref.as_non_null i31.get_{s,u} array.len", Bare, traps),
        ("{struct,array}.{new,new_default,get,get_s,get_u,set} array.{new_fixed,new_data,new_elem,fill,copy,init_data,init_elem}",
            Indices, update),

        ("i8x16.shuffle {i8x16,i16x8}.{extract_lane_s,extract_lane_u,replace_lane} \
          {i32x4,i64x2,f32x4,f64x2}.{extract,replace}_lane", Indices, pure),
        ("v128.{not,and,andnot,or,xor,bitselect,any_true} i8x16.{swizzle,relaxed_swizzle,popcnt,narrow_i16x8_s,narrow_i16x8_u} \
          {i8x16,i16x8,i32x4,i64x2}.{splat,add,sub,abs,neg,eq,ne,lt_s,gt_s,le_s,ge_s,shl,shr_s,shr_u,all_true,bitmask,relaxed_laneselect} \
          {i8x16,i16x8,i32x4}.{lt_u,gt_u,le_u,ge_u,min_s,min_u,max_s,max_u} {i16x8,i32x4,i64x2}.mul \
          {i8x16,i16x8}.{add_sat_s,add_sat_u,sub_sat_s,sub_sat_u,avgr_u} \
          i16x8.{q15mulr_sat_s,relaxed_q15mulr_s,narrow_i32x4_s,narrow_i32x4_u,relaxed_dot_i8x16_i7x16_s} \
          i16x8.{extend_low,extend_high,extmul_low,extmul_high,extadd_pairwise}_i8x16_{s,u} \
          i32x4.{extend_low,extend_high,extmul_low,extmul_high,extadd_pairwise}_i16x8_{s,u} \
          i64x2.{extend,extmul}_{low,high}_i32x4_{s,u} i32x4.{dot_i16x8_s,relaxed_dot_i8x16_i7x16_add_s} \
          i32x4.{trunc_sat,relaxed_trunc}_{f32x4_s,f32x4_u,f64x2_s_zero,f64x2_u_zero} \
          {f32x4,f64x2}.{splat,add,sub,mul,div,min,max,pmin,pmax,eq,ne,lt,gt,le,ge,abs,neg,sqrt,ceil,floor,trunc,nearest} \
          {f32x4,f64x2}.relaxed_{madd,nmadd,min,max} f32x4.{convert_i32x4_s,convert_i32x4_u,demote_f64x2_zero} \
          f64x2.{convert_low_i32x4_s,convert_low_i32x4_u,promote_low_f32x4}", Bare, pure),
    ]
}
