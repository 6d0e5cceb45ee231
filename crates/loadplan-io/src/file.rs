//! Reading and replacing whole files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, check_limit, io_error, malformed, too_large};

/// The size of the largest file that a reader accepts: 256 MiB.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// Hands the file's text to `parse`, and names the file in any error.
pub(crate) fn read<T>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, Error>,
) -> Result<T, Error> {
    let parsed = bytes(path).and_then(|bytes| match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => parse(&text),
        _ => {
            Err(malformed("this is not UTF-8 text; save it as UTF-8, or a table as \"CSV UTF-8\""))
        }
    });
    parsed.map_err(|error| error.in_file(path))
}

/// The paths in a folder, sorted.
#[cfg(any(feature = "dvfs", feature = "perfmodel"))]
pub(crate) fn entries(folder: &Path, most: usize) -> Result<Vec<std::path::PathBuf>, Error> {
    let listed = folder.read_dir().and_then(|entries| {
        entries.take(most.saturating_add(1)).map(|entry| Ok(entry?.path())).collect()
    });
    let mut paths: Vec<_> = listed.map_err(|error| io_error(error).in_file(folder))?;
    check_limit("it", paths.len(), most, "entries").map_err(|error| error.in_file(folder))?;
    paths.sort();
    Ok(paths)
}

fn bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(io_error)?;
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(too_large(message));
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
        return Err(too_large(message).in_file(path));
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
    written.map_err(|error| io_error(error).in_file(path))
}
