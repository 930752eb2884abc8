//! Drawing a graph in Graphviz's DOT language.

use std::fmt::{self, Write};

use super::Graph;
use crate::thread_pool::Priority;

impl Graph<'_> {
    /// The graph in Graphviz's DOT language.
    ///
    /// A node's label is its [name](Self::name), as plain text, or else its index. One of high
    /// priority is bold, and one of low priority dashed.
    ///
    /// # Examples
    /// ```
    /// let mut graph = latchless::thread_pool::Graph::new();
    /// let (parse, check) = (graph.add(|| ()), graph.add(|| ()));
    /// graph.name(parse, "parse");
    /// graph.precede(parse, check);
    /// let dot = "digraph {\n    n0 [label=\"parse\"];\n    n1 [label=\"1\"];\n    n0 -> n1;\n}\n";
    /// assert_eq!(graph.to_dot(), dot);
    /// ```
    pub fn to_dot(&self) -> String {
        let mut dot = String::new();
        self.write_dot(&mut dot).expect("writing to a string does not fail");
        dot
    }

    fn write_dot(&self, dot: &mut String) -> fmt::Result {
        dot.push_str("digraph {\n");
        for (index, node) in self.nodes.iter().enumerate() {
            write!(dot, "    n{index} [label=\"")?;
            match &node.name {
                Some(name) => name.chars().for_each(|letter| push_as_text(dot, letter)),
                None => write!(dot, "{index}")?,
            }
            dot.push_str(match node.priority {
                Priority::High => "\", style=bold];\n",
                Priority::Normal => "\"];\n",
                Priority::Low => "\", style=dashed];\n",
            });
        }
        for (index, node) in self.nodes.iter().enumerate() {
            node.successors
                .iter()
                .try_for_each(|after| writeln!(dot, "    n{index} -> n{after};"))?;
        }
        dot.write_str("}\n")
    }
}

/// Graphviz reads escapes and HTML entities inside a quoted label.
fn push_as_text(dot: &mut String, letter: char) {
    match letter {
        '"' | '\\' => dot.extend(['\\', letter]),
        '&' => dot.push_str("&amp;"),
        '\n' => dot.push_str("\\n"),
        _ if letter.is_control() => letter.escape_default().for_each(|c| push_as_text(dot, c)),
        _ => dot.push(letter),
    }
}
