//! Words the deadlock of launches that wait for each other's cores.

use super::Detail;
use crate::device::{Starvation, Streams};
use crate::order::{ActorId, Stream};

pub(crate) fn describe_starvation(streams: &Streams, &Starvation { first, ref causes, .. }: &Starvation) -> Detail {
    let launch = |stream: Stream| &streams[stream];
    let name = |stream: Stream| format!("launch {} on stream {}", launch(stream).log.id.number, stream.number);
    let state = |stream: Stream| match launch(stream) {
        it if it.admitted == 0 => format!("none of its {} blocks has started", it.grid.blocks),
        it if it.blocks_waiting() == 0 => {
            format!("{} of its blocks wait, and keep their cores", it.blocks_running())
        }
        it => {
            format!("{} of its {} blocks have started, and {} wait", it.admitted, it.grid.blocks, it.blocks_running())
        }
    };
    let (starved, holder) = (name(first), name(first.other()));
    let detail = Detail::new(format!("on rank {}, {starved} waits forever for cores that {holder} holds", first.rank))
        .here(state(first))
        .label(launch(first.other()).log.site, state(first.other()))
        .by(ActorId::host(first.rank));
    let abroad = causes.iter().filter(|stream| stream.rank != first.rank).take(3);
    let detail = abroad.fold(detail, |detail, &stream| {
        detail.note(format!(
            "on rank {}, {} waits for cores that {} holds",
            stream.rank,
            name(stream),
            name(stream.other())
        ))
    });
    let is_split = Stream::both(first.rank).into_iter().all(|stream| launch(stream).blocks_waiting() > 0);
    detail.note(if is_split {
        "in schedule mode 0 each launch can get part of the cores; in mode 1 it starts only when all its blocks fit"
    } else {
        "a rank admits the launches of two streams in either order: use one stream, or fewer blocks so that both fit"
    })
}
