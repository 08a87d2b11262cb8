use super::*;

/// One head's verdicts on `count` groups of one class, surest first. Each group has `repeats`
/// equal pictures.
fn verdicts(count: usize, repeats: usize, is_right: impl Fn(usize) -> bool) -> Vec<HeldOut> {
    let verdict = |row: usize| {
        let rank = row / repeats;
        HeldOut {
            row,
            label: 0,
            is_right: is_right(rank),
            of_prediction: 1.0 - rank as f32 / 1024.0,
            of_label: rank as f32 / 2048.0,
        }
    };
    (0..count * repeats).map(verdict).collect()
}

fn held_out(count: usize, repeats: usize, is_right: impl Fn(usize) -> bool) -> Abstention {
    let groups = Vec::from_iter((0..count * repeats).map(|row| row / repeats));
    let task = Task::multi_class(vec!["only".into()]);
    Abstention::fit(&[verdicts(count, repeats, is_right)], &task, &groups)
}

#[test]
fn threshold_stops_above_the_mistakes_and_needs_enough_groups() {
    assert_eq!(Abstention::fewest_for(0.02), 189);

    for repeats in [1, 5] {
        let right_above = |count: usize| held_out(count + 50, repeats, |rank| rank < count);
        assert_eq!(right_above(188).threshold(0.02), None);
        assert_eq!(right_above(189).threshold(0.02), Some(1.0 - 188.0 / 1024.0));
        // SciPy's upper bounds are 0.0196 for 3 errors in 445, and 0.0228 for 4 in 446.
        assert_eq!(right_above(442).threshold(0.02), Some(1.0 - 444.0 / 1024.0));
    }
}

#[test]
fn threshold_that_passes_only_after_both_sequences_have_failed_is_not_taken() {
    // All 400 pictures together would pass, with an upper bound of 0.042.
    assert_eq!(held_out(400, 1, |rank| rank >= 9).threshold(0.05), None);
}

#[test]
fn recall_threshold_lets_through_only_the_misses_that_the_promise_has_room_for() {
    // SciPy's upper bounds are 0.098 for 4 misses in 100, and 0.112 for 5.
    let abstention = held_out(100, 3, |rank| rank >= 20);

    assert_eq!(abstention.recall_threshold(0, 0.9), Some(4.0 / 2048.0));
    assert_eq!(abstention.recall_threshold(0, 0.99), None);
}

#[test]
fn picture_is_wrong_if_any_of_its_labels_is() {
    // Each of ten heads is wrong on another 2% of the pictures, so 20% of the pictures are wrong.
    let labels = Vec::from_iter((0..10).map(|label| label.to_string()));
    let by_head = Vec::from_iter((0..10).map(|head| verdicts(1000, 1, |rank| rank % 50 != head)));
    let groups = Vec::from_iter(0..1000);
    let abstention = Abstention::fit(&by_head, &Task::multi_label(&labels), &groups);

    assert_eq!(abstention.pictures(), 1000);
    assert_eq!(abstention.threshold(0.1), None);
    assert!(abstention.threshold(0.3).is_some());
}
