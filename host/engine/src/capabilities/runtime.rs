//! What every module gets: a log, clocks, randomness, and a way to report a panic.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use ring::rand::{SecureRandom, SystemRandom};
use wasmtime::{Result, ensure, format_err};

use super::Sandbox;
use crate::bindings::brine::base::runtime::{Host, Level};
use crate::text;

const MAX_LOG_LINES: usize = 1000;
const MAX_RANDOM_BYTES: u32 = 65_536;

impl Host for Sandbox {
    fn log(&mut self, level: Level, message: String) -> Result<()> {
        let module = self.policy.module();
        self.log_lines = self.log_lines.saturating_add(1);
        if self.log_lines <= MAX_LOG_LINES {
            let line = text::line(&message);
            match level {
                Level::Debug => tracing::debug!("module {module}: {line}"),
                Level::Info => tracing::info!("module {module}: {line}"),
                Level::Warning => tracing::warn!("module {module}: {line}"),
                Level::Error => tracing::error!("module {module}: {line}"),
            }
        } else if self.log_lines == MAX_LOG_LINES + 1 {
            tracing::warn!("module {module} logged {MAX_LOG_LINES} lines; the rest are dropped");
        }
        Ok(())
    }

    fn now(&mut self) -> Result<u64> {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(nanoseconds(since_1970))
    }

    fn monotonic(&mut self) -> Result<u64> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        Ok(nanoseconds(START.elapsed()))
    }

    async fn sleep(&mut self, nanoseconds: u64) -> Result<()> {
        tokio::time::sleep(Duration::from_nanos(nanoseconds)).await;
        Ok(())
    }

    fn random(&mut self, count: u32) -> Result<Vec<u8>> {
        ensure!(
            count <= MAX_RANDOM_BYTES,
            "it asked for more than {MAX_RANDOM_BYTES} random bytes at once"
        );
        let mut bytes = vec![0; count as usize];
        let filled = SystemRandom::new().fill(&mut bytes);
        filled.map_err(|_| format_err!("the system has no randomness to give"))?;
        Ok(bytes)
    }

    fn report_panic(&mut self, message: String) -> Result<()> {
        self.panic = Some(text::paragraph(&message));
        Ok(())
    }
}

fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
