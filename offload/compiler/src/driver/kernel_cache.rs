//! Normalised kernels on disk, found by their fingerprints.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tercet_bundle::report::Token;
use tercet_bundle::{Image, KernelInfo};
use tercet_triple::{Capabilities, Target, Triple};

use crate::driver::cache::{Cache, decode_images};
use crate::driver::fingerprint::{Fingerprint, SourceLines};
use crate::kernel::Kernel;
use crate::kernel::lines::Lines;
use crate::kernel::signature::Signature;
use crate::kernel::unit::{Access, Parameter};

/// What a file has in front of a bundle, whose one image holds the rest of the kernel.
#[derive(Deserialize, Serialize)]
struct Header {
    multiplies_matrices: bool,
    accesses: Vec<Access>,
    site_lines: Vec<Line>,
    /// The file and the line of each stand-in.
    stand_ins: Vec<(PathBuf, Line)>,
}

#[derive(Deserialize, Serialize)]
enum Line {
    /// An index into the kernel's [`SourceLines`].
    Listed(usize),
    Fixed(u32),
}

/// Returns the kernel that was kept for `fingerprint`, with its lines as they are now.
pub(crate) fn load(
    cache: &Cache,
    fingerprint: &Fingerprint,
    signature: &Signature,
) -> Option<Kernel> {
    let Fingerprint { hash, lines } = fingerprint;
    let file = (cache.get(hash)).or_else(|| cache.get((hash, &lines.numbers)))?;
    let mut rest = &file[..];
    let header: Header = rmp_serde::from_read(&mut rest).ok()?;
    let Image {
        kernel: mut info,
        code,
        statics,
        ..
    } = decode_images(rest)?.pop()?;
    for (site, line) in info.sites.iter_mut().zip(header.site_lines) {
        site.line = line.number(lines)?;
    }
    let mut stand_ins = Lines::default();
    for (file, line) in header.stand_ins {
        stand_ins.add(file, line.number(lines)?);
    }
    let params = info.params.into_iter().zip(header.accesses);
    Some(Kernel {
        key: info.key,
        name: info.name,
        location: signature.location.clone(),
        dimensions: signature.dimensions,
        elements: signature.pointers.elements.clone(),
        float_mode: signature.float_mode,
        grouping: signature.grouping,
        multiplies_matrices: header.multiplies_matrices,
        device_kinds: signature.device_kinds,
        args_size: info.args_size,
        args_align: info.args_align,
        params: params
            .map(|(param, access)| Parameter { param, access })
            .collect(),
        sites: info.sites,
        lines: stand_ins,
        statics,
        bitcode: code.into_owned(),
    })
}

/// Keeps `kernel`, which was made of the code with this `fingerprint`.
pub(crate) fn store(cache: &Cache, fingerprint: &Fingerprint, kernel: &Kernel, host: &Triple) {
    let Fingerprint { hash, lines } = fingerprint;
    let header = Header {
        multiplies_matrices: kernel.multiplies_matrices,
        accesses: kernel.params.iter().map(|param| param.access).collect(),
        site_lines: (kernel.sites.iter())
            .map(|site| Line::new(site.file.as_ref(), site.line, lines))
            .collect(),
        stand_ins: (kernel.lines.iter())
            .map(|(file, line)| (file.to_owned(), Line::new(file, line, lines)))
            .collect(),
    };
    let image = Image {
        target: Target::baseline(host.clone()),
        kernel: KernelInfo {
            key: kernel.key,
            name: kernel.name.clone(),
            entry: String::new(),
            args_size: kernel.args_size,
            args_align: kernel.args_align,
            params: kernel.params.iter().map(|param| param.param).collect(),
            requires: Capabilities::empty(),
            stack_bytes: 0,
            group: None,
            forms: 1,
            report_words: 0,
            sites: kernel.sites.clone(),
        },
        code: kernel.bitcode.as_slice().into(),
        statics: kernel.statics.clone(),
    };
    let Ok(mut file) = rmp_serde::to_vec(&header) else {
        return;
    };
    file.extend(tercet_bundle::write([&image]));

    // A kernel that chooses a location at run time has the lines in its code.
    let mut tokens = kernel.sites.iter().flat_map(|site| &site.template.0);
    match tokens.any(|token| *token == Token::RecordedLocation) {
        true => cache.put((hash, &lines.numbers), &file),
        false => cache.put(hash, &file),
    }
}

impl Line {
    fn new(file: &Path, number: u32, lines: &SourceLines) -> Self {
        (lines.index_of(file, number)).map_or(Self::Fixed(number), Self::Listed)
    }

    fn number(self, lines: &SourceLines) -> Option<u32> {
        match self {
            Self::Listed(index) => lines.numbers.get(index).copied(),
            Self::Fixed(number) => Some(number),
        }
    }
}
