//! A plot per measure and setting, with a colour per sparsity and a stroke per rule.

use std::collections::{BTreeMap, BTreeSet};

use super::estimate::Estimate;
use super::grid::{Case, CodeKind};
use super::summary::Summary;
use crate::Rule;
use crate::views::plot::{Look, Plot, Scale, Stroke};

/// The file's name, the axis's label and scale, and the value.
type Measure = (&'static str, &'static str, Scale, fn(&Summary) -> Estimate);

const CLEAN: [Measure; 2] = [
    ("recovery", "Probability of exact recovery", Scale::Share, |summary| summary.recovery),
    ("iou", "Overlap of the rules' supports (IoU)", Scale::Share, |summary| summary.iou),
];
const NOISY: [Measure; 2] = [
    ("error", "Median normalised squared error", Scale::Logarithmic, |summary| {
        summary.median_error
    }),
    ("recall", "Share of the support found", Scale::Share, |summary| summary.recall),
];
const RULES: [(Rule, &str, Stroke); 3] = [
    (Rule::IpOmp, "IP-OMP", Stroke::Solid),
    (Rule::Omp, "OMP", Stroke::Dashed),
    (Rule::Mp, "MP", Stroke::Dotted),
];

fn measures(snr_db: Option<i32>) -> [Measure; 2] {
    if snr_db.is_some() { NOISY } else { CLEAN }
}

fn kind_of(code: CodeKind) -> &'static str {
    if code == CodeKind::Gaussian { "gaussian" } else { "constant" }
}

fn file_name(measure: &str, n: usize, code: CodeKind, snr_db: Option<i32>) -> String {
    let noise = snr_db.map_or(String::new(), |db| format!("-{db}db"));
    format!("{measure}-{n}-{}{noise}", kind_of(code))
}

/// What the plots of these cases will be called.
pub(super) fn names(cases: &[Case]) -> BTreeSet<String> {
    let names = |&Case { n, code, snr_db, .. }| {
        measures(snr_db).map(|(measure, ..)| file_name(measure, n, code, snr_db))
    };
    cases.iter().flat_map(names).collect()
}

pub(super) fn plots(summaries: &[Summary]) -> Vec<Plot> {
    let mut settings = BTreeMap::<_, BTreeMap<usize, Vec<&Summary>>>::new();
    for summary in summaries {
        let Case { n, s, code, snr_db, .. } = summary.case;
        settings.entry((snr_db, n, code)).or_default().entry(s).or_default().push(summary);
    }
    let mut plots = Vec::new();
    for (&(snr_db, n, code), by_sparsity) in &settings {
        let noise = snr_db.map_or("no noise".into(), |db| format!("SNR {db} dB"));
        for (name, label, scale, measure) in measures(snr_db) {
            let title = format!("n = {n}, {} code, {noise}", kind_of(code));
            let (name, labels) = (file_name(name, n, code, snr_db), ["Measurements, m", label]);
            let mut plot = Plot::new(name, title, labels, scale);
            for (colour, (s, summaries)) in by_sparsity.iter().enumerate() {
                let look = |stroke| Look { colour: Some(colour), stroke };
                plot.add_key(format!("s = {s}"), look(Stroke::Solid));
                for (rule, _, stroke) in RULES {
                    let of_rule = summaries.iter().filter(|summary| summary.rule == rule);
                    let points = of_rule.map(|summary| measure(summary).at(summary.case.m));
                    plot.add_line(points.collect(), look(stroke));
                }
            }
            let was_run = |rule| summaries.iter().any(|summary| summary.rule == rule);
            for (_, name, stroke) in RULES.iter().filter(|(rule, ..)| was_run(*rule)) {
                plot.add_key(name.to_string(), Look { colour: None, stroke: *stroke });
            }
            plots.push(plot);
        }
    }
    plots
}
