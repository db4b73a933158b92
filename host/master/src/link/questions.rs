//! Targets that a syndic has been asked to match, and has not answered.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use brine_model::Shared;
use brine_protocol::operator::{Refusal, Targeted};
use brine_protocol::syndic::{Order, Question};
use tokio::sync::{Notify, oneshot};

type Answer = Result<Vec<Targeted>, Refusal>;

#[derive(Default)]
pub struct Questions {
    open: Shared<BTreeMap<u64, Open>>,
    pub(super) has_unsent: Notify,
}

struct Open {
    unsent: Option<Question>,
    asker: oneshot::Sender<Answer>,
}

impl Questions {
    /// `None` if no answer comes in time.
    pub async fn ask(&self, question: Question) -> Option<Answer> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let (patience, (asker, answer)) = (question.patience, oneshot::channel());
        {
            let mut open = self.open.lock();
            open.retain(|_, open| !open.asker.is_closed());
            open.insert(number, Open { unsent: Some(question), asker });
        }
        self.has_unsent.notify_one();
        tokio::time::timeout(patience, answer).await.ok()?.ok()
    }

    pub fn answer(&self, number: u64, answer: Answer) {
        if let Some(open) = self.open.lock().remove(&number) {
            let _ = open.asker.send(answer);
        }
    }

    pub(super) fn take_unsent(&self) -> Vec<Order> {
        let mut open = self.open.lock();
        let take =
            |(number, open): (&u64, &mut Open)| Some(Order::Match(*number, open.unsent.take()?));
        open.iter_mut().filter_map(take).collect()
    }
}
