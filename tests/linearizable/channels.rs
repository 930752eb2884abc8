//! Channels of each flavour, closed part of the way through each round.

use crate::channel_hands::ChannelCall::{self, *};
use crate::channel_hands::{channel, places};
use crate::common::caller::{Item, Large};
use crate::{THREADS, Trial};

const BUFFERED: &[ChannelCall] = &[
    TrySend,
    TrySend,
    SendTimeout,
    SendAsync,
    ForceSend,
    TryRecv,
    TryRecv,
    TryRecv,
    RecvTimeout,
    RecvAsync,
    Count,
    IsShut,
];

#[track_caller]
fn check<T: Item + 'static>(capacity: Option<usize>, menu: &[ChannelCall]) {
    let hands = &|| channel::<T>(capacity, THREADS);
    Trial { capacity: places(capacity), hands, menus: &[menu], interruption: &[Shut, Shut] }
        .assert_linearizable();
}

#[test]
fn unbounded() {
    check::<u64>(None, BUFFERED);
    check::<Large>(None, BUFFERED);
}

#[test]
fn bounded() {
    check::<u64>(Some(1), BUFFERED);
    check::<Large>(Some(3), BUFFERED);
}

#[test]
fn rendezvous() {
    let menu = [TrySend, SendTimeout, ForceSend, TryRecv, RecvTimeout, RecvAsync, IsShut];
    check::<u64>(Some(0), &menu);
}
