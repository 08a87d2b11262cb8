//! Presents a run's identification key, as text for a terminal and as a page to print.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use explain_base::Result;
use explain_base::files::printable_lines;
use explain_base::numbers::percent;
use explain_base::output::{OutputKind, write_file};
use explain_model::{Fork, Lead, Model, Next, Question, Topic};
use explain_numeric::{parallel, select};
use explain_pixels::thumbnail;
use explain_run::{Context, Hits, Run, TriedKey, TriedLead};
use image_sets::{Picture, WHOLE};
use minijinja::context;
use serde::Serialize;

use super::templates::fill;

/// The side of an example picture, in pixels. That prints sharply at three centimetres.
const EXAMPLE_SIDE: u32 = 240;

/// A model's questions, laid out so that a person can identify a picture without the model.
///
/// It displays as text for a terminal.
pub struct IdentificationKey {
    /// What holds for all the sections.
    notes: Vec<String>,
    /// There is one section, or one for each of several labels.
    sections: Vec<Section>,
    /// The example pictures. Many leads may show the same one.
    pictures: Vec<Picture>,
}

#[derive(Serialize)]
struct Section {
    label: Option<String>,
    /// How well the key does.
    results: Vec<String>,
    forks: Vec<ShownFork>,
}

#[derive(Serialize)]
struct ShownFork {
    number: usize,
    /// The number of the fork that leads here. The first has none.
    from: Option<usize>,
    question: String,
    leads: Vec<ShownLead>,
}

#[derive(Serialize)]
struct ShownLead {
    answers: Vec<String>,
    /// The number of the next fork, if the lead does not end in a `class`.
    fork: Option<usize>,
    class: Option<String>,
    /// How the test pictures fare that end here.
    record: Option<String>,
    examples: Vec<ShownExample>,
}

#[derive(Serialize)]
struct ShownExample {
    /// Its position among the key's pictures.
    picture: usize,
    caption: String,
}

impl IdentificationKey {
    /// Makes the key of a run whose model asks questions.
    pub fn of_run(run: &Run, context: &Context) -> Result<Self> {
        let model = &run.model;
        let mut writer = Writer { model, pictures: Vec::new(), positions: BTreeMap::new() };

        let mut labels = model.labels().unwrap_or_default().into_iter();
        let keys = run.keys(context)?;
        let sections = keys.iter().map(|key| writer.section(key, labels.next())).collect();
        Ok(Self { notes: notes(run), sections, pictures: writer.pictures })
    }

    /// Writes the key as one HTML file, with example pictures. It replaces no file but another key.
    pub fn save(&self, path: &Path) -> Result<()> {
        let draw = |picture| thumbnail::data_url(picture, WHOLE, EXAMPLE_SIDE);
        let pictures = parallel::map(&self.pictures, draw);

        let values = context! { notes => self.notes, sections => self.sections, pictures };
        write_file(path, OutputKind::Key, |file| {
            file.write_all(fill("key.html", values)?.as_bytes())
        })
    }
}

impl fmt::Display for IdentificationKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = self.notes.clone();
        for section in &self.sections {
            lines.push(String::new());
            lines.extend(section.label.as_ref().map(|label| format!("The label “{label}”")));
            lines.extend(section.results.iter().cloned());

            for fork in &section.forks {
                lines.push(String::new());
                lines.push(format!("{}. {}", fork.number, fork.question));
                lines.extend(fork.leads.iter().map(ShownLead::line));
            }
        }
        out.write_str(&printable_lines(&lines))
    }
}

impl ShownLead {
    fn line(&self) -> String {
        let answers = self.answers.join(" or ");
        match (self.fork, &self.class, &self.record) {
            (_, Some(class), Some(record)) => format!("   {answers} → {class} ({record})"),
            (fork, ..) => format!("   {answers} → go to {}", fork.unwrap_or_default()),
        }
    }
}

fn notes(run: &Run) -> Vec<String> {
    let mut notes = vec!["Start at 1. Choose the answer that fits, and go where it says.".into()];
    if run.model.topic() == Some(Topic::Words) {
        notes.push(
            "These questions ask what the whole picture is like, as the encoder judges that. The \
             things that they name need not be in the picture, and a person may answer otherwise."
                .into(),
        );
    }
    if run.metrics.provenance.folds.is_some() {
        notes.push(
            "The run was cross-validated, so the accuracy is that of the folds' own keys. The \
             counts after each class are of pictures that helped to make this key, and flatter it."
                .into(),
        );
    }
    notes
}

/// Puts keys into words, and collects their example pictures.
struct Writer<'a> {
    model: &'a Model,
    pictures: Vec<Picture>,
    /// Each of those pictures' position, by its name.
    positions: BTreeMap<String, usize>,
}

impl Writer<'_> {
    fn section(&mut self, tried: &TriedKey, label: Option<String>) -> Section {
        let key = &tried.key;
        let mut results = Vec::new();
        if let Next::Class(class) = key.start {
            let class = &self.model.classes()[class];
            results.push(format!("No question changes the answer, which is always “{class}”."));
        }
        results.extend(accuracy("the true answers", tried.by_expert));
        results.extend(accuracy("the encoder's answers", tried.by_encoder));

        let by_expert = tried.by_expert.pictures > 0;
        if !key.forks.is_empty() {
            let whose = if by_expert { "their true" } else { "the encoder's" };
            results.push(format!(
                "A count is of the test pictures that end there by {whose} answers."
            ));
        }

        let mut forks = Vec::new();
        for (index, (fork, tried_leads)) in key.forks.iter().zip(&tried.leads).enumerate() {
            let leads_here =
                |other: &Fork| other.leads.iter().any(|it| it.next == Next::Fork(index));
            let question = &self.model.questions()[fork.question];
            let leads = fork.leads.iter().zip(tried_leads);

            forks.push(ShownFork {
                number: index + 1,
                from: key.forks.iter().position(leads_here).map(|earlier| earlier + 1),
                question: self.wording(question),
                leads: leads
                    .map(|(lead, tried)| self.lead(question, lead, tried, by_expert))
                    .collect(),
            });
        }
        Section { label, results, forks }
    }

    fn wording(&self, question: &Question) -> String {
        match self.model.topic() {
            Some(Topic::Words) => format!("Is the picture like “{}”?", question.text),
            _ => question.text.clone(),
        }
    }

    fn lead(
        &mut self,
        question: &Question,
        lead: &Lead,
        tried: &TriedLead,
        by_expert: bool,
    ) -> ShownLead {
        let mut shown = ShownLead {
            answers: select(&question.answers, &lead.answers),
            fork: None,
            class: None,
            record: None,
            examples: Vec::new(),
        };

        match lead.next {
            Next::Fork(index) => shown.fork = Some(index + 1),
            Next::Class(class) => {
                shown.class = Some(self.model.classes()[class].clone());
                let tested = record(if by_expert { tried.by_expert } else { tried.by_encoder });
                let guess = if lead.is_guess { "a guess with no training picture, " } else { "" };
                shown.record = Some(format!("{guess}{tested}"));
            }
        }

        for example in &tried.examples {
            let mut caption = question.answers[example.answer].clone();
            if !example.is_judged && self.model.topic() == Some(Topic::Signs) {
                caption += ", says the encoder";
            }
            // The picture stands beside the lead's class, and must not pass for one of that.
            if matches!(lead.next, Next::Class(class) if class != example.class) {
                caption += &format!(" (this is {})", self.model.classes()[example.class]);
            }
            shown
                .examples
                .push(ShownExample { picture: self.position_of(&example.picture), caption });
        }
        shown
    }

    fn position_of(&mut self, picture: &Picture) -> usize {
        *self.positions.entry(picture.name().into()).or_insert_with(|| {
            self.pictures.push(picture.clone());
            self.pictures.len() - 1
        })
    }
}

fn accuracy(answers: &str, hits: Hits) -> Option<String> {
    let share = (hits.pictures > 0).then(|| hits.right as f64 / hits.pictures as f64)?;
    Some(format!(
        "With {answers}, the key is right on {} of {} test pictures ({}).",
        hits.right,
        hits.pictures,
        percent(share)
    ))
}

fn record(hits: Hits) -> String {
    if hits.pictures == 0 {
        return "not tested".into();
    }
    format!("{} of {} right", hits.right, hits.pictures)
}
