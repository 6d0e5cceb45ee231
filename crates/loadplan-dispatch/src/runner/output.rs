//! The file of `write_to`. It gets only whole results, and a resumed run cuts it back to what the journal knows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use xxhash_rust::xxh64::Xxh64;

pub(super) struct Output {
    file: File,
    /// The length and the hash of the results in the file.
    length: u64,
    hash: Xxh64,
    /// Whether the file may go on beyond them, with what a killed run had written after its last entry.
    has_excess: bool,
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create(path)?, length: 0, hash: Xxh64::new(0), has_excess: false })
    }

    /// Goes on at the end of the file, for a run that resumes a checkpoint.
    pub fn append(path: &Path) -> io::Result<Self> {
        let file = File::options().append(true).open(path)?;
        Ok(Self { length: file.metadata()?.len(), file, hash: Xxh64::new(0), has_excess: false })
    }

    /// Goes on after the first `length` bytes. The rest stays until the first write, since the journal may yet
    /// turn out to be that of another job.
    pub fn resume(path: &Path, length: u64) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let (mut start, mut hash, mut found) =
            (BufReader::new((&file).take(length)), Xxh64::new(0), 0);
        while let bytes @ [_, ..] = start.fill_buf()? {
            hash.update(bytes);
            let count = bytes.len();
            start.consume(count);
            found += count as u64;
        }
        Ok(Self { file, length: found, hash, has_excess: true })
    }

    pub fn length_and_hash(&self) -> (u64, u64) {
        (self.length, self.hash.digest())
    }

    pub fn write(&mut self, results: &[u8]) -> io::Result<()> {
        if std::mem::take(&mut self.has_excess) {
            self.file.set_len(self.length)?;
        }
        // After an error, such as a full disk, no part of a result may stay in the file.
        self.file.write_all(results).inspect_err(|_| _ = self.file.set_len(self.length))?;
        self.length += results.len() as u64;
        self.hash.update(results);
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}
