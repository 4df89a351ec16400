//! Who may go on after a reset. Source: `mark_guilty` and `client_mark_guilty` in `intel_reset.c`.

use std::time::{Duration, Instant};

const CONTEXT_BAN_SCORE: u32 = 3;
const QUICK_HANG_SCORE: u32 = 1;
const BANNED_SCORE: u32 = 9;
const CLIENT_QUICK_HANG: Duration = Duration::from_secs(60);
const CONTEXT_QUICK_HANGS: Duration = Duration::from_secs(120);

/// The record of one opening of the node.
#[derive(Default)]
pub struct ClientRecord {
    score: u32,
    last_hang: Option<Instant>,
}

impl ClientRecord {
    pub fn blame(&mut self, context_was_banned: bool) {
        if context_was_banned {
            self.score += CONTEXT_BAN_SCORE;
        }
        if self.last_hang.replace(Instant::now()).is_some_and(|last| last.elapsed() < CLIENT_QUICK_HANG) {
            self.score += QUICK_HANG_SCORE;
        }
    }

    /// Such a client can make no more contexts.
    pub fn is_banned(&self) -> bool {
        self.score >= BANNED_SCORE
    }
}

/// When a context last hung, and the time before.
#[derive(Default)]
pub struct ContextRecord([Option<Instant>; 2]);

impl ContextRecord {
    /// Notes a hang, and says whether it is the third in quick succession, which bans even a recoverable context.
    pub fn blame(&mut self) -> bool {
        let [last, before] = self.0;
        self.0 = [Some(Instant::now()), last];
        before.is_some_and(|before| before.elapsed() < CONTEXT_QUICK_HANGS)
    }
}
