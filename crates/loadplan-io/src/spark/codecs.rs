//! The streams that Spark's codecs write.
//!
//! A stream that ends early yields all that it holds, and then fails with `UnexpectedEof`.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::iter;

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// The largest block that lz4-java writes. Spark's blocks have 32 KiB by default.
const MAX_BLOCK_BYTES: usize = 32 << 20;

/// Chooses the codec by the ending of the file's name, as Spark does.
pub(super) fn decompressed(name: &str, file: impl BufRead + 'static) -> Box<dyn BufRead> {
    let blocks =
        |file, next| Box::new(BufReader::new(Blocks { file, next, block: Cursor::default() }));
    match name.trim_end_matches(".inprogress").rsplit('.').next().unwrap_or_default() {
        "gz" => Box::new(BufReader::new(MultiGzDecoder::new(file))),
        "zstd" | "zst" => {
            Box::new(BufReader::new(ZstdFrames { file, frame: FrameDecoder::new(), is_cut: false }))
        }
        "lz4" => blocks(file, lz4_block),
        "lzf" => blocks(file, lzf_block),
        "snappy" => blocks(file, snappy_block),
        _ => Box::new(file),
    }
}

fn damaged(cause: impl Into<Box<dyn Error + Send + Sync>>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause)
}

fn array<const N: usize>(source: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes).map(|()| bytes)
}

fn block_length(length: usize) -> io::Result<usize> {
    if length <= MAX_BLOCK_BYTES { Ok(length) } else { Err(damaged("a block is over 32 MiB")) }
}

fn bytes(source: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; block_length(length)?];
    source.read_exact(&mut bytes).map(|()| bytes)
}

/// A stream of blocks that are each compressed alone.
struct Blocks<R> {
    file: R,
    next: fn(&mut dyn Read) -> io::Result<Vec<u8>>,
    block: Cursor<Vec<u8>>,
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.file.fill_buf()?.is_empty() {
            self.block = Cursor::new((self.next)(&mut self.file)?);
        }
        self.block.read(buffer)
    }
}

/// A block of lz4-java's `LZ4BlockOutputStream`, which is not the format of the `lz4` program.
fn lz4_block(file: &mut dyn Read) -> io::Result<Vec<u8>> {
    const CHECKSUM_SEED: u32 = 0x9747_b28c;
    /// lz4-java keeps only the low 28 bits of the hash.
    const CHECKSUM_BITS: u32 = 0x0fff_ffff;
    if &array(file)? != b"LZ4Block" {
        return Err(damaged("this is not a block of Spark's lz4 codec"));
    }
    let [method] = array(file)?;
    let mut number = || array(file).map(u32::from_le_bytes);
    let (packed_length, length, checksum) = (number()? as usize, number()? as usize, number()?);
    let packed = bytes(file, packed_length)?;
    let block = match method >> 4 {
        1 => packed,
        2 => lz4_flex::block::decompress(&packed, block_length(length)?).map_err(damaged)?,
        _ => return Err(damaged("an lz4 block has an unknown method")),
    };
    // The empty block that ends the stream has no hash.
    let hash = if length == 0 { 0 } else { xxhash_rust::xxh32::xxh32(&block, CHECKSUM_SEED) };
    if block.len() != length || hash & CHECKSUM_BITS != checksum {
        return Err(damaged("an lz4 block does not match its checksum"));
    }
    Ok(block)
}

/// A block of snappy-java's `SnappyOutputStream`, or the header of that stream.
fn snappy_block(file: &mut dyn Read) -> io::Result<Vec<u8>> {
    let start = array(file)?;
    if &start == b"\x82SNA" {
        return array::<12>(file).map(|_rest_of_header| Vec::new());
    }
    let packed = bytes(file, u32::from_be_bytes(start) as usize)?;
    block_length(snap::raw::decompress_len(&packed).map_err(damaged)?)?;
    snap::raw::Decoder::new().decompress_vec(&packed).map_err(damaged)
}

/// A chunk of compress-lzf's `LZFOutputStream`.
fn lzf_block(file: &mut dyn Read) -> io::Result<Vec<u8>> {
    let [b'Z', b'V', is_compressed @ (0 | 1), high, low] = array(file)? else {
        return Err(damaged("this is not a block of Spark's lzf codec"));
    };
    let packed_length = u16::from_be_bytes([high, low]).into();
    if is_compressed == 0 {
        return bytes(file, packed_length);
    }
    let length = usize::from(u16::from_be_bytes(array(file)?));
    let block = lzf_decompress(&bytes(file, packed_length)?).filter(|block| block.len() == length);
    block.ok_or_else(|| damaged("an lzf block is damaged"))
}

/// Each control byte starts either a run of literal bytes or a copy of earlier output.
fn lzf_decompress(mut packed: &[u8]) -> Option<Vec<u8>> {
    let mut block = Vec::new();
    while let Some(&control) = packed.split_off_first() {
        let (mut length, low_bits) = (usize::from(control >> 5), usize::from(control & 31));
        if length == 0 {
            block.extend(packed.split_off(..=low_bits)?);
            continue;
        }
        if length == 7 {
            length += usize::from(*packed.split_off_first()?);
        }
        let distance = (low_bits << 8) + usize::from(*packed.split_off_first()?) + 1;
        let start = block.len().checked_sub(distance)?;
        // Byte by byte, since a copy may overlap what it writes.
        (start..start + length + 2).for_each(|index| block.push(block[index]));
    }
    Some(block)
}

/// Spark ends a zstd frame at each flush, and ruzstd's own reader stops after the first frame.
struct ZstdFrames<R> {
    file: R,
    frame: FrameDecoder,
    is_cut: bool,
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if self.is_cut {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            let step = if self.frame.is_finished() {
                let stored = self.frame.get_checksum_from_data();
                if stored.is_some() && stored != self.frame.get_calculated_checksum() {
                    return Err(damaged("a zstd frame does not match its checksum"));
                }
                if self.file.fill_buf()?.is_empty() {
                    return Ok(0);
                }
                self.frame.reset(&mut self.file)
            } else {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.file, one_block).map(drop)
            };
            step.or_else(|error| self.recover(error))?;
        }
        self.frame.read(buffer)
    }
}

impl<R: BufRead> ZstdFrames<R> {
    /// Passes over a skippable frame, or closes a frame that the file ends in.
    fn recover(&mut self, error: FrameDecoderError) -> io::Result<()> {
        use {FrameDecoderError::ReadFrameHeaderError as Header, ReadFrameHeaderError::SkipFrame};
        /// An empty last block, and room for a checksum.
        const FRAME_END: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];
        if let Header(SkipFrame { length, .. }) = error {
            let skipped = io::copy(&mut self.file.by_ref().take(length.into()), &mut io::sink())?;
            self.is_cut = skipped < length.into();
            return Ok(());
        }
        let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
        self.is_cut = (causes.filter_map(|cause| cause.downcast_ref::<io::Error>()))
            .any(|cause| cause.kind() == ErrorKind::UnexpectedEof);
        if !self.is_cut {
            return Err(damaged(error));
        }
        // The decoder holds back its last megabytes of text until the frame ends.
        if !self.frame.is_finished() {
            self.frame
                .decode_blocks(&FRAME_END[..], BlockDecodingStrategy::All)
                .map_err(damaged)?;
        }
        Ok(())
    }
}
