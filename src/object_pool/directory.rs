//! A pool's caches, by seat number.
//!
//! The first seats' entries are inline. The others' are in pages that double in size, each made
//! when a thread first needs it.
//!
//! INV(lasting): pages and caches are freed only with the directory.
//! INV(entry): only a seat's occupant sets its entry, and only once.
//!
//! Wait-free: a CAS that fails has found the page already made.

use std::{array, iter, ptr, slice};

use super::cache::Cache;
use super::tenant::SEAT_BITS;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, reached, tuned};

/// Seats whose caches the inlined path finds. The rest pay a call; each of these costs a word.
const NEAR: usize = tuned(64, 2);

/// Page `i` has the seats from `NEAR << i` to twice that.
const PAGES: usize = tuned((SEAT_BITS - NEAR.ilog2()) as usize, 2);

type Entry<T> = AtomicPtr<Cache<T>>;

fn blank<T>() -> AtomicPtr<T> {
    AtomicPtr::new(ptr::null_mut())
}

pub(super) struct Directory<T> {
    near: [Entry<T>; NEAR],
    pages: [AtomicPtr<Entry<T>>; PAGES],
}

impl<T> Directory<T> {
    pub(super) fn new() -> Self {
        Self { near: array::from_fn(|_| blank()), pages: array::from_fn(|_| blank()) }
    }

    #[inline(always)]
    fn read(entry: &Entry<T>) -> Option<&Cache<T>> {
        // ORDER(entry): Acquire, from the Release in `get_or_make`; carries the cache.
        // SAFETY: INV(lasting).
        unsafe { entry.load(Acquire).as_ref() }
    }

    /// The cache of `seat` if that is one of the first. Otherwise it may be another's.
    #[inline(always)]
    pub(super) fn guess(&self, seat: usize) -> Option<&Cache<T>> {
        Self::read(&self.near[seat % NEAR])
    }

    /// The cache of `seat`, which the caller occupies.
    #[inline]
    pub(super) fn get_or_make(&self, seat: usize, make: impl FnOnce() -> Cache<T>) -> &Cache<T> {
        let entry = self.near.get(seat).unwrap_or_else(|| {
            let page = (seat / NEAR).ilog2() as usize;
            &self.page(page).unwrap_or_else(|| self.add_page(page))[seat - (NEAR << page)]
        });
        Self::read(entry).unwrap_or_else(|| Self::fill(entry, make))
    }

    #[cold]
    fn fill(entry: &Entry<T>, make: impl FnOnce() -> Cache<T>) -> &Cache<T> {
        let cache = Box::new(make());
        // An allocator that uses this pool may have filled the entry.
        Self::read(entry).unwrap_or_else(|| {
            let cache = Box::into_raw(cache);
            // ORDER(entry): Release, to the Acquire in `read`.
            entry.store(cache, Release);
            // SAFETY: INV(lasting).
            unsafe { &*cache }
        })
    }

    fn page(&self, page: usize) -> Option<&[Entry<T>]> {
        // ORDER(page): Acquire, from the Release in `add_page`; carries the blank entries.
        let first = self.pages[page].load(Acquire);
        // SAFETY: INV(lasting), and `add_page` gave it this length.
        (!first.is_null()).then(|| unsafe { slice::from_raw_parts(first, NEAR << page) })
    }

    #[cold]
    fn add_page(&self, page: usize) -> &[Entry<T>] {
        reached("page added");
        let made: *mut [Entry<T>] =
            Box::into_raw(iter::repeat_with(blank).take(NEAR << page).collect());
        // ORDER(page): Release, to the Acquire in `page`.
        if self.pages[page]
            .compare_exchange(ptr::null_mut(), made.cast(), Release, Relaxed)
            .is_err()
        {
            // SAFETY: nobody else has seen it.
            drop(unsafe { Box::from_raw(made) });
        }
        self.page(page).expect("one thread or another has added it")
    }

    fn entries(&self) -> impl Iterator<Item = &Entry<T>> {
        self.near.iter().chain((0..PAGES).filter_map(|page| self.page(page)).flatten())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Cache<T>> {
        self.entries().filter_map(Self::read)
    }

    /// Takes every cache out.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = Box<Cache<T>>> {
        let caches = self.entries().filter(|entry| !entry.load(Relaxed).is_null());
        // SAFETY: `fill` boxed it, and `&mut self` rules out other users.
        caches.map(|entry| unsafe { Box::from_raw(entry.swap(ptr::null_mut(), Relaxed)) })
    }
}

impl<T> Drop for Directory<T> {
    /// The store has drained the caches.
    fn drop(&mut self) {
        for (page, first) in self.pages.iter().map(|first| first.load(Relaxed)).enumerate() {
            if !first.is_null() {
                // SAFETY: `add_page` boxed it with this length.
                drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(first, NEAR << page)) });
            }
        }
    }
}
