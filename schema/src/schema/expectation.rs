//! What an editor may tell of one place in a record.

use mixdata::{Path, Value};

use super::Schema;
use crate::paths::agree;
use crate::shape::Validator;
use crate::{Field, FieldType};

/// What a schema wants at one place.
#[derive(Default)]
pub struct Expectation<'s> {
    /// The field that the place is, or is an item of.
    pub field: Option<&'s Field>,
    /// The type of a value there.
    pub value_type: Option<&'s FieldType>,
    /// The fields of the record or struct there.
    pub members: &'s [Field],
    /// Every value that may stand there, if they are few.
    pub values: Vec<Value>,
}

impl Schema {
    /// A copy to show: it has no default of a secret, and no rule that messages would hide.
    #[must_use]
    pub fn for_showing(&self) -> Self {
        let mut shown = self.clone();
        for field in &mut shown.fields {
            let at = Path::from(field.name());
            let has_secret = self
                .secret_paths
                .iter()
                .any(|it| agree(it.segments(), at.segments()));
            *field = field.without_secrets();
            field.withhold_secret_rules(has_secret);
        }
        shown
    }

    /// What it wants at `path` in a record.
    pub fn expectation(&self, path: &Path) -> Expectation<'_> {
        let (mut shape, mut field) = (self.shape(), None);
        for step in path.segments() {
            shape = shape.below(step.into());
            field = shape
                .field()
                .or(field)
                .filter(|_| shape.value_type().is_some());
        }
        let mut validators = field.into_iter().flat_map(|field| &field.validators);
        let one_of = validators.find_map(|validator| match validator {
            Validator::OneOf(values) => Some(values),
            _ => None,
        });
        let values = match (shape.value_type(), one_of) {
            (None | Some(FieldType::List(_) | FieldType::Map(_)), _) => Vec::new(),
            (_, Some(values)) => values.clone(),
            (Some(FieldType::Bool), _) => vec![true.into(), false.into()],
            (Some(FieldType::Enum(variants)), _) => variants.iter().map(Value::from).collect(),
            _ => Vec::new(),
        };
        Expectation {
            field,
            value_type: shape.value_type(),
            members: shape.members().unwrap_or_default(),
            values,
        }
    }
}
