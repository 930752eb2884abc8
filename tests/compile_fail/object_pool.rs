//! The object pool and its guards.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::MutexGuard;

use latchless::object_pool::{Builder, ObjectPool, OwnedPooled, Pooled};

type Stays = MutexGuard<'static, u8>;

fn send(_: impl Send) {}

fn sent_pool(x: ObjectPool<Stays>) { send(x) } //~ cannot be sent
fn shared_pool(x: &ObjectPool<Stays>) { send(x) } //~ cannot be sent
fn sent_guard(x: Pooled<'_, Stays>) { send(x) } //~ cannot be sent
fn sent_owned_guard(x: OwnedPooled<Stays>) { send(x) } //~ cannot be sent
fn shared_guard(x: &Pooled<'_, Cell<u8>>) { send(x) } //~ cannot be shared
fn shared_owned_guard(x: &OwnedPooled<Cell<u8>>) { send(x) } //~ cannot be shared
fn shared_make(n: Cell<u8>) { ObjectPool::new(move || n.get()); } //~ cannot be shared
fn shared_reset(x: Builder<u8>, n: Cell<u8>) { x.reset(move |_| n.set(0)); } //~ cannot be shared

fn pool_shrinks<'a>(x: ObjectPool<&'static u8>) -> ObjectPool<&'a u8> { x } //~ lifetime
fn pool_grows<'a>(x: ObjectPool<&'a u8>) -> ObjectPool<&'static u8> { x } //~ lifetime
fn guard_shrinks<'a>(x: Pooled<'a, &'static u8>) -> Pooled<'a, &'a u8> { x } //~ lifetime
fn owned_guard_shrinks<'a>(x: OwnedPooled<&'static u8>) -> OwnedPooled<&'a u8> { x } //~ lifetime

fn guard_past_the_pool(x: ObjectPool<u8>) { let guard = x.get(); drop(x); } //~ E0505
fn object_past_the_guard(x: Pooled<'_, u8>) { let object = &*x; drop(x); drop(object); } //~ E0505
fn borrowing_make() { let n = 0; ObjectPool::new(|| n); } //~ E0373
fn left_inside() { let x = ObjectPool::new(|| None); let n = 0; *x.get() = Some(&n); } //~ E0597
