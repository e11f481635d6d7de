//! Reads a drawing back, as a person follows its lines.

use conclave_core::parts::{Arrow, Diagram, Node};
use unicode_width::UnicodeWidthChar;

use super::*;
use crate::render::diagram::{Spot, draw};

const DOWN: &str = "│┌┐├┬";
const UP: &str = "│└┘├▼";
const RIGHT: &str = "─┌└├┬";
/// Fills the second column of a wide character.
const HALF: char = '\0';

struct Grid(Vec<Vec<char>>);

impl Grid {
    fn of(drawing: &str) -> Self {
        let cells = |next: char| [next, HALF].into_iter().take(next.width().unwrap());
        Self(drawing.lines().map(|row| row.chars().flat_map(cells).collect()).collect())
    }

    fn at(&self, row: usize, column: usize) -> char {
        self.0.get(row).and_then(|cells| cells.get(column)).copied().unwrap_or(' ')
    }

    fn text(&self, row: usize, column: usize) -> String {
        self.0[row].iter().skip(column).collect()
    }

    /// The number in the name of the box with this corner, which must be whole, and its last row.
    fn frame(&self, top: usize, left: usize) -> (usize, usize) {
        assert_eq!(self.at(top, left), '┌');
        let right = (left + 1..).find(|column| self.at(top, *column) != '─').unwrap();
        let bottom = (top + 1..).find(|row| self.at(*row, left) != '│').unwrap();
        let corners = [self.at(top, right), self.at(bottom, left), self.at(bottom, right)];
        assert_eq!(corners, ['┐', '└', '┘']);
        for row in top + 1..bottom {
            assert_eq!(self.at(row, right), '│');
            assert!((left + 1..right).all(|column| !('─'..='╿').contains(&self.at(row, column))));
        }
        (number(&self.text(top + 1, left), 'n'), bottom)
    }

    /// The label's number and the box's, for each arrow of the line that runs down from here.
    fn follow(&self, start: usize, column: usize) -> Vec<(usize, usize)> {
        let mut ends = Vec::new();
        for row in start.. {
            match self.at(row, column) {
                '│' => {}
                '├' if self.at(row, column + 4) == '┐' => {
                    ends.extend(self.follow(row + 1, column + 4))
                }
                '├' => {
                    let head = (column..80).find(|it| self.at(row, *it) == '►').unwrap();
                    assert!((column + 1..head).all(|it| !UP.contains(self.at(row, it))));
                    ends.push((
                        number(&self.text(row, column), 'a'),
                        self.frame(row - 1, head + 1).0,
                    ));
                }
                '▼' => {
                    let label = (start..row).rev().map(|it| self.text(it, column));
                    let label = label.into_iter().find(|it| it.starts_with("│ a")).unwrap();
                    ends.push((number(&label, 'a'), self.frame(row + 1, column - 2).0));
                    break;
                }
                other => panic!("the line breaks at {other:?} in row {row}"),
            }
        }
        ends
    }
}

fn number(text: &str, after: char) -> usize {
    let digits = text.split_once(after).unwrap().1.chars().take_while(char::is_ascii_digit);
    digits.collect::<String>().parse().unwrap()
}

#[test]
fn any_graph_is_drawn_whole_within_80_columns_and_without_a_crossing() {
    let long = "very_long_".repeat(30);
    let noise = [
        "",
        "",
        " x",
        " 語語語語語語語語語語語語語語語語語語語語語語語語語語",
        " ✗#1",
        "\n\u{1b}[2J",
        " ─┼│┌▼►",
        " e\u{301}🔴",
        &long,
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..200 {
        let count = if round % 50 == 0 { 300 } else { random.usize(..12) };
        let node = |index| Node {
            name: format!("n{index}{}", noise[random.usize(..noise.len())]),
            file: Some(format!("src/{}{}.rs", index % 3, noise[random.usize(..noise.len())])),
            line: Some(random.u32(1..99)),
        };
        let boxes: Vec<_> = (0..count).map(node).collect();
        let ends = |label| (random.usize(..count), label, random.usize(..count));
        let mut expected: Vec<_> = (0..count * (round % 4) * 2 / 3).map(ends).collect();
        let arrows = expected.iter().map(|(from, label, to)| Arrow {
            from: boxes[*from].name.clone(),
            to: boxes[*to].name.clone(),
            label: format!("a{label}{}", noise[random.usize(..noise.len())]),
        });
        let arrows = arrows.collect();
        let files = [None, Some("src/0.rs"), Some("src/1.rs"), Some("other.rs")];
        let spots = (1..=round % 70).map(|number| Spot {
            number,
            file: files[number % 4],
            lines: Some((9, 9)),
        });
        let spots: Vec<_> = spots.collect();
        let drawing = draw(&Diagram { boxes, arrows }, &spots);

        assert!(drawing.lines().all(|row| row.width() <= 80), "{drawing}");
        let mut marks: Vec<_> = drawing.split('✗').skip(1).map(|rest| number(rest, '#')).collect();
        marks.sort_unstable();
        assert!(marks.into_iter().eq(1..=spots.len()), "{drawing}");
        let (grid, mut drawn, mut originals) = (Grid::of(&drawing), Vec::new(), Vec::new());
        for (row, cells) in grid.0.iter().enumerate() {
            for (column, cell) in cells.iter().copied().enumerate() {
                assert!(!('─'..='╿').contains(&cell) || [UP, DOWN, RIGHT].concat().contains(cell));
                assert!(!DOWN.contains(cell) || UP.contains(grid.at(row + 1, column)), "{drawing}");
                assert!(!UP.contains(cell) || DOWN.contains(grid.at(row - 1, column)), "{drawing}");
                if cell != '┌' {
                    continue;
                }
                let (from, bottom) = grid.frame(row, column);
                let last = grid.text(bottom - 1, column);
                if last.starts_with("│ (again)") {
                    assert!(originals.contains(&from), "{drawing}");
                } else if last.starts_with("│ (below)") {
                    assert!(!originals.contains(&from), "{drawing}");
                } else {
                    originals.push(from);
                }
                if grid.at(bottom, column + 2) == '┬' {
                    let ends = grid.follow(bottom + 1, column + 2);
                    drawn.extend(ends.into_iter().map(|(label, to)| (from, label, to)));
                }
            }
        }
        originals.sort_unstable();
        assert!(originals.into_iter().eq(0..count), "{drawing}");
        drawn.sort_unstable();
        expected.sort_unstable();
        assert_eq!(drawn, expected, "{drawing}");
    }
}

#[test]
fn a_mark_stands_on_the_box_that_holds_its_line_or_on_the_closing_line() {
    let node =
        |name: &str, line| Node { name: name.into(), file: Some("a.rs".into()), line: Some(line) };
    let diagram = Diagram { boxes: vec![node("top", 10), node("end", 50)], arrows: Vec::new() };
    let places = [("src/a.rs", 49), ("a.rs", 47), ("src/extra.rs", 10), ("a.rs", 2)];
    let spots = places.iter().zip(1..).map(|((file, line), number)| Spot {
        number,
        file: Some(file),
        lines: Some((*line, line + 2)),
    });
    let drawing = draw(&diagram, &spots.collect::<Vec<_>>());
    let words = drawing.split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
    assert_eq!(
        words.collect::<Vec<_>>().join(" "),
        "top a.rs:10 ✗#2 ✗#4 end a.rs:50 ✗#1 Elsewhere: ✗#3"
    );
}

#[test]
fn the_main_flow_runs_straight_down_past_a_short_cut() {
    let ends = [("in", "pay"), ("in", "find"), ("find", "cut"), ("cut", "pay"), ("pay", "out")];
    let arrow =
        |(from, to): (&str, &str)| Arrow { from: from.into(), to: to.into(), label: String::new() };
    let drawing = draw(&Diagram { boxes: Vec::new(), arrows: ends.map(arrow).into() }, &[]);
    let trunk = drawing.lines().filter_map(|row| row.strip_prefix("│ ")?.split(' ').next());
    assert_eq!(trunk.collect::<Vec<_>>(), ["in", "find", "cut", "pay", "out"]);
    assert!(drawing.contains("(below)"), "{drawing}");
}
