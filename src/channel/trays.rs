//! Where the waiters of a rendezvous keep their messages: a slab, with a list of its free places.

/// Trays kept while none is in use. More spare a returning crowd the allocator.
const KEPT: usize = 64;

enum Tray<T> {
    Held(Option<T>),
    /// Holds the key of the next free tray, which is the slab's length if there is none.
    Free(usize),
}

pub(super) struct Trays<T> {
    trays: Vec<Tray<T>>,
    first_free: usize,
    held: usize,
}

impl<T> Trays<T> {
    pub(super) fn new() -> Self {
        Self { trays: Vec::new(), first_free: 0, held: 0 }
    }

    /// Takes a tray, puts `content` on it, and returns its key.
    pub(super) fn open(&mut self, content: Option<T>) -> usize {
        let key = self.first_free;
        if key == self.trays.len() {
            self.trays.push(Tray::Free(key + 1));
        }
        let Tray::Free(next) = self.trays[key] else {
            unreachable!("the free list is of free trays")
        };
        self.trays[key] = Tray::Held(content);
        (self.first_free, self.held) = (next, self.held + 1);
        key
    }

    pub(super) fn content(&mut self, key: usize) -> &mut Option<T> {
        let Tray::Held(content) = &mut self.trays[key] else {
            unreachable!("a key holds its tray")
        };
        content
    }

    /// Gives a tray back, and returns what was on it.
    pub(super) fn close(&mut self, key: usize) -> Option<T> {
        let content = self.content(key).take();
        self.trays[key] = Tray::Free(self.first_free);
        (self.first_free, self.held) = (key, self.held - 1);
        if self.held == 0 && self.trays.len() > KEPT {
            *self = Self::new();
        }
        content
    }
}
