//! Depth-first search, for graphs of blocks, functions or values.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

/// The result of a search.
pub(crate) struct Search<N> {
    /// The nodes that were reached, each after all that were first reached from it.
    pub(crate) post_order: Vec<N>,
    /// The edges that close a cycle. Without them the graph has none.
    pub(crate) back_edges: Vec<(N, N)>,
}

impl<N: Copy + Eq + Hash> Search<N> {
    pub(crate) fn new(
        roots: impl IntoIterator<Item = N>,
        mut successors: impl FnMut(N) -> Vec<N>,
    ) -> Self {
        let mut search = Self {
            post_order: Vec::new(),
            back_edges: Vec::new(),
        };
        let (mut seen, mut open) = (HashSet::new(), HashSet::new());
        let mut stack = vec![(None, roots.into_iter().collect::<Vec<_>>())];
        while let Some((node, rest)) = stack.last_mut() {
            match (*node, rest.pop()) {
                (_, Some(next)) if seen.insert(next) => {
                    open.insert(next);
                    stack.push((Some(next), successors(next)));
                }
                (Some(node), Some(next)) if open.contains(&next) => {
                    search.back_edges.push((node, next))
                }
                (_, Some(_)) => {}
                (node, None) => {
                    search.post_order.extend(node.filter(|it| open.remove(it)));
                    stack.pop();
                }
            }
        }
        search
    }

    pub(crate) fn reverse_post_order(mut self) -> Vec<N> {
        self.post_order.reverse();
        self.post_order
    }
}

/// The immediate dominator of each node but `root` that it reaches, by the method of Cooper, Harvey and
/// Kennedy.
pub(crate) fn dominators<N: Copy + Eq + Hash>(
    root: N,
    successors: impl Fn(N) -> Vec<N>,
) -> HashMap<N, N> {
    let order = Search::new([root], &successors).reverse_post_order();
    let numbers: HashMap<N, usize> = order.iter().copied().zip(0..).collect();
    let mut predecessors = vec![Vec::new(); order.len()];
    for (number, &node) in order.iter().enumerate() {
        successors(node)
            .iter()
            .for_each(|it| predecessors[numbers[it]].push(number));
    }
    let mut parents = vec![None; order.len()];
    parents[0] = Some(0);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for node in 1..order.len() {
            let known = predecessors[node]
                .iter()
                .copied()
                .filter(|&it| parents[it].is_some());
            let parent = known.reduce(|mut a, mut b| {
                while a != b {
                    let later = if a > b { &mut a } else { &mut b };
                    *later = parents[*later].unwrap_or(0);
                }
                a
            });
            changed |= std::mem::replace(&mut parents[node], parent) != parent;
        }
    }
    (1..order.len())
        .map(|node| (order[node], order[parents[node].unwrap_or(0)]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_is_no_cycle_but_a_loop_is() {
        let edges = [vec![1, 2], vec![3], vec![3], vec![3, 0], vec![0]];
        let search = Search::new([0], |node: usize| edges[node].clone());
        assert_eq!(search.back_edges, [(3, 0), (3, 3)]);
        assert_eq!(search.reverse_post_order(), [0, 1, 2, 3]);
    }

    #[test]
    fn a_loop_with_two_ways_in_is_dominated_by_the_fork() {
        let edges = [vec![1], vec![2, 3], vec![3], vec![2, 4], vec![]];
        let parents = dominators(0, |node: usize| edges[node].clone());
        assert_eq!(parents, HashMap::from([(1, 0), (2, 1), (3, 1), (4, 3)]));
    }
}
