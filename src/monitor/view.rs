//! A scan's live questions, for a caller that counts them itself and on any thread.

use safecount_spec::policy::Policy;

use super::senses::{Given, Senses};
use super::watched::Applying;
use super::{LaserScan, Mounting, Settings, Time, Watch};
use crate::count::live::{Prepared, Question};

/// What the monitor knew beside a scan when it arrived.
pub(crate) struct Circumstances {
    given: Given,
    mounting: Result<Mounting, String>,
}

/// What one scan shows to one policy.
pub(crate) struct View {
    /// For each property that may apply, by its position.
    applying: Vec<Option<Applying>>,
    /// A feature that the policy is given beyond its range, in words.
    pub stray: Option<String>,
    /// Which features have no value, in words.
    pub missing: Option<String>,
}

impl Circumstances {
    pub(super) fn new(
        senses: &mut Senses,
        policy: &Policy,
        settings: &Settings,
        now: Time,
    ) -> Self {
        Self {
            given: senses.given(policy, settings, now),
            mounting: (senses.mounting(&senses.scan_frame, settings, now)).map(|it| it.0),
        }
    }
}

impl View {
    pub(crate) fn may_apply(&self, property: usize) -> bool {
        self.applying[property].is_some()
    }
}

impl Watch {
    /// See [`Prepared::add_real_programs`].
    pub(crate) fn add_real_programs(&self) -> Result<(), crate::Error> {
        Prepared::add_real_programs(
            self.watched()
                .flat_map(|(_, it)| [&it.region, &it.anywhere]),
        )
    }

    /// The error says why the scan shows nothing.
    pub(crate) fn view(&self, scan: &LaserScan, at: &Circumstances) -> Result<View, String> {
        let mounting = at.mounting.as_ref().map_err(String::clone)?;
        let observation = (self.layout).observe(scan, mounting, &at.given, &self.settings)?;
        let mut applying = Vec::from_iter(self.problems().map(|_| None));
        for (index, watched) in self.watched() {
            applying[index] = watched.on(&observation, &self.layout);
        }
        Ok(View {
            applying,
            stray: observation.stray,
            missing: observation.missing,
        })
    }

    /// The live rate of the property at this position is the highest of their answers.
    pub(crate) fn questions<'a>(&'a self, view: &'a View, property: usize) -> Vec<Question<'a>> {
        let watched = self.watched().find(|it| it.0 == property);
        let both = watched.zip(view.applying[property].as_ref());
        both.map_or(Vec::new(), |((_, it), applying)| {
            it.questions(applying, false).collect()
        })
    }
}
