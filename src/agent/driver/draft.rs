//! What the user has typed since the last Enter, as far as their keys tell.

const PASTE_START: &str = "[200~";
const PASTE_END: &str = "[201~";
const LONGEST: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Draft {
    text: String,
    is_prompt: bool,
    is_pasting: bool,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Gives any prompt that was entered, and whether these were keys at all: terminals also send
    /// reports of focus, the mouse and their colours.
    pub fn take_keys(&mut self, keys: &[u8], is_ready: bool) -> (Option<String>, bool) {
        if self.is_empty() {
            self.is_prompt = is_ready;
        }
        let keys = String::from_utf8_lossy(keys);
        let mut pieces = keys.split('\x1b');
        let plain = pieces.next().unwrap_or_default();
        let (mut entered, mut is_key) = (self.type_in(plain), !plain.is_empty());
        for sequence in pieces {
            if let Some(rest) =
                sequence.strip_prefix(PASTE_START).or(sequence.strip_prefix(PASTE_END))
            {
                self.is_pasting = sequence.starts_with(PASTE_START);
                entered = self.type_in(rest).or(entered);
                is_key = true;
            } else {
                is_key |= sequence.is_empty()
                    || !sequence.contains('?') && sequence.ends_with(['A', 'B', 'u', '~']);
            }
        }
        (entered, is_key)
    }

    fn type_in(&mut self, keys: &str) -> Option<String> {
        let mut entered = None;
        for key in keys.chars() {
            match key {
                '\r' | '\n' if self.is_pasting => self.text.push('\n'),
                '\r' => entered = Some(std::mem::take(&mut self.text)),
                '\x03' | '\x15' => self.text.clear(),
                '\x08' | '\x7f' => _ = self.text.pop(),
                _ if !key.is_control() && self.text.len() < LONGEST => self.text.push(key),
                _ => {}
            }
        }
        entered.filter(|text| self.is_prompt && !text.trim().is_empty())
    }
}
