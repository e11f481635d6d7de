//! Keeps outlines on a shelf, each as a row of numbers.

use std::ops::Range;

use conclave_core::paths;
use conclave_syntax::{Definition, Kind, Outline};

use super::{Key, Shelf};

const KINDS: [Kind; 5] = [Kind::Function, Kind::Constructor, Kind::Type, Kind::Value, Kind::Scope];
const NONE: u32 = u32::MAX;

impl Shelf {
    /// The key is the text and not its blob, since positions move whenever masking changes.
    pub(in crate::codebase) fn outline(&self, path: &str, text: &str) -> Outline {
        let language = paths::file_name(path).rsplit('.').next().unwrap_or_default();
        let format = format!("outline 1 {} {language}", conclave_syntax::VERSION);
        let key = Key::of(&[format.as_bytes(), text.as_bytes()]);
        self.get(key).and_then(|bytes| decode(&bytes)).unwrap_or_else(|| {
            let outline = conclave_syntax::outline(path, text);
            self.put(key, encode(&outline).into());
            outline
        })
    }
}

fn encode(Outline { definitions, imports, prose, parsed }: &Outline) -> Vec<u8> {
    let ends = |range: &Range<u32>| [range.start, range.end];
    let mut numbers = vec![u32::from(*parsed), definitions.len() as u32];
    for definition in definitions {
        let Definition { kind, name, owner, signature, first_line, last_line, parent, documented } =
            definition;
        numbers.push(KINDS.iter().position(|it| it == kind).map_or(NONE, |it| it as u32));
        numbers
            .extend([name, owner.as_ref().unwrap_or(&(NONE..NONE)), signature].map(ends).concat());
        numbers.extend([*first_line, *last_line, parent.unwrap_or(NONE), u32::from(*documented)]);
    }
    for ranges in [imports, prose] {
        numbers.push(ranges.len() as u32);
        numbers.extend(ranges.iter().flat_map(ends));
    }
    numbers.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn decode(bytes: &[u8]) -> Option<Outline> {
    let mut reader = Reader(bytes);
    Some(Outline {
        parsed: reader.number()? != 0,
        definitions: reader.list(Reader::definition)?,
        imports: reader.list(Reader::range)?,
        prose: reader.list(Reader::range)?,
    })
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn number(&mut self) -> Option<u32> {
        let (number, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u32::from_le_bytes(*number))
    }

    fn range(&mut self) -> Option<Range<u32>> {
        Some(self.number()?..self.number()?)
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn definition(&mut self) -> Option<Definition> {
        Some(Definition {
            kind: *KINDS.get(self.number()? as usize)?,
            name: self.range()?,
            owner: Some(self.range()?).filter(|owner| owner.start != NONE),
            signature: self.range()?,
            first_line: self.number()?,
            last_line: self.number()?,
            parent: Some(self.number()?).filter(|parent| *parent != NONE),
            documented: self.number()? != 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use conclave_syntax::{Definition, Outline};

    use super::{KINDS, decode, encode};

    #[test]
    fn an_outline_comes_back_whole_or_not_at_all() {
        let definition = |(number, kind): (u32, _)| Definition {
            kind,
            name: number..9,
            owner: (number > 1).then_some(2..3),
            signature: 4..5,
            first_line: 6,
            last_line: 7,
            parent: number.checked_sub(1),
            documented: number == 2,
        };
        let definitions = (0..).zip(KINDS).map(definition).collect();
        let (imports, prose) = (vec![1..2, 3..4], vec![5..6, 7..8, 9..10]);
        let outline = Outline { definitions, imports, prose, parsed: true };
        let bytes = encode(&outline);
        assert_eq!(decode(&bytes), Some(outline));
        assert!((0..bytes.len()).all(|end| decode(&bytes[..end]).is_none()));
    }
}
