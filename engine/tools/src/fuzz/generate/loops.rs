//! Generates counted loops with small trip counts.

use rewright_ir::Type;
use rewright_ir::llvm::semantics::{Opcode, Predicate};

use super::control::Edge;
use super::types::{TypeClass, format_type, is_float};
use super::{Feature, Generator, Operand};

/// The induction variable of a loop.
struct Induction {
    start: i128,
    step: i128,
    bound: Operand,
    /// The comparisons of the counter with the bound that are true while the loop continues, and once it exits.
    predicates: [Predicate; 2],
}

impl Generator<'_> {
    /// Emits a loop with a loop-carried value, and sometimes its value from the previous iteration. The exit test
    /// is in the header or in the latch.
    pub(super) fn emit_counted_loop(&mut self) {
        let ty = self.choose_type(TypeClass::Any);
        let induction = self.choose_induction();
        let initial = [self.choose_operand(ty), self.choose_operand(ty)];
        let [header, body, latch, exit, counter, next, carried, previous] =
            ["loop", "body", "latch", "exit", "%i", "%next", "%carried", "%previous"]
                .map(|stem| self.create_name(stem));
        let [carried, previous] = [carried, previous].map(|text| Operand { ty, text });
        let counter = Operand { ty: induction.bound.ty, text: counter };
        let tests_first = self.random.next_chance(50);
        let has_previous = self.random.next_chance(20);

        // A guarded loop has no preheader.
        let guard = (self.has_feature(Feature::Branch) && self.random.next_chance(30))
            .then(|| self.choose_condition());
        let mut exits = Vec::new();
        if let Some(condition) = &guard {
            exits.push(self.create_edge(&[ty]));
            self.emit_line(format_args!("br {condition}, label %{header}, label %{exit}"));
        } else {
            self.emit_line(format_args!("br label %{header}"));
        }
        let outside = self.function.block.clone();
        let before_loop = self.function.scope.len();
        self.start_block(&header);
        let phi_offset = self.function.body.len();
        self.function.scope.extend([(counter.clone(), true), (carried.clone(), true)]);
        if has_previous {
            self.function.scope.push((previous.clone(), false));
        }
        if tests_first {
            if self.budget > 0 && self.random.next_chance(30) {
                self.emit_statement();
            }
            exits.push(self.emit_exit_test(&induction, &counter.text, [&body, &exit], &carried));
            self.start_block(&body);
        }

        let visible = self.function.scope.len();
        self.push_merge_block(&exit, &[ty]);
        self.push_merge_block(&latch, &[ty]);
        let (updated, last_block) = self.emit_region(|generator| {
            let mut continued = generator.pop_merge_block();
            let (mut updated, from) = generator.create_edge(&[ty]);
            generator.emit_uses_from(visible, 30);
            if !continued.is_empty() {
                continued.push((updated, from));
                generator.emit_line(format_args!("br label %{latch}"));
                generator.function.scope.truncate(visible);
                updated = Vec::from_iter(generator.emit_merge_block(&latch, &continued));
            }
            let updated = generator.emit_accumulation(&carried, updated.remove(0));
            generator.emit_line(format_args!("{next} = add {counter}, {}", induction.step));
            if tests_first {
                generator.emit_line(format_args!("br label %{header}"));
            } else {
                exits.push(generator.emit_exit_test(&induction, &next, [&header, &exit], &updated));
            }
            (updated, generator.function.block.clone())
        });
        let phi = |phi: &Operand, first: &str, later: &str| {
            format!(
                "  {} = phi {} [ {first}, %{outside} ], [ {later}, %{last_block} ]\n",
                phi.text,
                format_type(phi.ty)
            )
        };
        let mut phis = phi(&counter, &induction.start.to_string(), &next)
            + &phi(&carried, &initial[0].text, &updated.text);
        if has_previous {
            phis += &phi(&previous, &initial[1].text, &carried.text);
        }
        self.function.body.insert_str(phi_offset, &phis);

        exits.extend(self.pop_merge_block());
        if guard.is_some() {
            self.function.scope.truncate(before_loop);
        }
        match &exits[..] {
            [(values, _)] if values[0].text.starts_with('%') && self.random.next_chance(70) => {
                self.start_block(&exit);
                self.function.scope.push((values[0].clone(), false));
            }
            _ => {
                self.emit_merge_block(&exit, &exits);
            }
        }
    }

    /// Chooses up to three iterations that depend on a parameter, or up to four constant iterations.
    fn choose_induction(&mut self) -> Induction {
        use Predicate::*;
        let ty = self.random.choose_element(&[Type::I8, Type::I32, Type::I64]);
        if self.random.next_chance(55) {
            let param = self.add_param(ty);
            let bound = self.emit_value(ty, format_args!("and {param}, 3"));
            return Induction { start: 0, step: 1, bound: self.mark_used(bound), predicates: [Ult, Uge] };
        }
        let start = self.random.choose_element(&[0, 0, 1, -2, 5]);
        let step = self.random.choose_element(&[1, 1, 1, 2, -1]);
        let trip_count = 1 + self.random.next_below(4) as i128;
        let ordered = if step > 0 { [Slt, Sge] } else { [Sgt, Sle] };
        let predicates = self.random.choose_element(&[ordered, ordered, [Ne, Eq]]);
        Induction { start, step, bound: self.make_integer(ty, start + step * trip_count), predicates }
    }

    /// Emits the exit test, which continues at `targets[0]` or exits to `targets[1]`. Returns the exit edge, which
    /// carries `result`.
    fn emit_exit_test(
        &mut self,
        induction: &Induction,
        counter: &str,
        mut targets: [&str; 2],
        result: &Operand,
    ) -> Edge {
        let test = self.create_name("%test");
        let is_inverted = self.random.choose_element(&[0, 0, 1]);
        targets.rotate_left(is_inverted);
        let predicate = induction.predicates[is_inverted];
        let bound = &induction.bound;
        self.emit_line(format_args!(
            "{test} = icmp {predicate} {} {counter}, {}",
            format_type(bound.ty),
            bound.text
        ));
        self.emit_line(format_args!("br i1 {test}, label %{}, label %{}", targets[0], targets[1]));
        (vec![result.clone()], self.function.block.clone())
    }

    fn emit_accumulation(&mut self, carried: &Operand, mut value: Operand) -> Operand {
        if self.random.next_chance(75) {
            let opcode = if is_float(carried.ty) {
                Opcode::FAdd
            } else {
                self.random.choose_element(&[Opcode::Add, Opcode::Xor, Opcode::Sub])
            };
            value = self.mark_used(value);
            value = self.emit_value(carried.ty, format_args!("{opcode} {carried}, {}", value.text));
        }
        self.mark_used(value)
    }
}
