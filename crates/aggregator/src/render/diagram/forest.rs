//! Unfolds any graph into trees that hold each of its arrows once.

use std::collections::HashMap;

use conclave_core::parts::{Diagram, Node};

pub(super) struct Forest<'a> {
    pub nodes: Vec<Node>,
    /// A parent comes before its children.
    pub places: Vec<Place<'a>>,
    pub roots: Vec<usize>,
    /// For each node: no arrow leaves it, so any of its places can show it in full.
    pub is_end: Vec<bool>,
}

/// One appearance of a box.
pub(super) struct Place<'a> {
    pub node: usize,
    /// The box's own arrows leave it at another place.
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
        let is_end = leaving.iter().map(Vec::is_empty).collect();
        let mut forest = Self { nodes, places: Vec::new(), roots: Vec::new(), is_end };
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

    fn grow(&mut self, root: usize, leaving: &[Vec<(usize, &'a str)>], is_placed: &mut [bool]) {
        let mut parents = deepest_parents(&reached(root, leaving, is_placed), leaving);
        let place =
            |node, is_copy, label| Place { node, is_copy, label, children: Vec::new(), size: 1 };
        let mut next = self.places.len();
        self.roots.push(next);
        self.places.push(place(root, false, ""));
        while let Some(&Place { node, is_copy, .. }) = self.places.get(next) {
            for &(to, label) in leaving[node].iter().filter(|_| !is_copy) {
                let is_its_place = parents.get(&to) == Some(&node);
                if is_its_place {
                    parents.remove(&to);
                }
                let child = self.places.len();
                self.places.push(place(to, !is_its_place, label));
                self.places[next].children.push(child);
            }
            next += 1;
        }
    }
}

/// Takes the free boxes that `root` leads to, in an order in which only a loop's arrow points back.
fn reached(root: usize, leaving: &[Vec<(usize, &str)>], is_placed: &mut [bool]) -> Vec<usize> {
    let (mut order, mut path) = (Vec::new(), vec![(root, leaving[root].iter())]);
    is_placed[root] = true;
    while let Some((node, arrows)) = path.last_mut() {
        if let Some(&(to, _)) = arrows.find(|(to, _)| !is_placed[*to]) {
            is_placed[to] = true;
            path.push((to, leaving[to].iter()));
        } else {
            order.push(*node);
            path.pop();
        }
    }
    order.reverse();
    order
}

/// Each box hangs from the longest way to it, so that a short cut does not tear the main flow apart.
fn deepest_parents(order: &[usize], leaving: &[Vec<(usize, &str)>]) -> HashMap<usize, usize> {
    let mut ahead: HashMap<usize, usize> = order.iter().map(|node| (*node, 0)).collect();
    let mut parents = HashMap::new();
    for node in order {
        let below = ahead.remove(node).unwrap_or(0) + 1;
        for (to, _) in &leaving[*node] {
            if let Some(depth) = ahead.get_mut(to).filter(|depth| **depth < below) {
                *depth = below;
                parents.insert(*to, *node);
            }
        }
    }
    parents
}
