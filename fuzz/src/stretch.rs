//! Makes a short input long, since a fuzzer's own are too short to show quadratic work.

use sha2::{Digest, Sha256};

const STRETCHED_BYTES: usize = 200_000;

/// Repeats a few bytes or lines in their place. The input alone decides which, so a finding can be replayed.
pub(crate) fn stretch(input: &[u8]) -> Vec<u8> {
    let dice = Sha256::digest(input);
    let pieces: Vec<&[u8]> = match dice[0] % 2 {
        0 => input.chunks(1).collect(),
        _ => input.split_inclusive(|byte| *byte == b'\n').collect(),
    };
    let start = usize::from(u16::from_le_bytes([dice[1], dice[2]])) % pieces.len().max(1);
    let count = 1 + usize::from((dice[3] % 8).min(dice[4] % 8));
    let piece = pieces[start..pieces.len().min(start + count)].concat();
    // Many parsers refuse or skip an exact repeat, so half the time each copy has its number after a word.
    let word_end = piece
        .windows(2)
        .position(|it| it[0].is_ascii_alphanumeric() && !it[1].is_ascii_alphanumeric());
    let numbered = word_end.filter(|_| dice[5] % 2 == 0).map(|at| piece.split_at(at + 1));

    let (mut long, mut number) = (pieces[..start].concat(), 0);
    while !piece.is_empty() && long.len() < STRETCHED_BYTES {
        number += 1;
        match numbered {
            Some((head, tail)) => long.extend([head, number.to_string().as_bytes(), tail].concat()),
            None => long.extend_from_slice(&piece),
        }
    }
    long.extend(pieces[start..].concat());
    long
}
