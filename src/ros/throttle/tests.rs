use super::*;

const THREE: Limit = Limit::new("it has", 3, "ids");

fn head(id: &str) -> Head {
    let id = id.into();
    Head {
        id,
        ..Head::default()
    }
}

/// The number of the message in force under each id, or `None` for a refusal; and the deployed id.
#[derive(Default)]
struct World(HashMap<String, Option<usize>>, Option<String>);

impl World {
    fn take(&mut self, head: &Head, number: Option<usize>) {
        self.1.take_if(|id| *id == head.id);
        if head.deployed {
            self.1 = Some(head.id.clone());
        }
        match head.withdraws && number.is_some() {
            true => self.0.remove(&head.id),
            false => self.0.insert(head.id.clone(), number),
        };
    }

    fn watched(&self) -> Option<usize> {
        *self.0.get(self.1.as_ref()?)?
    }
}

#[test]
fn whatever_is_dropped_no_replaced_message_stays_in_force() {
    let (mut throttle, start) = (Throttle::new(THREE, Vec::new()), Instant::now());
    let (mut sent, mut node, mut random) = (World::default(), World::default(), 1_u64);
    let (mut admitted, mut entries, mut watched) = (0, 0, 0);
    for number in 0..200_000 {
        random = random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        let draw = |shift: u32, among: u64| (random >> shift) % among;
        let message = Head {
            deployed: draw(30, 4) == 0,
            withdraws: draw(30, 4) == 1,
            ..head(["a", "b", "c", "d", "e"][draw(40, 5) as usize])
        };
        // Calm spells and floods take turns.
        let has_permit = draw(50, 1000) < [900, 500, 2][number / 1000 % 3];
        let quota = if has_permit {
            Ok(())
        } else {
            Err(THREE.excess())
        };
        sent.take(&message, Some(number));
        let now = start + Duration::from_secs(number as u64);
        match throttle
            .admit(message.clone(), quota, now)
            .map_err(|it| it.entry)
        {
            Ok(()) => {
                admitted += 1;
                node.take(&message, Some(number));
            }
            Err(Some(entry)) => {
                entries += 1;
                node.take(&entry, None);
            }
            Err(None) => {}
        }
        assert!(node.watched().is_none() || node.watched() == sent.watched());
        for (id, held) in &node.0 {
            assert!(held.is_none() || sent.0.get(id) == Some(held), "{id}");
        }
        let is_accounted = |id| node.0.contains_key(id) || node.0.contains_key("");
        assert!(sent.0.keys().all(is_accounted));
        assert!(node.0.len() <= 4 && entries <= 2 * admitted + 5);
        watched += usize::from(node.watched().is_some());
    }
    assert!(watched > 10_000 && entries > 10_000);
}

#[test]
fn a_stored_id_keeps_its_place_and_a_withdrawal_frees_one() {
    let stored = ["a", "b", "c"].map(String::from).into();
    let (mut throttle, now) = (Throttle::new(THREE, stored), Instant::now());
    assert!(throttle.admit(head("a"), Ok(()), now).is_ok());
    let dropped = throttle.admit(head("d"), Ok(()), now).err().unwrap();
    assert_eq!(dropped.entry, Some(head("")));
    assert!(dropped.cause.starts_with("\"d\" was dropped") && dropped.cause.contains("3 ids"));
    let withdrawal = Head {
        withdraws: true,
        ..head("b")
    };
    assert!(throttle.admit(withdrawal, Ok(()), now).is_ok());
    assert!(
        throttle
            .admit(head(&"d".repeat(1025)), Ok(()), now)
            .is_err()
    );
    assert!(throttle.admit(head("d"), Ok(()), now).is_ok());
}

#[test]
fn the_rate_is_limited_in_each_window() {
    let (mut throttle, start) = (Throttle::new(THREE, Vec::new()), Instant::now());
    for now in [start, start + WINDOW] {
        let admitted = (0..20_000).filter(|_| throttle.admit(head("a"), Ok(()), now).is_ok());
        assert_eq!(admitted.count(), node::RATE.most);
    }
}

#[test]
fn a_room_is_bounded_in_messages_and_bytes_until_places_are_given_back() {
    let quota = Quota::new(Limit::new("they hold", 100, "bytes"));
    let large = quota.take(60).unwrap();
    assert!(quota.take(41).is_err());
    let small: Vec<_> = std::iter::from_fn(|| quota.take(0).ok()).collect();
    assert_eq!(small.len() + 1, node::WAITING.most);
    drop(large);
    assert!(quota.take(100).is_ok());
}
