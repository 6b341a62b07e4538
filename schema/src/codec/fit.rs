//! Whether a struct fits a namespace, and by which declaration each of its fields goes.

use std::marker::PhantomData;

use mixdata::Path;

use super::{Codec, CodecError, TypedRecord};
use crate::shape::{Fallback, Unset, find};
use crate::{Description, Field, FieldType, Schema, UnknownFields, View, Violation, agree};

impl<T: TypedRecord> Codec<T> {
    /// `T` must have the primary key of the namespace, and may have just some of its other fields.
    pub fn new(namespace: &str, declared: &Schema) -> Result<Self, CodecError> {
        let own = T::members().fields;
        let mut misfits = declared.check_names(own.iter().map(Field::name));
        if T::PRIMARY_KEY != declared.primary_key() {
            misfits.push(Violation::whole("they have different primary keys"));
        }
        for field in declared.fields() {
            if find(&own, &field.name).is_some_and(|own| !has_all_members(own, field)) {
                let message = "a nested struct must have every member, since it is written whole";
                misfits.push(Violation::new(field.name(), message));
            }
        }
        if !misfits.is_empty() {
            let summary = format!("the struct does not fit {namespace}");
            return Err(CodecError::Unfit(summary, misfits));
        }
        Ok(Self::unchecked(namespace, declared))
    }

    /// As [`new`](Self::new), for a struct that is known to fit or is only read.
    pub fn unchecked(namespace: &str, declared: &Schema) -> Self {
        let own = T::members();
        let mut shared = declared.fields().to_vec();
        shared.retain(|field| find(&own.fields, &field.name).is_some());
        adopt_habits(&mut shared, &own.fields);
        let mut schema = Schema::new(declared.cardinality().clone(), shared);
        let is_shared = |pattern: &&Path| {
            let leads_into = |field: &Field| {
                field
                    .names()
                    .any(|name| agree(pattern.segments(), Path::from(name).segments()))
            };
            own.fields.iter().any(leads_into)
        };
        declared
            .secret_paths()
            .iter()
            .filter(is_shared)
            .for_each(|it| schema.add_secret(it.clone()));
        schema.overrides = declared.overrides.clone();
        if own.takes_other_keys {
            schema.set_unknown_fields(UnknownFields::Warn);
        }
        Self {
            namespace: namespace.to_owned(),
            schema,
            own_fields: own.fields,
            record: PhantomData,
        }
    }

    /// Refuses a struct that needs more of a record than readers are served.
    pub fn for_served_records(self) -> Result<Self, CodecError> {
        if !self.takes_other_keys() {
            return Ok(self);
        }
        let summary = format!("the struct does not fit {}", self.namespace);
        let message = "it flattens keys that the schema lacks, which only `Service::typed` reads";
        Err(CodecError::Unfit(summary, vec![Violation::whole(message)]))
    }

    /// As [`new`](Self::new), from the most that a daemon would describe. `T`'s own declaration
    /// stands in for what is withheld: a secret's default, a secret field, or everything.
    pub fn described(
        namespace: &str,
        shown: Option<(View, Description)>,
    ) -> Result<Self, CodecError> {
        let Some((view, mut description)) = shown else {
            return Self::new(namespace, &Schema::of::<T>())?.for_served_records();
        };
        let fields = &mut description.fields;
        for own in T::members().fields {
            match fields.iter_mut().find(|field| field.name == own.name) {
                Some(field) if field.secret => adopt_defaults(field, &own),
                None if view == View::Public => fields.push(own.secret()),
                _ => {}
            }
        }
        // The struct's fields stand in for those of a daemon that declares none.
        description.undeclared = false;
        Self::new(namespace, &description.into_schema())?.for_served_records()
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

/// Gives the `declared` fields the habits of the struct that reads them.
fn adopt_habits(declared: &mut [Field], own: &[Field]) {
    for field in declared {
        let Some(own) = find(own, &field.name) else {
            continue;
        };
        // Serde makes a default afresh only if it is the namespace's default too.
        let is_shared = field.habits.unset == Unset::Nothing
            || field.fallback == own.fallback
            || field.default_value().is_none() && own.fallback == Fallback::Withheld;
        field.habits = own.habits.clone();
        if field.habits.unset == Unset::Nothing && !is_shared {
            field.habits.unset = match field.field_type {
                FieldType::Option(_) if own.default_value().is_some() => Unset::DefaultOrNil,
                _ => Unset::Default,
            };
        }
        if let Some((members, own)) = field.field_type.members_mut().zip(own.field_type.members()) {
            adopt_habits(members, own);
        }
    }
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
