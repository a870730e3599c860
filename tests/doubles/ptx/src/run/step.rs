//! The inner loop.

use super::spaces::{self, Spaces, Verb};
use super::thread::{State, Thread};
use crate::FaultKind;
use crate::error::Ran;
use crate::program::{Atomic, Call, Op};
use crate::space::Space;

/// How many branches a thread takes before the next has a turn, so that it can spin on a flag.
const TURN: u32 = 1 << 14;

/// Why the inner loop was left.
pub(super) enum Stop<'a> {
    Pause(State<'a>),
    Call(&'a Call),
    Return,
}

impl<'a> Thread<'a> {
    pub(super) fn step_through(&mut self, spaces: &mut Spaces<'_>) -> Ran<Stop<'a>> {
        let mut next = self.frame.next;
        let registers = &mut self.registers[self.frame.registers..];
        let ops = &self.frame.function.ops;
        let stop = steps(ops, &mut next, registers, &mut self.local, spaces);
        self.frame.next = next;
        stop
    }
}

#[inline(always)]
fn steps<'a>(
    ops: &'a [Op],
    next: &mut usize,
    registers: &mut [u64],
    local: &mut [u8],
    spaces: &mut Spaces<'_>,
) -> Ran<Stop<'a>> {
    let mut branches_left = TURN;
    loop {
        let op = &ops[*next];
        *next = next.wrapping_add(1);
        // Most steps are these, and one test is faster than a jump table.
        if let Op::Compute { to, from, compute } = op {
            let value = |index: usize| registers[from[index] as usize];
            registers[*to as usize] = compute(value(0), value(1), value(2), value(3));
            continue;
        }
        match op {
            Op::Compute { .. } => {}
            Op::Load { signed, to, at } => {
                let (bytes, _) =
                    spaces.reach(local, Verb::Load, at, registers[at.base as usize])?;
                let unused = if *signed { 64 - 8 * at.size } else { 0 };
                registers[*to as usize] = ((spaces::read(bytes) as i64) << unused >> unused) as u64;
            }
            Op::Store { from, at } => {
                let (bytes, _) =
                    spaces.reach(local, Verb::Store, at, registers[at.base as usize])?;
                spaces::write(bytes, registers[*from as usize]);
            }
            Op::Atomic(atomic) => update(atomic, registers, local, spaces)?,
            Op::Branch { is, when, target } => {
                if (registers[*when as usize] & 1 == 1) == *is {
                    *next = *target;
                    branches_left -= 1;
                    if branches_left == 0 {
                        return Ok(Stop::Pause(State::Ready));
                    }
                }
            }
            Op::Switch { index, count } => match registers[*index as usize] as u32 as usize {
                index if index < *count => *next += index,
                index => return Err(FaultKind::InvalidTarget.because(format!("no target {index}"))),
            },
            Op::Call(call) => return Ok(Stop::Call(call)),
            Op::Return => return Ok(Stop::Return),
            Op::Meet(meeting) => return Ok(Stop::Pause(State::Waiting(meeting))),
            Op::Exit => return Ok(Stop::Pause(State::Finished)),
            Op::Trap => return Err(FaultKind::Trap.because("a trap")),
        }
    }
}

#[inline(never)]
fn update(it: &Atomic, registers: &mut [u64], local: &mut [u8], spaces: &mut Spaces<'_>) -> Ran {
    let base = registers[it.at.base as usize];
    let (bytes, space) = spaces.reach(local, Verb::Atomic, &it.at, base)?;
    let old = spaces::read(bytes);
    let [a, b] = it.from.map(|register| registers[register as usize]);
    spaces::write(
        bytes,
        (it.update)(old, a, b, (space == Space::Global).into()),
    );
    registers[it.to as usize] = old;
    Ok(())
}
