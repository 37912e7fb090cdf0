//! Generates one random LLVM function, with the declarations and globals that it needs.
//!
//! Control flow is structured, so a value can be used wherever it is in scope, and every loop terminates. A
//! function uses only the few features of its [`Profile`] (swarm testing), because a bug that needs three
//! consecutive stores rarely appears among twenty other kinds of instruction. The result is almost always valid;
//! the caller verifies it.

mod aggregates;
mod attributes;
mod calls;
mod constants;
mod control;
mod instructions;
mod library;
mod loops;
mod memory;
mod symbols;
mod types;

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use rewright_ir::Type;
use rewright_ir::llvm::semantics::{Attribute, Opcode};
use rewright_rules::program::{Program, Rule};

pub(super) use self::instructions::get_cast_classes;
use self::instructions::parse_supported_opcode;
pub(super) use self::types::TypeClass;
use self::types::format_type;
use super::constraints::{PatternConstraints, Property};
use super::dictionary::Dictionary;
use super::random::Random;

const MAX_PARAMS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Feature {
    Pattern,
    Scalar,
    Load,
    Store,
    Alloca,
    Offset,
    Lifetime,
    Aggregate,
    Heap,
    Call,
    Invoke,
    Helper,
    Symbol,
    Branch,
    Jump,
    Switch,
    Loop,
    NonLocalBranch,
    Return,
    TailCall,
    Recursion,
    Attributes,
}

/// Each feature, with the dictionary words that indicate that it is relevant to a pass.
pub(super) const FEATURES: [(Feature, &str); 22] = [
    (Feature::Pattern, ""),
    (Feature::Scalar, "opcode operands"),
    (Feature::Load, "load may_read alloca"),
    (Feature::Store, "store may_write alloca"),
    (Feature::Alloca, "alloca"),
    (Feature::Offset, "getelementptr"),
    (Feature::Lifetime, "lifetime"),
    (Feature::Aggregate, "extractvalue insertvalue fields"),
    (Feature::Heap, "malloc calloc free memcpy memset allockind"),
    (Feature::Call, "call is_call callee may_throw"),
    (Feature::Invoke, "invoke landingpad is_pad resume"),
    (Feature::Helper, "internal is_defined calls mentions"),
    (Feature::Symbol, "globals functions initializer is_alias"),
    (Feature::Branch, "br phi is_phi predecessors successors idom dominates"),
    (Feature::Jump, "br predecessors"),
    (Feature::Switch, "switch successors"),
    (Feature::Loop, "on_cycle component idom phi is_phi"),
    (Feature::NonLocalBranch, "predecessors successors"),
    (Feature::Return, "ret unreachable"),
    (Feature::TailCall, "tail ret"),
    (Feature::Recursion, "calls on_cycle"),
    (Feature::Attributes, "param_has attribute result_attribute metadata"),
];

/// The configuration for generating one function.
#[derive(Clone)]
pub(super) struct Profile {
    pub features: Vec<Feature>,
    /// The approximate number of statements.
    pub size: usize,
    /// The index of the rule whose patterns guide generation.
    pub rule_index: usize,
    /// See [`PatternConstraints::from_rule`].
    pub near_miss_percent: usize,
}

/// A generated function, and the items that only it uses.
#[derive(Default)]
pub(super) struct TestCase {
    pub text: String,
    /// The declarations that it may share with other test cases, keyed by name.
    pub shared: BTreeMap<String, String>,
}

/// A typed operand. `Display` prints the type followed by the text.
#[derive(Clone)]
pub(super) struct Operand {
    ty: Type,
    text: String,
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", format_type(self.ty), self.text)
    }
}

/// The state of the function that is being generated.
#[derive(Default)]
struct FunctionState {
    name: String,
    /// Each parameter with its attributes.
    params: Vec<(Operand, String)>,
    /// The return type. `None` until the first `ret` is emitted.
    result: Option<Type>,
    /// The `alloca`s, which come before `body`.
    allocas: String,
    body: String,
    block: String,
    /// The values that dominate the insertion point, each with whether it has a use.
    scope: Vec<(Operand, bool)>,
    /// The most recently accessed address, and the type of that access.
    last_access: Option<(Operand, Type)>,
    /// The merge blocks of the enclosing statements.
    merge_blocks: Vec<control::MergeBlock>,
    has_pad: bool,
}

impl FunctionState {
    fn is_leaf(&self) -> bool {
        !self.body.contains("call ") && !self.body.contains("invoke ")
    }
}

struct Generator<'a> {
    random: &'a mut Random,
    dictionary: &'a Dictionary,
    profile: &'a Profile,
    rule: Option<(&'a Program, &'a Rule)>,
    case: TestCase,
    function: FunctionState,
    /// The types that most values have, so that they can be operands of the same instruction.
    preferences: types::Preferences,
    /// The integer constants emitted so far, from which later ones are often derived.
    numbers: Vec<i128>,
    /// The number of statements that may still be emitted.
    budget: usize,
    /// The nesting depth of the current statement.
    depth: usize,
    name_count: usize,
}

pub(super) fn generate_test_case(
    name: &str,
    profile: &Profile,
    rule: Option<(&Program, &Rule)>,
    dictionary: &Dictionary,
    random: &mut Random,
) -> TestCase {
    let preferences = types::Preferences::new(dictionary, random);
    let mut generator = Generator {
        random,
        dictionary,
        profile,
        rule,
        case: TestCase::default(),
        function: FunctionState::default(),
        preferences,
        numbers: Vec::new(),
        budget: profile.size,
        depth: 0,
        name_count: 0,
    };
    generator.emit_function(name, "");
    generator.case
}

impl Generator<'_> {
    fn has_feature(&self, feature: Feature) -> bool {
        self.profile.features.contains(&feature)
    }

    /// Emits a function that consumes the remaining budget. `linkage` is empty or starts with a space.
    fn emit_function(&mut self, name: &str, linkage: &str) -> FunctionState {
        let fresh = FunctionState { name: name.into(), block: "entry".into(), ..FunctionState::default() };
        let outer = std::mem::replace(&mut self.function, fresh);
        if self.has_feature(Feature::Alloca) {
            for _ in 0..=self.random.next_below(2) {
                self.emit_initialized_alloca();
            }
        }
        while self.budget > 0 {
            self.emit_statement();
        }
        self.emit_function_exit();
        if self.random.next_chance(if linkage.is_empty() { 3 } else { 30 })
            && !self.has_feature(Feature::Recursion)
        {
            let ty = self.choose_type(TypeClass::Any);
            self.add_param(ty);
        }
        let return_attributes = self.choose_result_attributes(self.function.result.unwrap_or(Type::VOID));
        // `verify` hides the memory of a `noalias` parameter from callees, but it becomes visible to them once the
        // function is inlined.
        if self.depth > 0 && !self.function.is_leaf() {
            for (_, attributes) in &mut self.function.params {
                *attributes = attributes.replace(&format!(" {}", Attribute::NoAlias), "");
            }
        }
        let function = std::mem::replace(&mut self.function, outer);
        let params = function
            .params
            .iter()
            .map(|(param, attributes)| format!("{}{attributes} {}", format_type(param.ty), param.text));
        let params = params.collect::<Vec<_>>().join(", ");
        let mut attributes = self.choose_definition_attributes(function.is_leaf());
        if function.has_pad {
            self.declare_shared("__gxx_personality_v0", "declare i32 @__gxx_personality_v0(...)".into());
            attributes += " personality ptr @__gxx_personality_v0";
        }
        let result = format_type(function.result.unwrap_or(Type::VOID));
        let FunctionState { allocas: slots, body, .. } = &function;
        let _ = write!(
            self.case.text,
            "define{linkage}{return_attributes} {result} @{name}({params}){attributes} {{\nentry:\n{slots}{body}}}\n"
        );
        function
    }

    fn emit_statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let can_nest = self.depth < 2;
        let weights = self.profile.features.iter().map(|feature| match feature {
            Feature::Pattern | Feature::Store => 4,
            Feature::Scalar | Feature::Load | Feature::Call => 3,
            Feature::Branch | Feature::Loop if can_nest => 3,
            Feature::Helper | Feature::Symbol | Feature::Lifetime if can_nest => 2,
            Feature::Switch | Feature::Return if can_nest => 1,
            Feature::NonLocalBranch if !self.function.merge_blocks.is_empty() => 4,
            Feature::Offset | Feature::Heap | Feature::Invoke | Feature::Jump | Feature::Aggregate => 2,
            _ => 0,
        });
        match self.random.choose_weighted(weights).map(|index| self.profile.features[index]) {
            Some(Feature::Pattern) => self.emit_pattern(),
            Some(Feature::Load) => self.emit_unconstrained(Opcode::Load),
            Some(Feature::Store) => self.emit_unconstrained(Opcode::Store),
            Some(Feature::Offset) => self.emit_unconstrained(Opcode::GetElementPtr),
            Some(Feature::Heap) => self.emit_library_statement(),
            Some(feature @ (Feature::Call | Feature::Invoke)) => {
                self.emit_external_call(None, &[], feature == Feature::Invoke);
            }
            Some(Feature::Helper) => {
                self.emit_helper_call();
            }
            Some(Feature::Symbol) => self.emit_symbol_statement(),
            Some(Feature::Lifetime) => self.emit_lifetime_range(),
            Some(Feature::Aggregate) => self.emit_unconstrained(Opcode::ExtractValue),
            Some(Feature::Branch) => {
                self.emit_branch(None, &[]);
            }
            Some(Feature::NonLocalBranch) => self.emit_non_local_branch(),
            Some(Feature::Jump) => self.emit_jump(),
            Some(Feature::Switch) => self.emit_switch(None),
            Some(Feature::Loop) => self.emit_counted_loop(),
            Some(Feature::Return) => self.emit_early_exit(),
            _ => {
                let ty = self.choose_type(TypeClass::Any);
                self.emit_any_instruction(ty);
            }
        }
    }

    /// Emits code that the target rule is likely to match, or an arbitrary instruction if the rule constrains none.
    fn emit_pattern(&mut self) {
        let of_rule = |(program, rule)| {
            PatternConstraints::from_rule(program, rule, self.profile.near_miss_percent, self.random)
        };
        let mut constraints = self.rule.map(of_rule).unwrap_or_default();
        let start = self.function.body.len();
        let mut roots = std::mem::take(&mut constraints.roots);
        // The instructions that a rule matches later may also come earlier in the function.
        if self.random.next_chance(25) {
            roots.reverse();
        }
        for root in roots {
            if constraints.get_constraints(root).emitted.is_some()
                || constraints
                    .get_word(root, Property::Opcode)
                    .is_some_and(|word| parse_supported_opcode(word).is_none())
            {
                continue;
            }
            if self.function.body.len() > start && self.budget > 0 && self.random.next_chance(40) {
                self.emit_statement();
            }
            self.emit_node(&mut constraints, root, TypeClass::Any);
        }
        if self.function.body.len() == start && self.profile.features.len() == 1 {
            let ty = self.choose_type(TypeClass::Any);
            self.emit_any_instruction(ty);
        }
    }

    fn create_name(&mut self, stem: &str) -> String {
        self.name_count += 1;
        format!("{stem}{}", self.name_count)
    }

    fn emit_line(&mut self, text: impl fmt::Display) {
        let _ = writeln!(self.function.body, "  {text}");
    }

    /// Emits an instruction of type `ty`, and adds its result to the scope.
    fn emit_value(&mut self, ty: Type, text: impl fmt::Display) -> Operand {
        if ty == Type::VOID {
            self.emit_line(text);
            return Operand { ty, text: String::new() };
        }
        let value = Operand { ty, text: self.create_name("%v") };
        self.emit_line(format_args!("{} = {text}", value.text));
        self.function.scope.push((value.clone(), false));
        value
    }

    fn declare_shared(&mut self, name: &str, item: String) {
        self.case.shared.entry(name.into()).or_insert(item);
    }

    fn mark_used(&mut self, value: Operand) -> Operand {
        for (other, is_used) in &mut self.function.scope {
            *is_used |= other.text == value.text;
        }
        value
    }

    /// Returns an arbitrary value of type `ty`.
    fn choose_operand(&mut self, ty: Type) -> Operand {
        if ty == Type::PTR {
            return self.choose_pointer();
        }
        let value = match self.random.next_below(20) {
            _ if self.random.next_chance(self.preferences.constant_percent) => self.choose_constant(ty),
            0..=2 => self.choose_constant(ty),
            3..=5 if self.depth < 3 => {
                self.depth += 1;
                let value = self.emit_any_instruction(ty);
                self.depth -= 1;
                value
            }
            6..=14 if let Some(value) = self.choose_existing(ty) => value,
            _ => self.add_param(ty),
        };
        self.mark_used(value)
    }

    /// Chooses a parameter or a value in scope of type `ty`, favouring unused values.
    fn choose_existing(&mut self, ty: Type) -> Option<Operand> {
        let params = self.function.params.iter().map(|(param, _)| (param, 1));
        let all = params
            .chain(self.function.scope.iter().map(|(value, is_used)| (value, if *is_used { 1 } else { 4 })));
        let mut candidates = all.filter(|(value, _)| value.ty == ty);
        let index = self.random.choose_weighted(candidates.clone().map(|(_, weight)| weight))?;
        candidates.nth(index).map(|(value, _)| value.clone())
    }

    /// Adds a parameter of type `ty`. Reuses an existing value, if possible, once there are `MAX_PARAMS`
    /// parameters.
    fn add_param(&mut self, ty: Type) -> Operand {
        if self.function.params.len() >= MAX_PARAMS
            && let Some(value) = self.choose_existing(ty)
        {
            return value;
        }
        let param = Operand { ty, text: self.create_name("%a") };
        let attributes = if self.has_feature(Feature::Attributes) {
            self.choose_param_attributes(ty)
        } else {
            String::new()
        };
        self.function.params.push((param.clone(), attributes));
        param
    }

    /// Chooses one of `choices`, favouring those in the dictionary.
    fn choose_favoured<T: Copy>(&mut self, choices: &[T], get_name: fn(T) -> &'static str) -> T {
        let weights =
            choices.iter().map(|&choice| if self.dictionary.contains(get_name(choice)) { 5 } else { 1 });
        choices[self.random.choose_weighted(weights).expect("`choices` is not empty")]
    }
}
