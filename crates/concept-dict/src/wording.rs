//! Compares texts by their words, whatever their case, number, articles or spacing.

use std::collections::HashMap;

/// The longest name that is looked for, in words.
const LONGEST_NAME: usize = 6;

/// Finds a class's name in a concept.
pub struct ClassWords<'a> {
    /// Each name, by its words run together.
    whole: HashMap<String, &'a str>,
    /// Each name, by its last word: a "truck" is nearly a "garbage truck".
    heads: HashMap<String, &'a str>,
}

impl<'a> ClassWords<'a> {
    /// Looks for these names.
    pub fn new(names: &'a [String]) -> Self {
        let by = |key: fn(&[String]) -> String| {
            names.iter().map(|name| (key(&stems(name)), name.as_str())).collect()
        };
        Self {
            whole: by(<[String]>::concat),
            heads: by(|stems| stems.last().cloned().unwrap_or_default()),
        }
    }

    /// The name that `concept` holds, if any.
    pub fn found_in(&self, concept: &str) -> Option<&'a str> {
        let stems = stems(concept);
        let mut runs = (1..=LONGEST_NAME).flat_map(|length| stems.windows(length));
        let head = || self.heads.get(stems.first().filter(|_| stems.len() == 1)?);
        runs.find_map(|run| self.whole.get(&run.concat())).or_else(head).copied()
    }
}

/// The texts that hold each word of a search, in any order and number. If none does, a word may be only begun.
pub fn search_among(texts: &[String], search: &str) -> Vec<usize> {
    let (all, wanted) = (Vec::from_iter(texts.iter().map(|text| stems(text))), stems(search));
    let found = |fits: fn(&str, &str) -> bool| {
        Vec::from_iter((0..all.len()).filter(|&index| {
            wanted.iter().all(|stem| all[index].iter().any(|word| fits(word, stem)))
        }))
    };
    Some(found(|word, stem| word == stem))
        .filter(|whole| !whole.is_empty())
        .unwrap_or_else(|| found(|word, start| word.starts_with(start)))
}

/// Whether two concepts share some words and differ in others, as "a red beak" and "a yellow beak" do, or
/// one denies the other. An encoder puts such texts side by side, but their author meant the difference.
pub fn are_contrasted(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(stems);
    let lacks = |one: &[String], other: &[String]| one.iter().any(|stem| !other.contains(stem));
    let denies = |stems: &[String]| {
        stems.iter().any(|stem| ["no", "not", "non", "without"].contains(&stem.as_str()))
    };
    let differ = lacks(&a, &b) && lacks(&b, &a) && a.concat() != b.concat();
    a.iter().any(|stem| b.contains(stem)) && (differ || denies(&a) != denies(&b))
}

/// The words without articles, each cut so that its singular and plural agree.
fn stems(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !["", "a", "an", "the"].contains(word));
    let stem = |word: &str| {
        // Each ending is followed by what it becomes.
        let endings = "eaves eaf,lves lf,ooves oof,ives ife,ive ife,teeth tooth,feet foot,mice mous,geese goose,children child,people person,lenses len,nnae nna,ies y,ie y,ches ch,shes sh,xes x,sses ss,ss ss,uses us,use us,us us,oes o,oe o,s ";
        let mut endings = endings.split(',').filter_map(|pair| pair.split_once(' '));
        let cut =
            endings.find_map(|(end, singular)| Some(word.strip_suffix(end)?.to_owned() + singular));
        cut.filter(|stem| !stem.is_empty()).unwrap_or(word.into())
    };
    words.map(stem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contrast_is_told_from_another_way_to_say_the_same() {
        for (a, b, expected) in [
            ("faint horizontal banding", "faint vertical banding", true),
            ("a label", "no label", true),
            ("a shiny rim", "shiny rims", false),
            ("fur", "soft fur", false),
            ("a sofa", "a couch", false),
        ] {
            assert_eq!(are_contrasted(a, b), expected, "{a}");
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
