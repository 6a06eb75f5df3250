//! Applies instructions' effects to what is known of the registers, and notes what they show.

use std::ops::Range;

use super::decode::{Convention, GLOBAL_POINTER};
use super::fragments::Reader;
use super::instruction::{Effect, Instruction, Place, REGISTER_COUNT, Register, Term};
use super::value::{Value, Width};
use super::{Body, Unknown};
use crate::model::LoadedWord;
use crate::{Image, Location, SymbolId};

/// The loader or the linker fills these, and then nothing writes them.
const READ_ONLY_ONCE_LOADED: [&str; 2] = [".got", ".data.rel.ro"];

#[derive(Clone, PartialEq, Eq)]
pub struct State {
    pub registers: [Value; REGISTER_COUNT],
    /// The bytes of stack in use. Once the stack pointer is unknown, the least that they can be.
    pub depth: i64,
    /// The last word stored on the stack, with its offset. Thunks for Armv6-M jump by popping it.
    pub stored: Option<(i64, Value)>,
}

impl State {
    pub fn get(&self, register: Register) -> Value {
        self.registers[usize::from(register.0)]
    }

    /// Keeps what holds on both paths, and says whether that is less than before.
    pub fn meet(&mut self, other: &Self) -> bool {
        let mut has_changed = self.stored.take().is_some();
        for (value, &other) in self.registers.iter_mut().zip(&other.registers) {
            has_changed |= value.meet(other) != *value;
            *value = value.meet(other);
        }
        has_changed
    }
}

/// Runs one function.
pub struct Machine<'a> {
    pub reader: &'a Reader<'a>,
    pub image: &'a Image,
    pub convention: Convention,
    pub function: SymbolId,
    pub addresses: Range<u64>,
    pub width: Width,
    /// What the instructions so far have shown.
    pub body: Body,
    /// The deepest byte of stack that is read or written, which in x86-64's red zone is below the
    /// stack pointer.
    pub deepest_access: i64,
    /// The states in which it jumps through a table.
    pub switches: Vec<State>,
    /// The same, once no state changes any more.
    pub settled_switches: Vec<State>,
}

impl<'a> Machine<'a> {
    pub fn new(reader: &'a Reader<'a>, function: SymbolId) -> Self {
        let image = reader.image;
        Self {
            reader,
            image,
            convention: reader.convention,
            function,
            addresses: image[function].addresses(),
            width: Width(8 * image.word_bytes as u32),
            body: Body::default(),
            deepest_access: 0,
            switches: Vec::new(),
            settled_switches: Vec::new(),
        }
    }

    pub fn entry_state(&mut self) -> State {
        let mut state =
            State { registers: [Value::Unknown; REGISTER_COUNT], depth: 0, stored: None };
        for &link in self.convention.link_registers {
            self.set(&mut state, link, Value::ReturnAddress);
        }
        if let Some(address) = self.image.global_pointer {
            self.set(&mut state, GLOBAL_POINTER, Value::Address(address));
        }
        self.set(
            &mut state,
            self.convention.stack_pointer,
            Value::Stack(-self.convention.pushed_by_call),
        );
        state
    }

    pub fn set(&mut self, state: &mut State, register: Register, mut value: Value) {
        if register == self.convention.stack_pointer {
            match value {
                Value::Stack(offset) => state.depth = -offset,
                // Start-up code sets up a stack of its own, perhaps in two steps.
                Value::Upper(_) => state.depth = 0,
                Value::Address(_) | Value::Number(_) => (value, state.depth) = (Value::Stack(0), 0),
                _ => {
                    value = Value::Unknown;
                    self.body.add_unknown(Unknown::DynamicFrame);
                }
            }
            self.body.frame_bytes = self.body.frame_bytes.max(state.depth.max(0).cast_unsigned());
        }
        state.registers[usize::from(register.0)] = value;
    }

    pub fn value(&self, state: &State, term: Term) -> Value {
        match term {
            Term::Register(register) => state.get(register),
            Term::Number(number) => Value::Number(self.width.wrap(number.cast_unsigned())),
            Term::Address(address) => Value::Address(self.width.wrap(address)),
            Term::Unknown => Value::Unknown,
        }
    }

    pub fn address(&self, state: &State, place: Place) -> Value {
        let offset = self.value(state, Term::Number(place.offset));
        match self.value(state, place.base).add(offset, self.width) {
            Value::Address(base) if place.is_indexed => Value::Indexed(base),
            Value::Number(_) if place.is_indexed => Value::Unknown,
            address => address,
        }
    }

    pub fn apply(&mut self, state: &mut State, instruction: &Instruction) {
        let at = instruction.address;
        for &effect in &instruction.effects {
            let (to, value) = match effect {
                Effect::Add(to, left, right) => {
                    let (left_value, right_value) =
                        (self.value(state, left), self.value(state, right));
                    let sum = left_value.add(right_value, self.width);
                    if sum != left_value || !matches!(left, Term::Register(_)) {
                        self.refer(sum, at);
                    }
                    (to, sum)
                }
                Effect::Subtract(to, left, right) => {
                    (to, self.value(state, left).subtract(self.value(state, right), self.width))
                }
                Effect::ShiftLeft(to, from, bits) => {
                    let shifted =
                        self.value(state, from).constant().and_then(|it| it.checked_shl(bits));
                    (to, shifted.map_or(Value::Unknown, |it| Value::Number(self.width.wrap(it))))
                }
                Effect::Upper(to, bits) => (to, Value::Upper(self.width.wrap(bits))),
                Effect::InsertHigh(to, half) => {
                    let whole =
                        state.get(to).constant().map(|low| low & 0xffff | u64::from(half) << 16);
                    let whole = whole.map_or(Value::Unknown, Value::Address);
                    self.refer(whole, at);
                    (to, whole)
                }
                Effect::AlignDown(to, from, alignment) => {
                    (to, self.aligned(self.value(state, from), alignment))
                }
                Effect::Load(to, place) => (to, self.load(state, place, at)),
                Effect::Pop(to, place) => match (state.stored, self.address(state, place)) {
                    (Some((slot, value)), Value::Stack(offset)) if slot == offset => (to, value),
                    _ => (to, Value::ReturnAddress),
                },
                Effect::Store(from, place) => {
                    state.stored = match self.touch(state, place, at) {
                        Value::Stack(offset) if !place.is_indexed => {
                            Some((offset, self.value(state, from)))
                        }
                        _ => None,
                    };
                    continue;
                }
                Effect::Touch(place) => {
                    self.touch(state, place, at);
                    continue;
                }
                Effect::Forget(register) => (register, Value::Unknown),
            };
            self.set(state, to, value);
        }
    }

    /// The worst case, for a stack whose alignment is only that of a word.
    fn aligned(&self, value: Value, alignment: u64) -> Value {
        match value {
            Value::Stack(offset) => Value::stack(
                offset.saturating_sub_unsigned(alignment.saturating_sub(self.image.word_bytes)),
            ),
            _ => value.constant().map_or(Value::Unknown, |it| Value::Number(it & !(alignment - 1))),
        }
    }

    fn touch(&mut self, state: &State, place: Place, at: u64) -> Value {
        let address = self.address(state, place);
        match address {
            Value::Stack(offset) => self.deepest_access = self.deepest_access.max(-offset),
            // The sum that made it has been noted already.
            _ if matches!(self.value(state, place.base), Value::Indexed(_))
                && place.offset == 0 => {}
            Value::Indexed(base) => self.refer(Value::Address(base), at),
            _ => self.refer(address, at),
        }
        address
    }

    fn load(&mut self, state: &State, place: Place, at: u64) -> Value {
        let (address, is_indexed) = match self.touch(state, place, at) {
            Value::Address(address) => (address, false),
            Value::Indexed(table) => (table, true),
            _ => return Value::Unknown,
        };
        let [location] = self.locate(address)[..] else { return Value::Unknown };
        let section = &self.image[location.section];
        // Code that runs from RAM has its literals there.
        let is_literal = matches!(place.base, Term::Address(_))
            && self.image.symbol_at(location).is_some_and(|id| self.image[id].is_function);
        if section.is_writable
            && !is_literal
            && !READ_ONLY_ONCE_LOADED.iter().any(|it| section.name.starts_with(it))
        {
            return Value::Unknown;
        }
        match (self.image.word_at(location), is_indexed) {
            (Some(label), true) if self.is_label(label) => Value::Indexed(label),
            (Some(word), false) if self.image.may_hold_address(address) || !is_literal => {
                if is_literal || section.name.starts_with(".got") {
                    self.add_reference(word);
                }
                Value::Address(word)
            }
            (Some(word), false) => Value::Number(word),
            (None, false)
                if matches!(self.image.loaded_words.get(&address), Some(LoadedWord::Import(_))) =>
            {
                Value::Import(address)
            }
            _ => Value::Unknown,
        }
    }

    /// Whether it is inside the function, and not a pointer to it.
    pub fn is_label(&self, address: u64) -> bool {
        self.addresses.contains(&address) && address > self.addresses.start + 1
    }

    pub fn locate(&self, address: u64) -> Vec<Location> {
        self.image.locate(address, Some(self.image[self.function].start.section))
    }

    /// `at` is the address of the instruction that made the value.
    fn refer(&mut self, value: Value, at: u64) {
        if let Value::Address(address) = value
            && self.image.may_hold_address(at)
        {
            self.add_reference(address);
        }
    }

    fn add_reference(&mut self, address: u64) {
        if address != 0 && !self.addresses.contains(&address) {
            let places = self.locate(address);
            self.body.references.extend(places);
        }
    }
}
