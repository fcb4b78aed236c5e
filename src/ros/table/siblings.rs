//! Replaces a property source, and keeps what is known of the properties that it leaves as they were.

use std::collections::BTreeMap;
use std::mem;

use super::{Change, Entry, Figures, Pair, Table, change};

impl<P: Clone, Q: Clone, R: Figures> Table<P, Q, R> {
    /// Makes `properties` the ones under `id`. An error replaces them too.
    ///
    /// A pair keeps its result, its turn and its running count if a new property has the same
    /// `meaning` for its policy. No two properties of a source may have the same.
    pub fn set_source<M: PartialEq>(
        &mut self,
        id: &str,
        properties: Entry<Vec<Q>>,
        meaning: impl Fn(&P, &Q) -> Option<M>,
    ) -> Change {
        if change(self.sources.get(id), &properties) == Change::None {
            return Change::None;
        }
        let new = properties.as_ref().map_or(&[][..], |it| &it.value);
        let mut meanings: BTreeMap<String, Vec<Option<M>>> = BTreeMap::new();
        let mut places = BTreeMap::new();
        for (pair, mut row) in mem::take(&mut self.rows) {
            if pair.source_id != id {
                self.rows.insert(pair, row);
                continue;
            }
            let each = || new.iter().map(|it| meaning(&row.policy, it)).collect();
            let all = meanings.entry(pair.policy_id.clone()).or_insert_with(each);
            let own = meaning(&row.policy, &row.property);
            if let Some(index) = all.iter().position(|it| it.is_some() && *it == own) {
                row.property = new[index].clone();
                self.rows.insert(
                    Pair {
                        index,
                        ..pair.clone()
                    },
                    row,
                );
                places.insert(pair, index);
            }
        }
        let follow = |pair: &mut Pair| {
            pair.source_id != id || places.get(pair).map(|index| pair.index = *index).is_some()
        };
        self.queue.0.retain_mut(|ticket| follow(&mut ticket.pair));
        let new_pairs = mem::take(&mut self.new_pairs).into_iter();
        self.new_pairs = new_pairs
            .filter_map(|mut it| follow(&mut it).then_some(it))
            .collect();
        if (self.running.as_mut()).is_some_and(|(ticket, _)| !follow(&mut ticket.pair)) {
            self.cancel();
        }
        self.sources.insert(id.into(), properties);
        self.add_rows(|_, source_id| source_id == id);
        Change::Replaced
    }
}
