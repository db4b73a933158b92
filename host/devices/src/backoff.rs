//! Leaving a device in peace after it has failed to open.

use std::time::Duration;

use brine_engine::Failure;
use tokio::time::Instant;

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A job waits out this much of a pause, so that one failure does not cost the next job too.
const WORTH_WAITING: Duration = FIRST_PAUSE;

pub struct Backoff {
    cause: Failure,
    pause: Duration,
    until: Instant,
}

impl Backoff {
    pub fn after(cause: Failure, earlier: Option<Self>) -> Self {
        let pause = earlier.map_or(FIRST_PAUSE, |earlier| LONGEST_PAUSE.min(earlier.pause * 2));
        Self { cause, pause, until: Instant::now() + pause }
    }

    pub async fn wait(&self) -> Result<(), Error> {
        let left = self.until.saturating_duration_since(Instant::now());
        if left > WORTH_WAITING {
            let seconds = left.as_secs_f64().ceil() as u64;
            return Err(Error::BackingOff { cause: self.cause.clone(), seconds });
        }
        tokio::time::sleep(left).await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn pauses_double_up_to_a_bound_and_a_long_one_is_reported() {
        let fail = |earlier| Backoff::after(Failure::Module("refused".into()), earlier);
        let (mut backoff, mut pauses) = (fail(None), Vec::new());
        for _ in 0..7 {
            pauses.push(backoff.pause.as_secs());
            backoff = fail(Some(backoff));
        }
        assert_eq!(pauses, [1, 2, 4, 8, 16, 30, 30]);
        let said = backoff.wait().await.unwrap_err().to_string();
        assert!(said.starts_with("cannot open a session: refused (at the last attempt"), "{said}");
    }
}
