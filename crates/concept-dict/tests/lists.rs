//! Tests lists in the forms in which people save them, and embeddings that cannot be used.

use concept_dict::{ConceptDictionary, ConceptList, Error, MAX_CONCEPTS};
use ndarray::{Array2, array};

#[test]
fn list_saved_by_any_editor_reads_as_the_clean_one() {
    for text in [
        "\u{feff}a fin\r\n\r\n  a café  sign \r\nA  Fin\r\n",
        "# a comment\ra fin\ra\u{a0}café sign\ra fin",
        "\u{feff} {\"fish\": [\"a fin\"], \"shop\": [\"a café sign\", \" \", \"a FIN\"]}",
    ] {
        let list = ConceptList::parse(text).unwrap();
        assert_eq!(list.concepts(), ["a fin", "a café sign"]);
        assert_eq!(list.repeats().iter().map(|r| &r.of).collect::<Vec<_>>(), ["a fin"]);
    }
}

#[test]
fn markup_stays_as_typed() {
    let lines = ["{{ fins }}", "<i>fur</i>", "=2+2", "#1 on a shirt"];
    assert_eq!(ConceptList::parse(&lines.join("\n")).unwrap().concepts(), lines);
}

#[test]
fn unusable_lists_are_refused() {
    assert!(matches!(ConceptList::parse(" \n# nothing\n"), Err(Error::Empty)));
    assert!(matches!(ConceptList::parse("{\"fish\": 3}"), Err(Error::Json(_))));
    assert!(matches!(ConceptList::parse("fur\n\nf\0i\0n"), Err(Error::ControlCharacter(3))));
    assert!(matches!(
        ConceptList::new((0..=MAX_CONCEPTS).map(|n| n.to_string())),
        Err(Error::TooMany)
    ));
}

#[test]
fn atoms_have_unit_norm() {
    let list = ConceptList::parse("fur").unwrap();
    let dictionary = ConceptDictionary::from_rows(&list, array![[3.0, 4.0]].view()).unwrap();

    assert_eq!(dictionary.atoms(), array![[0.6, 0.8]]);
}

#[test]
fn rows_of_repeats_are_skipped_and_bad_rows_are_named() {
    let list = ConceptList::parse("fur\nFur\nfin").unwrap();
    let from = |rows: Array2<f32>| ConceptDictionary::from_rows(&list, rows.view());
    assert_eq!(from(array![[2.0], [0.0], [-5.0]]).unwrap().atoms(), array![[1.0], [-1.0]]);
    for bad in [0.0, f32::NAN, f32::INFINITY] {
        assert!(
            matches!(from(array![[1.0], [bad]]), Err(Error::BadEmbedding(name)) if name == "fin")
        );
    }
    assert!(matches!(from(array![[1.0]]), Err(Error::RowCount { entries: 3, rows: 1 })));
}

#[test]
fn json_keeps_the_files_order_and_a_near_miss_is_refused() {
    let list =
        ConceptList::parse(r#"{"dog": ["fur"], "ant": ["legs"], "dog": ["a snout"]}"#).unwrap();
    assert_eq!(list.concepts(), ["fur", "legs", "a snout"]);
    for text in ["[\n  \"fur\"\n]", "{'dog': ['fur']}", "{\"dog\": [\"fur\"]} more"] {
        assert!(matches!(ConceptList::parse(text), Err(Error::Json(_))), "{text}");
    }
}

#[test]
fn pasted_list_gives_its_concepts_and_says_how() {
    for text in [
        "Here are some concepts:\n\n1. a fin\n2) red, shiny scales\n(3) gills\n\n\
         I hope that helps!",
        "## Fish\n- **a fin**\n* red, shiny scales\n**Head**\n\
         • **gills**: slits behind the head\n---\n",
        "```\n\"a fin\",\n\"red, shiny scales\",\n`gills`\n```",
        "class,concept\nfish,a fin\nfish,\"red, shiny scales\"\nshark,gills",
        "| Class | Concept |\n| --- | --- |\n| fish | a fin |\n\
         | fish | red, shiny scales |\n| shark | gills |",
        "  # a note\nConcept\na fin\nred, shiny scales\ngills",
    ] {
        let list = ConceptList::parse(text).unwrap();
        assert_eq!(list.concepts(), ["a fin", "red, shiny scales", "gills"], "{text}");
        assert!(list.note().is_some(), "{text}");
    }
}

#[test]
fn list_on_one_line_is_split_at_its_commas() {
    assert_eq!(
        ConceptList::parse("a fin, scales, and gills.").unwrap().concepts(),
        ["a fin", "scales", "gills"]
    );
}

#[test]
fn list_on_one_line_is_split_at_full_width_commas_too() {
    for line in ["鱼鳍，鱼鳞，鱼鳃", "概念：鱼鳍、鱼鳞；鱼鳃。"] {
        assert_eq!(ConceptList::parse(line).unwrap().concepts(), ["鱼鳍", "鱼鳞", "鱼鳃"]);
    }
}

#[test]
fn numbers_and_commas_inside_concepts_are_kept() {
    for plain in [
        "a fin\n3 legs\n1.5 metres long\n-fur",
        "a long, thin tail\na long, thin neck\na small, round eye",
    ] {
        let list = ConceptList::parse(plain).unwrap();
        assert_eq!(list.concepts().join("\n"), plain);
        assert_eq!(list.note(), None);
    }
}

#[test]
fn table_without_titles_is_refused() {
    for unclear in
        ["fish,a fin\nfish,gills\ncat,fur", "fish: a fin, gills, scales\ncat: fur, paws, claws"]
    {
        assert!(
            matches!(ConceptList::parse(unclear), Err(Error::Unclear { line: 1, .. })),
            "{unclear}"
        );
    }
}
