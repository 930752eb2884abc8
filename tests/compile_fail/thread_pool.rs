//! The thread pool's tasks, scopes and graphs.

use std::cell::Cell;
use std::rc::Rc;

use latchless::thread_pool::{Graph, Scope, TaskHandle, ThreadPool, join, scope};

fn sent_task(p: &ThreadPool, x: Rc<u8>) { p.execute(|| drop(x)); } //~ cannot be sent
fn sent_result(p: &ThreadPool) { p.spawn(|| Rc::new(0)); } //~ cannot be sent
fn sent_continuation(h: TaskHandle<u8>, x: Rc<u8>) { h.then(|_| drop(x)); } //~ cannot be sent
fn sent_continuation_result(h: TaskHandle<u8>) { h.then(Rc::new); } //~ cannot be sent
fn sent_install(p: &ThreadPool, x: Rc<u8>) { p.install(|| drop(x)); } //~ cannot be sent
fn sent_half(x: Rc<u8>) { join(|| (), || drop(x)); } //~ cannot be sent
fn sent_half_result() { join(|| (), || Rc::new(0)); } //~ cannot be sent
fn sent_job(x: Rc<u8>) { scope(|s| s.spawn(|_| drop(x))); } //~ cannot be sent
fn sent_node(g: &mut Graph<'_>, x: Rc<u8>) { g.add(move || drop(x.clone())); } //~ cannot be sent
fn shared_hook(n: Cell<usize>) { ThreadPool::builder().on_start(move |i| n.set(i)); } //~ cannot be shared

fn borrowing_task(p: &ThreadPool) { let n = 0; p.spawn(|| n); } //~ E0373
fn borrowing_continuation(h: TaskHandle<u8>) { let n = 0; h.then(|_| n); } //~ E0373
fn job_borrows_the_body() { scope(|s| { let n = 0; s.spawn(|_| drop(n)); }); } //~ E0373
fn job_borrows_a_job() { scope(|s| s.spawn(|s| { let n = 0; s.spawn(|_| drop(n)); })); } //~ E0373
fn scope_escapes() { scope(|s| s); } //~ lifetime
fn two_halves_write(n: &mut u8) { join(|| *n = 1, || *n = 2); } //~ E0524
fn node_past_its_borrow() { let mut g = Graph::new(); let n = 0; g.add(|| drop(n)); } //~ E0597
fn two_runs_at_once(p: &ThreadPool, g: &Graph<'_>) { p.run(g); } //~ E0308

fn scope_shrinks<'a>(x: &'a Scope<'static>) -> &'a Scope<'a> { x } //~ lifetime
fn graph_grows<'a>(x: Graph<'a>) -> Graph<'static> { x } //~ lifetime
fn handle_grows<'a>(x: TaskHandle<&'a u8>) -> TaskHandle<&'static u8> { x } //~ lifetime
