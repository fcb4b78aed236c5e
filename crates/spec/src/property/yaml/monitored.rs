//! A rule as the monitor reads it.

use std::collections::{BTreeSet, HashMap};

use safecount_core::error::Result;
use safecount_core::number::rational::nearest;
use safecount_core::source::yaml::Pair;

use super::scope::Scope;
use super::when::Region;
use super::{Rule, union};
use crate::policy::Policy;
use crate::property::monitored::{Added, BeamArc, HoldsNearer, Monitored};
use crate::property::reading::Quantifier;
use crate::property::{Condition, Piece};

impl Rule {
    /// The pieces with the nearest range extended, and all else that the monitor needs.
    pub(in crate::property) fn monitored(
        &self,
        policy: &Policy,
        holds_nearer: HoldsNearer,
    ) -> Result<(Vec<Piece>, Monitored)> {
        let (written, mut region) = (self.when.region(policy)?, self.when.region(policy)?);
        let mut scope = Scope::new(policy, &written, &self.nearest)?;
        let unclipped = self.forbidden(&scope, false)?;
        let extends = [(&unclipped[0], true), (&unclipped[1], false)]
            .map(|(part, is_never)| *part != Condition::FALSE && holds_nearer(part, is_never));
        let added = match extends {
            [false, false] => Added::new(),
            _ => region.extend(policy.description()),
        };
        // Where only one of `never` and `always` extends, the other keeps the region as written.
        let as_written = union::condition(&written.sides, &written.disjunctions, &region.sides);
        let join = |parts: [Condition; 2]| {
            Condition::any(parts.into_iter().zip(extends).map(|(part, extends)| {
                match extends || added.is_empty() {
                    true => part,
                    false => Condition::all([as_written.clone(), part]),
                }
            }))
        };
        let forbidden = join(self.forbidden(&scope, true)?);
        scope.is_command = true;
        let commands = join(self.forbidden(&scope, false)?);
        let pieces = self.pieces(&region, &forbidden, policy)?;
        let monitored = Monitored {
            added,
            commands: Some(commands),
            forbidden: Some(forbidden),
            arcs: self.arcs(&written, policy)?,
            alternatives: region.disjunctions.into_iter().flatten().collect(),
        };
        Ok((pieces, monitored))
    }

    fn arcs(&self, region: &Region, policy: &Policy) -> Result<Vec<BeamArc>> {
        let (mut arcs, mut overridden) = (Vec::new(), BTreeSet::new());
        let alternatives: BTreeSet<_> = region
            .disjunctions
            .iter()
            .flatten()
            .map(|it| it.0)
            .collect();
        for selection in region.selections.iter().rev() {
            let is_any = selection.quantifier == Quantifier::Any;
            let mut inputs: Vec<usize> = selection.beams.iter().map(|it| it.input).collect();
            inputs.retain(|&input| match is_any {
                true => alternatives.contains(&input),
                false => overridden.insert(input) && !alternatives.contains(&input),
            });
            arcs.push(BeamArc {
                sector_deg: selection.sector_deg,
                is_any,
                inputs,
            });
        }
        let mut by_angle = HashMap::new();
        for (_, selector) in &self.nearest.0 {
            let beams = selector.beams(policy.description(), &mut by_angle)?;
            arcs.push(BeamArc {
                sector_deg: (selector.sector_deg.as_ref())
                    .map(|Pair(first, last)| [first, last].map(nearest)),
                is_any: false,
                inputs: beams.into_iter().map(|it| it.0).collect(),
            });
        }
        Ok(arcs)
    }
}
