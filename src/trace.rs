//! The queues' timeline, in the JSON of Chrome's trace events, which Perfetto opens.

use std::collections::BTreeMap;
use std::time::Duration;

use cruller_debug::Ran;
use serde_json::{Value, json};

/// One row of the picture. An out-of-order queue has several, since the slices of a row must not overlap.
struct Track {
    queue: usize,
    free_from: Duration,
}

pub fn timeline(mut commands: Vec<Ran>) -> Value {
    commands.sort_by_key(|ran| ran.started);
    let origin = commands.iter().map(|ran| ran.enqueued).min().unwrap_or_default();
    let microseconds = |later: Duration, earlier| later.saturating_sub(earlier).as_nanos() as f64 / 1e3;
    let (mut processes, mut events) = (BTreeMap::<u32, (Vec<usize>, Vec<Track>)>::new(), Vec::new());
    for ran in commands {
        let (queues, tracks) = processes.entry(ran.process).or_default();
        if !queues.contains(&ran.queue) {
            queues.push(ran.queue);
        }
        let free = tracks.iter().position(|track| track.queue == ran.queue && track.free_from <= ran.started);
        let index = free.unwrap_or(tracks.len());
        if free.is_none() {
            tracks.push(Track { queue: ran.queue, free_from: ran.started });
            let name = format!("queue {}", queues.iter().take_while(|&&queue| queue != ran.queue).count() + 1);
            events.push(json!({ "ph": "M", "name": "thread_name", "pid": ran.process, "tid": index + 1, "args": { "name": name } }));
        }
        tracks[index].free_from = ran.ended;
        events.push(json!({
            "ph": "X",
            "name": ran.title,
            "pid": ran.process,
            "tid": index + 1,
            "ts": microseconds(ran.started, origin),
            "dur": microseconds(ran.ended, ran.started),
            "args": { "command": ran.details, "microseconds queued": microseconds(ran.started, ran.enqueued) },
        }));
    }
    json!({ "traceEvents": events })
}
