//! Enters checkpoints and properties in the table and the archive, and brings them back.

use r2r::ServiceRequest;
use r2r::safecount::msg::{PolicyCheckpoint, PropertyDefinition};
use r2r::safecount::srv::{LoadPolicy, LoadProperties, WithdrawPolicy};
use safecount::fleet::Key;
use safecount::{Policy, Property};

use super::{Coordinator, Refusal, Reply, capacity, requests};
use crate::archive::{Archive, Category, Record};
use crate::convert::text;
use crate::services::respond;
use crate::table::{Change, Entry};
use crate::{Fatal, load, panics};

impl Coordinator {
    /// The ids of the policies and of the sources that a run starts with.
    pub fn stored_ids(&self) -> Result<[Vec<String>; 2], String> {
        let ids = |category| match &self.archive {
            Some(archive) => (archive.records(category)).map(|all| all.map(|it| it.id).collect()),
            None => Ok(Vec::new()),
        };
        Ok([ids(Category::Policies)?, ids(Category::Sources)?])
    }

    pub(super) fn restore_inputs(&mut self) -> Result<(), Fatal> {
        let Some(archive) = &self.archive else {
            return Ok(());
        };
        let sources = archive.records(Category::Sources)?;
        let policies = archive.records(Category::Policies)?;
        for record in sources {
            let source = match record.refusal {
                Some(refusal) => Err(refusal),
                None => load::properties(&record.id, &record.text),
            };
            self.enter_source(
                &record.id,
                capacity::source(&self.table, &record.id, source),
            );
        }
        for record in policies {
            let policy = load::recorded(&record, &self.settings);
            let policy = capacity::policy(&self.table, &record.id, policy);
            self.enter_policy(&record.id, policy, record.deployed);
        }
        Ok(())
    }

    pub(super) fn load_policy(
        &mut self,
        message: &PolicyCheckpoint,
        reply: Reply<LoadPolicy::Service>,
    ) {
        let id = &message.policy_id;
        let policy = capacity::policy(&self.table, id, load::policy(message, &self.settings));
        let loaded = self.take_policy(message, policy);
        if let Some(request) = reply {
            respond(request, requests::policy_loaded(&self.table, id, loaded));
        }
    }

    pub(super) fn refuse_policy(&mut self, refusal: Refusal) {
        let message = PolicyCheckpoint {
            policy_id: refusal.id,
            deployed: refusal.deployed,
            ..PolicyCheckpoint::default()
        };
        let _ = self.take_policy(&message, Err(refusal.cause));
    }

    fn take_policy(
        &mut self,
        message: &PolicyCheckpoint,
        policy: Entry<Policy>,
    ) -> Result<Policy, String> {
        let (id, deployed) = (&message.policy_id, message.deployed);
        let loaded = (policy.as_ref().map(|it| it.value.clone())).map_err(String::clone);
        let was_deployed = self.table.policy(id).map(|(_, deployed)| deployed);
        let change = self.enter_policy(id, policy, deployed);

        // Between the writes no policy is deployed, so a crash there locks.
        let is_swap = deployed != (self.deployed() == Some(id));
        if is_swap {
            self.deploy(None);
        }
        // A repeat is written too if it may mend a record that could not be.
        if change == Change::Replaced || was_deployed != Some(deployed) || self.health.has_lost() {
            self.keep(|archive| match &loaded {
                Ok(it) => archive.put(
                    Category::Policies,
                    &load::record(message, it, &self.settings),
                ),
                Err(error) => archive.put(Category::Policies, &refusal(id, error)),
            });
            self.take_stock();
        }
        if is_swap && deployed {
            self.deploy(Some(id));
        }
        if deployed && change == Change::Replaced {
            self.deployment.retry(&self.table, &self.settings);
        }
        loaded
    }

    pub(super) fn load_properties(
        &mut self,
        message: &PropertyDefinition,
        reply: Reply<LoadProperties::Service>,
    ) {
        let (id, definition) = (&message.source_id, &message.definition);
        let loaded = if definition.is_empty() {
            self.withdraw_source(id).map(|()| Vec::new())
        } else {
            let source = capacity::source(&self.table, id, load::properties(id, definition));
            let loaded = (source.as_ref().map(|it| it.value.clone())).map_err(String::clone);
            self.take_source(id, source);
            loaded
        };
        if let Some(request) = reply {
            respond(request, requests::source_loaded(&self.table, id, loaded));
        }
    }

    pub(super) fn take_source(&mut self, id: &str, source: Entry<Vec<Property>>) {
        let record = match &source {
            Ok(source) => Record {
                id: id.into(),
                text: source.version.clone(),
                ..Record::default()
            },
            Err(error) => refusal(id, error),
        };
        if self.enter_source(id, source) == Change::Replaced || self.health.has_lost() {
            self.keep(|archive| archive.put(Category::Sources, &record));
            self.take_stock();
            self.deployment.retry(&self.table, &self.settings);
        }
    }

    pub(super) fn withdraw_policy(&mut self, request: ServiceRequest<WithdrawPolicy::Service>) {
        let id = &request.message.policy_id;
        let mut response = WithdrawPolicy::Response::default();
        if self.table.withdraw_policy(id) == Change::Replaced {
            log::info!("policy {id:?} withdrawn");
            if self.deployed() == Some(id) {
                self.deploy(None);
            }
            self.keep(|archive| archive.remove(Category::Policies, id));
            self.take_stock();
            response.success = true;
        } else {
            response.message = text(&format!("there is no policy {id:?}"));
        }
        respond(request, response);
    }

    fn withdraw_source(&mut self, id: &str) -> Result<(), String> {
        if self.table.withdraw_source(id) == Change::None {
            return Err(format!("there is no source {id:?}"));
        }
        log::info!("source {id:?} withdrawn");
        self.deployment.invalidate();
        self.keep(|archive| archive.remove(Category::Sources, id));
        self.take_stock();
        Ok(())
    }

    fn enter_policy(&mut self, id: &str, policy: Entry<Policy>, deployed: bool) -> Change {
        let loaded = policy.as_ref().map(|it| it.value.sha256().to_owned());
        let loaded = loaded.map_err(String::clone);
        let change = self.table.set_policy(id, policy, deployed);
        match (loaded, change) {
            (Err(error), _) => log::error!("policy {id:?} refused: {error}"),
            (Ok(sha256), Change::Replaced) => log::info!("policy {id:?} loaded, sha256 {sha256}"),
            (Ok(_), Change::None) => {}
        }
        if change == Change::Replaced && self.deployed() == Some(id) {
            self.deployment.invalidate();
        }
        change
    }

    fn enter_source(&mut self, id: &str, source: Entry<Vec<Property>>) -> Change {
        let loaded = (source.as_ref().map(|it| it.value.len())).map_err(String::clone);
        // The store's key has all that a result depends on, and the property's name.
        let meaning = |policy: &Policy, property: &Property| {
            let problem = panics::catch(|| property.resolve(policy)).ok()?.ok()?;
            Some(Key::new(&problem, &self.settings.options))
        };
        let change = self.table.set_source(id, source, meaning);
        match (loaded, change) {
            (Err(error), _) => log::error!("source {id:?} refused: {error}"),
            (Ok(count), Change::Replaced) => {
                log::info!("source {id:?} loaded, properties: {count}")
            }
            (Ok(_), Change::None) => {}
        }
        if change == Change::Replaced {
            self.deployment.invalidate();
        }
        change
    }

    fn deploy(&mut self, policy_id: Option<&str>) {
        const RECORD: &str = "policy";
        self.deployment.set(policy_id);
        self.keep(|archive| match policy_id {
            None => archive.remove(Category::Deployed, RECORD),
            Some(id) => {
                let record = Record {
                    id: RECORD.into(),
                    text: id.into(),
                    ..Record::default()
                };
                archive.put(Category::Deployed, &record)
            }
        });
    }

    /// A store that cannot be written is reported, and the node goes on from memory.
    fn keep(&self, write: impl FnOnce(&Archive) -> Result<(), String>) {
        if let Some(archive) = &self.archive {
            self.health.stored(write(archive));
        }
    }
}

fn refusal(id: &str, error: &str) -> Record {
    Record {
        id: id.into(),
        refusal: Some(error.into()),
        ..Record::default()
    }
}
