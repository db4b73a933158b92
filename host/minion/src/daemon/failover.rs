//! `master_type: failover`: jobs come from one master at a time.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use brine_config::Failover;
use brine_protocol::link::Role;
use futures::future::join_all;
use tokio::time::{Instant, sleep};

use super::line::{FarEnd, Line, NearEnd};

/// Each session that ends or cannot begin passes the turn to the next master.
pub async fn serve(lines: &mut [Line], near: &NearEnd, options: Failover) -> Infallible {
    if options.random {
        fastrand::shuffle(lines);
    }
    let (preferred, count) = (lines[0].far.clone(), lines.len());
    let (mut turn, mut failures) = (0, 0);
    loop {
        let (before, rest) = lines.split_at_mut(turn);
        let (line, after) = rest.split_first_mut().expect("the turn is within the list");
        let others = join_all(before.iter_mut().chain(after).map(|other| other.stand_by(near)));
        let attempt = async {
            let began = Instant::now();
            let Err(error) = async {
                let gate = &line.far.gate;
                let session =
                    gate.try_enter(&near.runtime.id, &near.identity, Role::Minion).await?;
                failures = 0;
                line.hold(near, session).await
            }
            .await;
            let pause = line.retry.after(began.elapsed(), &error);
            failures += 1;
            // A lost session gets a pause too, in case that every one is lost at once.
            if failures % count == 0 || failures == 1 && began.elapsed() < Duration::from_secs(1) {
                sleep(pause).await;
            }
        };
        let failback = options.failback_interval.filter(|_| turn != 0);
        turn = tokio::select! {
            () = attempt => (turn + 1) % count,
            () = has_returned(&preferred, near, failback) => 0,
            _ = others, if count > 1 => unreachable!("standing by has no end"),
        };
    }
}

async fn has_returned(master: &FarEnd, near: &NearEnd, interval: Option<Duration>) {
    let Some(interval) = interval else {
        return pending().await;
    };
    loop {
        sleep(interval).await;
        // Both ports, or a master that can publish nothing would be returned to again and again.
        if let Ok(session) = master.gate.call(near).await
            && session.reaches_publish_port(&master.gate.route).await
        {
            return tracing::info!("Returning to the master {}", master.gate.route.address);
        }
    }
}
