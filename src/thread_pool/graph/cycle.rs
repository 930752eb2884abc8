//! Finding a cycle, in linear time and without recursion.

use super::{Graph, NodeId};

impl Graph<'_> {
    /// One cycle in the order of its edges, from its earliest node, if there is any.
    pub(super) fn find_cycle(&self) -> Option<Vec<NodeId>> {
        // Kahn's algorithm. The nodes that stay blocked are on a cycle or after one.
        let mut blockers: Vec<_> = self.nodes.iter().map(|node| node.predecessors).collect();
        let mut free: Vec<_> = (0..blockers.len()).filter(|&index| blockers[index] == 0).collect();
        while let Some(index) = free.pop() {
            for &after in &self.nodes[index].successors {
                blockers[after] -= 1;
                if blockers[after] == 0 {
                    free.push(after);
                }
            }
        }
        let blocked = || (0..blockers.len()).filter(|&index| blockers[index] != 0);
        let start = blocked().next()?;

        // Each of them has a blocked predecessor, so a long enough walk backwards is on a cycle.
        let mut blocked_by = vec![0; blockers.len()];
        for before in blocked() {
            self.nodes[before].successors.iter().for_each(|&after| blocked_by[after] = before);
        }
        let last = blocked().fold(start, |index, _| blocked_by[index]);
        let mut cycle = vec![last];
        while let Some(&index) = cycle.last().filter(|&&index| blocked_by[index] != last) {
            cycle.push(blocked_by[index]);
        }
        cycle.reverse();
        let earliest = (0..cycle.len()).min_by_key(|&place| cycle[place])?;
        cycle.rotate_left(earliest);
        Some(cycle.into_iter().map(|index| NodeId { graph: self.id, index }).collect())
    }
}
