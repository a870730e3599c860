//! Counting the instructions that nvdisasm lists.

use std::collections::HashMap;
use std::ops::RangeInclusive;

pub struct Listing<'a> {
    /// Without their modifiers.
    opcodes: Vec<&'a str>,
    /// From a label to a later branch to it.
    loops: Vec<RangeInclusive<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counts {
    pub instructions: usize,
    /// From global, shared and local memory.
    pub loads: usize,
    /// Additions, multiplications and special functions.
    pub floats: usize,
}

impl<'a> Listing<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (mut opcodes, mut loops, mut labels) = (Vec::new(), Vec::new(), HashMap::new());
        for line in text.lines().map(str::trim) {
            if let Some(label) = line.strip_suffix(':') {
                labels.insert(label, opcodes.len());
            }
            let Some((_, instruction)) = line
                .strip_prefix("/*")
                .and_then(|rest| rest.split_once("*/"))
            else {
                continue;
            };
            let mut words = instruction
                .split([' ', '\t', ';'])
                .filter(|word| !word.is_empty());
            let Some(opcode) = words
                .find(|word| !word.starts_with('@'))
                .and_then(|word| word.split('.').next())
            else {
                continue;
            };
            let target = instruction
                .split(['(', ')'])
                .nth(1)
                .and_then(|label| labels.get(label));
            let here = opcodes.len();
            match (opcode, target) {
                // Padding, and the branch to itself that ends each kernel.
                ("NOP", _) => continue,
                ("BRA", Some(&start)) if start == here => continue,
                // A path that ptxas moved to the end comes back by a branch with no condition.
                ("BRA", Some(&start))
                    if instruction.contains('@') || !opcodes[start..].contains(&"EXIT") =>
                {
                    loops.push(start..=here);
                }
                _ => {}
            }
            opcodes.push(opcode);
        }
        Self { opcodes, loops }
    }

    pub fn whole(&self) -> Counts {
        Counts::of(&self.opcodes)
    }

    /// The loop with the most loads and float operations, where none counts the loops inside it.
    /// An unrolled loop is so preferred to its remainder, and to one that only stages its data.
    pub fn inner_loop(&self) -> Option<Counts> {
        let own = |outer: &RangeInclusive<usize>| {
            let inside = || {
                self.loops
                    .iter()
                    .filter(|inner| inner.start() > outer.start() && inner.end() <= outer.end())
            };
            let places = outer
                .clone()
                .filter(|at| !inside().any(|inner| inner.contains(at)));
            Counts::of(&Vec::from_iter(places.map(|at| self.opcodes[at])))
        };
        self.loops
            .iter()
            .map(own)
            .max_by_key(|counts| (counts.loads + counts.floats, counts.instructions))
    }
}

impl Counts {
    fn of(opcodes: &[&str]) -> Self {
        let among = |names: &[&str]| {
            opcodes
                .iter()
                .filter(|opcode| names.contains(opcode))
                .count()
        };
        Self {
            instructions: opcodes.len(),
            loads: among(&["LD", "LDG", "LDS", "LDL"]),
            floats: among(&["FADD", "FMUL", "FFMA", "DADD", "DMUL", "DFMA", "MUFU"]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_busiest_loop_is_counted_without_those_inside_it() {
        let listing = Listing::parse(
            ".L_x_0:
                /*0000*/     FMUL R0, R0, R0 ;
            .L_x_1:
                /*0010*/     LDG.E.CONSTANT R2, desc[UR4][R2.64] ;
                /*0020*/ @P1 BRA `(.L_x_3) ;
                /*0030*/     FADD R0, R0, R2 ;
                /*0040*/ @!P0 BRA `(.L_x_1) ;
            .L_x_2:
                /*0050*/     FADD R0, R0, R2 ;
                /*0060*/ @P0 BRA `(.L_x_2) ;
                /*0070*/ @P2 BRA `(.L_x_0) ;
            .L_x_3:
                /*0080*/     EXIT ;
            .L_x_4:
                /*0090*/     BRA `(.L_x_4);
                /*00a0*/     NOP;",
        );
        assert_eq!(listing.whole().instructions, 9);
        assert_eq!(
            listing.inner_loop(),
            Some(Counts {
                instructions: 4,
                loads: 1,
                floats: 1
            })
        );
    }
}
