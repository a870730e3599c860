//! Barriers, votes and shuffles.

use super::{COPY, UNKNOWN};
use crate::error::Parsed;
use crate::load::{Builder, Instruction};
use crate::program::{Compute, Meeting, MeetingKind, Op, Reg, fixed};

pub(super) fn barrier(code: &mut Builder<'_>, it: &mut Instruction<'_>) -> Parsed {
    it.flag("cta");
    let aligned = it.name == "bar" || it.flag("aligned");
    let kind = if it.name == "bar" && it.flag("warp") {
        MeetingKind::Ballot
    } else {
        MeetingKind::Barrier { aligned }
    };
    if it.flag("sync") {
        let [key] = it.operands()?;
        let key = code.source(&key)?;
        meet(code, kind, [key, fixed::ZERO, fixed::ZERO]);
        return Ok(());
    }
    it.one_of(&["red"]).ok_or(UNKNOWN)?;
    let verdict = it.one_of(&["popc", "and", "or"]).ok_or(UNKNOWN)?;
    it.ty()?;
    let (to, from) = code.registers(it, 2)?;
    let tally = meet(code, kind, [from[0], from[1], fixed::ZERO]);
    code.assign(to, &tally, judge(verdict));
    Ok(())
}

pub(super) fn vote(code: &mut Builder<'_>, it: &mut Instruction<'_>) -> Parsed {
    it.one_of(&["sync"]).ok_or(UNKNOWN)?;
    let verdict = it.one_of(&["ballot", "all", "any", "uni"]).ok_or(UNKNOWN)?;
    it.ty()?;
    let (to, from) = code.registers(it, 2)?;
    let tally = meet(code, MeetingKind::Ballot, [from[1], from[0], fixed::ZERO]);
    code.assign(to, &tally, judge(verdict));
    Ok(())
}

fn judge(verdict: &str) -> Compute {
    match verdict {
        "and" | "all" => |ayes, everyone, _, _| u64::from(ayes == everyone),
        "or" | "any" => |ayes, _, _, _| u64::from(ayes != 0),
        "uni" => |ayes, everyone, _, _| u64::from(ayes == 0 || ayes == everyone),
        _ => COPY,
    }
}

pub(super) fn shuffle(code: &mut Builder<'_>, it: &mut Instruction<'_>) -> Parsed {
    it.one_of(&["sync"]).ok_or(UNKNOWN)?;
    let pick = it.take(lane_picker).ok_or(UNKNOWN)?;
    it.ty()?;
    let [results, value, step, bounds, mask] = it.operands()?;
    let from = [fixed::LANE, code.source(&step)?, code.source(&bounds)?];
    let picked = code.value(&from, pick);
    let from = [code.source(&mask)?, code.source(&value)?, picked];
    let [read, _] = meet(code, MeetingKind::Shuffle, from);
    let in_range = code.value(&[picked], |picked, _, _, _| {
        u64::from(picked < OUT_OF_RANGE)
    });
    for (result, from) in results.items().iter().zip([read, in_range]) {
        code.assign(result.destination()?, &[from], COPY);
    }
    Ok(())
}

/// Added to a thread's own lane when the one that it asks for is out of range.
const OUT_OF_RANGE: u64 = 32;

fn lane_picker(mode: &str) -> Option<Compute> {
    /// `wanted` gets the thread's lane, the step and the segment mask.
    fn pick(
        [lane, step, bounds]: [u64; 3],
        wanted: impl Fn(i64, i64, i64) -> i64,
        in_range: impl Fn(&i64, &i64) -> bool,
    ) -> u64 {
        let [own, step, clamp, segment] =
            [lane, step, bounds, bounds >> 8].map(|it| it as i64 & 31);
        let wanted = wanted(own, step, segment);
        if in_range(&wanted, &(own & segment | clamp & !segment)) {
            wanted as u64
        } else {
            lane + OUT_OF_RANGE
        }
    }
    Some(match mode {
        "up" => |a, b, c, _| pick([a, b, c], |own, step, _| own - step, i64::ge),
        "down" => |a, b, c, _| pick([a, b, c], |own, step, _| own + step, i64::le),
        "bfly" => |a, b, c, _| pick([a, b, c], |own, step, _| own ^ step, i64::le),
        "idx" => |a, b, c, _| pick([a, b, c], |own, at, mask| own & mask | at & !mask, i64::le),
        _ => return None,
    })
}

/// Adds a meeting, and gives the registers of its two results.
fn meet(code: &mut Builder<'_>, kind: MeetingKind, [key, value, lane]: [Reg; 3]) -> [Reg; 2] {
    let [to, everyone] = [code.temporary(), code.temporary()];
    code.push(Op::Meet(Box::new(Meeting {
        kind,
        key,
        value,
        lane,
        to,
        everyone,
        product: None,
    })));
    [to, everyone]
}
