//! Finding the detach key in what the user types.

use bstr::ByteSlice;

const PASTE_BEGINS: &[u8] = b"\x1b[200~";
const PASTE_ENDS: &[u8] = b"\x1b[201~";

pub struct DetachKey {
    /// The control byte, and how terminals send that key once a program asks for its modifiers.
    spellings: Vec<Vec<u8>>,
    is_pasting: bool,
}

impl DetachKey {
    pub fn new(byte: u8) -> Self {
        let key = (byte | 0x40).to_ascii_lowercase();
        let mut spellings = vec![vec![byte], format!("\x1b[27;5;{key}~").into()];
        // Ctrl alone, or with Caps Lock or Num Lock on.
        for modifiers in [5, 69, 133, 197] {
            spellings
                .extend(["", ":1"].map(|press| format!("\x1b[{key};{modifiers}{press}u").into()));
        }
        Self { spellings, is_pasting: false }
    }

    /// Where the key is in `input`. Pasted text is no key.
    pub fn find(&mut self, input: &[u8]) -> Option<usize> {
        (0..input.len()).filter(|&at| input[at].is_ascii_control()).find(|&at| {
            let rest = &input[at..];
            self.is_pasting = rest.starts_with(PASTE_BEGINS)
                || (self.is_pasting && !rest.starts_with(PASTE_ENDS));
            !self.is_pasting && self.spellings.iter().any(|spelling| rest.starts_with_str(spelling))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_is_found_in_every_spelling_but_not_in_a_paste() {
        let mut key = DetachKey::new(0x1c);
        for spelling in ["ab\x1c", "ab\x1b[92;5u", "ab\x1b[92;133:1u", "ab\x1b[27;5;92~"] {
            assert_eq!(key.find(spelling.as_bytes()), Some(2), "{spelling:?}");
        }
        assert_eq!(key.find(b"\x1b[200~\x1c"), None);
        assert_eq!(key.find(b"\x1c\x1b[201~\x1c"), Some(7));
    }
}
