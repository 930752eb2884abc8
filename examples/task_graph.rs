//! Builds a small program as a task graph, twice, and prints the graph for Graphviz.
//!
//! ```text
//! cargo run --example task_graph | dot -Tsvg > build.svg
//! ```

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use latchless::thread_pool::{Graph, GraphError, Priority, ThreadPool, current_thread_index};

fn main() -> Result<(), GraphError> {
    let parser_is_broken = AtomicBool::new(false);
    let mut graph = Graph::new();
    let mut step = |name: &'static str, priority| {
        let broken = &parser_is_broken;
        let node = graph.add_with_priority(priority, move || {
            assert!(!(name == "compile parser" && broken.load(Relaxed)), "syntax error");
            eprintln!("worker {}: {name}", current_thread_index().unwrap());
        });
        graph.name(node, name);
        node
    };
    let generate = step("generate grammar", Priority::High);
    let parser = step("compile parser", Priority::High);
    let runtime = step("compile runtime", Priority::Normal);
    let link = step("link", Priority::Normal);
    let manual = step("write manual", Priority::Low);
    for (before, after) in [(generate, parser), (generate, manual), (parser, link), (runtime, link)]
    {
        graph.precede(before, after);
    }

    let pool = ThreadPool::default();
    pool.run(&mut graph)?;

    eprintln!("\nAgain, with a step that fails. Only `link` is skipped.");
    parser_is_broken.store(true, Relaxed);
    eprintln!("{}", pool.run(&mut graph).expect_err("the parser is broken"));

    print!("{}", graph.to_dot());
    Ok(())
}
