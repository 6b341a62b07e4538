//! Whether a struct fits a namespace, and by which declaration each of its fields goes.

use std::marker::PhantomData;

use super::{Codec, CodecError, TypedRecord};
use crate::shape::find;
use crate::{Cardinality, Description, Field, Schema, View, Violation};

impl<T: TypedRecord> Codec<T> {
    /// `T` must have the primary key of the namespace, and may have just some of its other fields.
    pub fn new(namespace: &str, declared: &Schema) -> Result<Self, CodecError> {
        let own = T::fields();
        let mut misfits = declared.check_names(own.iter().map(Field::name));
        if T::PRIMARY_KEY != declared.primary_key() {
            misfits.push(Violation::whole("they have different primary keys"));
        }
        let mut shared = declared.fields().to_vec();
        shared.retain(|field| find(&own, &field.name).is_some());
        for field in &shared {
            if find(&own, &field.name).is_some_and(|own| !has_all_members(own, field)) {
                let message = "a nested struct must have every member, since it is written whole";
                misfits.push(Violation::new(field.name(), message));
            }
        }
        if !misfits.is_empty() {
            let summary = format!("the struct does not fit {namespace}");
            return Err(CodecError::Unfit(summary, misfits));
        }
        Ok(Self {
            namespace: namespace.to_owned(),
            schema: Schema::new(declared.cardinality().clone(), shared),
            record: PhantomData,
        })
    }

    /// As [`new`](Self::new), from the most that a daemon would describe. `T`'s own declaration
    /// stands in for what is withheld: a secret's default, a secret field, or everything.
    pub fn described(
        namespace: &str,
        shown: Option<(View, Description)>,
    ) -> Result<Self, CodecError> {
        let Some((view, description)) = shown else {
            return Self::new(namespace, &Schema::of::<T>());
        };
        let mut fields = description.fields;
        for own in T::fields() {
            match fields.iter_mut().find(|field| field.name == own.name) {
                Some(field) if field.secret => adopt_defaults(field, &own),
                None if view == View::Public => fields.push(own.secret()),
                _ => {}
            }
        }
        let key = description.primary_key_field;
        let cardinality = key.map_or_else(Cardinality::singleton, Cardinality::collection);
        Self::new(namespace, &Schema::new(cardinality, fields))
    }
}

fn has_all_members(own: &Field, declared: &Field) -> bool {
    let members = own.field_type.members().zip(declared.field_type.members());
    members.is_none_or(|(own, declared)| {
        let is_there =
            |member: &Field| find(own, &member.name).is_some_and(|it| has_all_members(it, member));
        declared.iter().all(is_there)
    })
}

fn adopt_defaults(field: &mut Field, own: &Field) {
    field.fallback = own.fallback.clone();
    let own_members = own.field_type.members().unwrap_or_default();
    for member in field.field_type.members_mut().into_iter().flatten() {
        if let Some(own) = find(own_members, &member.name) {
            adopt_defaults(member, own);
        }
    }
}
