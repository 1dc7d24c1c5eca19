//! How much work one kernel may take. It is counted, not timed, so every machine stops at the same
//! point and reaches the same verdicts.

use std::sync::mpsc::Sender;

/// How far the proof of one kernel has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The kernel's name and its file.
    pub kernel: String,
    /// How much of its budget is spent, or `None` once the proof has ended.
    pub percent: Option<u8>,
}

/// The kinds of work. Each has its own allowance.
#[derive(Clone, Copy)]
pub enum Work {
    /// z3's own units, and the bytes that it is given.
    Solver,
    /// Queries that z3 gives up on. Its units are up to ten times slower in those.
    GivenUp,
    /// The terms that the prover visits.
    Own,
}

/// Each is at least twice what the hardest proof of our own kernels takes.
const ALLOWANCES: [u64; 3] = [200_000_000, 30, 40_000_000];

/// The reason for a verdict of "unknown".
pub const SPENT: &str = "the kernel's budget of work is spent; `--budget` raises it";

pub struct Budget {
    spent: [u64; 3],
    allowed: [u64; 3],
    kernel: String,
    watcher: Option<Sender<Progress>>,
}

impl Budget {
    /// `factor` times the usual budget. `watcher` is told of each percent, and of the end.
    pub fn new(factor: f64, kernel: String, watcher: Option<Sender<Progress>>) -> Self {
        let allowed = ALLOWANCES.map(|usual| ((usual as f64 * factor) as u64).max(1));
        let budget = Budget { spent: [0; 3], allowed, kernel, watcher };
        budget.tell(Some(0));
        budget
    }

    pub fn spend(&mut self, work: Work, amount: u64) {
        let before = self.percent();
        self.spent[work as usize] += amount;
        if self.percent() != before {
            self.tell(Some(self.percent()));
        }
    }

    /// Whether the prover may go on, if only with intervals.
    pub fn allows_work(&self) -> bool {
        self.share(Work::Own) < 100
    }

    /// Whether the solver may be asked again.
    pub fn allows_queries(&self) -> bool {
        self.percent() < 100
    }

    fn share(&self, work: Work) -> u64 {
        100 * self.spent[work as usize] / self.allowed[work as usize]
    }

    fn percent(&self) -> u8 {
        let shares = [Work::Solver, Work::GivenUp, Work::Own].map(|work| self.share(work));
        shares.into_iter().fold(0, u64::max).min(100) as u8
    }

    fn tell(&self, percent: Option<u8>) {
        if let Some(watcher) = &self.watcher {
            // The proof goes on whether or not anyone still watches.
            let _ = watcher.send(Progress { kernel: self.kernel.clone(), percent });
        }
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        self.tell(None);
    }
}
