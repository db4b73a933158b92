use serde_bytes::ByteBuf;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::*;
use crate::{Identity, accept, connect};

struct Pipe(UnboundedSender<Bytes>, UnboundedReceiver<Bytes>);

impl Transport for Pipe {
    fn send(&mut self, frame: Vec<u8>) -> Result<(), Error> {
        assert!(frame.len() <= Channel::<Self>::MAX_FRAME_BYTES);
        self.0.send(frame.into()).map_err(|_| Error::Closed)
    }

    async fn receive(&mut self) -> Result<Bytes, Error> {
        self.1.recv().await.ok_or(Error::Closed)
    }
}

async fn pair() -> (Channel<Pipe>, Channel<Pipe>) {
    let ((up, from_below), (down, from_above)) = (unbounded_channel(), unbounded_channel());
    let (minion, master) = (Identity::generate(), Identity::generate());
    let vet = |key| (key == master.public()).then_some(()).ok_or(Error::Forged);
    let (near, far) = tokio::join!(
        connect(Pipe(up, from_above), &minion, vet, &"web1"),
        accept::<_, String>(Pipe(down, from_below), &master),
    );
    let (far, key, hello) = far.unwrap();
    assert_eq!((key, hello.as_str()), (minion.public(), "web1"));
    (near.unwrap(), far)
}

/// Longer than LZ4 looks back, so that it stays large.
fn large() -> ByteBuf {
    ByteBuf::from(brine_model::random_bytes::<70_000>().repeat(15))
}

async fn carry(from: &mut Channel<Pipe>, to: &mut Channel<Pipe>) -> ByteBuf {
    loop {
        tokio::select! {
            message = to.receive() => if let Some(message) = message.unwrap() { return message },
            nothing = from.receive::<()>() => assert!(nothing.unwrap().is_none()),
        }
    }
}

#[tokio::test]
async fn a_small_message_overtakes_a_large_one() {
    let ((mut near, mut far), large) = (pair().await, large());
    far.send(&large).unwrap();
    far.send(&ByteBuf::from(*b"ping")).unwrap();
    assert!(carry(&mut far, &mut near).await == b"ping");
    assert!(carry(&mut far, &mut near).await == large);
}

#[tokio::test]
async fn each_large_message_of_the_dialling_side_waits_for_its_invitation() {
    let ((mut near, mut far), messages) = (pair().await, [large(), large()]);
    messages.iter().for_each(|message| near.send(message).unwrap());
    for message in messages {
        while far.announced().is_none() {
            tokio::select! {
                nothing = far.receive::<()>() => assert!(nothing.unwrap().is_none()),
                nothing = near.receive::<()>() => assert!(nothing.unwrap().is_none()),
            }
        }
        assert_eq!(far.announced(), Some(pack(&message).unwrap().len()));
        near.send(&ByteBuf::from(*b"ping")).unwrap();
        assert!(carry(&mut near, &mut far).await == b"ping" && far.arriving.is_empty());
        far.invite().unwrap();
        assert!(carry(&mut near, &mut far).await == message && !far.is_uploading());
    }
}

#[tokio::test]
async fn an_upload_must_be_as_announced_and_invited() {
    let size = |bytes: u64| (ANNOUNCEMENT, bytes.to_be_bytes().to_vec());
    for (first, is_invited, second, why) in [
        ((WHOLE, pack(&()).unwrap()), false, (PART, vec![0]), "uninvited"),
        ((WHOLE, pack(&()).unwrap()), false, size(66 << 20), "over the limit of 68157441"),
        ((WHOLE, pack(&()).unwrap()), false, (ANNOUNCEMENT, vec![0]), "damaged"),
        (size(9), false, (PART, vec![0]), "uninvited"),
        (size(9), true, size(9), "out of turn"),
        (size(9), true, (PART, vec![0; 10]), "over the limit of 9"),
    ] {
        let (mut near, mut far) = pair().await;
        [first, second].iter().for_each(|(kind, body)| near.send_record(*kind, body).unwrap());
        far.receive::<()>().await.unwrap();
        if is_invited {
            far.invite().unwrap();
        }
        let refusal = far.receive::<()>().await.unwrap_err().to_string();
        assert!(refusal.contains(why), "{refusal}");
    }
}

#[tokio::test]
async fn a_replayed_record_ends_the_session() {
    let (mut near, mut far) = pair().await;
    near.send(&"once").unwrap();
    let frame = far.transport().receive().await.unwrap();
    near.transport().send(frame.to_vec()).unwrap();
    near.transport().send(frame.to_vec()).unwrap();
    assert_eq!(far.receive::<String>().await.unwrap().unwrap(), "once");
    assert!(matches!(far.receive::<String>().await, Err(Error::Forged)));
}

#[tokio::test]
async fn a_message_of_an_unknown_kind_is_passed_over() {
    let (mut near, mut far) = pair().await;
    near.send(&"from a later version").unwrap();
    near.send(&7).unwrap();
    assert_eq!(far.receive::<u8>().await.unwrap(), None);
    assert_eq!(far.receive::<u8>().await.unwrap(), Some(7));
}

#[tokio::test]
async fn only_so_many_large_messages_wait() {
    let (mut near, _far) = pair().await;
    let two_parts = ByteBuf::from(brine_model::random_bytes::<PART_BYTES>());
    for _ in 0..MAX_WAITING_MESSAGES {
        near.send(&two_parts).unwrap();
    }
    assert!(matches!(near.send(&two_parts), Err(Error::Stalled)));
}

#[tokio::test]
async fn parts_add_up_to_no_more_than_a_message() {
    let (mut near, mut far) = pair().await;
    let part = vec![0; PART_BYTES];
    for _ in 0..MAX_MESSAGE_BYTES / PART_BYTES {
        far.send_record(PART, &part).unwrap();
        assert!(near.receive::<()>().await.unwrap().is_none());
    }
    far.send_record(PART, &part).unwrap();
    assert!(matches!(near.receive::<()>().await, Err(Error::TooLarge { .. })));
}
