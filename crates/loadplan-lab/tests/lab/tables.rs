//! Tables as Markdown and LaTeX.

use std::path::Path;
use std::process::Command;

use loadplan_lab::Table;

use crate::given::report;

/// Names that hold every sign with a meaning in either language.
const NAMES: [&str; 9] = [
    "[1] a_b_c",
    "*bold* `code` ~~old~~",
    r"\input{x} 50% & $5 #1",
    "a|b <b>x</b> &amp; ^",
    "![x](y) www.example.com",
    "https://example.com",
    "ε-greedy --fast",
    "1. \"quoted\" \\",
    "+ Berlińska",
];

fn tables() -> [Table; 2] {
    let report = report::<false>(&NAMES, [Vec::from_iter((1..=9).map(f64::from))]);
    [report.table(), report.against_rest(NAMES[0]).unwrap().table()]
}

fn output_of(command: &mut Command, folder: &Path) -> String {
    let output = command.current_dir(folder).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{text}");
    text
}

#[test]
fn a_comparison_reads_the_same_in_each_form() {
    let report = report::<false>(&["my_way", "a|b"], [[1.0, 2.0]; 12]);
    let table = report.pairwise().table();
    assert!(
        table.to_string().starts_with(
            "scheduler  rival                   ratio  won  tied  lost        p  verdict\n\
        my_way     a|b    0.500 (0.500 to 0.500)   12     0     0  < 0.001   better\n"
        ),
        "{table}"
    );
    assert!(table.to_markdown().starts_with(
        "| scheduler | rival | ratio | won | tied | lost | p | verdict |\n\
        | :-- | :-- | --: | --: | --: | --: | --: | --: |\n\
        | my\\_way | a\\|b | 0.500 (0.500 to 0.500) | 12 | 0 | 0 | \\< 0.001 | better |\n\nThe ratio"
    ));
    let latex = table.to_latex();
    assert!(latex.contains(r"\begin{tabular}{@{}llrrrrrr@{}}") && latex.contains(r"95\% interval"));
    assert!(latex.contains(
        r"my\_way & a$|$b & 0.500 (0.500 to 0.500) & 12 & 0 & 0 & $<$ 0.001 & better \\"
    ));
}

#[test]
fn markup_in_names_is_escaped() {
    let [table, _] = tables();
    for escaped in [
        r"{[}1] a\_b\_c",
        r"\textbackslash{}input\{x\} 50\% \& \$5 \#1",
        r"$\varepsilon$-greedy -{}-fast",
    ] {
        assert!(table.to_latex().contains(escaped), "{escaped}");
    }
    for escaped in [r"\*bold\* \`code\` \~\~old\~\~", r"a\|b \<b\>x\</b\> \&amp;", r"https\://"] {
        assert!(table.to_markdown().contains(escaped), "{escaped}");
    }
    let broken = report::<false>(&["two\n\nlines"], [[1.0]]).table();
    assert!(
        [broken.to_string(), broken.to_latex(), broken.to_markdown()]
            .iter()
            .all(|text| text.contains("two  lines"))
    );
}

#[test]
#[ignore = "needs cmark-gfm"]
fn a_markdown_parser_shows_each_name_as_it_is() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    for table in tables() {
        std::fs::write(folder.join("table.md"), table.to_markdown()).unwrap();
        let arguments = "-e table -e strikethrough -e autolink --unsafe table.md".split(' ');
        let html = output_of(Command::new("cmark-gfm").args(arguments), folder);
        for name in NAMES {
            let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;")];
            let text =
                entities.iter().fold(name.to_owned(), |text, (from, to)| text.replace(from, to));
            assert!(html.contains(&format!("<td align=\"left\">{text}</td>")), "{name} in {html}");
        }
    }
}

#[test]
#[ignore = "needs pdflatex and pdftotext"]
fn latex_compiles_the_tables_without_a_package() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let body = tables()
        .map(|table| format!("\\begin{{table}}\\tiny\n{}\\end{{table}}\n", table.to_latex()));
    let document = format!(
        "\\documentclass{{article}}\\begin{{document}}\n{}\\end{{document}}\n",
        body.concat()
    );
    std::fs::write(folder.join("tables.tex"), document).unwrap();
    output_of(Command::new("pdflatex").args(["-interaction=nonstopmode", "tables.tex"]), folder);
    let text = output_of(Command::new("pdftotext").args(["-raw", "tables.pdf", "-"]), folder);
    let text = text.replace(' ', "");
    for shown in [r"\input{x}50%&$5#1", "a|b<b>x</b>&amp;", "ε-greedy--fast", "\"quoted\"", "[1]a"]
    {
        assert!(text.contains(shown), "{shown} in {text}");
    }
}
