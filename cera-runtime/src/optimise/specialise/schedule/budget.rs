//! How many rounds of compiling a search can afford.
//!
//! Compilers differ a hundredfold, and only compiling tells. The candidates come best guess first, so
//! a slow compiler loses the least likely ones.

use std::time::Duration;

pub(super) struct Budget {
    left: Duration,
    /// The longest round so far, which the next is taken to match.
    longest: Duration,
}

impl Budget {
    pub fn new(whole: Duration) -> Self {
        Budget { left: whole, longest: Duration::ZERO }
    }

    pub fn spend(&mut self, round: Duration) {
        (self.left, self.longest) = (self.left.saturating_sub(round), self.longest.max(round));
    }

    pub fn allows_another(&self) -> bool {
        self.longest < self.left
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slower_the_compiler_the_fewer_the_rounds() {
        let rounds = |millis: &[u64]| {
            let mut budget = Budget::new(Duration::from_secs(10));
            let went_on = millis.iter().cycle().take(11).take_while(|&&round| {
                budget.spend(Duration::from_millis(round));
                budget.allows_another()
            });
            1 + went_on.count()
        };
        let compilers = [&[300][..], &[1500], &[4000], &[12_000], &[100, 6000]];
        assert_eq!(compilers.map(rounds), [12, 6, 2, 1, 2]);
    }
}
