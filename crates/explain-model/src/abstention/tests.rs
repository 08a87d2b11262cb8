use super::*;

/// The results on `count` groups of one class, surest first. Each group has `repeats` equal
/// pictures.
fn held_out(count: usize, repeats: usize, is_right: impl Fn(usize) -> bool) -> Abstention {
    let mut pictures = Vec::new();
    let mut members = Vec::new();
    for group in (0..count * repeats).map(|row| row / repeats) {
        let is_right = is_right(group);
        pictures.push(JudgedPicture { group, confidence: 1.0 - group as f32 / 1024.0, is_right });
        members.push(Member { group, missed_with: (!is_right).then(|| group as f32 / 2048.0) });
    }
    Abstention::fit(HeldOutResults { pictures, members: vec![members], changed_count: 0 })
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
