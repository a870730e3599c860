//! Builds the loops over items, and the jumps between them.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use super::carried::{Carried, Home};
use super::outline::outline;
use crate::Error;
use crate::analysis::flow::{Point, is_end};
use crate::analysis::graph::Search;
use crate::kernel::markers::{Level, Marker};
use crate::kernel::row::Row;
use crate::kernel::unit::Unit;
use crate::llvm::{Block, Builder, Function, Inst, IntPredicate, Module, Opcode, Value};
use crate::transform::counted_loop::Loop;
use crate::transform::row::call_row;
use crate::transform::variable::Variable;

/// A narrower group is run as one row.
const NARROWEST_ROW: u64 = 4;

/// The code after a barrier, or at the start.
struct Region<'c> {
    /// That barrier's block.
    after: Point<'c>,
    /// In reverse post-order.
    blocks: Vec<Block<'c>>,
    /// The blocks of the barriers that it reaches, and `None` for the kernel's end.
    exits: Vec<Point<'c>>,
}

pub(super) struct Regions<'m, 'c> {
    module: &'m Module<'c>,
    body: Function<'c>,
    /// Each barrier's block, with its number and level. The kernel's end has the number 0.
    barriers: HashMap<Block<'c>, (u64, Level)>,
    carried: Vec<Carried<'c>>,
    /// The number of the exit that the items took.
    next: Variable<'c>,
    items: Value<'c>,
    /// The items in a row, and the rows, if the group has a fixed size and several.
    rows: Option<(u64, u64)>,
    sub_group_size: u64,
    /// The stack slots that items share, or in which each has a place.
    shared: HashSet<Value<'c>>,
    loops: RefCell<Vec<Row>>,
}

impl<'m, 'c> Regions<'m, 'c> {
    pub(super) fn new(
        unit: &'m Unit<'c>,
        barriers: &[Inst<'c>],
        carried: Vec<Carried<'c>>,
        arrays: Vec<Value<'c>>,
    ) -> Result<Self, Error> {
        let (module, body) = (&unit.module, unit.body()?);
        let size = unit.fixed_group_shape();
        let next = Variable::new(body, module.int(32));
        let homes = carried.iter().filter_map(|value| match value.home {
            Home::Uniform(home) => Some(home.slot),
            Home::Own(_) => None,
        });
        Ok(Self {
            shared: homes.chain(arrays).chain([next.slot]).collect(),
            loops: RefCell::default(),
            module,
            body,
            barriers: barriers
                .iter()
                .zip(1..)
                .map(|(&call, number)| (call.block(), (number, Level::of(call))))
                .collect(),
            carried,
            next,
            items: unit.group_items()?,
            rows: size
                .filter(|(width, items)| (NARROWEST_ROW..*items).contains(width))
                .map(|(width, items)| (width, items / width)),
            sub_group_size: unit.group.map_or(1, |group| group.sub_group_size as u64),
        })
    }

    /// Makes the entry block go to the loops instead of to `start`. The old blocks become unreachable.
    pub(super) fn build(self, start: Block<'c>) -> Vec<Row> {
        let [first, end] = [(); 2].map(|()| self.body.append_block());
        self.body.entry_block().redirect(start, first);
        Builder::at_end(end).ret(Some(self.module.int(1).zero()));
        let mut heads = HashMap::from([(None, end)]);
        let mut worklist = vec![(first, self.region(None, start))];
        while let Some((head, region)) = worklist.pop() {
            let builder = Builder::at_end(head);
            let exits = match region.exits.iter().any(|&exit| self.is_for_sub_group(exit)) {
                true => self.run_sub_groups(&builder, region),
                false => self.run_group(&builder, region),
            };
            self.dispatch(&builder, &exits, |exit| {
                *heads.entry(exit).or_insert_with(|| {
                    let head = self.body.append_block();
                    worklist.extend(exit.map(|barrier| (head, self.region_after(barrier))));
                    head
                })
            });
        }
        self.loops.take()
    }

    fn region_after(&self, barrier: Block<'c>) -> Region<'c> {
        self.region(Some(barrier), barrier.successors()[0])
    }

    fn region(&self, after: Point<'c>, start: Block<'c>) -> Region<'c> {
        let successors = |block: Block<'c>| {
            if self.barriers.contains_key(&block) {
                Vec::new()
            } else {
                block.successors()
            }
        };
        let reached = Search::new([start], successors).reverse_post_order();
        let (barriers, blocks): (Vec<_>, Vec<_>) = reached
            .into_iter()
            .partition(|block| self.barriers.contains_key(block));
        let end = blocks.iter().any(|&block| is_end(block)).then_some(None);
        Region {
            after,
            blocks,
            exits: barriers.into_iter().map(Some).chain(end).collect(),
        }
    }

    fn is_for_sub_group(&self, exit: Point<'c>) -> bool {
        exit.is_some_and(|barrier| self.barriers[&barrier].1 == Level::SubGroup)
    }

    fn number(&self, exit: Point<'c>) -> Value<'c> {
        self.module
            .int(32)
            .const_int(exit.map_or(0, |barrier| self.barriers[&barrier].0))
    }

    /// Jumps to what `target` gives for the exit that the items took. With none, they all panicked.
    fn dispatch(
        &self,
        builder: &Builder<'c>,
        exits: &[Point<'c>],
        mut target: impl FnMut(Point<'c>) -> Block<'c>,
    ) {
        let cases = Vec::from_iter(exits.iter().map(|&exit| (self.number(exit), target(exit))));
        match cases.split_first() {
            Some((first, others)) => builder.switch(self.next.get(builder), first.1, others),
            None => _ = builder.unreachable(),
        }
    }

    /// Runs `region` for every item, and returns its exits.
    fn run_group(&self, builder: &Builder<'c>, region: Region<'c>) -> Vec<Point<'c>> {
        let (word, uniforms) = (self.module.int(64), self.uniforms(builder, &region));
        let shuffles = (region.blocks.iter().flat_map(|block| block.instructions()))
            .any(|inst| Level::awaited_by(inst) == Some(Level::SubGroup));
        let keeps_sub_groups = |&(width, _): &(u64, u64)| width % self.sub_group_size == 0;
        let rows = (self.rows).filter(|rows| !shuffles || keeps_sub_groups(rows));
        let Some((width, rows)) = rows else {
            let row = self.run_items(
                builder,
                &region,
                &uniforms,
                [word.zero(), self.items],
                |_, id| id,
            );
            self.loops.borrow_mut().push(row);
            return region.exits;
        };
        // With a loop for each axis, LLVM can turn the local index back into the two counters.
        let rows = Loop::open(builder, word.zero(), word.const_int(rows));
        let row = self.run_items(
            builder,
            &region,
            &uniforms,
            [word.zero(), word.const_int(width)],
            |builder, id| {
                let column = builder.binary(
                    Opcode::And,
                    id,
                    word.const_int(width.next_power_of_two() - 1),
                );
                builder.add_no_wrap(
                    builder.binary(Opcode::Mul, rows.id, word.const_int(width)),
                    column,
                )
            },
        );
        self.loops.borrow_mut().push(row);
        rows.close(builder);
        region.exits
    }

    /// Runs each sub-group in turn from `first` to the group's next barrier, and returns those barriers.
    fn run_sub_groups(&self, builder: &Builder<'c>, first: Region<'c>) -> Vec<Point<'c>> {
        let word = self.module.int(64);
        let (size, uniforms) = (
            word.const_int(self.sub_group_size),
            self.uniforms(builder, &first),
        );
        let rounded = builder.binary(
            Opcode::Add,
            self.items,
            word.const_int(self.sub_group_size - 1),
        );
        let sub_groups = Loop::open(
            builder,
            word.zero(),
            builder.binary(Opcode::UDiv, rounded, size),
        );
        let start = builder.binary(Opcode::Mul, sub_groups.id, size);
        let full = builder.add_no_wrap(start, size);
        let end = builder.select(
            builder.compare(IntPredicate::ULT, full, self.items),
            full,
            self.items,
        );

        let (done, mut exits, mut heads) = (self.body.append_block(), Vec::new(), HashMap::new());
        let mut worklist = vec![(builder.block(), first, Some(uniforms))];
        while let Some((head, region, uniforms)) = worklist.pop() {
            builder.move_to_end(head);
            let uniforms = uniforms.unwrap_or_else(|| self.uniforms(builder, &region));
            let is_always_full = self
                .items
                .as_u64()
                .is_some_and(|items| items % self.sub_group_size == 0);
            let row = self.run_items(builder, &region, &uniforms, [start, end], |_, id| id);
            self.loops.borrow_mut().push(Row {
                zeros: self.sub_group_size.ilog2(),
                most: Some((self.sub_group_size, is_always_full)),
                ..row
            });
            self.dispatch(builder, &region.exits, |exit| {
                *heads.entry(exit).or_insert_with(|| {
                    match exit.filter(|_| self.is_for_sub_group(exit)) {
                        Some(barrier) => {
                            worklist.push((
                                self.body.append_block(),
                                self.region_after(barrier),
                                None,
                            ));
                            worklist[worklist.len() - 1].0
                        }
                        None => {
                            exits.push(exit);
                            done
                        }
                    }
                })
            });
        }
        builder.move_to_end(done);
        sub_groups.close(builder);
        exits
    }

    fn live_at(&self, barrier: Point<'c>) -> impl Iterator<Item = &Carried<'c>> {
        self.carried
            .iter()
            .filter(move |value| barrier.is_some_and(|block| value.live_at.contains(&block)))
    }

    /// Reads the group's values before any item can replace them by those for the next region.
    fn uniforms(
        &self,
        builder: &Builder<'c>,
        region: &Region<'c>,
    ) -> Vec<(Variable<'c>, Value<'c>)> {
        let read = |value: &Carried<'c>| match value.home {
            Home::Uniform(home) => Some((value.current, home.get(builder))),
            Home::Own(_) => None,
        };
        self.live_at(region.after).filter_map(read).collect()
    }

    /// Runs `region` for a range of ids, of which `index` makes local indices.
    fn run_items(
        &self,
        builder: &Builder<'c>,
        region: &Region<'c>,
        uniforms: &[(Variable<'c>, Value<'c>)],
        range: [Value<'c>; 2],
        index: impl Fn(&Builder<'c>, Value<'c>) -> Value<'c>,
    ) -> Row {
        let (known, bit) = (self.body.blocks().len(), self.module.int(1));
        let (id, inside) = (
            builder.freeze(range[0]),
            Builder::at_end(self.body.append_block()),
        );
        self.run_item(&inside, region, uniforms, index(&inside, id));
        inside.ret(Some(bit.zero()));
        let (item, rest) = outline(self.module, &self.body.blocks()[known..], id, &self.shared);

        let (row, panicked) = call_row(self.module, builder, item, range, &rest);
        let [exit_block, next] = [(); 2].map(|()| self.body.append_block());
        builder.branch(panicked, exit_block, next);
        Builder::at_end(exit_block).ret(Some(bit.const_int(1)));
        builder.move_to_end(next);
        row
    }

    /// Builds a copy of `region` for the item `index`, and leaves `builder` after it.
    fn run_item(
        &self,
        builder: &Builder<'c>,
        region: &Region<'c>,
        uniforms: &[(Variable<'c>, Value<'c>)],
        index: Value<'c>,
    ) {
        let element = |value: &Carried<'c>, array| {
            (
                builder.index(value.current.ty, array, index),
                self.module.alignment_of(value.current.ty),
            )
        };
        uniforms
            .iter()
            .for_each(|(current, value)| current.set(builder, *value));
        for carried in self.live_at(region.after) {
            if let Home::Own(array) = carried.home {
                let (address, align) = element(carried, array);
                carried
                    .current
                    .set(builder, builder.load(carried.current.ty, address, align));
            }
        }
        let copies = self.body.copy_blocks(&region.blocks, HashMap::new()).blocks;
        let copies = Vec::from_iter(region.blocks.iter().map(|block| copies[block]));
        builder.jump(copies[0]);
        let instructions = copies.iter().flat_map(|block| block.instructions());
        instructions
            .filter(|&inst| Marker::LocalIndex.is(*inst))
            .for_each(|call| call.replace_with(index));

        let done = self.body.append_block();
        for &exit in &region.exits {
            let exit_block = self.body.append_block();
            for &block in &copies {
                match exit {
                    Some(barrier) => block.redirect(barrier, exit_block),
                    None if is_end(block) => {
                        block.terminator().into_iter().for_each(Inst::erase);
                        Builder::at_end(block).jump(exit_block);
                    }
                    None => {}
                }
            }
            builder.move_to_end(exit_block);
            for carried in self.live_at(exit) {
                match carried.home {
                    Home::Uniform(home) => home.set(builder, carried.current.get(builder)),
                    Home::Own(array) if region.blocks.contains(&carried.defined_in) => {
                        let (address, align) = element(carried, array);
                        builder.store(carried.current.get(builder), address, align);
                    }
                    Home::Own(_) => {}
                }
            }
            self.next.set(builder, self.number(exit));
            builder.jump(done);
        }
        builder.move_to_end(done);
    }
}
