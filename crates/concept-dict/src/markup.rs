//! Removes the Markdown and the chatter that surround concepts in a list pasted from a chat.

const BULLETS: [char; 9] = ['-', '*', '+', '•', '◦', '‣', '·', '–', '—'];
/// Each pair holds the opening and the closing mark of a quotation or an emphasis.
const QUOTES: [(char, char); 4] = [('"', '"'), ('“', '”'), ('`', '`'), ('*', '*')];

/// Returns the concept on a line without its markup, or an empty string if the line has none.
///
/// `is_marked_list` says that other lines have bullets or numbers. A sentence without one is then
/// a remark about the list, such as "I hope that helps!".
pub(crate) fn strip_markup(line: &str, is_marked_list: bool) -> String {
    let item = strip_list_marker(line);
    let text = item.unwrap_or(line);

    let is_sentence = text.ends_with(['.', '!', '?']) || text.starts_with("**");
    let is_remark = is_marked_list && item.is_none() && is_sentence;
    if is_horizontal_rule(text) || is_heading(text) || is_remark {
        return String::new();
    }

    let concept = defined_term(text).unwrap_or(text).replace("**", "");
    let concept = concept.trim_end_matches([',', ';']).trim_end();
    strip_quotes(concept).into()
}

/// Returns what follows a marker such as `1.`, `(2)` or `-`, if the line starts with one.
pub(crate) fn strip_list_marker(line: &str) -> Option<&str> {
    let rest = strip_number(line).or_else(|| line.strip_prefix(BULLETS))?;

    // Without a space, the marker is part of the concept, as in "1.5 metres long".
    rest.starts_with(char::is_whitespace).then(|| rest.trim_start())
}

fn strip_number(line: &str) -> Option<&str> {
    let from_digits = line.trim_start_matches('(');
    let after_digits = from_digits.trim_start_matches(|c: char| c.is_ascii_digit());

    let has_digits = after_digits.len() < from_digits.len();
    after_digits.strip_prefix(['.', ')']).filter(|_| has_digits)
}

fn is_horizontal_rule(text: &str) -> bool {
    text.len() > 2 && text.chars().all(|c| "-=*_:—─ ".contains(c))
}

/// Returns whether a line introduces the lines after it, as a heading or a code fence does.
fn is_heading(text: &str) -> bool {
    text.starts_with("```") || text.starts_with("##") || text.trim_end_matches('*').ends_with(':')
}

/// Returns "a mane" from a definition such as `**a mane**: long hair on the neck`.
fn defined_term(text: &str) -> Option<&str> {
    let (term, rest) = text.strip_prefix("**")?.split_once("**")?;

    let is_definition = term.ends_with(':') || rest.trim_start().starts_with([':', '-', '–', '—']);
    is_definition.then(|| term.trim_end_matches(':'))
}

/// Removes one pair of quotes, if it encloses the whole text.
fn strip_quotes(text: &str) -> &str {
    let inside = QUOTES.iter().find_map(|&(open, close)| {
        let inside = text.strip_prefix(open)?.strip_suffix(close)?;
        (!inside.contains(close)).then_some(inside)
    });
    inside.unwrap_or(text)
}
