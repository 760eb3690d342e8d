//! Posts the alarms that nobody has been told of. One counts as told only after a 2xx reply.

use jiff::Timestamp;
use serde_json::Value;

use super::queue::Queue;
use crate::model::{AlarmRow, Error, Result, labels};
use crate::net::{Client, Failure, HttpError, Request, Url};
use crate::report::alarms::{json_message, slack_message};
use crate::store::Store;

const ALARMS_IN_A_POST: usize = 100;

labels! {
    pub enum WebhookFormat {
        Json = "json",
        Slack = "slack",
    }
}

pub struct Webhook {
    pub url: Url,
    pub format: WebhookFormat,
    pub client: Client,
}

impl Webhook {
    /// Gives how many alarms it told of.
    pub fn tell(&self, store: &Store, run_id: &str) -> Result<u64> {
        let queue = Queue::read(store)?;
        let untold: Vec<&AlarmRow> =
            queue.open().filter(|alarm| queue.untold.contains(&alarm.alarm_id)).collect();
        // People read Slack: they get one message, which counts what it leaves out.
        let at_once = if self.format == WebhookFormat::Slack { usize::MAX } else { ALARMS_IN_A_POST };
        for alarms in untold.chunks(at_once) {
            self.post(&match self.format {
                WebhookFormat::Json => json_message(run_id, alarms, queue.open().count()),
                WebhookFormat::Slack => slack_message(alarms),
            })?;
            mark_told(store, alarms, queue.ledger.now)?;
        }
        Ok(untold.len() as u64)
    }

    fn post(&self, message: &Value) -> Result<()> {
        // The path of a webhook is its password, and a reply may quote it.
        let failed = |error: HttpError| {
            let cause = match error.failure {
                Failure::Status { code, .. } => format!("HTTP {code}"),
                Failure::Transport(cause) | Failure::Refused(cause) | Failure::Disk(cause) => cause,
            };
            let origin = self.url.origin().ascii_serialization();
            Error::unfinished(format!(
                "the webhook at {origin}: {cause}. The next night sends its alarms again"
            ))
        };
        self.client.send(&Request::post_json(self.url.clone(), message)).map(drop).map_err(failed)
    }
}

fn mark_told(store: &Store, told: &[&AlarmRow], time: Timestamp) -> Result<()> {
    let told: foldhash::HashMap<_, _> = told.iter().map(|alarm| (&alarm.alarm_id, alarm.urgency)).collect();
    let writer = store.lock_triage()?;
    let mut alarms = Queue::read(store)?.alarms;
    for alarm in &mut alarms {
        if let Some(urgency) = told.get(&alarm.alarm_id) {
            (alarm.notified_at, alarm.notified_urgency) = (Some(time), Some(*urgency));
        }
    }
    writer.replace(&alarms)
}
