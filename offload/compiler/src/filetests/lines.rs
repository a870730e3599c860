//! Line tables of the files' kernels.

use std::path::Path;

use object::{Object, ObjectSection};

use super::{FOLDER, File, files, toolchain};
use crate::analysis::call_graph::reachable;
use crate::kernel::lines::{Lines, restore_in_elf};
use crate::llvm::Opcode;
use crate::pipeline::lower::{emit, run_pipeline};

#[test]
fn a_line_table_changes_no_instruction() {
    let instructions = |file: &File| {
        let mut all = Vec::new();
        file.each_unit(|case, mut unit| {
            run_pipeline(&mut unit).unwrap();
            let functions = reachable(unit.entry_point().unwrap()).into_iter();
            let mut code = functions.flat_map(|function| function.instructions());
            let has_lines = code.any(|inst| inst.debug_location().is_some());
            let codegen = unit.codegen;
            if let Some(detail) = codegen.line_table() {
                crate::transform::add_line_table::add_line_table(&unit.module, detail).unwrap();
            }
            let text = codegen.assembly(&unit).unwrap();
            let has_table = has_lines && codegen.line_table().is_some();
            assert_eq!(text.contains("\t.loc\t"), has_table, "{case}: {text}");
            assert!(!text.contains(", debug"), "{case}: {text}");
            let is_code = |line: &&str| {
                let start = line.trim_start();
                !start.is_empty()
                    && !start.starts_with(['.', '#', ';', '/', '{', '}'])
                    && !line.contains(':')
            };
            all.extend(text.lines().filter(is_code).map(str::to_owned));
        });
        all
    };
    for file in files() {
        let (path, plain) = (file.path.clone(), instructions(&file));
        assert_eq!(plain, instructions(&file.with_lines()), "{path:?}");
    }
}

#[test]
fn a_wide_instruction_has_the_line_of_the_one_that_it_widens() {
    let file = File::read(Path::new(FOLDER).join("widen_items.ll")).with_lines();
    file.each_unit(|_, mut unit| {
        run_pipeline(&mut unit).unwrap();
        let mut divisions = unit.entry_point().unwrap().instructions();
        divisions.retain(|inst| inst.opcode() == Opcode::UDiv && inst.ty().is_vector());
        assert!(!divisions.is_empty());
        for division in divisions {
            let stand_in = division.debug_location().unwrap().line();
            assert_eq!(file.kernel.lines.real(stand_in), 5);
        }
    });
}

/// Each row of an object's line table and each line in its entries, with where it is.
fn dwarf_lines(elf: &[u8]) -> Vec<(u64, u32)> {
    let object = object::read::elf::ElfFile64::<object::LittleEndian>::parse(elf).unwrap();
    let dwarf = gimli::Dwarf::load(|id| {
        let section = object.section_by_name(id.name());
        let data = section.map_or(Ok(&[][..]), |section| section.data());
        data.map(|bytes| gimli::EndianSlice::new(bytes, gimli::LittleEndian))
    });
    let dwarf = dwarf.unwrap();
    let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
    let (mut rows, mut entries) = (unit.line_program.clone().unwrap().rows(), unit.entries());
    let mut all = Vec::new();
    while let Some((_, row)) = rows.next_row().unwrap() {
        all.push((
            row.address(),
            row.line().map_or(0, |line| line.get() as u32),
        ));
    }
    while let Some(entry) = entries.next_dfs().unwrap() {
        let names = [gimli::DW_AT_call_line, gimli::DW_AT_decl_line];
        let lines = names
            .iter()
            .filter_map(|&name| entry.attr(name)?.udata_value());
        all.extend(lines.map(|line| (entry.offset().0 as u64, line as u32)));
    }
    all
}

#[test]
fn each_stand_in_becomes_its_line() {
    let file = File::read(Path::new(FOLDER).join("widen_items.ll")).with_lines();
    // The widest steps that there can be, both ways, and lines that are too large for any.
    let mut lines = Lines::default();
    let reals = [(1 << 20) - 1, 1, 1 << 20, 70_000, 2, 2]
        .into_iter()
        .cycle();
    let stand_ins = Vec::from_iter(
        reals
            .take(1000)
            .map(|real| (lines.add("file.rs".into(), real), real)),
    );
    let expected = |line| match stand_ins.iter().find(|&&(stand_in, _)| stand_in == line) {
        Some(&(_, real)) => real % (1 << 20),
        None => {
            assert_eq!(line, 0);
            0
        }
    };
    file.each_unit(|_, mut unit| {
        run_pipeline(&mut unit).unwrap();
        let mut code = emit(unit, toolchain()).unwrap().code.into_owned();
        let wanted = Vec::from_iter(
            dwarf_lines(&code)
                .iter()
                .map(|&(place, line)| (place, expected(line))),
        );
        assert!(wanted.iter().any(|&(_, line)| line == 70_000));
        restore_in_elf(&mut code, &lines).unwrap();
        assert_eq!(dwarf_lines(&code), wanted);
    });
}
