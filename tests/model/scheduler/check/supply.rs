//! What one shared limit has to give, whoever waits for it.

/// A heavy item's weight can come back between two milliseconds, and a debt counts on from there.
const NANOS: u128 = 1_000_000;

/// The number of a start or a permit.
pub type Ticket = usize;

#[derive(Debug)]
pub struct Supply {
    pub capacity: usize,
    pub now: u64,
    period: Option<u64>,
    /// Oldest first. One that a rate has back stays, since a refund goes through it.
    loans: Vec<Loan>,
    pub in_use: u128,
    paused_until: u64,
}

#[derive(Debug)]
struct Loan {
    ticket: Ticket,
    weight: usize,
    /// When its period begins, and the capacity when it was made.
    from: u128,
    capacity: usize,
}

impl Supply {
    pub fn new(capacity: usize, period: Option<u64>) -> Self {
        Self { capacity, now: 0, period, loans: Vec::new(), in_use: 0, paused_until: 0 }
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

    fn nanos(&self) -> u128 {
        u128::from(self.now) * NANOS
    }

    fn back(&self, loan: &Loan) -> u128 {
        let Some(period) = self.period.map(|millis| u128::from(millis) * NANOS) else {
            return u128::MAX;
        };
        let away = match loan.capacity {
            0 => period,
            capacity => {
                period.saturating_mul(loan.weight.max(capacity) as u128).div_ceil(capacity as u128)
            }
        };
        loan.from.saturating_add(away.max(period))
    }

    fn out_at(&self, nanos: u128) -> u128 {
        self.loans.iter().filter(|it| self.back(it) > nanos).map(|it| it.weight as u128).sum()
    }

    /// Whether some weight will be away for longer than a start's that is made now.
    pub fn is_overdrawn(&self) -> bool {
        self.period.is_some_and(|it| self.out_at(self.nanos() + u128::from(it) * NANOS) > 0)
    }

    pub fn fits(&self, weight: usize, reserved: u128) -> bool {
        // One who takes nothing can take nothing from an earlier waiter.
        let taken = self.in_use + if weight == 0 { 0 } else { reserved };
        let has_room = taken == 0 || taken + weight as u128 <= self.capacity as u128;
        self.capacity > 0 && !self.is_paused() && has_room
    }

    pub fn take(&mut self, ticket: Ticket, weight: usize) {
        self.lend(ticket, weight, self.nanos());
    }

    fn lend(&mut self, ticket: Ticket, weight: usize, from: u128) {
        self.loans.push(Loan { ticket, weight, from, capacity: self.capacity });
        self.in_use += weight as u128;
    }

    pub fn charge(&self, ticket: Ticket) -> usize {
        self.loans.iter().filter(|loan| loan.ticket == ticket).map(|loan| loan.weight).sum()
    }

    pub fn settle(&mut self, ticket: Ticket, weight: usize) {
        let old = self.charge(ticket);
        if let Some(debt) = weight.checked_sub(old) {
            let most = self.capacity.saturating_sub(debt) as u128;
            let times = self.loans.iter().map(|loan| self.back(loan)).chain([self.nanos()]);
            let room = times.filter(|&at| at >= self.nanos() && self.out_at(at) <= most).min();
            return self.lend(ticket, debt, room.expect("all weight is back at some time"));
        }
        let mut refund = old - weight;
        for loan in self.loans.iter_mut().rev().filter(|loan| loan.ticket == ticket) {
            let part = refund.min(loan.weight);
            (loan.weight, refund) = (loan.weight - part, refund - part);
        }
        self.advance(self.now);
    }

    /// The job or the permit is gone, which is nothing to a rate.
    pub fn give_back(&mut self, ticket: Ticket) {
        if !self.is_rate() {
            self.loans.retain(|loan| loan.ticket != ticket);
            self.advance(self.now);
        }
    }

    pub fn advance(&mut self, now: u64) {
        self.now = now;
        self.in_use = self.out_at(self.nanos());
    }

    /// Says whether a longer pause holds already.
    #[cfg(feature = "tokio")]
    pub fn pause(&mut self, until: u64) -> bool {
        self.paused_until = self.paused_until.max(until);
        until < self.paused_until
    }
}
