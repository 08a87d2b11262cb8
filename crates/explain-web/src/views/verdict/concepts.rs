//! Says where the model looks, and what kinds of concept its explanations are made of.

use explain_base::files::naming_some;
use explain_base::numbers::percent;
use explain_model::{ConceptQuality, SignQuality, Topic};
use explain_run::Metrics;
use itertools::Itertools;

use super::params::PARAMS;

/// Says what the pictures were cropped to and why, if the model's method can crop them.
pub fn subject(metrics: &Metrics) -> Option<String> {
    let subject = metrics.provenance.subject.as_ref()?;
    let locates_words = metrics.measures.named_share.is_some();

    locates_words.then(|| subject.reason.clone())
}

/// Says how much of the explanations is in words, and whether those words are really seen.
pub fn words(metrics: &Metrics) -> String {
    let measures = &metrics.measures;

    if let Some(topic) = measures.asks_about {
        return questions(topic).into();
    }
    if let Some((named_share, with_a_word)) = measures.named_share.zip(measures.with_a_word) {
        let screening = metrics.provenance.screening.as_ref();
        if screening.is_some_and(|it| it.names_nothing) && measures.taught_share.is_none() {
            return "The encoder has no words for these pictures, so the explanations use only \
                    unnamed patterns."
                .into();
        }

        let named =
            if measures.taught_share.is_some() { "Taught concepts and words" } else { "Words" };
        let is_estimated = metrics.provenance.credit_is_estimated;
        let how = if is_estimated { ", as estimated without the pictures" } else { "" };
        let rest = match measures.whole_share {
            Some(whole_share) => format!(
                ", counting only what the words have earned{how}. The subject as a whole makes up \
                 {:.0}%, and unnamed patterns the rest",
                100.0 * whole_share
            ),
            None => ", and unnamed patterns make up the rest. That credit was not tested, and \
                     much of it may belong to the rest of the picture"
                .into(),
        };
        return format!(
            "{named} that are seen in the pictures make up {:.0}% of the contributions to the \
             predictions{rest}. {:.0}% of the test pictures have at least one word in their \
             explanation.",
            100.0 * named_share,
            100.0 * with_a_word
        );
    }

    let mut text = "The words in an explanation are what the picture resembles, so the things \
                    that they name need not be in the picture."
        .to_owned();
    if let Some(cause) = &metrics.provenance.fallback {
        text += &format!(" No method was named, and {cause}.");
    }
    text
}

fn questions(topic: Topic) -> &'static str {
    match topic {
        Topic::Signs => {
            "The model asks about the taught signs, and the encoder answers or says that it cannot \
             tell."
        }
        Topic::Words => {
            "The model asks about likenesses: whether the whole picture resembles a word more than \
             most do. The things that the words name need not be in the picture."
        }
    }
}

/// Says how many of the words that were painted over had earned their credit.
pub(super) fn earned(metrics: &Metrics) -> Option<String> {
    let check = &metrics.measures.word_check;
    let [low, high] = check.earned_share_interval?.map(|bound| 100.0 * bound);

    let count = check.checked_words;
    let words = if count == 1 { "word was" } else { "words were" };
    Some(format!(
        "As a check, {count} strong {words} painted over. The earned share, for which the score \
         fell by at least half of the word's contribution, is {:.0}% (expect {low:.0}% to \
         {high:.0}%).",
        100.0 * check.earned_share?
    ))
}

/// Names the words that were set aside because they only rename a class.
pub fn class_synonyms(metrics: &Metrics) -> Option<String> {
    let synonyms = &metrics.provenance.screening.as_ref()?.class_synonyms;
    let listed = synonyms.iter().map(|it| format!("“{}” for {}", it.text, it.class));
    let listed = naming_some(
        "Explanations leave out each word that only stands for a whole class:",
        listed,
    )?;
    Some(listed + ".")
}

/// Says how much the model uses the concepts that the user taught it by example.
pub(super) fn taught(metrics: &Metrics) -> Option<String> {
    let measures = &metrics.measures;
    let share = 100.0 * measures.taught_share?;
    let total = measures.concept_quality.len();
    let used = measures.concept_quality.iter().filter(|concept| concept.used).count();

    let mut text = format!(
        "The model uses {used} of the {total} concepts that were taught by example, and those \
         make up {share:.0}% of the contributions to its predictions."
    );
    let is_ungraded = |concept: &&ConceptQuality| concept.used && concept.auroc.is_none();
    let ungraded = measures.concept_quality.iter().filter(is_ungraded);
    if let Some(list) = naming_some(
        " These are not graded yet, so they may be wrong as often as right:",
        ungraded.map(|concept| format!("“{}”", concept.text)),
    ) {
        text += &(list + ".");
    }
    if measures.whole_share.is_some() {
        text += " Unlike a word's credit, theirs is not tested.";
    }
    if let Some(with_words) = measures.baselines.accuracy_with_words {
        text += &format!(
            " With words and patterns too, the accuracy would be {} instead of {}.",
            percent(with_words),
            percent(measures.accuracy)
        );
    }
    Some(text)
}

/// Sets the encoder's answers about the signs beside those of someone who knows only the class.
pub(super) fn signs(metrics: &Metrics) -> Option<String> {
    let all = metrics.measures.sign_quality.iter().filter(|sign| sign.used).collect_vec();
    let total = |count: fn(&SignQuality) -> f64| all.iter().copied().map(count).sum::<f64>();
    let judged = Some(total(|sign| sign.pictures as f64)).filter(|&count| count > 0.0)?;

    let mut text = format!(
        "On held-out training pictures, a sign's likeliest value is true in {} of cases, and \
         reciting the commonest value of each true class would be right in {}.",
        percent(total(|sign| sign.accuracy * sign.pictures as f64) / judged),
        percent(total(|sign| sign.recited_accuracy * sign.pictures as f64) / judged)
    );

    let unusual = total(|sign| sign.unusual as f64);
    if unusual > 0.0 {
        let found = total(|sign| sign.unusual_found.unwrap_or_default() * sign.unusual as f64);
        text += &format!(" The encoder finds {} of the unusual values.", percent(found / unusual));
    }

    let guessed = all.iter().filter(|sign| sign.guessed).map(|sign| sign.sign.clone());
    if let Some(list) =
        naming_some(" As far as the data shows, these are guessed from the class:", guessed)
    {
        text += &(list + ".");
    }
    Some(text)
}

/// Says what the model would gain from an expert's answers about the signs.
pub(super) fn corrected(metrics: &Metrics) -> Option<String> {
    let help = &metrics.measures.expert_help;
    let accuracies = &help.corrected_accuracy;
    if accuracies.is_empty() {
        return None;
    }

    let steps =
        accuracies.iter().take(PARAMS.max_correction_steps).copied().map(percent).join(", ");
    let mut text = format!(
        "An expert could set the signs that tell most about each picture's class. With 0, 1, 2 and \
         more signs set, the accuracy would be {steps}."
    );
    if let Some((accuracy, questions)) = help.expert_accuracy.zip(help.expert_questions) {
        text += &format!(
            " If the expert answered every question, it would be {} in {questions:.1} questions, \
             on the {} pictures whose answers are all known.",
            percent(accuracy),
            help.expert_images
        );
    }
    Some(text)
}
