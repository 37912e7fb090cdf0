//! A function's memory effects: the argument of `memory(...)`, and the attributes that expressed it before
//! LLVM 16.

use std::fmt;

use crate::llvm::semantics::Attribute;
use crate::{Attr, AttrValue, Slot};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Access: u8 {
        const READ = 1;
        const WRITE = 2;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryLocation {
    Arguments,
    Inaccessible,
    Errno,
    Target0,
    Target1,
    Other,
}

/// The access that is allowed to each [`MemoryLocation`]. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryEffects([Access; 6]);

const LOCATION_NAMES: [&str; 5] = ["argmem", "inaccessiblemem", "errnomem", "target_mem0", "target_mem1"];
const ACCESS_NAMES: [&str; 4] = ["none", "read", "write", "readwrite"];

/// The attributes from before LLVM 16, each with the effects that it allows.
pub(super) const LEGACY_ATTRIBUTES: [(Attribute, MemoryEffects); 6] = [
    (Attribute::ReadNone, MemoryEffects([Access::empty(); 6])),
    (Attribute::ReadOnly, MemoryEffects([Access::READ; 6])),
    (Attribute::WriteOnly, MemoryEffects([Access::WRITE; 6])),
    (Attribute::ArgMemOnly, MemoryEffects::in_locations(true, false)),
    (Attribute::InaccessibleMemOnly, MemoryEffects::in_locations(false, true)),
    (Attribute::InaccessibleMemOrArgMemOnly, MemoryEffects::in_locations(true, true)),
];

impl MemoryEffects {
    pub const UNKNOWN: MemoryEffects = MemoryEffects([Access::all(); 6]);
    pub const ARGUMENTS: MemoryEffects = MemoryEffects::in_location(MemoryLocation::Arguments);
    pub const INACCESSIBLE: MemoryEffects = MemoryEffects::in_location(MemoryLocation::Inaccessible);
    pub const OTHER: MemoryEffects = MemoryEffects::in_location(MemoryLocation::Other);

    const fn in_location(location: MemoryLocation) -> MemoryEffects {
        let mut accesses = [Access::empty(); 6];
        accesses[location as usize] = Access::all();
        MemoryEffects(accesses)
    }

    const fn in_locations(arguments: bool, inaccessible: bool) -> MemoryEffects {
        const fn all_if(allowed: bool) -> Access {
            if allowed { Access::all() } else { Access::empty() }
        }
        let argument_access = all_if(arguments);
        let inaccessible_access = all_if(inaccessible);
        let none = Access::empty();
        MemoryEffects([
            argument_access,
            inaccessible_access,
            none,
            inaccessible_access,
            inaccessible_access,
            none,
        ])
    }

    /// Parses `text`, the argument of `memory(...)`.
    pub fn parse(text: &str) -> Option<MemoryEffects> {
        let mut effects = [Access::empty(); 6];
        for (index, part) in text.split(',').enumerate() {
            let (location, access) =
                part.split_once(':').map_or((None, part), |(location, rest)| (Some(location), rest));
            let access =
                Access::from_bits(ACCESS_NAMES.iter().position(|name| *name == access.trim())? as u8)?;
            match location {
                Some(location) => {
                    effects[LOCATION_NAMES.iter().position(|name| *name == location.trim())?] = access
                }
                None if index == 0 => effects = [access; 6],
                None => return None,
            }
        }
        Some(MemoryEffects(effects))
    }

    /// Returns the effects that all the function attributes in `list` allow, under any alias.
    pub fn of(list: &[Attr]) -> MemoryEffects {
        list.iter()
            .filter_map(MemoryEffects::from_attribute)
            .fold(MemoryEffects::UNKNOWN, MemoryEffects::intersection)
    }

    /// Returns the effects that `attr` allows, or `None` if it is not a memory attribute.
    pub(super) fn from_attribute(attr: &Attr) -> Option<MemoryEffects> {
        if attr.slot != Slot::Whole {
            return None;
        }
        match (attr.attribute()?, attr.value) {
            (Attribute::Memory, AttrValue::Word(text)) => MemoryEffects::parse(text.as_str()),
            (attribute, _) => MemoryEffects::from_legacy_attribute(attribute),
        }
    }

    pub(super) fn from_legacy_attribute(attribute: Attribute) -> Option<MemoryEffects> {
        LEGACY_ATTRIBUTES.iter().find(|(flag, _)| *flag == attribute).map(|&(_, effects)| effects)
    }

    pub fn get_access(self, location: MemoryLocation) -> Access {
        self.0[location as usize]
    }

    /// Returns the union of the accesses to all locations.
    pub fn get_total_access(self) -> Access {
        self.0.into_iter().collect()
    }

    pub fn intersection(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(std::array::from_fn(|location| self.0[location] & other.0[location]))
    }

    pub fn union(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(std::array::from_fn(|location| self.0[location] | other.0[location]))
    }

    pub fn difference(self, other: MemoryEffects) -> MemoryEffects {
        MemoryEffects(std::array::from_fn(|location| self.0[location] - other.0[location]))
    }

    /// Returns these effects with `errno` and the target's locations allowing at least what other memory does.
    pub fn with_default_in_new_locations(mut self) -> MemoryEffects {
        for location in [MemoryLocation::Errno, MemoryLocation::Target0, MemoryLocation::Target1] {
            self.0[location as usize] |= self.get_access(MemoryLocation::Other);
        }
        self
    }

    pub fn is_within(self, other: MemoryEffects) -> bool {
        self.intersection(other) == self
    }

    pub fn uniform(access: Access) -> MemoryEffects {
        MemoryEffects([access; 6])
    }

    /// Returns these effects without the constraint of the pre-LLVM 16 attribute that allows `flag`.
    pub(super) fn without_constraint(self, flag: MemoryEffects) -> MemoryEffects {
        match self.get_total_access() {
            overall if overall.is_empty() => MemoryEffects::UNKNOWN,
            overall if flag.get_total_access().is_all() => MemoryEffects::uniform(overall),
            _ => MemoryEffects(self.0.map(|access| if access.is_empty() { access } else { Access::all() })),
        }
    }

    /// Returns the `memory(...)` attribute for these effects, or `None` if they are unconstrained.
    pub(in crate::llvm) fn to_attribute(self) -> Option<Attr> {
        let value = AttrValue::Word(crate::Sym::new(&self.to_string()));
        (self != MemoryEffects::UNKNOWN).then_some(Attr {
            slot: Slot::Whole,
            key: Attribute::Memory.sym(),
            value,
        })
    }
}

/// Prints the argument of `memory(...)` as LLVM does.
impl fmt::Display for MemoryEffects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let other = self.get_access(MemoryLocation::Other);
        let name = |access: Access| ACCESS_NAMES[usize::from(access.bits())];
        let default =
            (!other.is_empty() || self.get_total_access().is_empty()).then(|| name(other).to_owned());
        let locations = LOCATION_NAMES.iter().zip(self.0).filter(|&(_, access)| access != other);
        let parts = default
            .into_iter()
            .chain(locations.map(|(location, access)| format!("{location}: {}", name(access))));
        f.write_str(&parts.collect::<Vec<_>>().join(", "))
    }
}
