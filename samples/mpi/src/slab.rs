//! One rank's rows of the plate.

use std::mem;
use std::ops::Range;

use tercet::Result;
use tercet::prelude::*;
use tercet_mpi::Halo;
use tercet_mpi::mpi::topology::Communicator;

use crate::plate::{DIFFUSIVITY, Plate};

/// `old` starts a row before the first that is written.
#[kernel]
fn diffuse(#[index] [y, x]: [usize; 2], width: usize, old: &[f64], new: &mut f64) {
    let at = |y, x| old[y * width + x];
    let left = if x > 0 { at(y + 1, x - 1) } else { 0.0 };
    let right = if x + 1 < width { at(y + 1, x + 1) } else { 0.0 };
    let around = left + right + at(y, x) + at(y + 2, x);
    *new = at(y + 1, x) + DIFFUSIVITY * (around - 4.0 * at(y + 1, x));
}

/// Its own rows are `1..=height`, between two halos.
pub struct Slab {
    queue: Queue,
    halo: Halo<f64>,
    width: usize,
    height: usize,
    old: Buffer<f64>,
    new: Buffer<f64>,
}

impl Slab {
    /// `rows` is not empty.
    pub fn new(world: &impl Communicator, plate: Plate, rows: Range<usize>) -> Result<Self> {
        let (width, height) = (plate.size, rows.len());
        let cell = |at| plate.exact(0, rows.start + at / width, 1 + at % width);
        let cells = || Buffer::try_from_fn((height + 2) * width, cell);
        let device = tercet_mpi::device_for_rank(world)?;
        Ok(Self {
            queue: Queue::builder().device(&device).out_of_order().build()?,
            halo: Halo::new(world, width),
            width,
            height,
            old: cells()?,
            new: cells()?,
        })
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Returns whether the inner rows were still being computed when the exchange was over.
    pub fn step(&mut self) -> Result<bool> {
        let last = self.height;
        self.diffuse(1..2)?;
        self.diffuse(last.max(2)..last + 1)?;
        let inner = self.diffuse(2..last.max(2))?;
        self.halo.exchange(&mut self.new)?;
        mem::swap(&mut self.old, &mut self.new);
        Ok(!inner.is_complete())
    }

    pub fn cells(&self) -> Result<Vec<f64>> {
        let own = self.width..(self.height + 1) * self.width;
        self.old.part(own)?.to_vec()
    }

    fn diffuse(&mut self, rows: Range<usize>) -> Result<Event> {
        let (queue, width) = (&self.queue, self.width);
        let (start, end) = (rows.start * width, rows.end * width);
        let old = self.old.part(start - width..end + width)?;
        let mut new = self.new.part_mut(start..end)?;
        diffuse::launch(queue, [rows.len(), width], width, &old, new.each_mut())
    }
}
