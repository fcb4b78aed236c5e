//! Answers `~/judge`.

use std::mem;

use r2r::safecount::msg::{JudgedCommand, NamedValue};
use r2r::safecount::srv::Judge::{Request, Response};
use safecount::SceneShape;
use safecount::monitor::Judgement;

use super::inputs::scan;
use super::outputs::restrictions;
use super::velocity::{message, twist};
use super::{Live, Watched};
use crate::convert::text;

const MOST_COMMANDS: usize = 1000;

impl Live {
    /// This holds up no scan or command.
    pub fn judge(&self, request: &mut Request) -> Result<Response, String> {
        let watched = self.state().watched.clone();
        let watched = watched.ok_or_else(|| self.snapshot().status.reason)?;
        let (Watched { watch, .. }, features) = (&*watched, pairs(&request.features));
        if request.commands.len() > MOST_COMMANDS {
            return Err(format!("there are more than {MOST_COMMANDS} commands"));
        }
        let found = match (request.scan.ranges.is_empty(), request.scene.is_empty()) {
            (true, true) => return Err("neither scan nor scene is set".into()),
            (false, false) => return Err("both scan and scene are set; set one".into()),
            (false, true) => {
                let scan = scan(mem::take(&mut request.scan));
                let mounting = self.tell(|monitor, now| monitor.mounting(&scan.frame_id, now));
                mounting.and_then(|it| watch.on_scan(&scan, &it, &features))
            }
            (true, false) => {
                let shapes = request.scene.iter();
                let scene = shapes.map(|it| SceneShape::new(&it.kind, &pairs(&it.parameters)));
                (scene.collect::<Result<Vec<_>, _>>()).and_then(|it| watch.in_scene(&it, &features))
            }
        };
        let found = found.map_err(|error| error.to_string())?;
        let judged = |command| match found.judge(&command) {
            Judgement::Allowed => JudgedCommand {
                allowed: true,
                reason: String::new(),
                shielded: message(&command),
            },
            refused => JudgedCommand {
                allowed: false,
                reason: text(&refused.to_string()),
                shielded: message(&found.shield(&command)),
            },
        };
        let notes = found.unknowns().iter().cloned().chain(watch.unwatched());
        Ok(Response {
            success: true,
            message: text(&Vec::from_iter(notes).join("; ")),
            policy_sha256: watch.policy().sha256().into(),
            restrictions: restrictions(watch, found.applying(), found.allowed()),
            commands: request.commands.iter().map(twist).map(judged).collect(),
        })
    }
}

fn pairs(values: &[NamedValue]) -> Vec<(String, f64)> {
    values
        .iter()
        .map(|it| (it.name.clone(), it.value))
        .collect()
}
