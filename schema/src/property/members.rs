//! The fields of a struct, with those that serde's `flatten` brings in.

use std::any::type_name;
use std::cell::RefCell;

use super::optional;
use crate::shape::{Fallback, Unset};
use crate::{Field, FieldType};

/// What a type reads from a map.
#[derive(Default)]
pub struct Members {
    pub(crate) fields: Vec<Field>,
    /// It flattens a map, or a type whose fields are not known.
    pub(crate) takes_other_keys: bool,
}

impl Members {
    /// Adds a field. The variants of an enum may each have one of the same name.
    pub fn with(mut self, field: Field) -> Self {
        match self.fields.iter_mut().find(|it| it.name == field.name) {
            None => self.fields.push(field),
            Some(earlier) if *earlier == field => {}
            Some(earlier) => {
                let mut either = Field::new(&field.name, FieldType::option(FieldType::Any));
                either.secret = earlier.holds_secret() || field.holds_secret();
                either.aliases = [&earlier.aliases[..], &field.aliases].concat();
                either.aliases.sort();
                either.aliases.dedup();
                *earlier = either;
            }
        }
        self
    }

    /// Adds the fields of a flattened type, which are `None` if they are not known.
    pub fn flatten(mut self, inner: Option<Self>) -> Self {
        self.takes_other_keys |= inner.as_ref().is_none_or(|inner| inner.takes_other_keys);
        let fields = inner.into_iter().flat_map(|inner| inner.fields);
        fields.fold(self, Self::with)
    }

    /// For a type that may be absent as a whole, such as one variant. Only serde knows then which
    /// fields it needs, and which defaults apply.
    pub fn optional(mut self) -> Self {
        for field in &mut self.fields {
            field.field_type = optional(field.field_type.clone());
            field.fallback = Fallback::None;
            field.habits.unset = Unset::Nothing;
        }
        self
    }

    /// Makes every field secret.
    pub fn secret(mut self) -> Self {
        self.fields = self.fields.into_iter().map(Field::secret).collect();
        self
    }

    /// A struct of these fields, if they are all that there is.
    pub fn into_type(self) -> FieldType {
        match self.takes_other_keys || self.fields.is_empty() {
            true => FieldType::Any,
            false => FieldType::Struct(self.fields),
        }
    }
}

thread_local! {
    /// The types that are being described, outermost first.
    static ENCLOSING: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

/// What `describe` makes of `T`, or `None` inside the description of `T` itself.
pub fn unless_recursive<T: ?Sized, R>(describe: impl FnOnce() -> R) -> Option<R> {
    /// A default that panics must not leave its type on the stack.
    struct Entered;
    impl Drop for Entered {
        fn drop(&mut self) {
            ENCLOSING.with_borrow_mut(Vec::pop);
        }
    }

    let name = type_name::<T>();
    if ENCLOSING.with_borrow(|names| names.contains(&name)) {
        return None;
    }
    ENCLOSING.with_borrow_mut(|names| names.push(name));
    let _entered = Entered;
    Some(describe())
}
