//! Breaks a line of a body into rows, in any script.

use conclave_core::format::is_unspaced;

use crate::text::is_bullet;

const HANGING_INDENT: &str = "  ";
/// No row starts with one of these.
const CLOSING: &str = "、。，．：；！？）］｝」』】〉》〕”’…・ー々ぁぃぅぇぉっゃゅょァィゥェォッャュョ\u{3099}\u{309a}ﾞﾟ,.:;!?)]}";
/// No row ends with one of these.
const OPENING: &str = "（［｛「『【〈《〔“‘([{";

/// Never breaks so that a dash in a sentence would look like a bullet.
pub(super) fn wrap(line: &str, width: usize) -> String {
    let (mut out, mut rest, mut room) = (String::new(), line.trim_end(), width);
    while let Some((limit, _)) = rest.char_indices().nth(room) {
        let may_break = |at: &usize| !rest[..*at].trim().is_empty() && !is_bullet(&rest[*at..]);
        let mut gaps = gaps(rest).filter(may_break).peekable();
        let fitting = std::iter::from_fn(|| gaps.next_if(|at| *at <= limit)).last();
        let Some(at) = fitting.or_else(|| gaps.next()) else { break };
        out.extend([rest[..at].trim_end(), "\n", HANGING_INDENT]);
        (rest, room) = (rest[at..].trim_start(), width.saturating_sub(HANGING_INDENT.len()));
    }
    out + rest
}

/// Where a row may end: at a space, or beside a letter of a script that has none.
fn gaps(text: &str) -> impl Iterator<Item = usize> {
    let pairs = text.chars().zip(text.char_indices().skip(1));
    pairs.filter_map(|(last, (at, next))| {
        let ends_clause = "、。，；：！？".contains(last);
        let is_loose = (is_unspaced(last) || is_unspaced(next) || ends_clause)
            && !OPENING.contains(last)
            && !CLOSING.contains(next);
        (next == ' ' || is_loose).then_some(at)
    })
}

#[cfg(test)]
mod tests {
    use conclave_core::text::one_line;

    use super::*;

    #[test]
    fn wrapping_changes_no_word_and_makes_no_bullet() {
        let mut random = fastrand::Rng::with_seed(6);
        let words = ["a", "retry", "-", "größer", "`x - y`", "twice.", "1.", "재시도"];
        for _ in 0..200 {
            let picked = (0..random.usize(..60)).flat_map(|_| [words[random.usize(..8)], "then"]);
            let line = format!("Why: {}", picked.collect::<Vec<_>>().join(" "));
            let wrapped = wrap(&line, 40);
            assert_eq!(one_line(&wrapped), one_line(&line));
            assert!(wrapped.lines().all(|row| row.chars().count() <= 40 && !is_bullet(row)));
        }
        assert_eq!(wrap("ab abcdefghij c", 5), "ab\n  abcdefghij\n  c");
    }

    #[test]
    fn chinese_and_japanese_break_between_letters_but_keep_their_punctuation_and_code() {
        let mut random = fastrand::Rng::with_seed(6);
        let words = ["重试时", "扣款两次。", "「在庫」が", "キャッシュ、", "read_stock", "（锁）"];
        for _ in 0..200 {
            let line: String = (0..random.usize(..60)).map(|_| words[random.usize(..6)]).collect();
            let line = line.replace("kread", "k和read").replace("k（", "k的（");
            let wrapped = wrap(&line, 30);
            assert_eq!(wrapped.replace("\n  ", ""), line);
            assert_eq!(wrapped.matches("read_stock").count(), line.matches("read_stock").count());
            for row in wrapped.lines() {
                assert!(row.chars().count() <= 30, "{wrapped}");
                assert!(!row.trim().starts_with(['。', '、', '」', 'ッ']), "{wrapped}");
                assert!(!row.ends_with(['「', '（']), "{wrapped}");
            }
        }
    }
}
