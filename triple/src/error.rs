//! Why a target's name was refused.

/// A name that is no target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    /// The triple is malformed, or its architecture is unknown.
    #[error(
        "unknown offload target `{name}`: expected spir64, nvptx64, amdgcn, cpu or a processor \
         such as sm_90, gfx942 or x86-64-v3"
    )]
    UnknownTriple {
        /// The name as given.
        name: String,
    },
    /// The triple is real, but Tercet has no code generator for it.
    #[error("Tercet cannot compile kernels for `{triple}`")]
    Unsupported {
        /// The triple as given.
        triple: String,
    },
    /// The triple is a CPU's, but not the one that the program runs on.
    #[error("`{triple}` cannot be an offload target of a program that is built for {host}")]
    ForeignHost {
        /// The triple as given.
        triple: String,
        /// The program's triple.
        host: String,
    },
    /// The triple has no such processor.
    #[error("unknown processor `{processor}` for {triple}: expected one of {}", known.join(", "))]
    UnknownProcessor {
        /// The triple in full.
        triple: String,
        /// The processor as given.
        processor: String,
        /// The triple's processors.
        known: Vec<&'static str>,
    },
}
