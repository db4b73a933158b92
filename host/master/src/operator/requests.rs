//! What an operator may ask of the master.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use brine_protocol::Packed;
use brine_protocol::operator::{
    ListMinions, Mined, Minion, MinionModules, ModuleStatus, Presence, Process, ReadMine, Refusal,
    Request, ShowPillar, Targeted,
};
use brine_registry::Catalog;
use brine_registry::catalog::{Audience, Change};
use brine_value::{Value, map};
use brine_wire::zmtp::Connection;
use nix::sys::resource::{Resource, getrlimit};
use tokio::net::UnixStream;

use super::{Answer, VerifiedOperator, events, jobs, peer};
use crate::compact::Compact;
use crate::store::{Facts, MineRow};
use crate::{Master, peers, unblock};

pub(super) async fn handle(
    master: &Arc<Master>,
    operator: &mut VerifiedOperator,
    request: Request,
    connection: &mut Connection<UnixStream>,
) -> Result<()> {
    let user = &operator.name;
    let is_about_jobs = matches!(
        request,
        Request::Publish(_)
            | Request::Preview(_)
            | Request::ListJobs(_)
            | Request::ShowJob(_)
            | Request::WithdrawJob(_)
    );
    if !(operator.is_owner || is_about_jobs && master.rules().publisher_acl.knows(user)) {
        let what = match &request {
            Request::Publish(job) => {
                let functions: Vec<_> =
                    job.calls.iter().map(|call| call.function.clone()).collect();
                format!("run {}", crate::jobs::describe(&functions, &job.target))
            }
            other => format!("use {}", other.name()),
        };
        return Err(operator.refuse(master, what).await);
    }

    // What one master has confirmed holds on the next. While the database is away, what needs none
    // of it is still answered.
    let _ = master.catch_up().await;
    if operator.peer.is_some() {
        peer::check(master, operator, &request).await?;
    }

    // Answers the operation with the items of an expression.
    macro_rules! answer {
        ($operation:ident, $items:expr) => {
            Answer::to(&$operation, connection).send_all($items).await
        };
    }
    match request {
        Request::Publish(job) => {
            jobs::publish(master, operator, Answer::to(&job, connection), job).await
        }
        Request::ShowJob(show) => {
            jobs::show(master, operator, Answer::to(&show, connection), show).await
        }
        Request::Preview(preview) => {
            answer!(preview, jobs::resolve(master, operator, &preview.target).await?)
        }
        Request::WithdrawJob(job) => answer!(job, jobs::withdraw(master, operator, job.jid).await?),
        Request::ListJobs(list) => {
            let mut jobs = master.store.jobs(list.only_running).await?;
            jobs.retain(|job| operator.is_owner || job.user == *user);
            answer!(list, jobs)
        }
        Request::ListAudit(list) => {
            answer!(
                list,
                master.store.audit_entries(list.only_registry, list.module, list.count).await?
            )
        }

        Request::ListKeys(list) => answer!(list, master.keyring.list().await?),
        Request::ChangeKeys(change) => {
            let answer = Answer::to(&change, connection);
            answer.send_all(master.change_keys(change.action, change.keys, user).await?).await
        }

        Request::ListMinions(list) => answer!(list, minions(master, &list).await?),
        Request::ListMasters(list) => answer!(list, master.masters().await?),
        Request::ShowProcess(show) => {
            let (open_files, _) = getrlimit(Resource::RLIMIT_NOFILE)?;
            let release = brine_protocol::RELEASE.to_owned();
            answer!(show, vec![Process { pid: std::process::id(), release, open_files }])
        }
        Request::ShowPillar(show) => answer!(show, vec![Packed::new(&pillar(master, show).await?)]),
        Request::ListFiles(list) => {
            let (master, environment) = (master.clone(), list.environment.clone());
            let listing = unblock(move || master.rules().files.list(&environment, "")).await??;
            answer!(list, if list.directories { listing.dirs } else { listing.files })
        }

        Request::FollowEvents(follow) => {
            events::follow(master, Answer::to(&follow, connection), follow).await
        }
        Request::FireEvent(fire) => answer!(fire, vec![events::fire(master, user, fire).await?]),
        Request::ListReturners(list) => answer!(list, master.backlogs().await?),
        Request::ReadMine(read) => answer!(read, mine(master, operator, read).await?),
        Request::ActForPeer(act) => {
            let answer = Answer::to(&act, connection);
            operator.name = peers::user_name(&act.peer.minion);
            operator.peer = Some(act.peer);
            answer.send_all(vec![()]).await
        }
        Request::Backup(backup) => {
            answer!(backup, vec![master.back_up(backup.folder, user).await?])
        }

        Request::ShowCatalog(show) => {
            answer!(show, vec![Catalog::clone(&master.registry.edition().catalog)])
        }
        Request::Push(push) => {
            let answer = Answer::to(&push, connection);
            let note = master
                .registry
                .push(push.component.into_vec(), push.signatures, push.staged, user)
                .await?;
            master.fleet.wake_all();
            answer.send_all(vec![note]).await
        }
        Request::ChangeCatalog(request) => {
            answer!(request, vec![change_catalog(master, request.change, user).await?])
        }
        Request::Pull(pull) => {
            let (blobs, digest) = (master.registry.blobs.clone(), pull.digest);
            let bytes = unblock(move || blobs.get(digest)).await?;
            answer!(
                pull,
                vec![bytes.with_context(|| format!("the master no longer has {digest}"))?.into()]
            )
        }
        Request::CollectBlobs(collect) => {
            answer!(collect, vec![master.registry.collect_blobs().await?])
        }
        Request::ModuleStatus(status) => answer!(status, module_status(master, &status).await?),
    }
}

async fn minions(master: &Master, list: &ListMinions) -> Result<Vec<Minion>> {
    let describe = |Targeted { minion, presence }| {
        let facts = master.fleet.member(&minion).facts;
        Minion {
            id: minion,
            connected: presence == Presence::Connected,
            grains: facts
                .as_ref()
                .filter(|_| list.with_grains)
                .map(|facts| Packed::new(&facts.grains.whole())),
            release: facts.map(|facts| facts.release.clone()),
        }
    };
    Ok(master.resolve(&list.target).await?.into_iter().map(describe).collect())
}

async fn mine(master: &Master, operator: &VerifiedOperator, read: ReadMine) -> Result<Vec<Mined>> {
    let (reader, has_values) =
        (operator.peer.as_ref().map(|peer| &peer.minion), read.name.is_some());
    let rows = master.read_mine(reader, &read.target, read.name).await?;
    let mined = |MineRow { minion, name, age, entry }| Mined {
        minion,
        name,
        age,
        value: has_values.then_some(entry.value),
    };
    Ok(rows.into_iter().map(mined).collect())
}

/// For a minion that has never connected, the only grain is its id.
async fn pillar(master: &Master, ShowPillar { minion, environment }: ShowPillar) -> Result<Value> {
    let facts = master.fleet.member(&minion).facts.unwrap_or_else(|| {
        Arc::new(Facts {
            release: String::new(),
            grains: Compact::new(&map! { "id" => minion.as_str() }.into()),
            pillarenv: None,
        })
    });
    master.fleet.compile_pillar(&minion, facts, environment).await
}

async fn change_catalog(master: &Master, change: Change, user: &str) -> Result<String> {
    if let Change::Grant { target, .. }
    | Change::Rollout { audience: Audience::Target(target), .. } = &change
    {
        // A slip here would leave a module wider open than the operator believes. But a roster's
        // devices may be unknown to the master.
        let is_matched = !master.resolve(target).await?.is_empty();
        let has_roster = master.config.common.options.contains_key("roster");
        ensure!(is_matched || has_roster, Refusal::no_match());
    }
    let note = master.registry.change(change, user).await?;
    master.fleet.wake_all();
    Ok(note)
}

async fn module_status(master: &Master, status: &ModuleStatus) -> Result<Vec<MinionModules>> {
    let mut minions = Vec::new();
    let targeted = master.resolve(&status.target).await?.into_iter().map(|target| target.minion);
    // A syndic makes the sets of its own minions.
    for minion in targeted.filter(|minion| !master.fleet.below.lists(minion)) {
        let entries = master.store.module_set_of(minion.clone()).await?.unwrap_or_default().entries;
        let unready = match master.fleet.member(&minion).session {
            Some(session) => session.unready_modules.lock().clone(),
            None if master.fleet.whereabouts.is_elsewhere(&minion) => {
                master.store.unready(minion.clone()).await?
            }
            None => [].into(),
        };
        let versions = entries.into_iter().map(|(name, entry)| (name, entry.version)).collect();
        minions.push(MinionModules {
            connected: master.fleet.is_connected(&minion),
            minion,
            versions,
            unready,
        });
    }
    Ok(minions)
}
