//! What one shared limit has to give, whoever waits for it.

#[derive(Debug)]
pub struct Supply {
    pub capacity: usize,
    pub in_use: usize,
    pub now: u64,
    period: Option<u64>,
    /// What has been taken from a rate and is not yet back.
    loans: Vec<Loan>,
    paused_until: u64,
    /// How often its waiters have been moved up: by a higher capacity, or by one who left with nothing.
    pub moves_up: usize,
}

#[derive(Debug)]
struct Loan {
    weight: usize,
    taken: u64,
    back: u64,
}

impl Supply {
    pub fn new(capacity: usize, period: Option<u64>) -> Self {
        Self {
            capacity,
            in_use: 0,
            now: 0,
            period,
            loans: Vec::new(),
            paused_until: 0,
            moves_up: 0,
        }
    }

    pub fn resize(&mut self, capacity: usize) {
        self.moves_up += usize::from(capacity > self.capacity);
        self.capacity = capacity;
    }

    pub fn is_rate(&self) -> bool {
        self.period.is_some()
    }

    pub fn is_paused(&self) -> bool {
        self.now < self.paused_until
    }

    pub fn is_timed(&self) -> bool {
        self.is_rate() || self.is_paused()
    }

    /// Whether some weight has been away for longer than the period.
    pub fn is_overdrawn(&self) -> bool {
        self.loans.iter().any(|loan| Some(self.now - loan.taken) >= self.period)
    }

    pub fn fits(&self, weight: usize, reserved: u128) -> bool {
        // One who takes nothing can take nothing from an earlier waiter.
        let taken = self.in_use as u128 + if weight == 0 { 0 } else { reserved };
        let has_room = taken == 0 || taken + weight as u128 <= self.capacity as u128;
        self.capacity > 0 && !self.is_paused() && has_room
    }

    pub fn take(&mut self, weight: usize) {
        self.in_use += weight;
        if let Some(period) = self.period {
            let share = weight.max(self.capacity) as u128;
            let away = (u128::from(period) * share).div_ceil(self.capacity as u128);
            let back = self.now.saturating_add(away.try_into().unwrap_or(u64::MAX));
            self.loans.push(Loan { weight, taken: self.now, back });
        }
    }

    /// The job or the permit is gone, which is nothing to a rate.
    pub fn give_back(&mut self, weight: usize) {
        if !self.is_rate() {
            self.in_use -= weight;
        }
    }

    pub fn advance(&mut self, now: u64) {
        self.now = now;
        self.loans.retain(|loan| {
            self.in_use -= if loan.back <= now { loan.weight } else { 0 };
            loan.back > now
        });
    }

    /// Says whether a longer pause holds already.
    #[cfg(feature = "tokio")]
    pub fn pause(&mut self, until: u64) -> bool {
        self.paused_until = self.paused_until.max(until);
        until < self.paused_until
    }
}
