//! Compares texts by their words, ignoring case, plurals, articles and spacing.

use std::collections::{HashMap, HashSet};

/// A class name is found in a concept only if it has at most this many words.
const MAX_NAME_WORDS: usize = 6;

const ARTICLES: [&str; 3] = ["a", "an", "the"];
/// A concept that holds one of these words says that something is missing.
const DENIALS: [&str; 13] = [
    "no", "not", "non", "none", "never", "neither", "without", "lack", "lacks", "lacking",
    "absent", "absence", "cannot",
];

/// Each pair holds the ending of an English word and its replacement in the word's stem. The first
/// pair that matches is used. A stem need not be a word: "mice" and "mouse" both become "mous".
const STEM_ENDINGS: [(&str, &str); 26] = [
    ("eaves", "eaf"),
    ("lves", "lf"),
    ("ooves", "oof"),
    ("ives", "ife"),
    ("ive", "ife"),
    ("teeth", "tooth"),
    ("feet", "foot"),
    ("mice", "mous"),
    ("geese", "goose"),
    ("children", "child"),
    ("people", "person"),
    ("lenses", "len"),
    ("nnae", "nna"),
    ("ies", "y"),
    ("ie", "y"),
    ("ches", "ch"),
    ("shes", "sh"),
    ("xes", "x"),
    ("sses", "ss"),
    ("ss", "ss"),
    ("uses", "us"),
    ("use", "us"),
    ("us", "us"),
    ("oes", "o"),
    ("oe", "o"),
    ("s", ""),
];

/// Finds the names of classes in concepts.
pub struct ClassWords<'a> {
    /// The key is a name's stems joined without spaces, so that "chainsaw" finds "chain saw".
    by_whole_name: HashMap<String, &'a str>,
    /// The key is a name's last stem, since the concept "a truck" nearly names "garbage truck".
    by_last_word: HashMap<String, &'a str>,
}

impl<'a> ClassWords<'a> {
    /// Prepares to look for these class names.
    pub fn new(names: &'a [String]) -> Self {
        let mut by_whole_name = HashMap::new();
        let mut by_last_word = HashMap::new();

        for name in names {
            let stems = stems(name);
            by_whole_name.insert(stems.concat(), name.as_str());
            by_last_word.insert(stems.last().cloned().unwrap_or_default(), name.as_str());
        }
        Self { by_whole_name, by_last_word }
    }

    /// Returns the class name that `concept` contains, if there is one. A concept of one word also
    /// matches a name that ends in that word.
    pub fn found_in(&self, concept: &str) -> Option<&'a str> {
        let stems = stems(concept);

        let mut phrases = (1..=MAX_NAME_WORDS).flat_map(|length| stems.windows(length));
        if let Some(name) = phrases.find_map(|phrase| self.by_whole_name.get(&phrase.concat())) {
            return Some(name);
        }

        match &stems[..] {
            [only] => self.by_last_word.get(only).copied(),
            _ => None,
        }
    }
}

/// Returns the indices of the texts that contain every word of `search`, in any order, and as a
/// singular or a plural. If no text does, the words of `search` are matched as prefixes instead.
pub fn search_among(texts: &[String], search: &str) -> Vec<usize> {
    let texts: Vec<Vec<String>> = texts.iter().map(|text| stems(text)).collect();
    let query = stems(search);

    let exact = matching_texts(&texts, &query, |word, term| word == term);
    if !exact.is_empty() {
        return exact;
    }
    matching_texts(&texts, &query, |word, term| word.starts_with(term))
}

/// Returns the indices of the texts in which each term of the query matches some word.
fn matching_texts(
    texts: &[Vec<String>],
    query: &[String],
    matches: fn(&str, &str) -> bool,
) -> Vec<usize> {
    let has_term = |text: &[String], term: &str| text.iter().any(|word| matches(word, term));
    (0..texts.len())
        .filter(|&index| query.iter().all(|term| has_term(&texts[index], term)))
        .collect()
}

/// Returns whether two concepts are worded as a contrast, as "a red beak" and "a yellow beak" are.
///
/// They must share a word, and each must have a word of its own. A text encoder gives such concepts
/// similar embeddings, but their author meant the difference.
pub fn are_contrasted(a: &str, b: &str) -> bool {
    let a = stems(a);
    let b = stems(b);

    let share_a_word = a.iter().any(|stem| b.contains(stem));
    let differ_only_in_spacing = a.concat() == b.concat();
    let differ = has_own_word(&a, &b) && has_own_word(&b, &a) && !differ_only_in_spacing;

    share_a_word && differ
}

/// Returns whether `stems` has a word that `other` lacks.
fn has_own_word(stems: &[String], other: &[String]) -> bool {
    stems.iter().any(|stem| !other.contains(stem))
}

/// Returns whether an English concept says what is not there, as "not a can" and "no label" do.
///
/// A text encoder all but ignores the denial, so it finds such a concept where the denied thing is.
/// A name that only holds such a word, such as "a no-entry sign", is not a denial.
pub fn is_denial(concept: &str) -> bool {
    let text = concept.to_lowercase().replace('’', "'");
    let words: Vec<&str> = text
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()))
        .collect();
    let Some(last) = words.last() else { return false };

    // "A no parking sign" and "a No. 2 pencil" are names.
    if let [article, "no", _, .., _] = words[..]
        && ARTICLES.contains(&article)
    {
        return false;
    }

    // "A non-stick pan" names a thing, and "a non-metal" does not.
    last.starts_with("non-")
        || words.iter().any(|word| DENIALS.contains(word) || word.ends_with("n't"))
}

/// Returns the share of the words in `texts` that also occur in `lexicon`.
pub fn share_in_lexicon(texts: &[String], lexicon: &[String]) -> f64 {
    let known: HashSet<String> = lexicon.iter().flat_map(|text| stems(text)).collect();
    let words: Vec<String> = texts.iter().flat_map(|text| stems(text)).collect();

    let known_count = words.iter().filter(|word| known.contains(*word)).count();
    known_count as f64 / words.len().max(1) as f64
}

/// Returns the lower-case stem of each word in the text, apart from the articles.
fn stems(text: &str) -> Vec<String> {
    text.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && !ARTICLES.contains(word))
        .map(stem)
        .collect()
}

/// Shortens a word to a form that its singular and its plural share.
fn stem(word: &str) -> String {
    let stem = STEM_ENDINGS.iter().find_map(|&(ending, replacement)| {
        word.strip_suffix(ending).map(|start| start.to_owned() + replacement)
    });
    stem.filter(|stem| !stem.is_empty()).unwrap_or_else(|| word.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contrast_is_told_from_another_way_to_say_the_same() {
        for (a, b, expected) in [
            ("faint horizontal banding", "faint vertical banding", true),
            ("a shiny rim", "shiny rims", false),
            ("fur", "soft fur", false),
            ("a sofa", "a couch", false),
        ] {
            assert_eq!(are_contrasted(a, b), expected, "{a}");
        }
    }

    #[test]
    fn denial_is_told_from_a_name_that_holds_a_negative_word() {
        for denial in [
            "not a can",
            "No label",
            "a bottle without a cap",
            "isn’t shiny",
            "nucleoli: absent",
            "lack of fur",
            "a non-metal",
            "no stop sign",
            "a road with no signs",
        ] {
            assert!(is_denial(denial), "{denial}");
        }
        for name in [
            "a no-entry sign",
            "a no parking sign",
            "a No. 2 pencil",
            "a forget-me-not",
            "a non-stick pan",
            "a missing tooth",
            "a knot",
            "a nose",
            "",
        ] {
            assert!(!is_denial(name), "{name}");
        }
    }

    #[test]
    fn name_is_found_through_its_spellings_but_not_inside_another_word() {
        let names = ["chain saw", "Church", "garbage truck", "cat", "puppy", "bus", "horse"]
            .map(String::from);
        let words = ClassWords::new(&names);
        for (concept, name) in [
            ("a chainsaw", Some("chain saw")),
            ("old CHURCHES", Some("Church")),
            ("the trucks", Some("garbage truck")),
            ("a cat's tail", Some("cat")),
            ("puppies", Some("puppy")),
            ("buses", Some("bus")),
            ("horses", Some("horse")),
            ("a caterpillar", None),
            ("a truck tyre", None),
            ("a chain", None),
            ("!", None),
        ] {
            assert_eq!(words.found_in(concept), name, "{concept}");
        }
    }
}
