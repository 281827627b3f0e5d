//! Config, consent and hooks.
