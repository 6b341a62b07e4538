//! A caller's regex, which may take only so much work.
//!
//! A search takes at worst a step for each position of the pattern at each byte of the text, which
//! for `[ab]{9000}` and a large value is minutes. Most large patterns never come near that, since a
//! lazy DFA works out each transition once. So that is driven here, and charged for what it works out.

use regex::Regex;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_syntax::hir::{Hir, HirKind};

use crate::shape::Pattern;

/// A caller's regex gets less memory than the schema's own.
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// The steps that all searches together may take, besides those that their bytes earn.
const BASE_STEPS: u64 = 1 << 25;

const STEPS_PER_BYTE: u64 = 64;

pub(crate) struct MeteredRegex {
    regex: Regex,
    /// `None` if even the worst search keeps within what its bytes earn.
    automaton: Option<Box<(DFA, Cache)>>,
    /// The most steps that one byte can take.
    positions: u64,
    steps_left: u64,
}

/// The regex has had all the work that it may.
#[derive(Debug, PartialEq)]
pub(crate) struct TooCostly;

impl MeteredRegex {
    /// The error does not quote the pattern.
    pub(crate) fn new(source: &str) -> Result<Self, String> {
        let regex = Pattern::compile(source, MAX_COMPILED_BYTES)?;
        let hir = regex_syntax::parse(source).map_err(|_| "invalid regex")?;
        let positions = positions(&hir);
        let automaton = (positions > STEPS_PER_BYTE).then(|| lazy_dfa(&hir));
        Ok(Self {
            regex,
            automaton: automaton.flatten(),
            positions,
            steps_left: BASE_STEPS,
        })
    }

    pub(crate) fn is_match(&mut self, text: &str) -> Result<bool, TooCostly> {
        // The end of the text is a step too.
        let bytes = text.len() as u64 + 1;
        self.steps_left += bytes * STEPS_PER_BYTE;
        if let Some(found) = self.run_automaton(text)? {
            return Ok(found);
        }
        spend(&mut self.steps_left, bytes.saturating_mul(self.positions))?;
        Ok(self.regex.is_match(text))
    }

    /// `None` if it cannot tell, as for `\b` in a text that is not ASCII.
    fn run_automaton(&mut self, text: &str) -> Result<Option<bool>, TooCostly> {
        let Some((dfa, cache)) = self.automaton.as_deref_mut() else {
            return Ok(None);
        };
        let Ok(mut state) = dfa.start_state(cache, &start::Config::new()) else {
            return Ok(None);
        };
        for byte in text.bytes() {
            if state.is_tagged() {
                break;
            }
            state = match dfa.next_state_untagged(cache, state, byte) {
                known if !known.is_unknown() => known,
                _ => {
                    spend(&mut self.steps_left, self.positions)?;
                    let Ok(next) = dfa.next_state(cache, state, byte) else {
                        return Ok(None);
                    };
                    next
                }
            };
        }
        let last = match state.is_tagged() {
            true => Some(state),
            false => dfa.next_eoi_state(cache, state).ok(),
        };
        Ok(last.filter(|it| !it.is_quit()).map(|it| it.is_match()))
    }
}

fn spend(steps_left: &mut u64, steps: u64) -> Result<(), TooCostly> {
    *steps_left = steps_left.checked_sub(steps).ok_or(TooCostly)?;
    Ok(())
}

fn lazy_dfa(hir: &Hir) -> Option<Box<(DFA, Cache)>> {
    // It would find an empty match inside a character, where `Regex` finds none.
    let properties = hir.properties();
    if properties.minimum_len() == Some(0) && properties.look_set().contains_word_ascii() {
        return None;
    }
    let nfa = thompson::Compiler::new().build_from_hir(hir).ok()?;
    let config = DFA::config().unicode_word_boundary(true);
    let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
    let cache = dfa.create_cache();
    Some(Box::new((dfa, cache)))
}

/// How many places of the pattern a search can be at, at once. A class is one, however large.
fn positions(hir: &Hir) -> u64 {
    match hir.kind() {
        HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len() as u64,
        HirKind::Capture(group) => positions(&group.sub).saturating_add(1),
        HirKind::Repetition(repeated) => {
            let copies = repeated.max.unwrap_or(repeated.min).max(1);
            let each = positions(&repeated.sub).saturating_add(1);
            each.saturating_mul(copies.into())
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(positions).fold(0, u64::saturating_add)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_automaton_agrees_with_the_regex() {
        let patterns = [
            "^a",
            "b$",
            "^$",
            "",
            "a*",
            "(?m)^b$",
            r"\bé\b",
            r"\bab\b",
            r"\B",
            r"(?-u:\B)",
            r"(?i)É\w",
            "a.c",
            "[^a]",
        ];
        let texts = [
            "", "a", "ab", "b", "a\nb\n", "é", "aéc", "x é y", "ab é", "aaa",
        ];
        for pattern in patterns {
            let mut metered = MeteredRegex::new(&format!("{pattern}|z{{100}}")).unwrap();
            assert_eq!(metered.automaton.is_none(), pattern == r"(?-u:\B)");
            for text in texts {
                let expected = metered.regex.is_match(text);
                assert_eq!(metered.is_match(text), Ok(expected), "{pattern} {text:?}");
            }
        }
    }

    #[test]
    fn a_large_pattern_is_charged_only_for_what_is_new() {
        let names = Vec::from_iter((0..300).map(|n| format!("user{n}@")));
        let mut metered = MeteredRegex::new(&names.join("|")).unwrap();
        for n in 0..20_000 {
            assert_eq!(
                metered.is_match(&format!("user{n}@example.org")),
                Ok(n < 300)
            );
        }
        assert!(metered.steps_left > BASE_STEPS);
    }

    #[test]
    fn a_search_that_keeps_meeting_new_states_is_given_up() {
        let text = String::from_iter((0..20_000).map(|n| format!("{n:b}")));
        for pattern in ["[01]*1[01]{9000}x", r"\b[01]*1[01]{9000}x"] {
            let mut metered = MeteredRegex::new(pattern).unwrap();
            assert_eq!(metered.is_match(&format!("é {text}")), Err(TooCostly));
        }
    }
}
