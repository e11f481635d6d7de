//! Unfolds any graph into trees that hold each of its arrows once.

use std::collections::HashMap;

use conclave_core::parts::{Diagram, Node};

pub(super) struct Forest<'a> {
    pub nodes: Vec<Node>,
    /// A parent comes before its children.
    pub places: Vec<Place<'a>>,
    pub roots: Vec<usize>,
}

/// One appearance of a box.
pub(super) struct Place<'a> {
    pub node: usize,
    /// The box stands in full at another place.
    pub is_copy: bool,
    /// That of the arrow that ends here.
    pub label: &'a str,
    pub children: Vec<usize>,
    /// The number of places in its tree.
    pub size: usize,
}

impl<'a> Forest<'a> {
    pub(super) fn of(diagram: &'a Diagram) -> Self {
        let (mut nodes, mut by_name) = (Vec::new(), HashMap::new());
        let mut index = |node: Node| {
            *by_name.entry(node.name.trim().to_owned()).or_insert_with(|| {
                nodes.push(node);
                nodes.len() - 1
            })
        };
        for node in &diagram.boxes {
            index(node.clone());
        }
        // An arrow may name a box that was not listed.
        let mut end = |name: &str| index(Node { name: name.into(), ..Node::default() });
        let arrows: Vec<_> = diagram
            .arrows
            .iter()
            .map(|it| (end(&it.from), end(&it.to), it.label.as_str()))
            .collect();
        let (mut leaving, mut is_entered) =
            (vec![Vec::new(); nodes.len()], vec![false; nodes.len()]);
        for (from, to, label) in arrows {
            leaving[from].push((to, label));
            is_entered[to] |= from != to;
        }

        let mut starts: Vec<_> = (0..nodes.len()).collect();
        starts.sort_by_key(|node| (leaving[*node].is_empty(), is_entered[*node]));
        let mut is_placed = vec![false; nodes.len()];
        let mut forest = Self { nodes, places: Vec::new(), roots: Vec::new() };
        for start in starts {
            if !is_placed[start] {
                forest.grow(start, &leaving, &mut is_placed);
            }
        }
        for place in (0..forest.places.len()).rev() {
            let below = forest.places[place].children.iter().map(|it| forest.places[*it].size);
            forest.places[place].size = 1 + below.sum::<usize>();
        }
        forest
    }

    /// Breadth first, so that each box stands in full as near the top as it can.
    fn grow(&mut self, root: usize, leaving: &[Vec<(usize, &'a str)>], is_placed: &mut [bool]) {
        let mut place = |node: usize, label: &'a str| {
            let is_copy = std::mem::replace(&mut is_placed[node], true);
            Place { node, is_copy, label, children: Vec::new(), size: 1 }
        };
        let mut next = self.places.len();
        self.roots.push(next);
        self.places.push(place(root, ""));
        while let Some(&Place { node, is_copy, .. }) = self.places.get(next) {
            for &(to, label) in leaving[node].iter().filter(|_| !is_copy) {
                let child = self.places.len();
                self.places.push(place(to, label));
                self.places[next].children.push(child);
            }
            next += 1;
        }
    }
}
