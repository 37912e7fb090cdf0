//! The module-level state that all function bodies share: named types, the data layout and attribute groups.

use bytes::Bytes;
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::lexer::Kind;
use super::read::{self, ParseResult, Parser, fail};
use super::semantics::{Attribute, annotations, is_reserved_name, iter_bundles};
use super::split::{Item, ItemKind};
use super::{Llvm, TypeTable, call_fixup, maintain, print, shape, verify};
use crate::cache::{Cache, get_or_compute};
use crate::fingerprint::compute_fingerprint;
use crate::{
    AnnotationUpdate, Annotations, Attr, AttrValue, Attrs, Changes, Context, CopyId, CopyTarget, Diagnostic,
    Dialect, EditLog, EffectPropagation, Function, Graph, Inst, InstData, Layout, PrintedBody, Slot, Sym,
    Symbols, Type, Value, VerificationScope, VerifierError,
};

pub(super) struct LlvmContext {
    pub types: TypeTable,
    /// Whether the module calls `llvm.dbg.*`, which cannot be mixed with debug records.
    pub debug_intrinsics: bool,
    groups: FxHashMap<Sym, Vec<Attr>>,
    triple: Option<String>,
    data_layout: Option<String>,
    version: u32,
    flags: FxHashMap<Sym, Sym>,
    /// The function and the label of each `blockaddress`.
    addressed_blocks: rustc_hash::FxHashSet<(Sym, Sym)>,
    fingerprint: u128,
}

/// Substrings of headers and attribute groups, each with the first LLVM version that prints it.
const VERSION_MARKERS: [(&str, u32); 7] = [
    ("nocreateundeforpoison", 22),
    ("captures(", 21),
    ("range(", 19),
    ("initializes(", 19),
    ("memory(", 16),
    ("(ptr", 15),
    (" ptr ", 15),
];

impl LlvmContext {
    pub fn new(text: &[u8], items: &[Item]) -> ParseResult<LlvmContext> {
        let of_kind = |kind| items.iter().filter(move |item| item.kind == kind);
        let mut triple = None;
        let mut data_layout = None;
        for item in of_kind(ItemKind::Target) {
            let mut parser = create_item_parser(text, item, item.name.end, None);
            let target = match parser.peek_word() {
                b"triple" => &mut triple,
                b"datalayout" => &mut data_layout,
                _ => return parser.fail_expected("`triple` or `datalayout`"),
            };
            parser.bump();
            parser.expect(Kind::Equals, "`=`")?;
            *target = Some(String::from_utf8_lossy(parser.parse_string()?).into_owned());
            parser.expect_end()?;
        }
        let layout = data_layout
            .as_deref()
            .unwrap_or_else(|| get_default_data_layout(triple.as_deref().unwrap_or_default()));
        let types = read_types(text, of_kind(ItemKind::Type), layout)?;
        let mut groups = FxHashMap::<Sym, Vec<Attr>>::default();
        for item in of_kind(ItemKind::AttributeGroup) {
            let mut parser = create_item_parser(text, item, item.name.end, Some(&types));
            parser.expect(Kind::Equals, "`=`")?;
            groups
                .entry(super::quoting::parse_group_key(parser.text(item.name)))
                .or_default()
                .extend(parser.parse_attribute_group()?);
            parser.expect_end()?;
        }
        let debug_intrinsics =
            of_kind(ItemKind::Declaration).any(|item| text[item.name.range()].starts_with(b"@llvm.dbg."));
        let version = infer_version(text, items);
        let shared =
            [ItemKind::Target, ItemKind::Type, ItemKind::AttributeGroup].into_iter().flat_map(of_kind);
        let shared: Vec<&[u8]> = shared.map(|item| &text[item.span.range()]).collect();
        let addresses = super::block_address::find_block_addresses(text);
        let address_texts: Vec<&[u8]> = addresses.iter().map(|address| &text[address.span.range()]).collect();
        let metadata: Vec<&[u8]> = of_kind(ItemKind::Metadata).map(|item| &text[item.span.range()]).collect();
        let flags = super::module_flags::find_integer_flags(&metadata);
        let fingerprint = compute_fingerprint(&(debug_intrinsics, version, shared, address_texts, &flags));
        Ok(LlvmContext {
            types,
            debug_intrinsics,
            groups,
            triple,
            data_layout,
            version,
            flags: flags
                .iter()
                .map(|(name, value)| (Sym::from_bytes(name), Sym::from_bytes(value)))
                .collect(),
            addressed_blocks: addresses.iter().map(|address| (address.function, address.label)).collect(),
            fingerprint,
        })
    }
}

/// Returns the data layout that LLVM's tools assume if a module has none: that of `triple`, or else that of a
/// 64-bit host.
fn get_default_data_layout(triple: &str) -> &'static str {
    match triple.split('-').next().unwrap_or_default() {
        "i386" | "i486" | "i586" | "i686" => "p:32:32-i128:128-f64:32-f80:32",
        name if name.ends_with("32") || name.starts_with("armv") || name.starts_with("thumb") => {
            "p:32:32-i64:64"
        }
        _ => "i64:64-i128:128-f80:128",
    }
}

pub(super) fn create_item_parser<'a>(
    text: &'a [u8],
    item: &Item,
    from: u32,
    types: Option<&'a TypeTable>,
) -> Parser<'a> {
    Parser::new(&text[..item.span.end as usize], from as usize, types)
}

fn read_types<'a>(
    text: &[u8],
    items: impl Iterator<Item = &'a Item> + Clone,
    data_layout: &str,
) -> ParseResult<TypeTable> {
    let mut types = TypeTable::new(data_layout);
    let name = |item: &Item| super::quoting::parse_name(&text[item.name.range()][1..]);
    for item in items.clone() {
        if types.resolve_name(name(item)).is_some() {
            return fail(item.name, format!("the type `%{}` is defined twice", name(item)));
        }
        types.define_type(name(item), None);
    }
    for item in items {
        let mut parser = create_item_parser(text, item, item.name.end, Some(&types));
        parser.expect(Kind::Equals, "`=`")?;
        if !parser.eat_word("type") {
            return parser.fail_expected("`type`, since this is outside any function");
        }
        let definition = if parser.eat_word("opaque") { None } else { Some(parser.parse_type()?) };
        parser.expect_end()?;
        types.define_type(name(item), definition);
    }
    Ok(types)
}

fn infer_version(text: &[u8], items: &[Item]) -> u32 {
    let headers = items.iter().filter_map(|item| match item.kind {
        ItemKind::Declaration | ItemKind::AttributeGroup => Some(&text[item.span.range()]),
        ItemKind::Definition => text[item.span.range()].split(|&byte| byte == b'\n').next(),
        _ => None,
    });
    let headers = headers.collect::<Vec<_>>().concat();
    let found =
        VERSION_MARKERS.iter().find(|(marker, _)| memmem::find(&headers, marker.as_bytes()).is_some());
    found.map_or(13, |&(_, version)| version)
}

impl Context for LlvmContext {
    fn dialect(&self) -> &'static dyn Dialect {
        &Llvm
    }

    fn fingerprint(&self) -> u128 {
        self.fingerprint
    }

    fn parse_body(&self, name: Sym, text: Bytes) -> Result<Function, Diagnostic> {
        read::parse_body(name, &text, &self.types).map_err(|error| *error)
    }

    fn print_body(&self, function: &Function) -> PrintedBody {
        print::print_body(function, &self.types, self.debug_intrinsics)
    }

    fn format_inst(&self, function: &Function, inst: Inst) -> String {
        print::format_inst(function, inst, &self.types)
    }

    fn format_value(&self, function: &Function, value: Value) -> String {
        print::format_value(function, value)
    }

    fn complete_inst(
        &self,
        function: &mut Function,
        inst: Inst,
        symbols: &dyn Symbols,
    ) -> Result<(), String> {
        shape::complete_instruction(function, inst, &self.types, symbols)
    }

    fn verify_structure(&self, function: &Function) -> Result<(), VerifierError> {
        verify::verify_structure(function)
    }

    fn verify_function(&self, function: &Function, symbols: &dyn Symbols) -> Result<(), VerifierError> {
        verify::verify_function(function, &Graph::default(), VerificationScope::Whole, self, symbols)
    }

    fn verify_edited(
        &self,
        function: &Function,
        graph: &Graph,
        extent: VerificationScope,
        symbols: &dyn Symbols,
    ) -> Result<(), VerifierError> {
        verify::verify_function(function, graph, extent, self, symbols)
    }

    fn collect_references(&self, function: &Function) -> Vec<Sym> {
        super::references::collect_from_function(function, |data| &data.operands)
    }

    fn collect_address_taken_symbols(&self, function: &Function) -> Vec<Sym> {
        super::references::collect_from_function(function, InstData::operands_except_callee)
    }

    fn assign_names(&self, function: &mut Function) {
        print::assign_names(function)
    }

    fn printer_reads_erased(&self) -> bool {
        false
    }

    fn adapt_copies(&self, copies: &mut [InstData], target: CopyTarget, id: CopyId, symbols: &dyn Symbols) {
        maintain::adapt_copies(copies, target, id, symbols)
    }

    fn tracks_loops(&self, function: &Function) -> bool {
        maintain::tracks_loops(function, self)
    }

    fn update_annotations(
        &self,
        function: &mut Function,
        log: &EditLog,
        symbols: &dyn Symbols,
    ) -> AnnotationUpdate {
        maintain::update_annotations(function, log, self, symbols)
    }

    fn effect_propagation(&self) -> Option<&dyn EffectPropagation> {
        Some(self)
    }

    fn expand_placeholders(&self, text: Bytes) -> Bytes {
        super::metadata::expand_placeholders(text)
    }

    fn fix_up_calls(
        &self,
        function: &mut Function,
        changes: &Changes<'_>,
        symbols: &dyn Symbols,
    ) -> Result<(), VerifierError> {
        call_fixup::fix_up_calls(function, changes, self, symbols)
    }

    fn resolve_type(&self, ty: Type) -> Option<Type> {
        self.types.resolve_type(ty)
    }

    fn get_layout(&self, ty: Type) -> Option<Layout> {
        self.types.get_layout(ty)
    }

    fn offset_of(&self, aggregate: Type, index: u64) -> Option<u64> {
        match *aggregate.kind() {
            crate::TypeKind::Array(_, element) => self.types.get_layout(element)?.size.checked_mul(index),
            _ => self.types.field_offset(aggregate, index as usize),
        }
    }

    fn fold_constant(
        &self,
        function: &Function,
        inst: Inst,
        operands: &[crate::Const],
    ) -> Option<crate::Const> {
        super::fold::fold_instruction(self, function, inst, operands)
    }

    fn is_address_taken(&self, function: &Function, block: crate::Block) -> bool {
        let data = &function.blocks[block];
        matches!(data.name, crate::Name::Source(label) if !self.addressed_blocks.is_empty() && !data.span.is_empty()
            && self.addressed_blocks.contains(&(function.name, super::quoting::parse_name(function.text(label)))))
    }

    fn get_comdat(&self, symbol: Sym, attrs: Attrs) -> Option<Sym> {
        match attrs.get(Slot::Whole, Attribute::Comdat)? {
            AttrValue::Word(name) => {
                Some(super::quoting::parse_name(name.as_str().strip_prefix('$')?.as_bytes()))
            }
            _ => Some(symbol),
        }
    }

    fn get_property(&self, name: &str) -> Option<String> {
        match name {
            "triple" => self.triple.clone(),
            "datalayout" => self.data_layout.clone(),
            "pointer-bits" => Some(self.types.pointer_bits(0).to_string()),
            "alloca-address-space" => Some(self.types.alloca_address_space.to_string()),
            "version" => Some(self.version.to_string()),
            _ => self.flags.get(&Sym::new(name)).map(Sym::to_string),
        }
    }
}

impl LlvmContext {
    /// Returns `attrs` with each attribute group replaced by its members.
    pub fn inline_groups(&self, attrs: Attrs) -> Attrs {
        thread_local!(static INLINED: Cache<(u64, Attrs), Attrs> = Cache::default());
        get_or_compute(&INLINED, (self.types.id, attrs), || {
            let inlined = attrs.list().iter().flat_map(|attr| {
                self.groups.get(&attr.key).map_or(std::slice::from_ref(attr), |group| &group[..])
            });
            Attrs::new(&inlined.copied().collect::<Vec<_>>())
        })
    }

    /// Applies `edit` to `attrs` with their groups inlined. Groups are shared, so the references to them are
    /// restored unless `edit` changed one of their members.
    fn edit_attributes(&self, attrs: Attrs, edit: impl FnOnce(Attrs) -> Attrs) -> Attrs {
        let edited = edit(self.inline_groups(attrs));
        let mut list = edited.list().to_vec();
        for &group in attrs.list() {
            let Some(members) = self.groups.get(&group.key) else { continue };
            if !members.iter().all(|member| list.contains(member)) {
                return edited;
            }
            let index = list.iter().position(|attr| members.contains(attr)).unwrap_or(list.len());
            list.retain(|attr| !members.contains(attr));
            list.insert(index.min(list.len()), group);
        }
        Attrs::new(&list)
    }
}

impl Annotations for LlvmContext {
    fn expand_aliases(&self, attrs: Attrs) -> Attrs {
        if attrs == Attrs::EMPTY {
            return attrs;
        }
        thread_local!(static EXPANDED: Cache<(u64, Attrs), Attrs> = Cache::default());
        get_or_compute(&EXPANDED, (self.types.id, attrs), || {
            let mut list = attrs.list().to_vec();
            list.extend(attrs.list().iter().filter_map(|attr| self.groups.get(&attr.key)).flatten());
            annotations::add_aliases(&mut list);
            Attrs::new(&list)
        })
    }

    fn is_default_attribute(&self, attrs: Attrs, key: Sym) -> bool {
        annotations::holds_by_default(attrs, key)
    }

    fn get_call_attributes(&self, own: Attrs, callee: Sym, declared: Attrs, first_argument: u32) -> Attrs {
        /// The module's identity and the arguments. The callee's name matters only if it is reserved.
        type Key = (u64, Attrs, Option<Sym>, Attrs, u32);
        thread_local!(static CALL_ATTRIBUTES: Cache<Key, Attrs> = Cache::default());
        let reserved_name = is_reserved_name(callee).then_some(callee);
        get_or_compute(
            &CALL_ATTRIBUTES,
            (self.types.id, own, reserved_name, declared, first_argument),
            || {
                annotations::merge_call_attributes(
                    self.expand_aliases(own),
                    callee,
                    self.expand_aliases(declared.shift_operand_indices(first_argument)),
                )
            },
        )
    }

    fn set_attribute(&self, attrs: Attrs, slot: Slot, key: Sym, value: Option<AttrValue>) -> Attrs {
        if self.groups.contains_key(&key) {
            return annotations::set_attribute(attrs, slot, key, value);
        }
        self.edit_attributes(attrs, |inlined| annotations::set_attribute(inlined, slot, key, value))
    }

    fn body_has_all_attributes(&self) -> bool {
        true
    }

    fn get_bundle_tags(&self, attrs: Attrs) -> Vec<Sym> {
        iter_bundles(attrs).map(|(tag, _)| Sym::new(tag.trim_matches('"'))).collect()
    }

    fn get_essential_attributes(&self, opcode: Sym, attrs: Attrs) -> Attrs {
        annotations::retain_essential(opcode, self.inline_groups(attrs))
    }

    fn intersect_attributes(&self, opcode: Sym, kept: Attrs, other: Attrs) -> Attrs {
        if kept == other {
            return kept;
        }
        self.edit_attributes(kept, |inlined| {
            annotations::intersect_attributes(opcode, inlined, self.inline_groups(other))
        })
    }

    fn drop_unspeculatable_attributes(&self, opcode: Sym, attrs: Attrs) -> Attrs {
        self.edit_attributes(attrs, |inlined| annotations::retain_speculatable(opcode, inlined))
    }
}
