//! Reading and replacing whole files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, ErrorKind};

/// The size of the largest file that a reader accepts: 256 MiB.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// Hands the file's text to `parse`, and names the file in any error.
pub(crate) fn read<T>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, Error>,
) -> Result<T, Error> {
    let parsed = bytes(path).and_then(|bytes| match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => parse(&text),
        _ => Err(Error::new(
            ErrorKind::Format,
            "this is not UTF-8 text; save it as UTF-8, or a table as \"CSV UTF-8\"",
        )),
    });
    parsed.map_err(|error| error.in_file(path))
}

fn bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::new(ErrorKind::Io(error.kind()), error))?;
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(bytes)
}

/// Writes a new file beside the old one, which it replaces only once it is whole. A symbolic link stays, and
/// its target is replaced.
#[cfg(feature = "perfmodel")]
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    use std::io::Write;
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("it would pass the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(ErrorKind::TooLarge, message).in_file(path));
    }
    /// As many links as Linux follows.
    const MOST_LINKS: usize = 40;
    let followed = |link: &std::path::PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let target = std::iter::successors(Some(path.into()), followed)
        .take(MOST_LINKS)
        .last()
        .unwrap_or_default();
    // A pipe or a device cannot be replaced. A circle of links fails here too.
    let written = match (path.exists() && !path.is_file()) || target.is_symlink() {
        true => std::fs::write(path, bytes),
        false => atomic_write_file::AtomicWriteFile::open(target)
            .and_then(|mut file| file.write_all(bytes).and_then(|()| file.commit())),
    };
    written.map_err(|error| Error::new(ErrorKind::Io(error.kind()), error).in_file(path))
}
