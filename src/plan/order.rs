//! From packages that depend on each other, perhaps in circles, to an order that has none.

use petgraph::graph::{DiGraph, NodeIndex};

/// For each of the first `tasks` packages, the tasks that it must follow. `depends_on` covers the other
/// packages too, through which a dependency may lead. A circle's members run one after the other.
pub fn after(tasks: usize, depends_on: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), (), usize>::default();
    let nodes: Vec<_> = depends_on.iter().map(|_| graph.add_node(())).collect();
    for (package, dependencies) in depends_on.iter().enumerate() {
        dependencies.iter().for_each(|&dependency| _ = graph.add_edge(nodes[package], nodes[dependency], ()));
    }
    let mut after = vec![Vec::new(); tasks];
    // For each package, the tasks whose end means that it and all that it depends on are done.
    let mut done_with: Vec<Vec<usize>> = vec![Vec::new(); depends_on.len()];
    // Circles come after the circles that they depend on.
    for circle in petgraph::algo::kosaraju_scc(&graph) {
        let mut members: Vec<_> = circle.into_iter().map(NodeIndex::index).collect();
        members.sort_unstable();
        let dependencies = members.iter().flat_map(|&member| &depends_on[member]);
        let mut latest: Vec<_> =
            dependencies.flat_map(|&dependency| done_with[dependency].iter().copied()).collect();
        latest.sort_unstable();
        latest.dedup();
        for &member in members.iter().filter(|&&member| member < tasks) {
            after[member] = std::mem::replace(&mut latest, vec![member]);
        }
        members.iter().for_each(|&member| done_with[member].clone_from(&latest));
    }
    after
}
