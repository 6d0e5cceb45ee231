//! Keeps users' text from being read as markup.

/// A longer name or message is cut short in plain text.
const MOST_CHARACTERS: usize = 160;

/// The Greek letters that LaTeX has a command for, which pdfLaTeX refuses in text.
const GREEK: &str = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ";
const GREEK_COMMANDS: &str = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda \
    mu nu xi pi rho sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma \
    Upsilon Phi Psi Omega";

/// The text with a space for each line break and other control character.
pub(crate) fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

/// The text, cut short if it would swamp a terminal.
pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// Text for GitHub's Markdown, within a line.
pub(super) fn markdown(text: &str) -> String {
    let (text, mut escaped) = (one_line(text), String::new());
    for (index, character) in text.char_indices() {
        // An address would become a link.
        let is_in_address = text[index..].starts_with("://")
            || (character == '.' && text[..index].ends_with("www"));
        if is_in_address || r"\`*_[]<>|&~$#@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Text for LaTeX that needs no package.
pub(super) fn latex(text: &str) -> String {
    let (text, mut escaped) = (one_line(text), String::new());
    for (index, character) in text.char_indices() {
        let greek = GREEK.chars().zip(GREEK_COMMANDS.split(' ')).find(|pair| pair.0 == character);
        escaped += &match character {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!(r"\{character}"),
            '\\' => r"\textbackslash{}".into(),
            '^' => r"\textasciicircum{}".into(),
            '~' => r"\textasciitilde{}".into(),
            // The default font has other signs in the places of these.
            '<' | '>' | '|' => format!("${character}$"),
            '"' => r"\texttt{\char34}".into(),
            '±' => r"$\pm$".into(),
            '≤' => r"$\leq$".into(),
            '≥' => r"$\geq$".into(),
            '∞' => r"$\infty$".into(),
            // At the start of a row, the `\\` before it would take these for its arguments.
            '[' | '*' => format!("{{{character}}}"),
            // Two of these would join into a dash or a quotation mark, as would `!` and a backtick.
            '-' | '\'' | ',' if text[..index].ends_with(character) => format!("{{}}{character}"),
            '`' => "{}`".into(),
            _ => greek.map_or(character.into(), |(_, command)| format!(r"$\{command}$")),
        };
    }
    escaped
}
