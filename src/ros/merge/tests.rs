use super::Route::{Latched, Live};
use super::*;

/// What is passed on when messages arrive at the given seconds, and then all falls silent.
fn passed(arrivals: &[(f64, Route, char)]) -> String {
    let start = Instant::now();
    let mut merge = Merge::default();
    let mut passed = String::new();
    for &(seconds, route, message) in arrivals {
        let now = start + Duration::from_secs_f64(seconds);
        passed.extend(merge.release(now));
        passed.extend(merge.arrive("id".into(), route, (message.into(), message), now));
    }
    passed.extend(merge.release(start + Duration::from_secs(1000)));
    assert!(merge.ids.is_empty(), "old traffic is forgotten");
    passed
}

/// What is passed on for each interleaving of the two routes, with `gap` seconds between arrivals.
fn interleavings(latched: &str, live: &str, gap: f64) -> Vec<String> {
    let total = latched.len() + live.len();
    let orders = (0..1u32 << total).filter(|order| order.count_ones() as usize == live.len());
    orders
        .map(|order| {
            let (mut latched, mut live) = (latched.chars(), live.chars());
            let arrival = |index: usize| match order >> index & 1 {
                0 => (index as f64 * gap, Latched, latched.next().unwrap()),
                _ => (index as f64 * gap, Live, live.next().unwrap()),
            };
            passed(&(0..total).map(arrival).collect::<Vec<_>>())
        })
        .collect()
}

#[test]
fn twins_pass_once_and_in_order_however_they_interleave() {
    for sent in ["A", "AA", "AB", "ABA", "ABAB", "ABCD", "AABBA"] {
        for gap in [0.0, 0.5] {
            for passed in interleavings(sent, sent, gap) {
                assert_eq!(passed, sent);
            }
        }
    }
}

#[test]
fn history_never_replaces_what_was_sent_later() {
    for passed in interleavings("ABCD", "CD", 0.1) {
        assert!(passed.ends_with("CD"), "{passed}");
        assert!(passed.chars().is_sorted_by(|a, b| a < b), "{passed}");
    }
}

#[test]
fn one_publisher_ends_at_its_last_message_whatever_is_lost_or_late() {
    // A publisher with a short history may overwrite any message but its last.
    let survivors = |sent: &str, kept: u32| -> String {
        let kept = kept | 1 << (sent.len() - 1);
        let survivors = sent.char_indices().filter(|(i, _)| kept >> i & 1 == 1);
        survivors.map(|(_, message)| message).collect()
    };
    for sent in ["ABAB", "ABCA", "ABBA", "AABA", "ABCD"] {
        for (latched, live) in (0..64).map(|kept| (kept / 8, kept % 8)) {
            let (latched, live) = (survivors(sent, latched), survivors(sent, live));
            for gap in [0.0, 0.7, 2.0, 6.0] {
                for passed in interleavings(&latched, &live, gap) {
                    let case = format!("{latched} and {live}, {gap} s apart, gave {passed}");
                    assert_eq!(passed.chars().last(), sent.chars().last(), "{case}");
                }
            }
        }
    }
}

#[test]
fn a_late_twin_does_not_replace_a_plain_publishers_newer_message() {
    let arrivals = [(0.0, Live, 'A'), (0.1, Live, 'B'), (0.2, Latched, 'A')];
    assert_eq!(passed(&arrivals), "AB");
}

#[test]
fn a_plain_publisher_can_return_to_a_message_in_a_latched_history() {
    let back_to_last = [(0.0, Latched, 'A'), (0.1, Live, 'B'), (0.2, Live, 'A')];
    assert_eq!(passed(&back_to_last), "ABA");
    let back_to_first = [(0.0, Latched, 'A'), (0.1, Latched, 'B'), (0.2, Live, 'A')];
    assert_eq!(passed(&back_to_first), "ABA");
}

#[test]
fn a_new_latched_publisher_replaces_a_plain_one() {
    assert_eq!(passed(&[(0.0, Live, 'A'), (0.1, Latched, 'B')]), "AB");
    let back = [(0.0, Live, 'A'), (0.1, Live, 'B'), (2.0, Latched, 'A')];
    assert_eq!(passed(&back), "ABA");
}

#[test]
fn one_id_does_not_hold_up_another() {
    let (mut merge, now) = (Merge::default(), Instant::now());
    assert_eq!(merge.arrive("one".into(), Live, (1, 'A'), now), Some('A'));
    assert_eq!(
        merge.arrive("two".into(), Latched, (2, 'B'), now),
        Some('B')
    );
}
