//! Guessing what a misspelt name was meant to be.

/// Longer text is no slip of the finger, and comparing it would take quadratic time.
const LONGEST_NAME: usize = 128;

/// The candidate that `typed` most likely misspells or shortens, if any is close.
pub fn suggest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if typed.len() > LONGEST_NAME {
        return None;
    }
    let typed = typed.to_lowercase();
    let close = |candidate: &'a str| {
        let known = candidate.to_lowercase();
        let distance = strsim::osa_distance(&typed, &known);
        let shares_start = typed.len().min(known.len()) >= 3
            && (known.starts_with(&typed) || typed.starts_with(&known));
        (distance <= typed.len().max(known.len()) / 3 || shares_start)
            .then_some((distance, candidate))
    };
    let best = candidates.into_iter().filter_map(close);
    best.min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// Whether `typed` is so close to `known`, or to its start, that it tells nothing else. Unlike in
/// [`suggest`], a name that merely begins with `known` is not.
pub(crate) fn plainly_misspells(typed: &str, known: &str) -> bool {
    if typed.len() > LONGEST_NAME {
        return false;
    }
    let (typed, known) = (typed.to_lowercase(), known.to_lowercase());
    (typed.len() >= 3 && known.starts_with(&typed))
        || strsim::osa_distance(&typed, &known) <= (known.len() / 3).min(2)
}

/// [`suggest`], worded as a hint.
pub(crate) fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    suggest(typed, candidates).map(|name| format!("did you mean `{}`?", name.escape_debug()))
}

/// A suggestion if there is one, and otherwise all the candidates.
pub(crate) fn guess_or_list<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str> + Clone,
) -> String {
    did_you_mean(typed, candidates.clone())
        .unwrap_or_else(|| format!("use one of {}", listed(candidates)))
}

/// Names for a message, safe on a terminal.
pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let quoted = |name: &str| format!("`{}`", name.escape_debug());
    names.into_iter().map(quoted).collect::<Vec<_>>().join(", ")
}
