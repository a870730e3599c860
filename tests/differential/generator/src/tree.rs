//! A kernel's text, as pieces that can be cut.

use std::collections::BTreeSet;

/// An expression or a statement.
#[derive(Default)]
pub(crate) struct Piece {
    pub(crate) number: u64,
    pub(crate) parts: Vec<Part>,
    /// The text that replaces it when it is cut. With none, it cannot be.
    pub(crate) stand_in: Option<String>,
    /// The variable that it declares for later statements.
    pub(crate) declares: Option<String>,
}

pub(crate) enum Part {
    Text(String),
    Piece(Piece),
}

impl Piece {
    pub(crate) fn text(text: String) -> Self {
        Self {
            parts: vec![Part::Text(text)],
            ..Self::default()
        }
    }

    /// The text, indented.
    pub(crate) fn render(&self, cuts: &BTreeSet<u64>) -> String {
        let (mut source, mut depth) = (String::new(), 0);
        for line in self
            .flatten(cuts)
            .lines()
            .map(str::trim)
            .filter(|it| !it.is_empty())
        {
            depth -= usize::from(line.starts_with('}'));
            source.extend([&"    ".repeat(depth), line, "\n"]);
            depth += usize::from(line.ends_with('{'));
        }
        source
    }

    pub(crate) fn flatten(&self, cuts: &BTreeSet<u64>) -> String {
        if let Some(stand_in) = self
            .stand_in
            .as_ref()
            .filter(|_| cuts.contains(&self.number))
        {
            return stand_in.clone();
        }
        let flatten = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Piece(piece) => piece.flatten(cuts),
        };
        self.parts.iter().map(flatten).collect()
    }

    /// The numbers of the pieces that can be cut next, by depth. Any set of them can be cut at once.
    pub(crate) fn pieces(&self, cuts: &BTreeSet<u64>) -> Vec<Vec<u64>> {
        let source = self.flatten(cuts);
        let words = || source.split(|it: char| !it.is_alphanumeric());
        let is_used = |name: &String| words().filter(|it| it == name).count() > 1;
        let can_go = |it: &&&Self| it.stand_in.is_some() && !it.declares.iter().any(is_used);

        let (mut levels, mut level) = (Vec::new(), vec![self]);
        while !level.is_empty() {
            levels.push(level.iter().filter(can_go).map(|it| it.number).collect());
            let inner = level
                .iter()
                .flat_map(|it| &it.parts)
                .filter_map(|part| match part {
                    Part::Piece(it) if it.stand_in.is_none() || !cuts.contains(&it.number) => {
                        Some(it)
                    }
                    _ => None,
                });
            level = inner.collect();
        }
        levels
    }
}
