//! Tables in Markdown, lined up for a terminal.

/// The first row is the heading. The first `words` columns are set to the left.
pub fn render(rows: &[Vec<String>], words: usize) -> String {
    let width = |at: usize| {
        rows.iter()
            .map(|row| row[at].chars().count())
            .fold(3, usize::max)
    };
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width));
    let mut text = String::new();
    for (number, row) in rows.iter().enumerate() {
        let mut rule = String::new();
        for (at, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            let dashes = "-".repeat(width + 1);
            if at < words {
                text += &format!("| {cell:<width$} ");
                rule += &format!("|{dashes}-");
            } else {
                text += &format!("| {cell:>width$} ");
                rule += &format!("|{dashes}:");
            }
        }
        text += "|\n";
        if number == 0 {
            text += &(rule + "|\n");
        }
    }
    text
}
