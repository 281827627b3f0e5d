//! Git's encoding of a whole file in a patch: deflated, then in base 85.

use std::io::{self, Write};

use gix::zlib::{Compression, stream::deflate};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// Each line starts with the letter for the number of bytes in it.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

pub fn write_literal(content: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let mut deflater = deflate::Write::new(Vec::new(), Compression::BEST_SPEED);
    deflater.write_all(content)?;
    deflater.flush()?;
    writeln!(out, "literal {}", content.len())?;
    for line in deflater.into_inner().chunks(LENGTHS.len()) {
        out.push(LENGTHS[line.len() - 1]);
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let value = u32::from_be_bytes(padded);
            out.extend((0..5).rev().map(|place| DIGITS[(value / 85u32.pow(place) % 85) as usize]));
        }
        out.push(b'\n');
    }
    writeln!(out)
}
