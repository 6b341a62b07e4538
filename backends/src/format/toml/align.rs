//! Which item of a changed list is which, so that a comment stays with its own item.

use mixdata::Value;

/// How far ahead the next equal pair is looked for. The bound keeps the work linear.
const REACH: usize = 16;

/// For each item of `new`, the position in `old` that it carries on. Positions only rise.
pub(super) fn align(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let is_equal = |(old, new): &(&Value, &Value)| old == new;
    let head = old.iter().zip(new).take_while(is_equal).count();
    let (old_rest, new_rest) = (old[head..].iter().rev(), new[head..].iter().rev());
    let tail = old_rest.zip(new_rest).take_while(is_equal).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);

    let mut sources: Vec<_> = (0..head).map(Some).collect();
    let mut at = head;
    while sources.len() < new_end && at < old_end {
        let (old_skip, new_skip) = next_match(&old[at..old_end], &new[sources.len()..new_end]);
        // What is skipped on both sides was changed in place.
        sources.extend((0..new_skip).map(|step| (step < old_skip).then_some(at + step)));
        sources.push(Some(at + old_skip));
        at += old_skip + 1;
    }
    sources.resize(new_end, None);
    sources.extend((old_end..old.len()).map(Some));
    sources
}

/// The nearest equal pair, or else the first items.
fn next_match(old: &[Value], new: &[Value]) -> (usize, usize) {
    (0..=REACH)
        .flat_map(|distance| (0..=distance).map(move |left| (left, distance - left)))
        .find(|&(left, right)| left < old.len() && old.get(left) == new.get(right))
        .unwrap_or((0, 0))
}
