//! Text scanning.

use std::ops::Add;

use tercet::atomic::Ordering::Relaxed;

use super::prelude::*;

kernels! {
    "words" => race_words,
    "search" => race_search,
    "letter-counts" => race_letter_counts,
}

/// Letters and spaces, of which a few are common.
fn prose(len: usize) -> Buffer<u8> {
    let letters = b"      eeeetttaaooiinnsshrdlucmwfgypbvk";
    Buffer::from_fn(len, |i| letters[bits(0, i) as usize % letters.len()])
}

#[kernel]
#[inline(always)]
fn words(#[index] i: usize, text: &[u8], count: &mut u32) {
    if !text[i].is_ascii_whitespace() && (i == 0 || text[i - 1].is_ascii_whitespace()) {
        *count += 1;
    }
}

fn race_words(race: &Race) -> Timed {
    let n = race.size(1 << 18, 1000);
    let file = prose(n);
    let text = file.as_slice()?;
    race.run(
        vec![0],
        |queue, count| words::launch(queue, n, &file, count.sum()),
        |count| {
            count[0] = plain!(race.fold(n, 0, u32::add), |range, count| {
                range.for_each(|i| words(i, text, count));
            });
        },
    )
}

/// Marks where a pattern starts. Most items fail at its first letter.
#[kernel]
#[inline(always)]
fn search(#[index] i: usize, text: &[u8], pattern: &[u8], is_match: &mut bool) {
    *is_match = pattern
        .iter()
        .enumerate()
        .all(|(k, letter)| text.get(i + k) == Some(letter));
}

fn race_search(race: &Race) -> Timed {
    let n = race.size(1 << 18, 1000);
    let (file, word) = (prose(n), Buffer::from_slice(b"the "));
    let (text, pattern) = (file.as_slice()?, word.as_slice()?);
    race.run(
        vec![true; n],
        |queue, found| search::launch(queue, n, &file, &word, found.each_mut()),
        |found| plain!(race.each(found), |i, found| search(i, text, pattern, found)),
    )
}

#[kernel]
fn letter_counts(letter: &u8, counts: &[Atomic<u32>]) {
    counts[usize::from(*letter)].fetch_add(1, Relaxed);
}

/// The peers need no atomics: each task has counts of its own.
fn race_letter_counts(race: &Race) -> Timed {
    let n = race.size(1 << 19, 1000);
    let file = prose(n);
    let text = file.as_slice()?;
    race.run(
        vec![0; 256],
        |queue, counts| letter_counts::launch(queue, n, file.each(), counts.atomic()),
        |counts| {
            plain!(race.accumulate(n, counts), |range, counts| {
                for &letter in &text[range] {
                    counts[usize::from(letter)] += 1;
                }
            });
        },
    )
}
