//! A file that is kept in version control has no secrets, so applying it must keep the stored ones.

use mixdata::{Map, Path, Segment, Value};

use super::unseen::{origins, shared_entries};
use crate::{MASK, Schema, Violation, secret_places, value_at_mut};

type Kept = Result<(), Violation>;

/// Gives `new` each secret of `old` that it leaves out or has the mask for. A secret goes with the
/// map or list item that holds it: it follows an item that moves, and is gone with one that is.
pub(super) fn keep_secrets(schema: &Schema, new: &mut Map, old: &Map) -> Kept {
    let places = secret_places(schema, old, &schema.hidden_places(old));
    if places.is_empty() {
        return Ok(());
    }
    let public = [&*new, old].map(|record| without_secrets(schema, record));
    let secrets = Secrets {
        places: &places,
        depth: 0,
        is_doubtful: false,
    };
    secrets.keep_in_map(new, old, public.each_ref().map(Some))
}

/// What list items are told apart by.
fn without_secrets(schema: &Schema, record: &Map) -> Map {
    let mut public = record.clone();
    for place in secret_places(schema, record, &[]) {
        if let Some(secret) = value_at_mut(&mut public, place.segments()) {
            *secret = Value::Nil;
        }
    }
    public.iter_mut().for_each(|(_, value)| drop_nils(value));
    public
}

fn drop_nils(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(drop_nils),
        Value::Map(map) => map.retain(|_, value| {
            drop_nils(value);
            !value.is_nil()
        }),
        _ => {}
    }
}

/// The secrets at or inside one value of the old record.
#[derive(Clone, Copy)]
struct Secrets<'p> {
    /// In the order of the record. Their first `depth` steps lead to that value.
    places: &'p [Path],
    depth: usize,
    /// Whether it lies in a list item whose successor has only its position in common with it.
    is_doubtful: bool,
}

impl<'p> Secrets<'p> {
    fn is_here(self) -> bool {
        self.places[0].segments().len() == self.depth
    }

    fn by_next_step(self) -> impl Iterator<Item = (&'p Segment, Self)> {
        let step = move |place: &'p Path| &place.segments()[self.depth];
        let groups = self
            .places
            .chunk_by(move |a, b| a.segments()[self.depth] == b.segments()[self.depth]);
        groups.map(move |places| {
            (
                step(&places[0]),
                Self {
                    places,
                    depth: self.depth + 1,
                    ..self
                },
            )
        })
    }

    fn keep_in_map(self, new: &mut Map, old: &Map, public: [Option<&Map>; 2]) -> Kept {
        for (step, within) in self.by_next_step() {
            let Segment::Key(name) = step else { continue };
            match (new.get_mut(name), old.get(name)) {
                (Some(new), Some(old)) => within.keep(new, old, public.map(|it| it?.get(name)))?,
                // To guess could hand one host's token to another.
                (None, Some(_)) if within.is_here() && self.is_doubtful => {
                    let message =
                        "this item is nothing like the one in its place, which has this secret";
                    let fault = Violation::new(&within.places[0], message);
                    return Err(fault.with_hint(format!(
                        "write \"{MASK}\" to keep that secret, or give another"
                    )));
                }
                (None, Some(secret)) if within.is_here() => _ = new.insert(name, secret.clone()),
                _ => {}
            }
        }
        Ok(())
    }

    fn keep(self, new: &mut Value, old: &Value, public: [Option<&Value>; 2]) -> Kept {
        if self.is_here() {
            if new.as_str() == Some(MASK) {
                new.clone_from(old);
            }
            return Ok(());
        }
        match (new, old, public.map(|it| it?.as_list())) {
            (Value::Map(new), Value::Map(old), _) => {
                self.keep_in_map(new, old, public.map(|it| it?.as_map()))
            }
            (Value::List(new), Value::List(old), [Some(public_new), Some(public_old)]) => {
                self.keep_in_list(new, old, [public_new, public_old])
            }
            _ => Ok(()),
        }
    }

    fn keep_in_list(
        self,
        new: &mut [Value],
        old: &[Value],
        [public_new, public_old]: [&[Value]; 2],
    ) -> Kept {
        let mut successors = vec![None; old.len()];
        for (index, origin) in origins(public_new, public_old).into_iter().enumerate() {
            if let Some(origin) = origin {
                successors[origin] = Some(index);
            }
        }
        for (step, mut within) in self.by_next_step() {
            if let Segment::Index(origin) = *step
                && let Some(index) = successors[origin]
            {
                let (after, before) = (&public_new[index], &public_old[origin]);
                within.is_doubtful |= after != before && shared_entries(after, before) == 0;
                within.keep(&mut new[index], &old[origin], [Some(after), Some(before)])?;
            }
        }
        Ok(())
    }
}
