"""Lists the public API, one signature on each line, from the facade's rendered reference.

Run `cargo doc --workspace --no-deps --all-features` first. `.ci/run` compares the output with
`docs/public-api.txt`, and `released_api.py` compares that with the latest release.
"""

import html
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SIGNATURE = re.compile(
    r'<pre class="rust item-decl">(.*?)</pre>|<h[34] class="code-header">(.*?)</h[34]>', re.DOTALL
)
TRAIT = re.compile(r"^impl(?:<.*?>)? (!?[A-Z]\w*(?:<.*>)?) for ")
# These follow from private fields, and differ between compilers.
UNSTABLE = {"Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"}


def plain(markup: str) -> str:
    """The text of a signature, on one line."""
    markup = re.sub(r"<summary.*?</summary>|<a [^>]*tooltip.*?</a>", "", markup)
    text = " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup.replace("<div", " <div"))).split())
    return text.replace("( ", "(").replace(", )", ")").replace(" /* private fields */ ", "..")


def signatures(page: str) -> Iterator[str]:
    """The declaration and the methods on an item's page, and then its traits on one line."""
    own = re.split(r'id="(?:blanket-implementations|implementors|foreign-impls)"', page)[0]
    inherent, *rest = re.split(r'id="(?:trait|synthetic)-implementations"', own)
    inherent = re.sub(r'<section id="variant\..*?</section>', "", inherent, flags=re.DOTALL)
    for found in SIGNATURE.finditer(inherent):
        if not (line := plain(found[1] or found[2])).startswith("impl"):
            yield line.removeprefix("pub ")
    headers = (TRAIT.match(plain(found[2])) for found in SIGNATURE.finditer("".join(rest)))
    traits = {header[1] for header in headers if header and header[1].lstrip("!") not in UNSTABLE}
    # serde's private forms.
    traits = {name for name in traits if "<Stored" not in name}
    if traits:
        yield "implements " + ", ".join(sorted(traits))


def main() -> None:
    reference = ROOT / "target/doc/loadplan"
    manifest = tomllib.loads((ROOT / "crates/loadplan/Cargo.toml").read_text())
    print("features:", ", ".join(sorted(manifest["features"])))
    pages = sorted(reference.rglob("*.*.html"))
    if not pages:
        sys.exit(f"{reference} is empty; run cargo doc first")
    for page in pages:
        module = page.relative_to(reference).parent.parts
        for line in signatures(page.read_text()):
            print(f"{'::'.join([*module, page.stem.split('.')[1]])}: {line}")


if __name__ == "__main__":
    main()
