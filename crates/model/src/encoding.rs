//! Compressed bodies. What is passed on stays as it came, and only our own copy is unpacked.

use std::io::{self, Read};

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};

const BROTLI_BUFFER: usize = 4096;

/// `encoding` is the value of `Content-Encoding`. No more than `most` bytes and one are given, so that a longer body
/// shows as such and fills no memory.
pub fn unpack(body: &Bytes, encoding: &str, most: usize) -> io::Result<Bytes> {
    let packed = &body[..];
    let reader: Box<dyn Read + '_> = match encoding.trim().to_ascii_lowercase().as_str() {
        _ if body.is_empty() => return Ok(Bytes::new()),
        "" | "identity" => return Ok(body.clone()),
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(packed)),
        "deflate" => Box::new(ZlibDecoder::new(packed)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(packed, BROTLI_BUFFER)),
        "zstd" => return unpack_zstd(packed, most),
        other => return Err(io::Error::other(format!("{other} is none of gzip, deflate, br and zstd"))),
    };
    let mut plain = Vec::new();
    reader.take((most as u64).saturating_add(1)).read_to_end(&mut plain)?;
    Ok(plain.into())
}

/// A stream may have a frame for each event, and the decoder reads one.
fn unpack_zstd(mut packed: &[u8], most: usize) -> io::Result<Bytes> {
    let mut plain = Vec::new();
    while !packed.is_empty() && plain.len() <= most {
        let frame = ruzstd::decoding::StreamingDecoder::new(&mut packed).map_err(io::Error::other)?;
        frame.take(((most - plain.len()) as u64).saturating_add(1)).read_to_end(&mut plain)?;
    }
    Ok(plain.into())
}
