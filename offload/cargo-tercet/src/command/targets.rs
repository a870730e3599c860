//! `cargo tercet targets`: the target model, for people.

use anyhow::Result;
use tercet_triple::{AddressSpaceMap, Target, Triple};

/// Every triple with its processors and features, or all about the targets of one list entry.
pub(crate) fn describe(entry: Option<&str>, host: &Triple) -> Result<String> {
    let sections: Vec<String> = match entry {
        None => Triple::all().iter().map(describe_triple).collect(),
        Some(entry) => Target::parse_entry(entry, host)?
            .iter()
            .map(describe_target)
            .collect(),
    };
    Ok(sections.join("\n"))
}

fn describe_triple(triple: &Triple) -> String {
    let rows = [
        ("processors", list(triple.processors())),
        ("by default", list(triple.default_processors())),
        ("features", list(triple.features())),
    ];
    section(triple, rows)
}

fn describe_target(target: &Target) -> String {
    let info = target.info();
    let limit =
        |bytes: Option<u64>| bytes.map_or("no limit".to_owned(), |it| format!("{} KiB", it / 1024));
    let AddressSpaceMap {
        generic,
        global,
        local,
        constant,
        private,
    } = info.address_spaces;
    let mut rows = vec![
        ("image", format!("{:?}", info.format)),
        ("loaded by", list(info.backends)),
        (
            "LLVM target",
            list(
                [&*info.llvm_triple, info.llvm_processor, info.llvm_features]
                    .iter()
                    .filter(|it| !it.is_empty()),
            ),
        ),
        ("pointers", format!("{} bits", info.pointer_bits)),
        (
            "address spaces",
            format!(
                "generic {}, global {}, local {}, constant {}, private {}",
                generic.0, global.0, local.0, constant.0, private.0
            ),
        ),
        ("integers", format!("{} bits", list(info.integer_bits))),
        (
            "vectors",
            match info.vector_bits {
                0 => "the device's own".to_owned(),
                bits => format!("{bits} bits"),
            },
        ),
        (
            "sub-group size",
            match info.sub_group_sizes {
                [] | [_] => info.sub_group_size.to_string(),
                sizes => format!("{}, of {}", info.sub_group_size, list(sizes)),
            },
        ),
        ("always has", list(info.capabilities.words())),
        ("may have", list(info.optional_capabilities.words())),
        ("statics", limit(info.max_static_bytes)),
        ("stack", limit(info.max_stack_bytes)),
    ];
    if let Some((major, minor)) = info.spirv_version {
        rows.push(("SPIR-V", format!("{major}.{minor}")));
        rows.push(("extensions", list(info.spirv_extensions())));
    }
    let passes = info
        .passes
        .iter()
        .map(|it| format!("    {:<20}{}\n", format!("{it:?}"), it.summary()));
    section(target, rows) + "  passes\n" + &passes.collect::<String>()
}

fn section<'a>(title: impl ToString, rows: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let rows = rows
        .into_iter()
        .map(|(name, value)| format!("  {name:<16}{value}\n"));
    title.to_string() + "\n" + &rows.collect::<String>()
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let words = Vec::from_iter(items.into_iter().map(|it| it.to_string()));
    if words.is_empty() {
        "none".to_owned()
    } else {
        words.join(", ")
    }
}
