//! What a minion may ask of its master. Whose pillar or result it is comes from the session.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use brine_protocol::link::{CHUNK_BYTES, Request, Response, Role};
use brine_protocol::{MAX_RESULT_BYTES, Packed};

use super::Session;
use crate::store::Change;
use crate::{Master, unblock};

pub(super) async fn answer(
    master: &Arc<Master>,
    session: &Arc<Session>,
    request: Request,
) -> Result<Response> {
    let id = session.id();
    let introduction = session.ready.get().context("the session is not ready")?;
    let is_permitted = match request {
        Request::ModuleChunk { .. } => true,
        Request::Syndic(_) => session.role() == Role::Syndic,
        _ => session.role() != Role::Syndic,
    };
    ensure!(is_permitted, "that request belongs to another role");
    let _place = master.result_room.take_for(id, &request)?;
    let shared = master.clone();
    Ok(match request {
        Request::Return(job, outcome) => {
            master.jobs.ended(job, id, outcome).await?;
            Response::Stored
        }
        Request::Grains(grains) => {
            session.report_grains(master, &grains, introduction.pillarenv.clone()).await?;
            Response::Stored
        }
        Request::Pillar => {
            let pillar = Packed::new(&master.fleet.refresh_pillar(id).await?);
            ensure!(
                pillar.0.len() <= MAX_RESULT_BYTES,
                "the pillar is over the limit of {MAX_RESULT_BYTES} bytes"
            );
            if let Some(cluster) = &master.cluster {
                master.store.note_change(Change::Pillar(id.clone(), cluster.me.id));
            }
            // Its module set may depend on its pillar.
            master.fleet.wake(id);
            Response::Pillar(pillar)
        }
        Request::Modules => {
            let edition = master.registry.edition();
            let member = master.member_for(&edition, id).await;
            let (_, modules) = edition.modules_for(id, &member, &introduction.interfaces);
            Response::Modules(modules)
        }
        Request::ModuleChunk { digest, offset } => {
            let chunk = unblock(move || shared.registry.blobs.read_at(digest, offset, CHUNK_BYTES));
            Response::Chunk(
                chunk.await?.with_context(|| format!("the master cannot read {digest}"))?.into(),
            )
        }
        Request::Files(request) => {
            unblock(move || request.answer_from(&shared.rules().files)).await??
        }
        Request::FileSettings => Response::Value(Packed::new(&master.rules().file_settings)),
        Request::OwnJob(job) => master.take_own_job(id, &job).await.map(|()| Response::Stored)?,
        Request::Event { id: event, tag, data } => {
            master.take_event(id, event, tag, &data).await?;
            Response::Stored
        }
        Request::MineGet { target, name } => {
            Response::Value(master.get_mine(id, &target, name).await?)
        }
        Request::MineSet { entries, clear } => {
            master.set_mine(id, &entries, clear).await?;
            Response::Stored
        }
        Request::Publish(target, call) => {
            Response::Value(master.publish_for_peer(id, target, call).await?)
        }
        Request::Syndic(request) => Box::pin(master.answer_syndic(session, request)).await?,
        Request::Runner(call) => Response::Value(master.run_for_peer(id, call).await?),
    })
}
