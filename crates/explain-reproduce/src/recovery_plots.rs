//! The plots of the recovery simulations.
//!
//! Each plot shows one measure against the number of measurements, with a colour for each sparsity
//! and a stroke for each rule.

use std::collections::{BTreeMap, BTreeSet};

use explain_web::plot::{Look, Plot, Scale, Stroke};
use ip_omp::Rule;

use crate::estimate::Estimate;
use crate::grid::{Case, CodeKind};
use crate::summary::Summary;

/// What a plot shows on its vertical axis.
struct Measure {
    /// The start of the plot's file name.
    name: &'static str,
    axis_label: &'static str,
    scale: Scale,
    read: fn(&Summary) -> Estimate,
}

const MEASURES_WITHOUT_NOISE: [Measure; 2] = [
    Measure {
        name: "recovery",
        axis_label: "Probability of exact recovery",
        scale: Scale::Share,
        read: |summary| summary.recovery,
    },
    Measure {
        name: "iou",
        axis_label: "Overlap of the rules' supports (IoU)",
        scale: Scale::Share,
        read: |summary| summary.iou,
    },
];

/// With noise no code is recovered exactly, so these say how near the pursuits come.
const MEASURES_WITH_NOISE: [Measure; 2] = [
    Measure {
        name: "error",
        axis_label: "Median normalised squared error",
        scale: Scale::Logarithmic,
        read: |summary| summary.median_error,
    },
    Measure {
        name: "recall",
        axis_label: "Share of the support found",
        scale: Scale::Share,
        read: |summary| summary.recall,
    },
];

/// How a rule is named and drawn.
struct RuleStyle {
    rule: Rule,
    name: &'static str,
    stroke: Stroke,
}

const RULE_STYLES: [RuleStyle; 3] = [
    RuleStyle { rule: Rule::IpOmp, name: "IP-OMP", stroke: Stroke::Solid },
    RuleStyle { rule: Rule::Omp, name: "OMP", stroke: Stroke::Dashed },
    RuleStyle { rule: Rule::Mp, name: "MP", stroke: Stroke::Dotted },
];

/// What all the cases in one plot have in common. Plots are sorted by these fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Setting {
    snr_db: Option<i32>,
    n: usize,
    code: CodeKind,
}

impl Setting {
    fn of(case: &Case) -> Self {
        Self { snr_db: case.snr_db, n: case.n, code: case.code }
    }

    fn measures(self) -> [Measure; 2] {
        if self.snr_db.is_some() { MEASURES_WITH_NOISE } else { MEASURES_WITHOUT_NOISE }
    }

    fn plot_name(self, measure: &Measure) -> String {
        let noise = self.snr_db.map_or(String::new(), |db| format!("-{db}db"));
        format!("{}-{}-{}{noise}", measure.name, self.n, self.code.name())
    }

    fn title(self) -> String {
        let noise = self.snr_db.map_or("no noise".into(), |db| format!("SNR {db} dB"));
        format!("n = {}, {} code, {noise}", self.n, self.code.name())
    }
}

/// Returns the names that the plots of these cases will have.
pub(super) fn plot_names(cases: &[Case]) -> BTreeSet<String> {
    let settings = cases.iter().map(Setting::of);
    settings.flat_map(|setting| setting.measures().map(|it| setting.plot_name(&it))).collect()
}

/// Makes a plot for each setting and measure.
pub(super) fn plots(summaries: &[Summary]) -> Vec<Plot> {
    let mut by_setting: BTreeMap<Setting, Vec<&Summary>> = BTreeMap::new();
    for summary in summaries {
        by_setting.entry(Setting::of(&summary.case)).or_default().push(summary);
    }

    let mut plots = Vec::new();
    for (setting, summaries) in by_setting {
        for measure in setting.measures() {
            plots.push(plot(setting, &measure, &summaries));
        }
    }
    plots
}

/// Plots one measure of the summaries of one setting.
fn plot(setting: Setting, measure: &Measure, summaries: &[&Summary]) -> Plot {
    let axis_labels = ["Measurements, m", measure.axis_label];
    let mut plot =
        Plot::new(setting.plot_name(measure), setting.title(), axis_labels, measure.scale);

    let sparsities: BTreeSet<usize> = summaries.iter().map(|summary| summary.case.s).collect();
    for (index, s) in sparsities.into_iter().enumerate() {
        let colour = Some(index);
        plot.add_key(format!("s = {s}"), Look { colour, stroke: Stroke::Solid });

        for style in RULE_STYLES {
            let points = summaries
                .iter()
                .filter(|summary| summary.case.s == s && summary.rule == style.rule)
                .map(|summary| (measure.read)(summary).at(summary.case.m));
            plot.add_line(points.collect(), Look { colour, stroke: style.stroke });
        }
    }

    for style in RULE_STYLES {
        if summaries.iter().any(|summary| summary.rule == style.rule) {
            plot.add_key(style.name.into(), Look { colour: None, stroke: style.stroke });
        }
    }
    plot
}
