//! Consent to what a repository asks for.
