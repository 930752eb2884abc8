//! Lock-freedom, tested directly: one thread is stopped at each instruction of a call in turn, and
//! other threads must still finish, get true answers and lose nothing.
//!
//! `scripts/freeze` stops at every instruction of the code that ships. A debug build runs many times
//! more instructions, and stops at a sample of them.

#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]

#[path = "../common/mod.rs"]
mod common;
mod harness;

mod channel;
mod controls;
mod deque;
mod history;
mod injector;
mod object_pool;
mod queues;
mod script;
mod thread_pool;
