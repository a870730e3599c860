//! A triple with a processor: what one image is compiled for.

use std::fmt;
use std::str::FromStr;

use crate::targets::{Family, lookup};
use crate::{ParseError, TargetInfo, Triple};

/// What one image is compiled for. It displays and parses as `TRIPLE:PROCESSOR`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    triple: Triple,
    /// An index into the family's processors.
    processor: usize,
}

impl Target {
    /// The processor called `processor` of `triple`.
    pub fn new(triple: Triple, processor: &str) -> Result<Self, ParseError> {
        let known = lookup(triple.arch()).processors();
        match known.iter().position(|&name| name == processor) {
            Some(processor) => Ok(Self { triple, processor }),
            None => Err(ParseError::UnknownProcessor {
                triple: triple.to_string(),
                processor: processor.to_owned(),
                known,
            }),
        }
    }

    /// The target of every device that takes SPIR-V.
    pub fn spir64() -> Self {
        Self::baseline(Triple::spir64())
    }

    /// The oldest processor of `triple`.
    pub fn baseline(triple: Triple) -> Self {
        Self {
            triple,
            processor: 0,
        }
    }

    /// The newest target whose PTX runs on a GPU of compute capability `major.minor`.
    pub fn for_compute_capability(major: u32, minor: u32) -> Option<Self> {
        let processor = crate::targets::nvptx::newest_for(major, minor)?;
        let triple = Triple::nvptx64();
        Some(Self { triple, processor })
    }

    /// What a program for `host` is compiled for when the user does not choose.
    pub fn defaults(host: &Triple) -> Vec<Self> {
        Self::triples(host)
            .into_iter()
            .flat_map(Self::defaults_of)
            .collect()
    }

    /// The targets that a comma-separated list names, without repeats.
    ///
    /// An entry is `TRIPLE:PROCESSOR`, a processor alone, or a triple alone, which stands for its
    /// default processors. `cpu` is the triple `host`, and `default` is [`Target::defaults`].
    pub fn parse_list(list: &str, host: &Triple) -> Result<Vec<Self>, ParseError> {
        let mut targets = Vec::new();
        for entry in list.split(',') {
            for target in Self::parse_entry(entry.trim(), host)? {
                if !targets.contains(&target) {
                    targets.push(target);
                }
            }
        }
        Ok(targets)
    }

    /// The triple.
    pub fn triple(&self) -> &Triple {
        &self.triple
    }

    /// The processor's name, which also names this target in `--offload-targets`.
    pub fn processor(&self) -> &'static str {
        self.family().processors()[self.processor]
    }

    /// The facts about this target.
    pub fn info(&self) -> TargetInfo {
        self.family().info(&self.triple, self.processor)
    }

    /// How well an image for this target suits a `device`: higher is better, and `None` cannot run.
    pub fn fit(&self, device: &Self) -> Option<usize> {
        let runs = self.triple.arch() == device.triple.arch()
            && self.family().runs_on(self.processor, device.processor);
        runs.then_some(self.processor)
    }

    fn family(&self) -> &'static dyn Family {
        lookup(self.triple.arch())
    }

    fn triples(host: &Triple) -> [Triple; 4] {
        [
            Triple::spir64(),
            Triple::nvptx64(),
            Triple::amdgcn(),
            host.clone(),
        ]
    }

    fn defaults_of(triple: Triple) -> Vec<Self> {
        let names = lookup(triple.arch()).default_processors();
        names
            .iter()
            .flat_map(|name| Self::new(triple.clone(), name))
            .collect()
    }

    fn parse_entry(entry: &str, host: &Triple) -> Result<Vec<Self>, ParseError> {
        if entry == "default" {
            return Ok(Self::defaults(host));
        }
        let mut triples = Self::triples(host).into_iter();
        if let Some(triple) = triples.find(|it| lookup(it.arch()).claims(entry)) {
            return Ok(vec![Self::new(triple, entry)?]);
        }
        let (name, processor) = match entry.split_once(':') {
            Some((name, processor)) => (name, Some(processor)),
            None => (entry, None),
        };
        let triple = if name == "cpu" {
            host.clone()
        } else {
            name.parse()?
        };
        if triple.is_host() && triple != *host {
            return Err(ParseError::ForeignHost {
                triple: triple.to_string(),
                host: host.to_string(),
            });
        }
        match processor {
            Some(processor) => Ok(vec![Self::new(triple, processor)?]),
            None => Ok(Self::defaults_of(triple)),
        }
    }
}

impl FromStr for Target {
    type Err = ParseError;

    fn from_str(name: &str) -> Result<Self, ParseError> {
        let (triple, processor) = name.split_once(':').unwrap_or((name, ""));
        Self::new(triple.parse()?, processor)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.triple, self.processor())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn processors(list: &str) -> Result<Vec<&'static str>, String> {
        let host = "x86_64-unknown-linux-gnu".parse().unwrap();
        let targets = Target::parse_list(list, &host).map_err(|error| error.to_string())?;
        Ok(targets.iter().map(Target::processor).collect())
    }

    #[test]
    fn defaults_cover_every_vendor_and_simd_level() {
        assert_eq!(
            processors("default").unwrap().join(" "),
            "spirv1.2 sm_50 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201 \
             x86-64 x86-64-v2 x86-64-v3 x86-64-v4"
        );
    }

    #[test]
    fn entries_name_triples_processors_or_both() {
        assert_eq!(
            processors("spir64, sm_90,amdgcn-amd-amdhsa:gfx1101,cpu:x86-64-v3,nvptx64:sm_90"),
            Ok(vec!["spirv1.2", "sm_90", "gfx1101", "x86-64-v3"])
        );
    }

    #[test]
    fn bad_entries_say_what_is_wrong() {
        let error = |list| processors(list).unwrap_err();
        assert!(error("spir46").starts_with("unknown offload target `spir46`"));
        assert!(error("cpu,").starts_with("unknown offload target ``"));
        assert!(error("sm_91").starts_with("unknown processor `sm_91` for nvptx64-nvidia-cuda"));
        assert!(error("wasm32-unknown-unknown").starts_with("Tercet cannot compile kernels"));
        assert!(error("aarch64-unknown-linux-gnu").contains("is built for x86_64"));
    }

    #[test]
    fn names_round_trip() {
        for host in ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"] {
            for target in Target::defaults(&host.parse().unwrap()) {
                assert_eq!(target.to_string().parse(), Ok(target.clone()));
                assert_eq!(target.info().pointer_bits, 64);
            }
        }
    }

    #[test]
    fn images_run_on_newer_processors_except_on_amd() {
        let fit = |image: &str, device: &str| {
            image
                .parse::<Target>()
                .unwrap()
                .fit(&device.parse().unwrap())
        };
        assert!(fit("nvptx64:sm_80", "nvptx64:sm_90") > fit("nvptx64:sm_50", "nvptx64:sm_90"));
        assert!(fit("nvptx64:sm_50", "nvptx64:sm_90").is_some());
        assert_eq!(fit("nvptx64:sm_100", "nvptx64:sm_90"), None);
        assert_eq!(fit("amdgcn:gfx90a", "amdgcn:gfx942"), None);
        assert_eq!(fit("nvptx64:sm_50", "amdgcn:gfx942"), None);
    }

    #[test]
    fn a_gpu_newer_than_the_table_gets_the_newest_target() {
        let name =
            |major, minor| Target::for_compute_capability(major, minor).map(|it| it.processor());
        assert_eq!(name(3, 7), None);
        assert_eq!(name(8, 8), Some("sm_87"));
        assert_eq!(name(15, 0), Some("sm_120"));
    }
}
