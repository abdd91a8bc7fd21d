//! The Claim: the labels that tell people what is being worked on.

use super::Run;
use crate::failure::{Kind, Result};
use crate::github::issues::Issue;
use crate::github::labels::{FAILED, IN_PROGRESS, READY};
use crate::outcome::Ending;

const CLAIM_LABELS: [&str; 3] = [READY, IN_PROGRESS, FAILED];

/// Which of the Claim's labels the issue has.
pub fn labels_of(issue: &Issue) -> Vec<String> {
    CLAIM_LABELS.into_iter().filter(|label| issue.labels.has(label)).map(String::from).collect()
}

impl<'a> Run<'a> {
    /// Makes the Claim when called, which can be beside other work. Tickets make none.
    pub(super) fn claiming(&self) -> impl FnOnce() -> Result<()> + Send + use<'a> {
        let (hub, number, claims) = (&self.shift.hub, self.issue.number, self.order.siblings().is_none());
        let replaced: Vec<_> = [READY, FAILED].into_iter().filter(|label| self.issue.labels.has(label)).collect();
        move || if claims { hub.relabel(number, &[IN_PROGRESS], &replaced) } else { Ok(()) }
    }

    /// Leaves the labels that go with this ending.
    pub(super) fn settle_claim(&self, ending: &Ending, work_on_origin: bool) -> Result<()> {
        if self.order.siblings().is_some() {
            return Ok(());
        }
        let relabel = |add: &[&'static str], remove: &[&str]| self.shift.hub.relabel(self.issue.number, add, remove);
        match ending {
            Ending::Merged => relabel(&[], &[IN_PROGRESS]),
            Ending::Failed(failure) => match failure.kind {
                Kind::Failed | Kind::Refused => relabel(&[FAILED], &[]),
                Kind::Stopped if !work_on_origin => relabel(&[], &[IN_PROGRESS]),
                Kind::Circumstance => {
                    let before = self.lease.work().labels;
                    let (had, lacked): (Vec<_>, Vec<_>) =
                        CLAIM_LABELS.into_iter().partition(|label| before.iter().any(|name| name == label));
                    relabel(&had, if lacked.contains(&IN_PROGRESS) { &[IN_PROGRESS] } else { &[] })
                }
                Kind::Stopped | Kind::Held | Kind::Taken => Ok(()),
            },
            _ => Ok(()),
        }
    }
}
