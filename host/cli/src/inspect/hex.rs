//! Turns the text of a memory dump back into bytes.
//!
//! It reads bare hex, and the output of `xxd`, `hexdump`, `od -Ax` and gdb's `x`. Where lines carry addresses, each is
//! checked, so that a lost line is an error and never shifts what follows.

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// `02 00 00 00`, `02000000` or `0x02, 0x00`.
    Bare,
    /// `00000010: 0200 0000  ....` or `0x1010 <area+16>: 0x00000002`.
    Colon,
    /// `00000010  02 00 00 00  |....|` or `0000010 0002 0000`.
    Column,
}

/// Decodes `text`, which may stand for at most `limit` bytes.
pub(super) fn decode(text: &str, limit: usize) -> Result<Vec<u8>> {
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
    let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#') && !line.starts_with("(gdb)"));
    let mut lines = lines.peekable();
    let layout = lines.peek().map_or(Layout::Bare, |(line, _)| layout_of(line));
    let mut reader = Reader { layout, limit, bytes: Vec::new(), origin: None, last_line: 0, repeats: false };
    for (line, number) in lines {
        reader.line(line).with_context(|| format!("line {number}"))?;
    }
    ensure!(!reader.repeats, "the text ends after a `*` line, so it is cut short");
    Ok(reader.bytes)
}

fn layout_of(line: &str) -> Layout {
    let mut widths = line.split_whitespace().map(str::len);
    match (widths.next(), widths.next()) {
        _ if line.split('|').next().is_some_and(|data| data.contains(':')) => Layout::Colon,
        (Some(first @ 6..), Some(second)) if first != second && !line.starts_with("0x") => Layout::Column,
        _ => Layout::Bare,
    }
}

struct Reader {
    layout: Layout,
    limit: usize,
    bytes: Vec<u8>,
    /// The address of the first byte.
    origin: Option<u64>,
    /// Where the bytes of the latest line start.
    last_line: usize,
    /// A `*` has said that the latest line repeats up to the next address.
    repeats: bool,
}

impl Reader {
    fn line(&mut self, line: &str) -> Result<()> {
        let data = match self.layout {
            Layout::Bare => line,
            _ if line == "*" => {
                self.repeats = true;
                return Ok(());
            }
            Layout::Colon => {
                let (address, rest) = line.split_once(':').context("the line has no address; is it cut short?")?;
                self.seek(address)?;
                // A C++ symbol after the address may hold colons itself.
                let rest = if address.contains('<') { line.split_once(">:").map_or(rest, |cut| cut.1) } else { rest };
                // Two spaces set off xxd's column of characters.
                let rest = rest.trim_start();
                if rest.starts_with("0x") { rest } else { rest.split("  ").next().unwrap_or(rest) }
            }
            Layout::Column => {
                let (address, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
                self.seek(address)?;
                rest.split(['|', '>']).next().unwrap_or(rest)
            }
        };
        self.last_line = self.bytes.len();
        data.split(|c: char| c.is_whitespace() || c == ',').try_for_each(|token| self.token(token))
    }

    fn seek(&mut self, address: &str) -> Result<()> {
        let address = address.split_whitespace().next().unwrap_or_default();
        let address = u64::from_str_radix(address.trim_start_matches("0x"), 16)
            .with_context(|| format!("`{}` is not a hex address", excerpt(address)))?;
        let origin = *self.origin.get_or_insert(address);
        let offset = address.wrapping_sub(origin);
        let repeated = self.last_line..self.bytes.len();
        if std::mem::take(&mut self.repeats) && !repeated.is_empty() {
            ensure!(offset <= self.limit as u64, "address {address:#x} is past the limit of {} MiB", self.limit >> 20);
            while (self.bytes.len() as u64) < offset {
                self.bytes.extend_from_within(repeated.clone());
            }
        }
        let expected = origin.wrapping_add(self.bytes.len() as u64);
        ensure!(
            address == expected,
            "the address is {address:#x}, not {expected:#x}: a line is missing, or addresses are not hex (give od -Ax)"
        );
        Ok(())
    }

    fn token(&mut self, token: &str) -> Result<()> {
        let number = token.strip_prefix("0x").or_else(|| token.strip_prefix("0X"));
        let digits = number.unwrap_or(token);
        // printf("%#x") drops the leading zero of a byte.
        let padded = if number.is_some() && digits.len() == 1 { &format!("0{digits}") } else { digits };
        let Ok(mut bytes) = hex::decode(padded) else { bail!("`{}` is not whole bytes in hex", excerpt(token)) };
        // gdb, od and hexdump print little-endian numbers; xxd and bare hex print bytes in memory order.
        if (number.is_some() || self.layout == Layout::Column) && bytes.len() <= 8 {
            bytes.reverse();
        }
        ensure!(self.bytes.len() + bytes.len() <= self.limit, "more than the limit of {} MiB", self.limit >> 20);
        self.bytes.extend(bytes);
        Ok(())
    }
}

fn excerpt(text: &str) -> String {
    text.chars().take(24).flat_map(char::escape_debug).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: usize = 1 << 20;

    #[test]
    fn every_tool_gives_the_same_bytes() {
        let mut expected = vec![0; 66];
        expected[..4].copy_from_slice(b"ab:1");
        expected[64..].copy_from_slice(&[0xfe, 0x20]);
        let zeros = |unit: &str, count| unit.repeat(count);
        let dumps = [
            format!("61623A31{}\r\nFE20\r\n", zeros("00", 60)),
            format!("# rank 0\r0x61, 0x62, 0x3a, 0x31,{} 0xfe, 0x20", zeros(" 0x0,", 60)),
            format!(
                "00000000: 6162 3a31{}  ab:1............\n00000010:{}  ................\n*\n00000040: fe20     . \n",
                zeros(" 0000", 6),
                zeros(" 0000", 8)
            ),
            format!(
                "00000000  61 62 3a 31{}  |ab:1............|\n00000010 {}  |....|\n*\n00000040  fe 20  |. |\n00000042\n",
                zeros(" 00", 12),
                zeros(" 00", 16)
            ),
            format!("0000000 6261 313a{}\n0000010{}\n*\n0000040 20fe\n0000042\n", zeros(" 0000", 6), zeros(" 0000", 8)),
            format!(
                "(gdb) x/16xw area\n0x7f00 <a::b>:\t0x313a6261{}\n0x7f40 <a::b+64>:\t0x20fe\n",
                zeros("\t0x00000000", 15)
            ),
        ];
        for dump in dumps {
            assert_eq!(decode(&dump, LIMIT).unwrap(), expected, "{dump}");
        }
    }

    #[test]
    fn a_lost_line_never_shifts_the_bytes_and_no_typo_panics() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let bytes: Vec<_> = (0..random.usize(49..200)).map(|_| random.u8(..)).collect();
            let line = |(index, chunk)| format!("{:08x}: {}\n", 16 * index, hex::encode(chunk));
            let mut lines: Vec<_> = (0_usize..).zip(bytes.chunks(16)).map(line).collect();
            assert_eq!(decode(&lines.concat(), LIMIT).unwrap(), bytes);
            lines.remove(random.usize(1..lines.len() - 1));
            assert!(decode(&lines.concat(), LIMIT).is_err());
            let typo = |c| {
                if random.u8(..20) == 0 {
                    random.choice("0xf:*|<> \n中".chars().collect::<Vec<_>>()).unwrap()
                } else {
                    c
                }
            };
            let text: String = lines.concat().chars().map(typo).collect();
            assert!(decode(&text, 256).map_or(true, |decoded| decoded.len() <= 256));
        }
    }

    #[test]
    fn damage_is_named_with_its_line() {
        let error = |text| format!("{:#}", decode(text, LIMIT).unwrap_err());
        assert!(error("00000000: 0102\n00000004: 0304\n").starts_with("line 2: the address is 0x4, not 0x2"));
        assert!(error("01 02\n03 0").starts_with("line 2: `0` is not whole bytes"));
        assert!(error("00000000: 0102\n*\n").contains("cut short"));
        assert!(error("00000000: 0102\n*\nffffffff00: 0102\n").contains("past the limit"));
    }
}
