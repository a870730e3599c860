//! Replaces `memcpy`, `memmove` and `memset` by loads and stores.
//!
//! SPIR-V has only the first, and drivers copy one byte at a time when its length is not fixed.

use super::place::{Place, pieces};
use super::term::Term;
use crate::llvm::IntPredicate::{UGT, ULT};
use crate::llvm::{Inst, Opcode};

/// A transfer of at most this many pieces needs no loop.
const MAX_UNROLLED: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Copy,
    Move,
    Fill,
}

impl Kind {
    pub(super) fn of(intrinsic: &str) -> Option<Self> {
        match intrinsic {
            "memcpy" | "memcpy.inline" => Some(Self::Copy),
            "memmove" => Some(Self::Move),
            "memset" | "memset.inline" => Some(Self::Fill),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
struct Transfer<'s, 'c> {
    kind: Kind,
    to: Place<'s, 'c>,
    /// For a fill, this holds the byte.
    from: Place<'s, 'c>,
}

/// Replaces `call`, which is a transfer of this kind.
pub(super) fn expand<'c>(kind: Kind, call: Inst<'c>, arguments: &[Term<'_, 'c>]) {
    let volatile = !arguments[3].value.is_zero();
    let place = |at: usize| Place {
        pointer: arguments[at],
        alignment: call.argument_alignment(at),
        volatile,
    };
    let transfer = Transfer {
        kind,
        to: place(0),
        from: place(1),
    };
    let source_alignment = if kind == Kind::Fill {
        8
    } else {
        transfer.from.alignment
    };
    let unit = u64::from(transfer.to.alignment.min(source_alignment).min(8));
    let (site, len) = (arguments[0].site, arguments[2].resize(64));
    match len.value.as_u64() {
        Some(len) if len <= MAX_UNROLLED * unit => transfer.unrolled(len, unit),
        _ => {
            site.detach(call);
            transfer.looped(len, unit);
            site.rejoin(call);
        }
    }
    call.erase();
}

impl<'s, 'c> Transfer<'s, 'c> {
    fn read(self, at: Term<'s, 'c>, size: u64) -> Term<'s, 'c> {
        let bits = size as u32 * 8;
        match self.kind {
            Kind::Fill => self.from.pointer.resize(bits) * at.site.int(bits, u64::MAX / 255),
            _ => self.from.advance(at, size).load(at.site.module.int(bits)),
        }
    }

    /// Reads everything before it writes anything, so the two sides may overlap.
    fn unrolled(self, len: u64, unit: u64) {
        let site = self.to.pointer.site;
        let read: Vec<_> = pieces(len, unit)
            .map(|(at, size)| (at, self.read(site.int(64, at), size)))
            .collect();
        for (at, value) in read {
            self.to.offset(at).store(value);
        }
    }

    /// Transfers whole units, and then the bytes that are left over.
    fn looped(self, len: Term<'s, 'c>, unit: u64) {
        let (zero, whole) = (len.constant(0), len & len.constant(!(unit - 1)));
        let runs = [(zero, whole, unit), (whole, len, 1)];
        let runs = if unit == 1 || whole.value == len.value {
            &runs[..1]
        } else {
            &runs
        };
        if self.kind != Kind::Move {
            return runs
                .iter()
                .for_each(|&(start, end, size)| self.upward(start, end, size));
        }
        // The loops of the wrong direction get empty ranges.
        let address = |place: Place<'s, 'c>| {
            place
                .pointer
                .cast(Opcode::AddrSpaceCast, len.site.module.pointer())
        };
        let descends = address(self.to).is(UGT, address(self.from));
        for &(start, end, size) in runs {
            self.upward(start, descends.select(start, end), size);
        }
        for &(start, end, size) in runs.iter().rev() {
            self.downward(start, descends.select(end, start), size);
        }
    }

    fn piece(self, at: Term<'s, 'c>, size: u64) -> Term<'s, 'c> {
        self.to.advance(at, size).store(self.read(at, size));
        at
    }

    fn upward(self, start: Term<'s, 'c>, end: Term<'s, 'c>, size: u64) {
        start.site.repeat(
            [start],
            |[at]| at.is(ULT, end),
            |[at]| [self.piece(at, size) + size as u32],
        );
    }

    fn downward(self, start: Term<'s, 'c>, end: Term<'s, 'c>, size: u64) {
        start.site.repeat(
            [end],
            |[at]| at.is(UGT, start),
            |[at]| [self.piece(at - size as u32, size)],
        );
    }
}
