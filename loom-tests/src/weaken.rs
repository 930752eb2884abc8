//! The models' side of `scripts/weaken`, which speaks to them through the environment.

use std::collections::BTreeSet;
use std::env;
use std::panic::Location;
use std::sync::{LazyLock, Mutex};

/// Set to anything, it makes a model print each ordering that it runs, once.
pub const LIST: &str = "LATCHLESS_LIST_ORDERINGS";

/// Set to one of those names, it makes that ordering relaxed, or removes that fence.
pub const WEAKEN: &str = "LATCHLESS_WEAKEN";

/// Starts each line of the list. A name is `file:line:column:argument`.
pub const PREFIX: &str = "ordering at ";

type Site = (&'static str, u32, u32, u32);

pub(crate) fn install() {
    if env::var_os(LIST).is_some() {
        latchless::weaken_if(list);
    } else if env::var_os(WEAKEN).is_some() {
        latchless::weaken_if(is_chosen);
    }
}

fn site(call: &'static Location<'static>, argument: u32) -> Site {
    (call.file(), call.line(), call.column(), argument)
}

fn list(call: &'static Location<'static>, argument: u32) -> bool {
    static LISTED: Mutex<BTreeSet<(usize, u32)>> = Mutex::new(BTreeSet::new());
    if LISTED.lock().unwrap().insert((std::ptr::from_ref(call).addr(), argument)) {
        println!("\n{PREFIX}{call}:{argument}");
    }
    false
}

fn is_chosen(call: &'static Location<'static>, argument: u32) -> bool {
    static CHOSEN: LazyLock<Site> = LazyLock::new(|| {
        let name = env::var(WEAKEN).unwrap().leak();
        parse(name).expect("file:line:column:argument")
    });
    site(call, argument) == *CHOSEN
}

/// Splits a name into its file, line, column and argument.
pub fn parse(name: &str) -> Option<(&str, u32, u32, u32)> {
    let [argument, column, line, file] = name.rsplitn(4, ':').collect::<Vec<_>>()[..] else {
        return None;
    };
    Some((file, line.parse().ok()?, column.parse().ok()?, argument.parse().ok()?))
}
