//! Metadata nodes that edits create.
//!
//! A node is interned data, so creating one costs the same at any depth of inlining, and needs no number of the
//! module's. In text it is the placeholder `!Generated(7)`, until [`numbering`](super::numbering) defines it.

use std::sync::LazyLock;

use super::{Metadata, Node, Operand};
use crate::intern::{Cache, Interner};
use crate::{Const, CopyId, MetadataRef, Sym, Type, sym};

pub(super) const PLACEHOLDER_PREFIX: &str = "!Generated(";

/// The index of an interned node. It depends on thread scheduling, so it must not reach any output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GeneratedId(u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::llvm) enum GeneratedNode {
    Location {
        location: DebugLocation,
        /// The last link of its `inlinedAt` chain, or the first one that is not generated.
        outermost: Option<MetadataRef>,
    },
    Tuple(Vec<Operand>),
    /// A distinct tuple whose first operand is itself, such as an alias scope or a loop ID. `operands` are the rest.
    SelfReferential {
        operands: Vec<Operand>,
        identity: Identity,
    },
    /// The clone of a node that is local to `subprogram`, for the cloned function `function`. Its operands are
    /// mapped when it is read, since a subprogram and its variables refer to each other.
    Cloned {
        original: MetadataRef,
        subprogram: MetadataRef,
        function: Sym,
    },
}

/// A `DILocation`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::llvm) struct DebugLocation {
    pub line: u32,
    pub column: u32,
    pub scope: MetadataRef,
    pub inlined_at: Option<MetadataRef>,
    pub is_implicit_code: bool,
    /// `None` unless the node is `distinct`.
    pub identity: Option<Identity>,
}

/// Distinguishes a `distinct` node from others with equal operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::llvm) struct Identity {
    pub original: MetadataRef,
    /// The copy operation that derived the node from `original`, or `None` for `original` itself.
    pub copy: Option<CopyId>,
}

static NODES: LazyLock<Interner<GeneratedNode>> = LazyLock::new(|| Interner::with_initial_items([]));
thread_local!(static CACHE: Cache<GeneratedNode> = Cache::default());

impl GeneratedNode {
    pub fn intern(self) -> MetadataRef {
        let index = CACHE.with(|cache| NODES.intern(cache, &self, || Box::new(self.clone())));
        MetadataRef::Generated(GeneratedId(index))
    }
}

impl GeneratedId {
    /// Returns `None` unless `text` is the placeholder of an interned node.
    pub(crate) fn parse_placeholder(text: &str) -> Option<GeneratedId> {
        let index = text.strip_prefix(PLACEHOLDER_PREFIX)?.strip_suffix(')')?.parse().ok()?;
        NODES.contains(index).then_some(GeneratedId(index))
    }

    pub(super) fn data(self) -> &'static GeneratedNode {
        NODES.get(self.0)
    }

    /// Returns the node in the form that the parser produces for a numbered one.
    pub(super) fn to_node(self, metadata: &Metadata) -> Option<Node> {
        let create_tuple = |is_distinct, operands: Vec<Operand>| Node {
            kind: Sym::EMPTY,
            is_distinct,
            operands: operands.into_iter().map(|operand| (Sym::EMPTY, operand)).collect(),
        };
        match self.data() {
            GeneratedNode::Location { location, .. } => Some(location.to_node()),
            GeneratedNode::Tuple(operands) => Some(create_tuple(false, operands.clone())),
            GeneratedNode::SelfReferential { operands, .. } => {
                let self_reference = Operand::Node(MetadataRef::Generated(self));
                Some(create_tuple(true, [&[self_reference][..], operands].concat()))
            }
            &GeneratedNode::Cloned { original, subprogram, function } => {
                SubprogramCloner { metadata, subprogram, function }.read_clone(original)
            }
        }
    }
}

impl std::fmt::Display for GeneratedId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{PLACEHOLDER_PREFIX}{})", self.0)
    }
}

impl DebugLocation {
    /// A location in `scope` that belongs to no source line.
    pub fn line_zero(scope: MetadataRef) -> DebugLocation {
        DebugLocation { line: 0, column: 0, scope, inlined_at: None, is_implicit_code: false, identity: None }
    }

    pub fn intern(self) -> MetadataRef {
        let outermost = self.inlined_at.map(skip_generated_links);
        GeneratedNode::Location { location: self, outermost }.intern()
    }

    /// Returns `None` unless `node`, which `reference` refers to, is a `DILocation` with a scope.
    pub(super) fn from_node(reference: MetadataRef, node: &Node) -> Option<DebugLocation> {
        if node.kind != sym!("DILocation") {
            return None;
        }
        Some(DebugLocation {
            line: node.get_number("line").unwrap_or(0) as u32,
            column: node.get_number("column").unwrap_or(0) as u32,
            scope: node.get_reference("scope")?,
            inlined_at: node.get_reference("inlinedAt"),
            is_implicit_code: node.get_number("isImplicitCode") == Some(1),
            identity: node.is_distinct.then_some(Identity { original: reference, copy: None }),
        })
    }

    fn to_node(self) -> Node {
        let to_operand = |number: u32| Operand::Const(Const::int(Type::I64, number.into()));
        let mut operands = vec![(sym!("line"), to_operand(self.line))];
        if self.column != 0 {
            operands.push((sym!("column"), to_operand(self.column)));
        }
        operands.push((sym!("scope"), Operand::Node(self.scope)));
        if let Some(call_site) = self.inlined_at {
            operands.push((sym!("inlinedAt"), Operand::Node(call_site)));
        }
        if self.is_implicit_code {
            operands.push((sym!("isImplicitCode"), Operand::Const(Const::int(Type::I1, 1))));
        }
        Node { kind: sym!("DILocation"), is_distinct: self.identity.is_some(), operands }
    }
}

/// Follows the `inlinedAt` chain of `location`, in constant time, for as long as its links are generated.
pub(super) fn skip_generated_links(location: MetadataRef) -> MetadataRef {
    match location {
        MetadataRef::Generated(id) if let GeneratedNode::Location { outermost, .. } = id.data() => {
            outermost.unwrap_or(location)
        }
        _ => location,
    }
}

/// Maps the debug information of one function to that of its clone, as `CloneFunction` does.
pub(in crate::llvm) struct SubprogramCloner<'a> {
    pub metadata: &'a Metadata,
    pub subprogram: MetadataRef,
    /// The name of the clone.
    pub function: Sym,
}

impl SubprogramCloner<'_> {
    /// Returns the clone of the subprogram, or of a scope, variable or label in it. Any other node is shared.
    pub fn map_node(&self, node: MetadataRef) -> MetadataRef {
        let may_be_local = matches!(
            self.metadata.get_kind(node),
            Some(
                "DILexicalBlock" | "DILexicalBlockFile" | "DILocalVariable" | "DILabel" | "DIImportedEntity"
            )
        );
        if node == self.subprogram
            || may_be_local && self.metadata.find_subprogram(node) == Some(self.subprogram)
        {
            GeneratedNode::Cloned { original: node, subprogram: self.subprogram, function: self.function }
                .intern()
        } else {
            node
        }
    }

    fn read_clone(&self, original: MetadataRef) -> Option<Node> {
        let mut node = self.metadata.get_node(original)?;
        for (field, operand) in &mut node.operands {
            let Operand::Node(reference) = operand else { continue };
            if *field == sym!("retainedNodes") {
                *reference = self.map_retained_nodes(*reference)?;
            } else {
                *reference = self.map_node(*reference);
            }
        }
        Some(node)
    }

    /// A subprogram may retain only its own nodes, so the local types, which are shared, are omitted.
    fn map_retained_nodes(&self, list: MetadataRef) -> Option<MetadataRef> {
        let mut clones = Vec::new();
        for original in self.metadata.get_node(list)?.references() {
            let clone = self.map_node(original);
            if clone != original {
                clones.push(Operand::Node(clone));
            }
        }
        Some(GeneratedNode::Tuple(clones).intern())
    }
}
