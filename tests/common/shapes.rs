//! Item types of awkward sizes and alignments, for the models.

use super::ledger::Tracked;

/// The item types, which between them give segments of every shape.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    ZeroSized,
    Byte,
    Small,
    OverAligned,
    Large,
}

impl Shape {
    pub const ALL: [Self; 5] =
        [Self::ZeroSized, Self::Byte, Self::Small, Self::OverAligned, Self::Large];

    /// Any byte is a shape.
    pub fn decode(byte: u8) -> Self {
        Self::ALL[usize::from(byte) % Self::ALL.len()]
    }
}

pub trait Item<'a>: Send {
    /// False for a type too small to report its drop.
    const TRACKED: bool;

    fn new(item: Tracked<'a>) -> Self;

    /// Drops the item quietly, if it can be the one with this id.
    fn expect(self, id: usize);
}

impl Item<'_> for () {
    const TRACKED: bool = false;

    fn new(item: Tracked) {
        item.into_id();
    }

    fn expect(self, _: usize) {}
}

impl Item<'_> for u8 {
    const TRACKED: bool = false;

    fn new(item: Tracked) -> Self {
        item.into_id() as u8
    }

    fn expect(self, id: usize) {
        assert_eq!(self, id as u8);
    }
}

/// Has the alignment of `A`, and `N` bytes that must arrive whole.
pub struct Padded<'a, A, const N: usize>(Tracked<'a>, [u8; N], [A; 0]);

#[repr(align(256))]
pub struct Wide;

pub type Small<'a> = Padded<'a, u8, 0>;
pub type OverAligned<'a> = Padded<'a, Wide, 1>;
pub type Large<'a> = Padded<'a, u8, 4500>;

impl<'a, A: Send, const N: usize> Item<'a> for Padded<'a, A, N> {
    const TRACKED: bool = true;

    fn new(item: Tracked<'a>) -> Self {
        let padding = [item.id as u8; N];
        Self(item, padding, [])
    }

    fn expect(self, id: usize) {
        assert_eq!(self.0.into_id(), id);
        assert!(self.1 == [id as u8; N], "item {id} is torn");
    }
}
