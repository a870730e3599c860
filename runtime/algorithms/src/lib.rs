//! Device-wide algorithms, written in Tercet.
